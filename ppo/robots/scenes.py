"""What is drawn beside each task's robot, and where the camera looks."""

from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.ground import level_under
from ppo.robots.reach import Reach
from ppo.robots.walk import Walk


class Mark(NamedTuple):
    place: Array
    radii: tuple[float, float, float]
    colour: tuple[float, float, float, float]
    tip: Array | None = None
    """With one it is an arrow, and otherwise an ellipsoid."""


class Scene(NamedTuple):
    size: float
    centre: Array
    marks: list[Mark]
    lines: list[str]
    keys: str


def walking(task: Walk) -> Scene:
    base, links, command = task.engine.qpos[0], task.robot.data.xpos[1:], task.command[0]
    size = max(2 * task.height, 1.4 * np.ptp(links, axis=0).max())
    top = base[:3] + np.array([0, 0, links[:, 2].max() + 0.6 * task.height])
    mujoco.mju_rotVecQuat(way := np.zeros(3), command * (1, 1, 0) * size / task.top_speed, base[3:7])
    marks = [Mark(top, (size / 50,) * 3, (0.1, 0.5, 1, 1), top + way * (1, 1, 0))] * bool(way.any())
    # Spots under the feet show which are in the air. True shadows would double the time that a frame takes.
    for foot in task.feet[0]:
        under = np.array([*foot[:2], level_under(foot, task.roughness)])
        marks.append(Mark(under, (size / 20, size / 20, size / 300), (0, 0, 0, 0.5)))
    lines = [
        "{} {:+.2f} m/s forwards, {:+.2f} left, {:+.2f} rad/s".format(name, *numbers)
        for name, numbers in (("Command:", command), ("Doing:", (*task.velocity[0, :2], task.spin[0, 2])))
    ]
    centre = np.array([*base[:2], task.roughness / 2 + 0.4 * size])
    return Scene(size, centre, marks, lines, "Arrows: go and turn. A, D: sideways. Space: stop")


def reaching(task: Reach) -> Scene:
    centre = task.robot.data.xpos[1] + np.array([0, 0, task.reach / 2])
    marks = [Mark(task.target[0], (task.tolerance,) * 3, (1, 0.1, 0.1, 0.7))]
    lines = [f"{100 * task.distance[0]:.1f} cm from the target"]
    return Scene(1.5 * task.reach, centre, marks, lines, "Arrows, A and D move the target")
