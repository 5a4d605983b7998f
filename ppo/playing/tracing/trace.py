"""Record the steps of one subject's episodes. They wait in a temporary file, so memory does not grow with them.

A row of a batch is one environment, or one agent. A line is one step: the observation that was acted on, the action,
and the reward and the info that came of it.
"""

import math
import os
import tempfile
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ppo.base import Array
from ppo.envs import Facts, RealBatch, Step, info_of_row
from ppo.playing.tracing import columns

NUMBERS_IN_A_BLOCK = 8192
"""How many of an episode's numbers are kept in memory before they go to the file."""


class _Block(NamedTuple):
    """The place in the file of some lines of one episode."""

    offset: int
    lines: int
    width: int


@dataclass
class _Lines:
    """One episode's lines."""

    blocks: list[_Block] = field(default_factory=list)
    waiting: "array[float]" = field(default_factory=lambda: array("d"))
    width: int = 0
    """How many numbers each waiting line has. It grows when `info` gains a key."""


class Trace:
    """The episodes of one subject, in the order of their scores. It is a `Recorder` for the loop that plays them."""

    def __init__(self, subject: str, facts: Facts) -> None:
        """`facts` are what making the task has shown. The caller must close the trace."""
        self.subject = subject
        self.step_seconds = columns.step_seconds(facts)
        self._observations = columns.observation_columns(facts)
        self._actions = columns.action_columns(facts)
        self.names = _without_repeats(["reward", *self._observations.names, *self._actions.names])
        """The columns. Those of `info` are added as they turn up."""
        is_single = [False, *self._observations.is_single_precision, *self._actions.is_single_precision]
        self.single_precision = {name for name, flag in zip(self.names, is_single, strict=True) if flag}
        """The columns whose numbers have only the digits of a float32."""
        self.is_partial = bool(self._observations.left_out or self._actions.left_out)
        """Whether some numbers have no column."""
        self._info_places: dict[tuple[Any, ...], int] = {}

        self._file = tempfile.TemporaryFile()  # noqa: SIM115  `close` closes it.
        self._episodes: list[_Lines] = []
        self._playing: dict[int, _Lines] = {}
        self._ended: list[tuple[int, _Lines]] = []
        self._choices: dict[int, list[float]] = {}
        """For each row that is about to step, the numbers of its observation and its action."""

    def __len__(self) -> int:
        return len(self._episodes)

    def close(self) -> None:
        self._file.close()

    def before_step(self, batch: RealBatch, actions: Any, rows: Array) -> None:
        """Read the observations now, since a step may write over them."""
        for row in rows.tolist():
            observation = self._observations.numbers(batch.last_seen(row).observation)
            self._choices[row] = observation + self._actions.numbers(batch.action_of(actions, row))

    def after_step(self, step: Step, rows: Array, is_ended: Array) -> None:
        for row in rows.tolist():
            line = self._with_info([float(step.rewards[row]), *self._choices[row]], info_of_row(step.infos, row))
            if row not in self._playing:
                self._playing[row] = _Lines()
            episode = self._playing[row]
            if len(line) != episode.width or len(episode.waiting) >= NUMBERS_IN_A_BLOCK:
                self._store(episode)
                episode.width = len(line)
            episode.waiting.extend(line)
            if is_ended[row]:
                self._store(episode)
                self._ended.append((row, self._playing.pop(row)))

    def after_round(self) -> None:
        """The episodes of a round are scored in the order of their rows."""
        self._ended.sort(key=lambda ended: ended[0])
        self._episodes += [episode for _, episode in self._ended]
        self._ended = []
        self._playing = {}

    def blocks(self, episode: int, names: Sequence[str]) -> Iterator[Array]:
        """An episode's lines as arrays of [steps, len(names)], with NaN for what was not given."""
        place_of = {name: place for place, name in enumerate(self.names)}
        places = np.array([place_of.get(name, len(self.names)) for name in names])
        for offset, lines, width in self._episodes[episode].blocks:
            self._file.seek(offset)
            stored = np.frombuffer(self._file.read(lines * width * np.float64().itemsize)).reshape(lines, width)
            block = np.full((lines, len(names)), np.nan)
            is_stored = places < width
            block[:, is_stored] = stored[:, places[is_stored]]
            yield block

    def length_of(self, episode: int) -> int:
        return sum(block.lines for block in self._episodes[episode].blocks)

    def _with_info(self, line: list[float], info: Any) -> list[float]:
        """The line, with a number or NaN for each key of `info` that has been seen so far."""
        line += [math.nan] * (len(self.names) - len(line))
        for keys, number in columns.info_numbers(info):
            place = self._info_places.get(keys)
            if place is not None:
                line[place] = number
            elif len(self._info_places) < columns.MAX_COLUMNS:
                self._info_places[keys] = len(self.names)
                self.names = _without_repeats([*self.names, columns.column_name(("info", *keys))])
                line.append(number)
            else:
                self.is_partial = True
        return line

    def _store(self, episode: _Lines) -> None:
        """Move an episode's waiting lines to the file."""
        if not episode.waiting:
            return
        offset = self._file.seek(0, os.SEEK_END)
        self._file.write(episode.waiting)
        episode.blocks.append(_Block(offset, lines=len(episode.waiting) // episode.width, width=episode.width))
        episode.waiting = array("d")


def _without_repeats(names: Sequence[str]) -> list[str]:
    """The names, with a number after each that has come before."""
    unique: dict[str, None] = {}
    for name in names:
        candidate = name
        count = 1
        while candidate in unique:
            count += 1
            candidate = f"{name} ({count})"
        unique[candidate] = None
    return list(unique)
