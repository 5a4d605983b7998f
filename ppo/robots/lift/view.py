"""The picture of an arm that lifts: the camera looks between its hand and its base, and a ball shows the target."""

import numpy as np

from ppo.robots.geometry.vectors import Z
from ppo.robots.lift.description import describe_grasp
from ppo.robots.lift.task import Lift
from ppo.robots.scenes.view import TARGET_KEYS, Mark, View
from ppo.robots.task.description import captions, room_for_captions

SIZE_IN_REACHES = 1.1
AIM_HEIGHT = 0.3
"""In reaches above the table."""
RED = (1, 0.1, 0.1, 0.3)
GREEN = (0, 0.8, 0, 1)


def lift_view(lift: Lift) -> View:
    """The view of a task's first arm. The target's ball is as large as the tolerance."""
    centre = (lift.arm.shoulder + lift.hand[0]) / 2
    centre[Z] = lift.floor + AIM_HEIGHT * lift.reach
    radius = lift.tolerance
    state = "held" if lift.is_held[0] else "not held"
    return View(
        size=SIZE_IN_REACHES * lift.reach,
        centre=centre,
        marks=[Mark(lift.target[0], radii=(radius, radius, radius), colour=RED)],
        captions=[f"{100 * lift.distance[0]:.1f} cm from the target, {state}"],
        keys=TARGET_KEYS,
    )


def grasp_view(lift: Lift) -> View:
    """The view of an arm with a ball where its fingers are to take the object."""
    radius = lift.grasp.width / 2
    ball = Mark(np.array(lift.hand[0]), radii=(radius, radius, radius), colour=GREEN)
    texts = ["Ball: where the fingers take the object", f"Gripper {describe_grasp(lift)['Gripper']}"]
    return room_for_captions(lift_view(lift)._replace(marks=[ball], captions=captions(lift, texts)))
