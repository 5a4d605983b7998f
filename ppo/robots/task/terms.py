"""The kinds of terms. Each is a small function of a task's batch of robots, with the one value that a user may set.

`robots` is that batch, except where it is an `int`, the number of robots in it. `rows` are the numbers of some robots.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Concatenate, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from ppo.base import Array, InputError

LONGEST_QUOTE = 60
"""The most characters of a bad value that an error repeats."""

TaskT = TypeVar("TaskT")
Range = tuple[float, float]
"""The lowest and the highest value of a uniform draw."""


class Bounds(NamedTuple):
    """The values that make sense for a term. A user's value outside them is refused."""

    least: float = 0
    most: float = math.inf


NOT_NEGATIVE = Bounds()


@dataclass(frozen=True)
class Reward(Generic[TaskT]):
    """A number for each robot, [robots], that is weighted and added to its reward."""

    function: Callable[[TaskT], Array]
    weight: float = 1.0


@dataclass(frozen=True)
class Observation(Generic[TaskT]):
    """Numbers that a network sees, [robots] or [robots, n]. The function's docstring is their meaning in an export."""

    function: Callable[[TaskT], Array]
    noise: float = 0.0
    """The most that is added to each number, either way."""
    is_on: bool = True
    """If not, the term is left out unless the user asks for it."""


@dataclass(frozen=True)
class Ending(Generic[TaskT]):
    """Whether each robot has failed, [robots], which ends its episode."""

    function: Callable[Concatenate[TaskT, ...], Array]
    limit: float | None = None
    """The function's second argument, if it takes one."""
    bounds: Bounds = NOT_NEGATIVE

    def applies_to(self, robots: TaskT) -> Array:
        """Whether each robot meets this ending."""
        if self.limit is None:
            return self.function(robots)
        return self.function(robots, self.limit)


@dataclass(frozen=True)
class Randomisation(Generic[TaskT]):
    """Something that is drawn afresh for each episode. Its function takes the rows that are being reset."""

    function: Callable[Concatenate[TaskT, Array, ...], None]
    amount: float | Range | None = None
    """The function's third argument, if it takes one."""
    bounds: Bounds = NOT_NEGATIVE

    def apply(self, robots: TaskT, rows: Array) -> None:
        """Draw it for these rows."""
        if self.amount is None:
            self.function(robots, rows)
        else:
            self.function(robots, rows, self.amount)


@dataclass(frozen=True)
class Terms(Generic[TaskT]):
    """A task's five groups of terms, by name. Each group has the name of its setting."""

    rewards: dict[str, Reward[TaskT]]
    observations: dict[str, Observation[TaskT]]
    critic_observations: dict[str, Observation[TaskT]] = field(default_factory=dict)
    endings: dict[str, Ending[TaskT]] = field(default_factory=dict)
    randomise: dict[str, Randomisation[TaskT]] = field(default_factory=dict)


class Term(Protocol):
    """A term of any kind."""

    @property
    def function(self) -> Callable[..., object]: ...


TermT = TypeVar("TermT", bound=Term)


def by_name(*terms: TermT) -> dict[str, TermT]:
    """A group of terms, each under the name of its function."""
    named: dict[str, TermT] = {}
    for term in terms:
        name = term.function.__name__
        if name in named:
            raise InputError(f'two terms are both named "{name}". Give each a function with a name of its own.')
        named[name] = term
    return named


def one_number_each(name: str, returned: object, robots: int) -> Array:
    """What a reward or an ending returned, as [robots]. Anything else is refused."""
    array = np.asarray(returned)
    if array.dtype.kind not in _NUMERIC or array.shape != (robots,):
        raise _bad_result(name, returned, wanted="number")
    return array


def one_row_each(name: str, returned: object, robots: int) -> Array:
    """What an observation returned, as [robots, n]. Anything without a row for each robot is refused."""
    array = np.asarray(returned)
    if array.dtype.kind not in _NUMERIC or array.shape[:1] != (robots,):
        raise _bad_result(name, returned, wanted="row")
    return array.reshape(robots, -1)


def _bad_result(name: str, returned: object, wanted: str) -> InputError:
    array = np.asarray(returned)
    if array.dtype.kind in _NUMERIC and array.ndim > 0:
        found = f"an array of shape {array.shape}"
    else:
        found = repr(returned)[:LONGEST_QUOTE]
    return InputError(f'the term "{name}" returned {found}. Return one {wanted} a robot.')


_NUMERIC = "biuf"
"""NumPy's kinds of dtype for bools, integers and floats."""
