"""What a walker's controller needs.

A controller runs the policy on the real robot, from the numbers in a JSON document. The clock is an observation that
goes round once in each stride.
"""

from ppo.robots.controller import Entries, TaskPart
from ppo.robots.settings import Origin
from ppo.robots.task.controller import imu_entry, trained_ranges
from ppo.robots.walk import terms
from ppo.robots.walk.commands import STILL
from ppo.robots.walk.keeping_on import MOST_STRAYING
from ppo.robots.walk.task import Walk

TARGET_RULE = (
    "target + following * (pose + guide + action_scale * action - target), within the target limits; "
    "if it is to stand, following at rest takes the place of following"
)
GUIDE_RULE = (
    "shift + lift * max(wave, 0) + bear * clip(-2 * wave, -1, 1) + (command @ stride) * ahead, or 0 if it is to stand; "
    "t = (frequency * seconds - phases) mod 1, wave = sin(2 pi t), ahead = -cos(2 pi t) if t < 0.5, else 3 - 4 t"
)
STEERING_RULE = (
    "straying = clip(straying + dt * (turn - turning . up)), or 0 if it is to stand; "
    "the turn that is followed is clip(turn + gain * straying)"
)
LEANING_RULE = "slow_up += following * (up - slow_up), from 0; -plumb * slow_up[:2] @ stride[:2] is added to the guide"
WHEELS_RULE = "a wheel's target is a speed, and it pulls with damping * (target - speed); the guide is command @ stride"

FALLEN_TILT = 1.0
"""The radians from level at which a robot has fallen, if training had no such ending."""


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
            "trained ranges": trained_ranges(walk) | {"roughness": walk.roughness} | _terrain_range(walk),
            **_ground_entries(walk),
            **_wheel_entries(walk),
        },
        arguments=_arguments(walk),
        guessed=_guessed(walk),
    )
    return walk.document_with(own_part)


def _ground_entries(walk: Walk) -> Entries:
    """What a robot on terrain, or with a scan, adds. A plain walker's document has none of these."""
    entries: Entries = {}
    if walk.leaning:
        entries["leaning"] = {"rule": LEANING_RULE, "plumb": walk.leaning.plumb, "following": walk.leaning.following}
    if walk.helm:
        entries["steering"] = {"rule": STEERING_RULE, "gain": walk.helm.gain, "most straying": MOST_STRAYING}
    if walk.sees_scan:
        entries["scan"] = {
            "points": walk.scan_points.tolist(),
            "base height": float(walk.stance.base_above_ground),
            "farthest": terms.FARTHEST_SCANNED * walk.stance.hip_height,
        }
    return entries


def _terrain_range(walk: Walk) -> Entries:
    if walk.land and walk.land.kinds:
        return {"terrain": walk.land.kinds, "step_height": walk.land.step_height}
    return {}


def _wheel_entries(walk: Walk) -> Entries:
    """What a robot on wheels adds."""
    if not walk.stance.wheels:
        return {}
    entries: Entries = {"wheels": {"rule": WHEELS_RULE, "joints": list(walk.stance.wheels)}}
    if walk.balancer:
        entries["balance"] = walk.balancer.balance._asdict()
    return entries


def _arguments(walk: Walk) -> Entries:
    """The walker's own settings that were worked out."""
    arguments: Entries = {
        "forward": walk.robot.facing.direction,
        "frequency": float(walk.frequency),
        "height": float(walk.height),
        "lift": float(walk.lift),
        "commands": walk.commands.tolist(),
        "guide": walk.guide.as_rows(walk.joints),
        "smoothing": walk.settings.smoothing,
        "command_smoothing": walk.command_smoothing,
        "plumb": walk.leaning.plumb if walk.leaning else 0,
        "steering": walk.helm.gain if walk.helm else 0,
    }
    if walk.stance.wheels:
        arguments["wheels"] = list(walk.stance.wheels)
    else:
        arguments["feet"] = walk.foot_names
        arguments["phases"] = dict(zip(walk.foot_names, walk.phases.tolist(), strict=True))
    if walk.balancer:
        arguments["balance"] = list(walk.balancer.balance)
    if walk.is_all_terrain:
        arguments["all_terrain"] = True
    if walk.is_all_terrain or walk.sees_scan:
        arguments["scan_points"] = walk.scan_points.tolist()
    return arguments


def _guessed(walk: Walk) -> list[str]:
    """The names of the walker's own settings that neither its file nor the user gave."""
    stands_on = ("wheels",) if walk.stance.wheels else ("feet", "phases")
    names = (*stands_on, "frequency", "height", "lift", "commands")
    origins = {"forward": walk.robot.facing.origin} | {name: walk.settings.origin_of(name) for name in names}
    return [name for name, origin in origins.items() if origin is Origin.GUESS]


def _fallen_tilt(walk: Walk) -> float:
    """The tilt that ended an episode in training. The policy has never seen a larger one."""
    ending = walk.terms.endings.get("tipped")
    # The user may have dropped that ending, or put a function of their own under its name.
    if ending is None or ending.function is not terms.tipped or ending.limit is None:
        return FALLEN_TILT
    return ending.limit
