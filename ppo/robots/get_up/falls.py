"""Throw robots to the ground, turned any way and with their legs anywhere.

`rows` are the numbers of some robots in a batch. The pose is the joints' angles at rest.
"""

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy import Robot
from ppo.robots.geometry.vectors import Z, lengths
from ppo.robots.task.floating import FloatingTask

FALL_SECONDS = 0.8
"""From the drop until the episode begins. Most robots lie still by then, and some are still rolling."""
SPREADS = (0.2, 1.4)
"""The joints go a random share of the way from the pose to random angles. Over 1, they go all the way."""
MOST_DRAWS = 200
"""A robot that touches itself in this many random poses in a row is refused."""


def drop_height(robot: Robot) -> float:
    """A height of the base at which no shape touches the ground, however the robot is turned and bent."""
    model = robot.model
    offsets = lengths(model.body_pos)
    farthest = 0.0
    for geom in np.flatnonzero(model.geom_contype | model.geom_conaffinity).tolist():
        links_after_base = robot.chain(model.geom_bodyid[geom])[1:]
        reach = offsets[links_after_base].sum() + np.linalg.norm(model.geom_pos[geom]) + model.geom_rbound[geom]
        farthest = max(farthest, float(reach))
    return farthest


def fallen_ranges(robots: FloatingTask) -> Array:
    """The lowest and the highest angle at which a fall may leave each joint, [2, joints]: up to half a turn off.

    Falls that leave a leg under the back are what shows a robot how to roll. With 2 rad, a Solo 12 never learned to.
    """
    swings = np.pi * robots.radian
    ranges = np.array([robots.pose - swings, robots.pose + swings])
    return ranges.clip(*robots.target_limits).clip(*robots.limits)


def throw_down(robots: FloatingTask, rows: Array, *, ranges: Array, height: float) -> None:
    """Drop these robots from a height, with their motors holding angles within the [2, joints] `ranges`."""
    engine = robots.engine
    quats = robots.np_random.standard_normal((len(rows), 4))  # At unit length, every rotation is then as likely.
    engine.qpos[rows, robots.base.orientation] = quats / lengths(quats)[:, None]
    engine.qpos[:, robots.base.position][rows, Z] = height
    _bend_anyhow(robots, rows, ranges)
    engine.ctrl[rows, robots.scene.robot.targets] = robots.scene.robot.angles.read(engine.qpos)[rows]
    engine.advance(rows, round(FALL_SECONDS / robots.model.opt.timestep))


def _bend_anyhow(robots: FloatingTask, rows: Array, ranges: Array) -> None:
    """Give these robots' joints random angles at which no link is inside another."""
    low, high = ranges
    waiting = rows
    for _ in range(MOST_DRAWS):
        anywhere = robots.np_random.uniform(low, high, (len(waiting), len(robots.joints)))
        shares = np.minimum(robots.np_random.uniform(*SPREADS, (len(waiting), 1)), 1)
        robots.scene.robot.angles.write(robots.engine.qpos, waiting, robots.pose + shares * (anywhere - robots.pose))
        robots.obey_ties(waiting)
        waiting = waiting[robots.engine.overlaps(waiting)]
        if len(waiting) == 0:
            return
    raise InputError("the robot touches itself in every pose that was tried. Check its file's collision shapes.")
