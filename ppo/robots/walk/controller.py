"""What a walker's controller needs, and the world in which it is rehearsed.

A controller runs the policy on the real robot, from the numbers in a JSON document. `ppo rehearse` tries it in a
simulation, the stage. The clock is an observation that goes round once in each stride.
"""

import numpy as np

from ppo.robots.anatomy import posed_robot
from ppo.robots.controller import TaskPart
from ppo.robots.controller.stage import build_stage
from ppo.robots.motors.legs import fit_leg_motors
from ppo.robots.scenes.collisions import TOUCHING_PRIORITY, let_feet_touch_ground
from ppo.robots.task.controller import shared_entries, trained_ranges, usual_noise
from ppo.robots.walk import terms
from ppo.robots.walk.task import STILL, Walk

IMU_AXES = "fixed to the link: x the way that the robot walks forwards, y to its left, and z up when it stands level"

FALLEN_TILT = 1.0
"""The radians from level at which a robot has fallen, if training had no such ending."""
FALLEN_SINKING = 0.5
"""A robot whose base has sunk by this share of its hips' height has fallen, though it may still be level."""


def walk_controller(walk: Walk) -> dict[str, object]:
    """The controller's document, with the rule for the targets, the clock's frequency and the largest commands."""
    own_part = TaskPart(
        entries={
            "task": "walk",
            "target": "pose + action_scale * action",
            "frequency": walk.frequency,
            "commands": walk.commands.tolist(),
            "still": STILL,
            "fallen tilt": _fallen_tilt(walk),
            "imu": {"link": walk.robot.links[0], "axes": IMU_AXES},
            "trained ranges": trained_ranges(walk) | {"roughness": walk.roughness},
            **shared_entries(walk),
        },
        arguments={"feet": walk.foot_names, "frequency": float(walk.frequency)},
    )
    return walk.controller(own_part)


def walk_stage(walk: Walk) -> dict[str, object]:
    """The robot on flat ground, as the keyword arguments of `ppo.tools.hardware.stage.Stage`."""
    # The file is read again, since the task has turned off most collisions in its own copy.
    fresh = posed_robot(walk.settings, is_mobile=True, is_drawn=False)
    fit_leg_motors(fresh, walk.actuation.joints, walk.stance, walk.settings)
    let_feet_touch_ground(fresh, walk.stance.feet)
    # The base starts at the origin, so the floor is below 0, and so is the height at which the robot has fallen.
    floor = -walk.stance.base_above_ground
    # The model is built from the fresh copy. The task's own gives the pose that it trained in.
    model, qpos = build_stage(fresh, walk.robot, dt=walk.dt, trained_timestep=walk.model.opt.timestep, floor=floor)
    return {
        "model": model,
        "qpos": qpos,
        "noise": usual_noise(walk),
        "carrier": walk.robot.links[0],
        "feet": np.flatnonzero(model.geom_priority == TOUCHING_PRIORITY).tolist(),
        "is_biped": walk.stance.is_biped,
        "fallen_height": -FALLEN_SINKING * walk.stance.hip_height,
    }


def _fallen_tilt(walk: Walk) -> float:
    """The tilt that ended an episode in training. The policy has never seen a larger one."""
    ending = walk.terms.endings.get("tipped")
    # The user may have dropped that ending, or put a function of their own under its name.
    if ending is None or ending.function is not terms.tipped or ending.limit is None:
        return FALLEN_TILT
    return ending.limit
