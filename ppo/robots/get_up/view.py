"""The picture of a robot that gets up. The camera follows it."""

import numpy as np

from ppo.robots.geometry.vectors import X, Y
from ppo.robots.get_up.task import GetUp
from ppo.robots.scenes.view import View

# The view is that many times the hips' height across, or this many times the robot's longest span if that is more.
SIZE_IN_HEIGHTS = 2.2
SIZE_IN_SPANS = 1.6
AIM_HEIGHT = 0.3
"""The camera aims this share of the view's size above the ground."""
KEYS = "Space: knock it over"


def get_up_view(get_up: GetUp) -> View:
    """The view of a task's first robot."""
    # `get_up.robot` stays in its resting pose. The simulation is `get_up.engine`.
    size = max(SIZE_IN_HEIGHTS * get_up.stance.hip_height, SIZE_IN_SPANS * get_up.robot.longest_span)
    position = get_up.engine.qpos[0, get_up.base.position]
    centre = np.array([position[X], position[Y], AIM_HEIGHT * size])
    state = "standing" if get_up.is_standing[0] else f"{np.degrees(get_up.tilt[0]):.0f} degrees from level"
    seconds = get_up.age[0] * get_up.dt
    return View(size=size, centre=centre, captions=[f"{seconds:.1f} s: {state}"], keys=KEYS)
