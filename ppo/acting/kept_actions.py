"""The actions of every episode in progress, kept so that it can be replayed.

To replay an episode is to play it again from its seed, with these actions. A row is one environment's number in the
run.
"""

from typing import NamedTuple

import numpy as np

from ppo.base import Array

CHUNK_BYTES = 2**18
"""Chunks below this size are joined, since a checkpoint stores each array apart."""


class Chunk(NamedTuple):
    """The [T, B, width] actions of B successive environments, the first of which has the number `first`."""

    first: int
    actions: Array

    @property
    def rows(self) -> slice:
        """Those environments, among all of the run's."""
        return slice(self.first, self.first + self.actions.shape[1])

    def overlaps(self, other: "Chunk") -> bool:
        return self.first < other.rows.stop and other.first < self.rows.stop


# In each list of chunks the oldest comes first. No function here changes a list that it is given, since another thread
# or a snapshot may hold it.


def with_chunk(chunks: list[Chunk], new: Chunk) -> list[Chunk]:
    """The chunks and a newer one. That is joined to the latest chunk of the same environments, if that is small."""
    overlapping = [index for index, chunk in enumerate(chunks) if chunk.overlaps(new)]
    if overlapping:
        index = overlapping[-1]
        latest = chunks[index]
        if latest.rows == new.rows and latest.actions.nbytes < CHUNK_BYTES:
            joined = Chunk(new.first, np.concatenate([latest.actions, new.actions]))
            return [*chunks[:index], joined, *chunks[index + 1 :]]
    return [*chunks, new]


def trimmed(chunks: list[Chunk], steps_needed: Array) -> list[Chunk]:
    """The chunks, without the old steps that none of their environments needs.

    `steps_needed` says for each of the run's environments how many of its latest steps to keep.
    """
    still_needed = steps_needed.copy()
    kept = []
    for chunk in reversed(chunks):
        most = still_needed[chunk.rows].max()
        if most > 0:
            kept.append(Chunk(chunk.first, chunk.actions[-most:]))
        still_needed[chunk.rows] -= len(chunk.actions)
    return kept[::-1]


def last_actions(chunks: list[Chunk], row: int, steps: int) -> list[Array]:
    """One environment's last `steps` actions, in pieces of [T, width], oldest first."""
    pieces = []
    for chunk in reversed(chunks):
        if steps > 0 and chunk.rows.start <= row < chunk.rows.stop:
            pieces.append(chunk.actions[-steps:, row - chunk.first])
            steps -= len(chunk.actions)
    return pieces[::-1]
