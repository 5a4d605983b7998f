"""What `Lift-v0` tells its user: the gripper, the object and the part of the table that it worked out."""

import numpy as np

from ppo.robots.geometry.vectors import lengths
from ppo.robots.lift.task import Lift
from ppo.robots.task.description import HOLDING_REMEDY, Finding, Lines, PoseCheck

TRIES = 5
"""The episodes in which the guide alone is to lift the object at least once."""


def describe_grasp(lift: Lift) -> Lines:
    """The summary's lines on the gripper, the object and the table."""
    settings = lift.settings
    thing = lift.grasp.thing
    gap = lift.gripper.pads_at(lift.grasp.open).gap
    sides = " x ".join(f"{side:.3g}" for side in thing.sides)
    cells = lift.workspace.on_table
    corners = np.vstack([lift.workspace.grid[tuple(index.T)] for index in (cells, cells + np.array([0, 1, 0]))])
    distances = lengths(corners[:, :2] - lift.arm.shoulder[:2])
    return {
        "Gripper": f"on {lift.arm.hand.name} ({settings.origin_of('hand')}), closed by "
        f"{', '.join(lift.gripper.fingers)}; it opens to {gap:.2g} m",
        "Object": f"{sides} m, {thing.mass:.2g} kg ({settings.origin_of('object')})",
        "Table": f"objects lie {distances.min():.2g} to {distances.max():.2g} m from the shoulder",
    }


def check_lifting(lift: Lift) -> PoseCheck:
    """Whether the one arm of a task lifts its object by its guide alone. If not, training will hardly help."""
    no_action = np.zeros((1, len(lift.joints)))
    for attempt in range(TRIES):
        lift.reset(seed=attempt)
        for _ in range(round(lift.episode_steps * Lift.dt / lift.dt)):
            *_, info = lift.step(no_action)
            if info["is_success"][0]:
                return PoseCheck({"Lifts": "yes, by its guide alone"}, findings=[])
    fault = f"its guide alone does not bring the object to its target in {TRIES} tries"
    remedy = f"Check the picture's hand, and the object's mass. {HOLDING_REMEDY}"
    return PoseCheck({"Lifts": f"NO: {fault}. {remedy}"}, [Finding(f"The arm may not learn: {fault}.", remedy, True)])
