"""What a walker's controller needs."""

from ppo.robots.controller import TaskPart
from ppo.robots.walk.task import Walk


def walk_controller(walk: Walk) -> dict[str, object]:
    """The controller's document, with the rule for the targets, the clock's frequency and the largest commands."""
    own_part = TaskPart(
        entries={
            "target": "pose + action_scale * action",
            "frequency": walk.frequency,
            "commands": walk.commands.tolist(),
        },
        arguments={"feet": walk.foot_names, "frequency": float(walk.frequency)},
    )
    return walk.controller(own_part)
