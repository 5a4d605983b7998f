"""Follow episodes across rollouts, to add up their scores and to replay them after a resume."""

import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ppo.acting.journal import Journal
from ppo.base import Array, Episode, Snapshot
from ppo.memory import Rollout

MAX_REPLAY_STEPS = 50_000
CHUNK_BYTES = 2**18
"""Smaller chunks of actions are joined, since a checkpoint stores each array apart."""
FAR_AHEAD = 1_000_000
"""Added to the number of an episode that is given up, so that no seed that a lost worker used comes again."""


@dataclass
class Ongoing:
    """An episode in progress. Its `number` fixes its seed; its `actions` then lead to `state`."""

    number: int = 0
    score: float = 0.0
    length: int = 0
    actions: list[Array] = field(default_factory=list)
    state: Array | None = None
    saved: Any = None
    """For a vector's first row, the vector's own state, if it can save one."""

    def abandoned(self, salt: int = 0) -> "Ongoing":
        """A fresh episode to play instead."""
        return Ongoing(self.number + FAR_AHEAD * (1 + salt % 1_000_003))


class Chunk(NamedTuple):
    """[T, B, width] actions of the successive environments from `first` on."""

    first: int
    actions: Array

    @property
    def rows(self) -> slice:
        return slice(self.first, self.first + self.actions.shape[1])


class EpisodeTracker:
    """Knows each environment's episode from the rollouts alone, so a checkpoint needs nothing from workers."""

    def __init__(self, num_envs: int) -> None:
        self.journal = Journal()
        self._start_afresh(np.zeros(num_envs, np.int64))

    def _start_afresh(self, numbers: Array) -> None:
        self._numbers, self._scores, self._lengths = numbers, np.zeros(len(numbers)), np.zeros_like(numbers)
        self._states: Any = None
        self._has_state = np.zeros(len(numbers), bool)
        self._chunks: list[Chunk] = []
        """Oldest first. An episode's actions are the last that its environment took."""
        self._saved: dict[int, Any] = {}

    @property
    def ongoing(self) -> list[Ongoing]:
        """For a runner to start from."""
        columns = self._numbers.tolist(), self._scores.tolist(), self._lengths.tolist()
        episodes, chunks = [Ongoing(*one) for one in zip(*columns, strict=True)], self._chunks[::-1]
        for row in np.flatnonzero(self._has_state).tolist():
            episode = episodes[row]
            episode.state, episode.saved, needed = self._states[row, ...].copy(), self._saved.get(row), episode.length
            for first, actions in chunks:
                if needed > 0 and 0 <= row - first < actions.shape[1]:
                    episode.actions.insert(0, actions[-needed:, row - first])
                    needed -= len(actions)
        return episodes

    @property
    def longest(self) -> int:
        """The steps so far of the oldest episode in progress."""
        return int(self._lengths.max())

    def add(self, rollout: Rollout) -> list[tuple[int, Episode]]:
        """The episodes that ended, in order, each with the rollout's steps up to its end."""
        if self._states is None or self._states.dtype != rollout.last_states.dtype:
            self._states = np.zeros((len(self._numbers), *rollout.last_states.shape[1:]), rollout.last_states.dtype)
        scores, lengths = np.zeros(rollout.dones.shape), np.zeros(rollout.dones.shape, np.int64)
        # Where workers run ahead, their shares come in any order, and one worker may have two.
        edges = [0, *np.flatnonzero(np.diff(rollout.env_ids) != 1) + 1, len(rollout.env_ids)]
        for share in itertools.starmap(slice, itertools.pairwise(edges)):
            is_end = rollout.dones[:, share].T
            scores[:, share].T[is_end], lengths[:, share].T[is_end] = self._add_share(rollout, share)
        self._saved = self._saved | rollout.saved
        self._forget_old_actions()
        self.journal.advance(len(rollout.is_real), min(self.longest, MAX_REPLAY_STEPS + 1))
        steps_by = np.cumsum(rollout.is_real).reshape(rollout.is_real.shape)
        is_scored = rollout.dones & (lengths > 0)  # An episode whose first step blew up has no steps.
        given = rollout.successes[is_scored]
        successes = np.where(np.isnan(given), None, given)  # type: ignore[call-overload]
        fields = zip(scores[is_scored].tolist(), lengths[is_scored].tolist(), successes.tolist(), strict=True)
        episodes = map(tuple.__new__, itertools.repeat(Episode), fields)  # `Episode(...)` would run Python for each.
        return list(zip(steps_by[is_scored].tolist(), episodes, strict=True))

    def _add_share(self, rollout: Rollout, share: slice) -> tuple[Array, Array]:
        """The scores and lengths of the episodes that ended, one environment after another."""
        chunk, dones = Chunk(int(rollout.env_ids[share][0]), rollout.actions[:, share]), rollout.dones[:, share]
        rows, counts = chunk.rows, dones.sum(axis=0)
        goes_on = self._numbers[rows] == rollout.episode_numbers[share]  # Or it was started afresh.
        # With the columns laid end to end, a stretch begins at the top of each, and after each ending.
        starts = np.sort(np.concatenate([np.arange(0, dones.size, len(dones)), np.flatnonzero(dones.T) + 1]))
        lasts, ended = np.cumsum(counts + 1) - 1, []
        for so_far, steps in ((self._scores, rollout.rewards), (self._lengths, rollout.is_real)):
            padded = np.insert(steps[:, share].T.astype(so_far.dtype).ravel(), starts, 0)  # So that none is empty.
            sums = np.add.reduceat(padded, starts + np.arange(len(starts)))
            sums[lasts - counts] += np.where(goes_on, so_far[rows], 0)
            so_far[rows] = sums[lasts]
            ended.append(np.delete(sums, lasts))
        self._numbers[rows] = rollout.episode_numbers[share] + counts
        self._states[rows], self._has_state[rows] = rollout.last_states[share], True
        if rollout.can_replay:
            self._keep(chunk)
        return ended[0], ended[1]

    def _keep(self, new: Chunk) -> None:
        chunks = list(self._chunks)
        near = [at for at, one in enumerate(chunks) if one.first < new.rows.stop and new.first < one.rows.stop]
        if near and (last := chunks[near[-1]]).rows == new.rows and last.actions.nbytes < CHUNK_BYTES:
            chunks[near[-1]] = Chunk(new.first, np.concatenate([last.actions, new.actions]))
        else:
            chunks.append(new)
        self._chunks = chunks

    def _forget_old_actions(self) -> None:
        needed, kept = np.where(self._lengths > MAX_REPLAY_STEPS, 0, self._lengths), []
        for chunk in reversed(self._chunks):
            if (most := needed[chunk.rows].max()) > 0:
                kept.append(Chunk(chunk.first, chunk.actions[-most:]))
            needed[chunk.rows] -= len(chunk.actions)
        self._chunks = kept[::-1]

    def abandon(self) -> None:
        self._start_afresh(self._numbers + FAR_AHEAD)

    def snapshot(self) -> Snapshot:
        arrays = {name: getattr(self, f"_{name}") for name in _ARRAYS}
        rest = {"chunks": list(self._chunks), "saved": sorted(self._saved.items()), "journal": self.journal.snapshot()}
        return {name: None if array is None else array.copy() for name, array in arrays.items()} | rest

    def restore(self, snapshot: Snapshot) -> None:
        self.journal.restore(snapshot.get("journal") or Journal().snapshot())
        snapshot = _as_arrays(snapshot["ongoing"]) if "ongoing" in snapshot else snapshot
        for name in _ARRAYS:
            setattr(self, f"_{name}", None if snapshot[name] is None else np.array(snapshot[name]))
        self._chunks, self._saved = [Chunk(*chunk) for chunk in snapshot["chunks"]], dict(snapshot["saved"])


_ARRAYS = ("numbers", "scores", "lengths", "states", "has_state")


def _as_arrays(episodes: list[Snapshot]) -> Snapshot:
    """Version 1 of the checkpoint has a dict for each environment."""
    arrays: Snapshot = {f"{name}s": [one[name] for one in episodes] for name in ("number", "score", "length")}
    has_state = [one["state"] is not None for one in episodes]
    some = episodes[has_state.index(True)]["state"] if any(has_state) else None
    states = None if some is None else [some if one["state"] is None else one["state"] for one in episodes]
    chunks = [(row, np.concatenate(one["actions"])[:, None]) for row, one in enumerate(episodes) if one["actions"]]
    return arrays | {"states": states, "has_state": has_state, "chunks": chunks, "saved": []}
