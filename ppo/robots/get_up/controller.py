"""What the controller of a robot that gets up needs, and the world in which it is rehearsed.

A controller runs the policy on the real robot, from the numbers in a JSON document. `ppo rehearse` tries it in a
simulation, the stage.
"""

from contextlib import closing

from ppo.base import Array
from ppo.robots.controller import TaskPart
from ppo.robots.geometry.vectors import Z
from ppo.robots.get_up.task import NEARLY_IN_POSE, NEARLY_LEVEL, SECONDS_TO_STAND, STANDING_HEIGHT, GetUp
from ppo.robots.settings import Origin
from ppo.robots.task.controller import legged_stage

TARGET_RULE = (
    "target + clip(following * (pose + action_scale * action - target), -dt * pace, dt * pace), within the target "
    "limits; the action counts as 0 while the robot is nearly level, with every angle and target nearly in the pose"
)
REHEARSED_FALLS = 100


def get_up_controller(get_up: GetUp) -> dict[str, object]:
    """The controller's document, with the rule for the targets."""
    settings = get_up.settings
    legs = get_up.driving()
    own_part = TaskPart(
        entries={
            "task": "get up",
            **legs.entries,
            "target": TARGET_RULE,
            "first target": "each joint's angle, or the pose if the angles are not read",
            "following": get_up.following,
            "pace": get_up.pace.tolist(),
            "nearly level": NEARLY_LEVEL,
            "nearly in pose": NEARLY_IN_POSE,
        },
        arguments={
            **legs.arguments,
            "pace": dict(zip(get_up.joints, get_up.pace.tolist(), strict=True)),
            "smoothing": settings.smoothing,
        },
        guessed=[*legs.guessed, "pace"] if settings.origin_of("pace") is Origin.GUESS else legs.guessed,
    )
    return get_up.document_with(own_part)


def get_up_stage(get_up: GetUp) -> dict[str, object]:
    """The robot on flat ground, and its falls, as the keyword arguments of `ppo.tools.hardware.stage.Stage`."""
    return legged_stage(get_up, get_up.settings, get_up.stance) | {
        "starts": _falls(get_up),
        # The stage has the base of a standing robot at 0.
        "standing_height": (STANDING_HEIGHT - 1) * get_up.stance.hip_height,
        "seconds_to_stand": SECONDS_TO_STAND,
    }


def _falls(get_up: GetUp) -> Array:
    """The stage's `qpos` after each of some falls, which are the same each time."""
    settings = dict(get_up.settings) | {"randomise": False}
    with closing(GetUp(REHEARSED_FALLS, None, False, **settings)) as fallen:
        fallen.reset(seed=0)
        qpos = fallen.scene.robots_own_qpos(fallen.robot, fallen.engine.qpos)
    qpos[:, Z] -= get_up.stance.base_above_ground  # The base's position comes first.
    return qpos
