"""Put a task's observation terms together into the arrays that the networks read.

A term is a function that takes the task, `robots`, which is a batch of `count` robots, and returns some numbers for
each.
"""

import inspect
from typing import Generic

import numpy as np
from gymnasium.spaces import Box

from ppo.base import Array
from ppo.robots.controller import ObservedTerm
from ppo.robots.task.terms import Observation, TaskT, one_row_each

SENSORS = "sensors"
"""The observation's key for what a real robot can measure, which the actor sees."""
TRUTH = "truth"
"""The observation's key for what only the critic sees."""


class ObservationPart(Generic[TaskT]):
    """The terms under one key of the observation, side by side. Each is called once here, to check and measure it."""

    def __init__(self, key: str, terms: dict[str, Observation[TaskT]], robots: TaskT, count: int) -> None:
        self.key = key
        self.layout: list[ObservedTerm] = []
        """Where each term lies in a row."""
        start = 0
        for name, term in terms.items():
            size = one_row_each(name, term.function(robots), count).shape[1]
            self.layout.append(ObservedTerm(name=name, part=key, start=start, size=size, meaning=_meaning_of(term)))
            start += size

        self._count = count
        self._functions = [term.function for term in terms.values()]
        self._noise = np.repeat([term.noise for term in terms.values()], [placed.size for placed in self.layout])
        """The most noise on each number of a row, either way."""
        self._is_noisy = bool(self._noise.any())
        self.space = Box(-np.inf, np.inf, self._noise.shape)
        """The space of one robot's row."""

    def observe(self, robots: TaskT, *, noise_factors: Array, rng: np.random.Generator) -> Array:
        """Every robot's row, [robots, numbers] in float32. Each robot's noise is scaled by its factor, [robots, 1]."""
        columns = [np.reshape(function(robots), (self._count, -1)) for function in self._functions]
        values = np.concatenate(columns, axis=1, dtype=np.float32)
        if self._is_noisy:
            widths = 2 * self._noise * noise_factors
            values += (rng.random(values.shape, np.float32) - 0.5) * widths
        return values


def _meaning_of(term: Observation[TaskT]) -> str:
    """The docstring of a term's function, on one line."""
    docstring = inspect.getdoc(term.function) or ""
    return " ".join(docstring.split())
