"""What a robot is put through in a rehearsal. The trials are the same each time.

A rehearsal tries a robot's controller in a simulation. A walker's command has three parts: its speed forwards and to
the left, and its turning rate. Buzz is the jitter of the motors' targets at a standstill.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ppo.base import Array
from ppo.tools.hardware.design import Design
from ppo.tools.hardware.stage import Conditions, Stage
from ppo.tools.hardware.tasks import Lifting, Reaching, Rising, Walking

DELAY = 0.04
"""The seconds that a serial bus, a filter and a servo's own loop can add up to."""
SOFT_GAINS = 0.6
STIFF_GAINS = 1.6
WALKERS_LOAD = 0.15
"""A battery and a computer that the file forgot, as a share of the robot's mass."""
ARMS_LOAD = 0.05
"""Something in the hand, as a share of the arm's moving mass."""
PUSH = 0.4
"""A push as a share of the top speed, which is about the hardest that training gives by default."""

COMMAND_SECONDS = 5.0
COMMANDS_IN_AN_EPISODE = 2
STAYING_SECONDS = 2.0
"""A robot that has got up in time must stay up for this much longer."""
TARGET_SECONDS = 4.0
TARGETS_IN_AN_EPISODE = 3
LIFTING_SECONDS = 10.0
COURSE_SPEED = 0.7
TIME_TO_SPARE = 1.5
"""A course is taken at that share of the top speed, and must be crossed in this many times as long as that needs."""

# Random commands are as in training: some are to stand, and some leave a part out.
CHANCE_TO_STAND = 0.1
CHANCE_OF_A_ZERO = 0.15

_DIRECTIONS = (("forwards", "backwards"), ("left", "right"), ("turning left", "turning right"))


class Kind(Enum):
    """What a trial is for."""

    STILL = auto()
    """Its goals leave the robot at a standstill, so its buzz counts."""
    TOP_COMMAND = auto()
    """One part of the command is at its largest, and the other two are 0."""
    USUAL = auto()
    """Random goals, on the robot as its file has it."""
    HARSH = auto()
    """The same goals, under other conditions."""
    COURSE = auto()
    """Straight on, over the stage's course of the trial's name."""


class Trial(NamedTuple):
    """Some episodes under the same conditions."""

    name: str
    kind: Kind
    conditions: Conditions
    goals: Array
    """Each episode's commands or targets in turn, [episodes, goals, 3]."""
    seconds: float
    """How long each goal lasts."""


def trials_of(design: Design, stage: Stage, episodes: int) -> list[Trial]:
    """A task's trials, with `episodes` of random goals or falls under each of the conditions."""
    match design.task:
        case Walking() as walking:
            return _walkers_trials(walking, episodes) + _course_trials(walking, stage, episodes)
        case Rising():
            return _risers_trials(stage, episodes)
        case Reaching():
            return _arms_trials(stage, episodes)
        case Lifting():
            return _lifters_trials(stage, episodes)


def _walkers_trials(walking: Walking, episodes: int) -> list[Trial]:
    """Standing, each top command, and then `episodes` of random commands under each of the conditions."""
    top = walking.commands
    stand = np.zeros(3)
    # A buzz may begin only once the robot has moved, so in the second episode it walks before it stands.
    standing = np.array([[stand, stand], [top * (0.5, 0, 0), stand]])
    trials = _still_trials("standing", standing, COMMAND_SECONDS)

    for part, names in enumerate(_DIRECTIONS):
        # The robot was not trained to move this way: even the largest command would mean to stand.
        if top[part] <= walking.still:
            continue
        for name, sign in zip(names, (1, -1), strict=True):
            command = np.zeros((1, 1, 3))
            command[..., part] = sign * top[part]
            trials.append(Trial(name, Kind.TOP_COMMAND, Conditions(), command, COMMAND_SECONDS))

    commands = _random_commands(top, episodes)
    harsh = _harsh_conditions(WALKERS_LOAD) | {"pushes": Conditions(push=PUSH * top[:2].max())}
    trials.append(Trial("random commands", Kind.USUAL, Conditions(), commands, COMMAND_SECONDS))
    trials += [Trial(name, Kind.HARSH, conditions, commands, COMMAND_SECONDS) for name, conditions in harsh.items()]
    return trials


def _course_trials(walking: Walking, stage: Stage, episodes: int) -> list[Trial]:
    """`episodes` over each of the stage's courses."""
    speed = COURSE_SPEED * walking.commands[0]
    commands = np.tile([speed, 0, 0], (episodes, 1, 1))
    trials = []
    for name, course in stage.courses.items():
        length = course["length"]
        seconds = TIME_TO_SPARE * length / speed if length and speed else 2 * COMMAND_SECONDS
        trials.append(Trial(name, Kind.COURSE, Conditions(), commands, seconds))
    return trials


def _lifters_trials(stage: Stage, episodes: int) -> list[Trial]:
    """Holding the object at a target, and then `episodes` of lifting it under each of the conditions."""
    targets = stage.targets[np.arange(episodes) % len(stage.targets), None]
    trials = _still_trials("holding", stage.targets[:2, None], LIFTING_SECONDS)
    trials.append(Trial("lifting", Kind.USUAL, Conditions(), targets, LIFTING_SECONDS))
    for name, conditions in _harsh_conditions(ARMS_LOAD).items():
        trials.append(Trial(name, Kind.HARSH, conditions, targets, LIFTING_SECONDS))
    return trials


def _risers_trials(stage: Stage, episodes: int) -> list[Trial]:
    """Standing after a fall, and then `episodes` of falls under each of the conditions. Their goals mean nothing."""
    seconds = stage.seconds_to_stand + STAYING_SECONDS
    falls = np.zeros((episodes, 1, 3))
    trials = _still_trials("standing after a fall", np.zeros((2, 1, 3)), seconds)
    trials.append(Trial("random falls", Kind.USUAL, Conditions(), falls, seconds))
    for name, conditions in _harsh_conditions(WALKERS_LOAD).items():
        trials.append(Trial(name, Kind.HARSH, conditions, falls, seconds))
    return trials


def _arms_trials(stage: Stage, episodes: int) -> list[Trial]:
    """Holding a target, and then `episodes` of one target after another under each of the conditions."""
    picks = np.random.default_rng(0).integers(len(stage.targets), size=(episodes, TARGETS_IN_AN_EPISODE))
    targets = stage.targets[picks]
    trials = _still_trials("holding", stage.targets[:TARGETS_IN_AN_EPISODE, None], TARGET_SECONDS)
    trials.append(Trial("one target after another", Kind.USUAL, Conditions(), targets, TARGET_SECONDS))
    for name, conditions in _harsh_conditions(ARMS_LOAD).items():
        trials.append(Trial(name, Kind.HARSH, conditions, targets, TARGET_SECONDS))
    return trials


def _still_trials(name: str, goals: Array, seconds: float) -> list[Trial]:
    """Two trials at a standstill, without and with the sensors' noise."""
    return [
        Trial(f"{name}, no noise", Kind.STILL, Conditions(is_noisy=False), goals, seconds),
        Trial(name, Kind.STILL, Conditions(), goals, seconds),
    ]


def _harsh_conditions(load: float) -> dict[str, Conditions]:
    """The harsh conditions that any robot gets, by their trials' names. `load` is a share of its moving mass."""
    return {
        f"{1000 * DELAY:g} ms of delay": Conditions(delay=DELAY),
        f"gains x {SOFT_GAINS}": Conditions(gains=SOFT_GAINS),
        f"gains x {STIFF_GAINS}": Conditions(gains=STIFF_GAINS),
        f"a load of {load:.0%}": Conditions(load=load),
    }


def _random_commands(top: Array, episodes: int) -> Array:
    """Commands up to `top` either way, [episodes, goals, 3]."""
    rng = np.random.default_rng(0)
    shape = (episodes, COMMANDS_IN_AN_EPISODE)
    commands = top * rng.uniform(-1, 1, (*shape, 3))
    has_part = rng.random((*shape, 3)) > CHANCE_OF_A_ZERO
    is_to_move = rng.random((*shape, 1)) > CHANCE_TO_STAND
    return commands * has_part * is_to_move
