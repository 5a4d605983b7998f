"""What a walker's controller needs, and the world in which it is rehearsed.

A controller runs the policy on the real robot, from the numbers in a JSON document. `ppo rehearse` tries it in a
simulation, the stage. The clock is an observation that goes round once in each stride.
"""

from ppo.robots.controller import TaskPart
from ppo.robots.settings import Origin
from ppo.robots.task.controller import imu_entry, legged_stage, shared_entries, trained_ranges
from ppo.robots.walk import terms
from ppo.robots.walk.task import STILL, Walk

TARGET_RULE = (
    "target + following * (pose + guide + action_scale * action - target), within the target limits; "
    "if it is to stand, following at rest takes the place of following"
)
GUIDE_RULE = (
    "shift + lift * max(wave, 0) + bear * clip(-2 * wave, -1, 1) + (command @ stride) * ahead, or 0 if it is to stand; "
    "t = (frequency * seconds - phases) mod 1, wave = sin(2 pi t), ahead = -cos(2 pi t) if t < 0.5, else 3 - 4 t"
)

FALLEN_TILT = 1.0
"""The radians from level at which a robot has fallen, if training had no such ending."""
FALLEN_SINKING = 0.5
"""A robot whose base has sunk by this share of its hips' height has fallen, though it may still be level."""


def walk_controller(walk: Walk) -> dict[str, object]:
    """The controller's document, with the rule for the targets, the clock's frequency and the largest commands."""
    own_part = TaskPart(
        entries={
            "task": "walk",
            "target": TARGET_RULE,
            "following": walk.following,
            "following at rest": walk.following_at_rest,
            "command following": walk.command_following,
            "guide": {"rule": GUIDE_RULE} | {name: values.tolist() for name, values in walk.guide._asdict().items()},
            "frequency": walk.frequency,
            "commands": walk.commands.tolist(),
            "still": STILL,
            "fallen tilt": _fallen_tilt(walk),
            "imu": imu_entry(walk),
            "trained ranges": trained_ranges(walk) | {"roughness": walk.roughness},
            **shared_entries(walk),
        },
        arguments={
            "forward": walk.robot.facing.direction,
            "feet": walk.foot_names,
            "phases": dict(zip(walk.foot_names, walk.phases.tolist(), strict=True)),
            "frequency": float(walk.frequency),
            "height": float(walk.height),
            "lift": float(walk.lift),
            "commands": walk.commands.tolist(),
            "guide": walk.guide.as_rows(walk.joints),
            "smoothing": walk.settings.smoothing,
            "command_smoothing": walk.command_smoothing,
        },
        guessed=_guessed(walk),
    )
    return walk.controller(own_part)


def walk_stage(walk: Walk) -> dict[str, object]:
    """The robot on flat ground, as the keyword arguments of `ppo.tools.hardware.stage.Stage`."""
    return legged_stage(walk, walk.settings, walk.stance) | {
        "is_biped": walk.stance.is_biped,
        # The stage has the base of a standing robot at 0.
        "fallen_height": -FALLEN_SINKING * walk.stance.hip_height,
    }


def _guessed(walk: Walk) -> list[str]:
    """The names of the walker's own settings that neither its file nor the user gave."""
    names = ("feet", "phases", "frequency", "height", "lift", "commands")
    origins = {"forward": walk.robot.facing.origin} | {name: walk.settings.origin_of(name) for name in names}
    return [name for name, origin in origins.items() if origin is Origin.GUESS]


def _fallen_tilt(walk: Walk) -> float:
    """The tilt that ended an episode in training. The policy has never seen a larger one."""
    ending = walk.terms.endings.get("tipped")
    # The user may have dropped that ending, or put a function of their own under its name.
    if ending is None or ending.function is not terms.tipped or ending.limit is None:
        return FALLEN_TILT
    return ending.limit
