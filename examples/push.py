"""An arm pushes a cube to a spot on its table. `docs/own-robot-task.md` goes through this file.

The task is a batch of arms, so each array has a row for each, and `rows` are the numbers of some of them.
"""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from ppo.robots import (
    ArmTask,
    Mark,
    Observation,
    OwnRobot,
    Randomisation,
    Report,
    Reward,
    Terms,
    View,
    by_name,
    common_terms,
    register_task,
)

Array = NDArray[Any]

SIDE = 0.1
MASS = 0.5
START = (0.5, 0.0)
"""The cube lies around this place on the table, in metres from the arm's base."""
TOLERANCE = 0.05
RUN_UP = 0.11
"""How far behind the cube's middle the hand should be, to push it."""


# Observations. A docstring is stored with the policy, as the meaning of those inputs.


def to_goal(arms: "Push") -> Array:
    """From the cube to its goal, in metres along the table."""
    return arms.goal - arms.cube[:, :2]


def to_cube(arms: "Push") -> Array:
    """From the hand to the cube, in metres."""
    return arms.cube - arms.hand


def to_run_up(arms: "Push") -> Array:
    """From the hand to the place behind the cube, in metres."""
    behind = arms.cube.copy()
    behind[:, :2] -= RUN_UP * to_goal(arms) / (arms.distance[:, None] + 0.005)
    return behind - arms.hand


def leverage(arms: "Push") -> Array:
    """How much each joint brings the hand nearer to that place, and then how much it moves it the goal's way."""
    nearer = np.matvec(arms.hand_motions, to_run_up(arms))
    onwards = np.matvec(arms.hand_motions[..., :2], to_goal(arms))
    return np.hstack([nearer, onwards])


# Rewards


def ready(arms: "Push") -> Array:
    """How near the hand is to the place behind the cube, from 0 to 1. It is 1 once there is nothing left to push."""
    nearness = np.exp(-np.linalg.norm(to_run_up(arms), axis=1) / 0.15)
    return np.where(arms.distance < TOLERANCE, 1.0, nearness)


def near(arms: "Push") -> Array:
    """How near the cube is to its goal, from 0 to 1."""
    return np.exp(-arms.distance / 0.1)


class Push(ArmTask):
    """The base class reads the arm's file, finds its hand and drives its motors."""

    usual_terms = Terms(
        observations=by_name(
            Observation(to_goal, noise=0.003),
            Observation(to_cube, noise=0.003),
            Observation(to_run_up, noise=0.003),
            Observation(leverage),
            Observation(common_terms.joint_angles, noise=0.002),
            Observation(common_terms.last_action),
        ),
        rewards=by_name(
            Reward(ready, weight=1.0),
            Reward(near, weight=2.0),
            Reward(common_terms.action_rate, weight=-0.1),
            Reward(common_terms.strain, weight=-0.05),
        ),
        randomise=by_name(
            Randomisation(common_terms.noise, amount=1.0),
            Randomisation(common_terms.friction, amount=(0.4, 0.8)),
        ),
    )
    remembered = ("goal",)  # A checkpoint stores these, so that a resume is exact.

    def furnish(self, spec: mujoco.MjSpec) -> None:
        """Add the cube to the arm's world."""
        cube = spec.worldbody.add_body(name="cube", pos=(*START, self.floor + SIDE / 2))
        cube.add_freejoint()
        cube.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[SIDE / 2] * 3, rgba=(0.1, 0.4, 1, 1))
        cube.explicitinertial = True
        cube.mass = MASS
        cube.inertia = [MASS * SIDE**2 / 6] * 3

    def prepare(self) -> None:
        """Find the cube's columns in MuJoCo's arrays, and make the task's own array."""
        super().prepare()
        self.cube_columns = self.scene.free_body("cube")
        self.goal = np.zeros((self.num_envs, 2))

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Give these arms a new cube, and a goal that is farther from the base."""
        cubes = START + self.np_random.uniform(-0.05, 0.05, (len(rows), 2))
        self.engine.qpos[:, self.cube_columns.position][rows, :2] = cubes
        self.goal[rows] = cubes + self.np_random.uniform((0.1, -0.12), (0.2, 0.12), (len(rows), 2))

    def sense(self, restarted: Array) -> None:
        """Bring the arrays that the terms read up to date."""
        super().sense(restarted)
        self.cube = self.engine.qpos[:, self.cube_columns.position]
        self.distance = np.linalg.norm(to_goal(self), axis=1)

    def report(self) -> Report:
        """Log the distance, and say what counts as a success."""
        return Report({"distance": self.distance}, is_success=self.distance < TOLERANCE)

    def view(self) -> View:
        """Show the first arm, with a red spot on its goal."""
        spot = Mark(np.append(self.goal[0], self.floor), radii=(TOLERANCE, TOLERANCE, 0.002), colour=(1, 0, 0, 1))
        caption = f"{100 * self.distance[0]:.0f} cm to go"
        return View(size=0.9 * self.reach, centre=np.array([0.35, 0, 0.25]), marks=[spot], captions=[caption])


class OnePusher(OwnRobot):
    """The same task as an ordinary environment, for videos and checks."""

    task_class = Push


register_task("Push-v0", OnePusher)
