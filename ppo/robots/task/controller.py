"""The entries of a controller's document that every task gives in the same way.

A controller runs the policy on the real robot, from the numbers in that JSON document. A task's `usual_terms` are its
default observations, rewards and randomisations, by name. Its `terms` are those after the user's changes.
"""

import numpy as np

from ppo.robots.anatomy import LegSettings, posed_robot
from ppo.robots.anatomy.stance import Stance
from ppo.robots.controller import Entries
from ppo.robots.controller.stage import build_stage
from ppo.robots.scenes import Ground
from ppo.robots.scenes.collisions import FOOT_PRIORITY, let_feet_touch_ground
from ppo.robots.task.base import Task

IMU_AXES = "fixed to the link: x the way that the robot walks forwards, y to its left, and z up when it stands level"


def shared_entries(task: Task) -> Entries:
    """What a controller needs to check its readings, and to know whether it can work out the observation itself."""
    return {
        "joint ranges": {name: _range_of(task, name) for name in task.actuation.joints.powered},
        "own observations": _own_observations(task),
    }


def trained_ranges(task: Task) -> Entries:
    """The amount of each of the task's own randomisations that is on, and the largest noise on each observation."""
    ranges: Entries = {}
    for name, usual in task.usual_terms.randomise.items():
        chosen = task.terms.randomise.get(name)
        if chosen and chosen.function is usual.function:
            ranges[name] = chosen.amount

    # The amount of the randomisation "noise" is a factor on each observation's own noise. It is missing if that is off.
    factor = ranges.pop("noise", None)
    if isinstance(factor, int | float):
        ranges["noise"] = {name: factor * term.noise for name, term in task.terms.observations.items() if term.noise}
    return ranges


def usual_noise(task: Task) -> dict[str, float]:
    """The noise of each observation before the user's changes. A real sensor is no better for those."""
    return {name: term.noise for name, term in task.usual_terms.observations.items()}


def imu_entry(task: Task) -> Entries:
    """Where a legged robot's IMU is, and how it is turned."""
    return {"link": task.robot.links[0], "axes": IMU_AXES}


def legged_stage(task: Task, settings: LegSettings, stance: Stance, ground: Ground | None = None) -> dict[str, object]:
    """A legged robot with its base at the origin, on a floor or this ground, as arguments of a rehearsal's `Stage`."""
    # The file is read again, since the task has simplified its own copy.
    fresh = posed_robot(settings, is_mobile=True, is_drawn=False)
    let_feet_touch_ground(fresh, stance.feet, stance.skids)
    # The model is built from the fresh copy. The task's own gives the pose that it trained in.
    timestep = task.model.opt.timestep
    ground = ground or Ground(level=-stance.base_above_ground)
    model, qpos = build_stage(fresh, task.robot, task.actuation, dt=task.dt, trained_timestep=timestep, ground=ground)
    return {
        "model": model,
        "qpos": qpos,
        "noise": usual_noise(task),
        "carrier": task.robot.links[0],
        "feet": np.flatnonzero(model.geom_priority == FOOT_PRIORITY).tolist(),
    }


def _range_of(task: Task, joint: str) -> dict[str, float | None]:
    """A joint's limits, its motor's speed or else its file's, and what counts as its radian. None is no limit."""
    robot = task.robot
    low, high = robot.limits([joint]).ravel()
    speed = task.actuation.motors.top_speed[task.actuation.joints.powered.index(joint)]
    if np.isinf(speed):
        speed = robot.file.speeds.get(joint, np.inf)
    numbers = {"low": low, "high": high, "speed": speed, "radian": robot.radians([joint])[0]}
    return {name: float(number) if np.isfinite(number) else None for name, number in numbers.items()}


def _own_observations(task: Task) -> dict[str, str]:
    """The name of the function behind each observation that the user has added or replaced."""
    usual = task.usual_terms.observations
    own = {}
    for name, term in (task.terms.observations | task.terms.critic_observations).items():
        is_ours = name in usual and term.function is usual[name].function
        # One of the task's terms for the critic is never listed, even if replaced: no controller can work it out
        # anyway.
        is_our_truth = name in task.usual_terms.critic_observations and name not in task.terms.observations
        if not (is_ours or is_our_truth):
            own[name] = getattr(term.function, "__name__", name)
    return own
