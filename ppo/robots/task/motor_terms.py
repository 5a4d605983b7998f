"""The randomisations of the motors, which any task may have.

Each is called as episodes begin. `robots` is the `Task`, a batch of robots, and `rows` are the numbers of those that
are being reset.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ppo.base import Array
from ppo.robots.motors import Actuation
from ppo.robots.task.base import Task
from ppo.robots.task.common_terms import FACTOR_BOUNDS
from ppo.robots.task.terms import Bounds, Randomisation, Range, TaskT, Terms, by_name

SHARED_PART = 0.7
"""How much of a factor all of a robot's motors share. They have one maker and one battery, and one guess."""
USUAL_DELAY = (0.0, 0.05)
"""The seconds that a serial bus, a filter and a servo's own loop may add up to."""
DELAY_BOUNDS = Bounds(0, 2)
"""A longer delay was meant in milliseconds."""


class Factors(NamedTuple):
    """How far a motor's value may be off if it is known, and if it is only guessed."""

    known: Range
    guessed: Range


GAINS = Factors(known=(0.65, 1.5), guessed=(0.45, 2.3))
BIPED_GAINS = GAINS._replace(known=(0.48, 1.85))
"""A biped falls on gains that it has not met, where other robots only walk less well."""
STRENGTH = Factors(known=(0.85, 1.0), guessed=(0.55, 1.4))
"""For torques and speeds. A data sheet has those of a full battery."""
ARMATURES = Factors(known=(0.9, 1.1), guessed=(0.7, 2.0))


def _usual_randomisations(actuation: Actuation, gain_factors: Factors) -> dict[str, Randomisation[Any]]:
    """The randomisations of these motors. Each is wide if its value is a guess on any joint that the policy moves."""

    def factors_for(setting: str, factors: Factors) -> Range:
        is_guessed = set(actuation.guessed(setting)) & set(actuation.joints.moved)
        return factors.guessed if is_guessed else factors.known

    return by_name(
        Randomisation(gains, amount=factors_for("stiffness", gain_factors), bounds=FACTOR_BOUNDS),
        Randomisation(torques, amount=factors_for("torque", STRENGTH), bounds=FACTOR_BOUNDS),
        Randomisation(speeds, amount=factors_for("speed", STRENGTH), bounds=FACTOR_BOUNDS),
        Randomisation(armatures, amount=factors_for("armature", ARMATURES), bounds=FACTOR_BOUNDS),
        Randomisation(delay, amount=USUAL_DELAY, bounds=DELAY_BOUNDS),
    )


def with_motors_varied(terms: Terms[TaskT], actuation: Actuation, gain_factors: Factors = GAINS) -> Terms[TaskT]:
    """A task's terms, and after its own randomisations those of these motors that it does not have already."""
    usual = _usual_randomisations(actuation, gain_factors)
    missing = {name: term for name, term in usual.items() if name not in terms.randomise}
    return replace(terms, randomise=terms.randomise | missing)


def gains(robots: Task, rows: Array, factors: Range) -> None:
    """Scale each motor's stiffness and its damping."""
    stiffness, damping = _draw(robots, rows, factors, count=2)
    robots.all_actuators.scale_gains(rows, stiffness=stiffness, damping=damping)


def torques(robots: Task, rows: Array, factors: Range) -> None:
    """Scale each motor's torque."""
    robots.all_actuators.scale_torques(rows, _draw(robots, rows, factors)[0])


def speeds(robots: Task, rows: Array, factors: Range) -> None:
    """Scale each motor's speed with no load."""
    robots.all_actuators.scale_speeds(rows, _draw(robots, rows, factors)[0])


def armatures(robots: Task, rows: Array, factors: Range) -> None:
    """Scale the inertia of each motor's rotor."""
    dofs = robots.scene.robot.motor_dofs
    robots.engine.field("dof_armature")[np.ix_(rows, dofs)] *= _draw(robots, rows, factors)[0]


def delay(robots: Task, rows: Array, seconds: Range) -> None:
    """Make the motors get each target this much later than it was sent, to the nearest substep."""
    low, high = seconds
    robots.delay_line.make_room(high / robots.dt + 0.5)  # Rounding may add up to half a step.
    robots.delay[rows, 0] = robots.np_random.uniform(low, high, len(rows)) / robots.dt


def _draw(robots: Task, rows: Array, factors: Range, count: int = 1) -> Array:
    """Factors within a range, [count, rows, motors]. A half is as likely as a double."""
    low, high = factors
    shared = robots.np_random.random((len(rows), 1))
    own = robots.np_random.random((count, len(rows), len(robots.actuation.joints.powered)))
    return low * (high / low) ** (SHARED_PART * shared + (1 - SHARED_PART) * own)
