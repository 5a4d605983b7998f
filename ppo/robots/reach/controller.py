"""What an arm's controller needs."""

from ppo.robots.controller import TaskPart
from ppo.robots.reach.task import LEAD, Reach

TARGET_RULE = f"target + dt * action_scale * action, within {LEAD} * action_scale of the angle and within the limits"


def reach_controller(reach: Reach) -> dict[str, object]:
    """The controller's document, with the rule for the targets, and the hand and reach that the observations use."""
    own_part = TaskPart(
        entries={"target": TARGET_RULE, "first target": "the angle", "hand": reach.hand_name, "reach": reach.reach},
        arguments={"hand": reach.hand_name},
    )
    return reach.controller(own_part)
