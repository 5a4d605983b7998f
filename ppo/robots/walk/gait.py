"""How a robot is to walk. Unless the user says, it follows from the height of the hips."""

from typing import NamedTuple

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.stance import Stance, step_phases
from ppo.robots.walk.settings import WalkSettings

HEIGHT = 0.95
"""The hips' height while walking, as a share of that in the pose. The motors give a little under the weight."""
LIFT = 0.22
"""How high a swinging foot rises, as a share of the hips' height: enough that it steps, and does not drag."""
BIPED_LIFT = 0.14
"""The same share on two legs, which are long for the robot's size."""
STRIDES_A_SWING_TIME = 0.36
"""The strides in one `Stance.swing_time`. The A1 then trots at about 2.2 a second, and longer legs more slowly."""
COMMANDS = (1, 0.5, 1)
"""The largest command forwards, sideways and to turn, for a robot that is not small."""
SMALL_HIP_HEIGHT = 0.2
"""Below this many metres, commands shrink with the root of the hips' height, as animals' speeds do."""


class Gait(NamedTuple):
    """What the rewards ask of a walker. `WalkSettings` explains the first four."""

    height: float
    frequency: float
    lift: float
    commands: Array
    phases: Array
    """Where in the stride each foot lifts, from 0 to 1."""


def plan_gait(stance: Stance, settings: WalkSettings) -> Gait:
    """The gait that suits a robot, with the user's values in place of the usual ones."""
    hips = stance.hip_height
    _check_length("height", settings.height, hip_height=hips, least_share=0.5, most_share=1.5)
    _check_length("lift", settings.lift, hip_height=hips, least_share=0.01, most_share=0.7)
    _check_length("roughness", settings.roughness, hip_height=hips, least_share=0, most_share=1)

    usual_lift = (BIPED_LIFT if stance.is_biped else LIFT) * hips
    usual_frequency = round(STRIDES_A_SWING_TIME / stance.swing_time, 2)
    usual_commands = np.array(COMMANDS) * min(1, np.sqrt(hips / SMALL_HIP_HEIGHT))
    return Gait(
        height=settings.height or HEIGHT * hips,
        frequency=settings.frequency or usual_frequency,
        lift=settings.lift or usual_lift,
        commands=np.array(settings.commands or usual_commands),
        phases=step_phases(stance),
    )


def _check_length(
    setting: str, metres: float | None, *, hip_height: float, least_share: float, most_share: float
) -> None:
    """Refuse a length that is out of all proportion to the robot, as one in centimetres is."""
    least = least_share * hip_height
    most = most_share * hip_height
    # None leaves the length to be worked out, and a roughness of 0 is flat ground.
    if metres and not least <= metres <= most:
        raise InputError(
            f"ENV_KWARGS.{setting} is {metres:g}, and the hips are {hip_height:.2g} m up in the pose. "
            f"Give {least:.2g} to {most:.2g}, in metres."
        )
