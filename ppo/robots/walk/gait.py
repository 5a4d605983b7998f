"""How a robot is to walk. Unless the user says, it follows from the height of its hips and what its motors can do."""

from typing import NamedTuple

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.stance import GRAVITY, Stance, step_phases
from ppo.robots.settings import matches
from ppo.robots.walk.legs import Legs
from ppo.robots.walk.settings import WalkSettings

HEIGHT = 0.95
"""The hips' height while walking, as a share of that in the pose. The motors give a little under the weight."""
LIFT = 0.18
"""How high a swinging foot rises, as a share of the hips' height: enough that it steps, and does not drag."""
BIPED_LIFT = 0.1
"""The same share on two legs, which are long for the robot's size."""
STRIDES_A_SWING_TIME = 0.44
"""The strides in one `Stance.swing_time`. The A1 then trots at 2.5 a second."""
BIPED_STRIDES_A_SWING_TIME = 0.55
"""On two legs, quicker steps leave less time to fall sideways, and are learned in half the time."""
FEWEST_STEPS_A_STRIDE = 12
BIPED_FEWEST_STEPS_A_STRIDE = 20
"""The policy gets at least this many steps in each stride."""

FASTEST_COMMANDS = (1, 0.5, 1)
"""The largest command forwards, sideways and to turn that any robot gets by default."""
FROUDE_SPEEDS = (0.7, 0.35)
BIPED_FROUDE_SPEEDS = (0.275, 0.11)
"""The largest speeds forwards and sideways, in units of sqrt(gravity * hips' height), as animals' speeds go."""
SKIDDING_SHARE = 0.5
"""The share of those speeds that is asked of feet that have to slide for it."""
SPEED_IN_USE = 0.6
"""The share of a motor's speed with no load that a stride may take. Beyond it too little torque is left."""
WIDEST_SWING = 0.45
"""The most radians either way by which a stride may swing a joint."""

STEP_LIFT = 1.0
"""On terrain a foot rises by at least this share of the highest step. The policy adds the rest where it is needed."""
TERRAIN_COMMANDS = np.array([0.7, 0.5, 0.8])
"""The shares of the usual commands that are left on terrain."""

ROLLING_FROUDE = 1.0
BALANCING_FROUDE = 0.35
"""The largest speed on wheels, in the unit of `FROUDE_SPEEDS`, and that on two of them."""
WHEEL_SPEED_IN_USE = 0.4
"""The share of a wheel's speed with no load that one part of a command may take. The rest is to turn and balance."""


class Gait(NamedTuple):
    """What the rewards ask of a walker. `WalkSettings` explains the first four."""

    height: float
    frequency: float
    lift: float
    commands: Array
    phases: Array
    """Where in the stride each foot lifts, from 0 to 1."""


def plan_gait(
    stance: Stance,
    legs: Legs,
    settings: WalkSettings,
    *,
    foot_names: list[str],
    top_speeds: Array,
    dt: float,
    step_height: float = 0.0,
) -> Gait:
    """The gait that suits a robot whose joints have these `top_speeds`, with the user's values over the usual ones."""
    hips = stance.hip_height
    _check_lengths(settings, hips)

    lift = settings.lift or max((BIPED_LIFT if stance.is_biped else LIFT) * hips, STEP_LIFT * step_height)
    frequency = settings.frequency or _natural_frequency(stance, dt)
    if legs.are_chains:
        # Where the motors are too slow to lift the feet so, the lift and the frequency give way equally.
        lifting_speeds = 2 * np.pi * frequency * np.abs(legs.lifting(lift))
        slowing = np.sqrt(max((lifting_speeds / (SPEED_IN_USE * top_speeds)).max(), 1))
        lift /= slowing
        frequency /= slowing
    frequency = settings.frequency or round(frequency, 2)
    commands = _usual_commands(stance, legs, top_speeds, frequency) * (TERRAIN_COMMANDS if step_height else 1)
    return Gait(
        height=settings.height or HEIGHT * hips,
        frequency=frequency,
        lift=settings.lift or lift,
        commands=np.array(settings.commands or _rounded(commands), float),
        phases=_phases(stance, foot_names, settings),
    )


def plan_rolling(stance: Stance, settings: WalkSettings, *, wheel_speeds: Array, top_speeds: Array, dt: float) -> Gait:
    """What is asked of a robot whose joints take the [3, joints] `wheel_speeds` for each part of a command of 1.

    It has no stride, so its frequency says only over how long its speed is averaged.
    """
    hips = stance.hip_height
    _check_lengths(settings, hips)
    if settings.commands and settings.commands[1]:
        raise InputError("ENV_KWARGS.commands asks wheels to go sideways. Make its second number 0.")
    commands = np.array(FASTEST_COMMANDS, float)
    commands[0] = min(commands[0], np.sqrt(GRAVITY * hips) * (BALANCING_FROUDE if stance.is_biped else ROLLING_FROUDE))
    in_use = (np.abs(wheel_speeds) / (WHEEL_SPEED_IN_USE * top_speeds)).max(axis=1)
    commands = np.where(wheel_speeds.any(axis=1), commands / np.maximum(commands * in_use, 1), 0)
    return Gait(
        height=settings.height or hips,
        frequency=settings.frequency or round(_natural_frequency(stance, dt), 2),
        lift=settings.lift or LIFT * hips,
        commands=np.array(settings.commands or _rounded(commands), float),
        phases=np.zeros(len(stance.feet)),
    )


def _natural_frequency(stance: Stance, dt: float) -> float:
    """The strides a second that suit a robot's size, and that a policy with steps of `dt` seconds can follow."""
    if stance.is_biped:
        return min(BIPED_STRIDES_A_SWING_TIME / stance.swing_time, 1 / (BIPED_FEWEST_STEPS_A_STRIDE * dt))
    return min(STRIDES_A_SWING_TIME / stance.swing_time, 1 / (FEWEST_STEPS_A_STRIDE * dt))


def _usual_commands(stance: Stance, legs: Legs, top_speeds: Array, frequency: float) -> Array:
    """The largest commands that the robot's size, its motors' speeds and its legs' reach all allow."""
    froude_speeds = BIPED_FROUDE_SPEEDS if stance.is_biped else FROUDE_SPEEDS
    commands = np.array(FASTEST_COMMANDS, float)
    commands[:2] = np.minimum(commands[:2], np.sqrt(GRAVITY * stance.hip_height) * np.array(froude_speeds))
    if legs.are_chains:
        # A swinging foot's top speed is pi / 2 times the ground's. A foot is down for half a stride.
        allowed = np.minimum(SPEED_IN_USE * top_speeds * 2 / np.pi, 4 * frequency * WIDEST_SWING)
        striding = legs.striding
        commands[striding.skids] *= SKIDDING_SHARE
        in_use = (np.abs(striding.joint_speeds) / allowed).max(axis=1)
        is_possible = in_use > 0
        commands[is_possible] = np.minimum(commands[is_possible], 1 / in_use[is_possible])
        commands[~is_possible] = 0
    return commands


def _rounded(commands: Array) -> list[float]:
    return [float(f"{command:.2g}") for command in commands]


def _phases(stance: Stance, foot_names: list[str], settings: WalkSettings) -> Array:
    """Each foot's phase, [feet]: the user's, or else the usual one."""
    phases = step_phases(stance)
    for pattern, phase in (settings.phases or {}).items():
        for name in matches(pattern, foot_names, setting="phases", kind="foot link"):
            phases[foot_names.index(name)] = phase % 1
    return phases


def _check_lengths(settings: WalkSettings, hips: float) -> None:
    _check_length("height", settings.height, hip_height=hips, least_share=0.5, most_share=1.5)
    _check_length("lift", settings.lift, hip_height=hips, least_share=0.01, most_share=0.7)
    _check_length("roughness", settings.roughness, hip_height=hips, least_share=0, most_share=1)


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
