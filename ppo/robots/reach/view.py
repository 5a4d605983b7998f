"""An arm's picture: the camera stays on its base, and a ball shows its target."""

import numpy as np

from ppo.robots.anatomy.robot import BASE
from ppo.robots.reach.description import describe_hand
from ppo.robots.reach.task import Reach
from ppo.robots.scenes.view import TARGET_KEYS, Mark, View
from ppo.robots.task.description import captions, room_for_captions

SIZE_IN_REACHES = 1.5
"""The view is this many times the arm's reach across."""
BALL_IN_REACHES = 0.1
"""The radius of the ball on the hand. The point is often inside a link, which would hide a smaller one."""
RED = (1, 0.1, 0.1, 0.7)
BLUE = (0.1, 0.5, 1, 0.6)


def reach_view(reach: Reach) -> View:
    """The view of a task's first arm. The target's ball is as large as the tolerance."""
    radius = reach.tolerance
    return View(
        size=SIZE_IN_REACHES * reach.reach,
        centre=reach.robot.data.xpos[BASE] + np.array([0, 0, reach.reach / 2]),
        marks=[Mark(reach.target[0], radii=(radius, radius, radius), colour=RED)],
        captions=[f"{100 * reach.distance[0]:.1f} cm from the target"],
        keys=TARGET_KEYS,
    )


def hand_view(reach: Reach) -> View:
    """The view of an arm with a ball on the point that counts as its hand, and no target."""
    radius = BALL_IN_REACHES * reach.reach
    ball = Mark(reach.hand[0], radii=(radius, radius, radius), colour=BLUE)
    lines = captions(reach, [f"Ball: the hand, {describe_hand(reach)['Hand']}"])
    return room_for_captions(reach_view(reach)._replace(marks=[ball], captions=lines))
