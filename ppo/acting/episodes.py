"""Follow episodes across rollouts, to add up their scores and to replay them after a resume.

To replay an episode is to play it again from its seed, with its recorded actions. A row is one environment, and a state
is all that the networks read at one step. A share is one worker's columns of a rollout. A chunk holds the actions of
some rows for some steps. The journal lists the changes made to the environments, which a replay repeats.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

from ppo.acting.journal import Journal
from ppo.acting.kept_actions import Chunk, last_actions, trimmed, with_chunk
from ppo.base import Array, Episode, Snapshot
from ppo.memory import Rollout

MAX_REPLAY_STEPS = 50_000
"""A longer episode's actions are not kept, and it starts afresh on a resume."""
FAR_AHEAD = 1_000_000
"""Added to the number of an episode that is given up, so that no seed that a lost worker used comes again."""
MAX_SALT = 1_000_003
"""Salts repeat after this many, so that an episode's number stays well within 64 bits."""


@dataclass
class Ongoing:
    """An episode in progress. Its `number` fixes its seed; its `actions` then lead to `state`."""

    number: int = 0
    score: float = 0.0
    length: int = 0
    actions: list[Array] = field(default_factory=list)
    """The policy's samples so far, in pieces of [T, width]."""
    state: Array | None = None
    """None if the episode has yet to be started."""
    saved: Snapshot | None = None
    """In the first row of a batch that cannot replay: the batch's own state, if it can save one."""

    @property
    def has_begun(self) -> bool:
        return self.state is not None

    def abandoned(self, salt: int = 0) -> "Ongoing":
        """A fresh episode to play instead of this one. Each `salt` gives another."""
        return Ongoing(self.number + FAR_AHEAD * (1 + salt % MAX_SALT))


class EpisodeTracker:
    """Knows each environment's episode from the rollouts alone, so a checkpoint needs nothing from workers."""

    def __init__(self, num_envs: int) -> None:
        self.journal = Journal()
        self._start_afresh(np.zeros(num_envs, np.int64))

    def _start_afresh(self, numbers: Array) -> None:
        """Have each environment wait to start the episode with its entry of `numbers`."""
        self._numbers: Array = numbers
        self._scores: Array = np.zeros(len(numbers))
        self._lengths: Array = np.zeros_like(numbers)
        self._states: Array | None = None
        self._has_state: Array = np.zeros(len(numbers), bool)
        self._chunks: list[Chunk] = []
        self._saved: dict[int, Snapshot] = {}
        """The own state of each batch that can save one, under its first environment's number."""

    @property
    def ongoing(self) -> list[Ongoing]:
        """Each environment's episode, for a runner to start from."""
        episodes = []
        for row in range(len(self._numbers)):
            episode = Ongoing(int(self._numbers[row]), float(self._scores[row]), int(self._lengths[row]))
            if self._states is not None and self._has_state[row]:
                episode.actions = last_actions(self._chunks, row, episode.length)
                episode.state = self._states[row, ...].copy()
                episode.saved = self._saved.get(row)
            episodes.append(episode)
        return episodes

    @property
    def longest(self) -> int:
        """The steps so far of the oldest episode in progress."""
        return int(self._lengths.max())

    def add(self, rollout: Rollout) -> list[tuple[int, Episode]]:
        """Follow the next rollout. Returns the episodes that ended, in order, each with its steps up to that end."""
        scores = np.zeros(rollout.dones.shape)  # [T, B]: where an episode ends, its score.
        lengths = np.zeros(rollout.dones.shape, np.int64)
        for share in _shares_of(rollout):
            is_end = rollout.dones[:, share].T  # Transposed, so that it goes through one environment after another.
            # Each `.T` is a view, so this writes into `scores` and `lengths`.
            scores[:, share].T[is_end], lengths[:, share].T[is_end] = self._add_share(rollout, share)

        self._saved = self._saved | rollout.saved
        steps_to_keep = np.where(self._lengths > MAX_REPLAY_STEPS, 0, self._lengths)
        self._chunks = trimmed(self._chunks, steps_to_keep)
        self.journal.advance(len(rollout.is_real), longest_episode=min(self.longest, MAX_REPLAY_STEPS + 1))
        return _ended_episodes(rollout, scores, lengths)

    def abandon(self) -> None:
        """Give up every episode in progress."""
        self._start_afresh(self._numbers + FAR_AHEAD)

    def snapshot(self) -> Snapshot:
        return {
            "numbers": self._numbers.copy(),
            "scores": self._scores.copy(),
            "lengths": self._lengths.copy(),
            "states": None if self._states is None else self._states.copy(),
            "has_state": self._has_state.copy(),
            "chunks": list(self._chunks),
            "saved": sorted(self._saved.items()),
            "journal": self.journal.snapshot(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        self.journal.restore(snapshot.get("journal") or Journal().snapshot())  # An old checkpoint has no journal.
        if "ongoing" in snapshot:  # Only version 1 of the checkpoint has this key.
            snapshot = _from_version_1(snapshot["ongoing"])
        self._numbers = np.array(snapshot["numbers"])
        self._scores = np.array(snapshot["scores"])
        self._lengths = np.array(snapshot["lengths"])
        self._states = None if snapshot["states"] is None else np.array(snapshot["states"])
        self._has_state = np.array(snapshot["has_state"])
        self._chunks = [Chunk(*chunk) for chunk in snapshot["chunks"]]
        self._saved = dict(snapshot["saved"])

    def _add_share(self, rollout: Rollout, share: slice) -> tuple[Array, Array]:
        """Follow one worker's columns. Returns the ended episodes' scores and lengths, environment by environment."""
        chunk = Chunk(int(rollout.env_ids[share][0]), rollout.actions[:, share])
        rows = chunk.rows
        dones = rollout.dones[:, share]
        goes_on = self._numbers[rows] == rollout.episode_numbers[share]  # Otherwise it was started afresh.

        scores_so_far = np.where(goes_on, self._scores[rows], 0)
        lengths_so_far = np.where(goes_on, self._lengths[rows], 0)
        ended_scores, self._scores[rows] = _sums_by_episode(rollout.rewards[:, share], dones, scores_so_far)
        ended_lengths, self._lengths[rows] = _sums_by_episode(rollout.is_real[:, share], dones, lengths_so_far)
        self._numbers[rows] = rollout.episode_numbers[share] + dones.sum(axis=0)

        last_states = rollout.last_states
        if self._states is None or self._states.dtype != last_states.dtype:
            self._states = np.zeros((len(self._numbers), *last_states.shape[1:]), last_states.dtype)
        self._states[rows] = last_states[share]
        self._has_state[rows] = True
        if rollout.can_replay:
            self._chunks = with_chunk(self._chunks, chunk)
        return ended_scores, ended_lengths


def _shares_of(rollout: Rollout) -> list[slice]:
    """The rollout's columns, in stretches of successive environments.

    Where workers run ahead, their shares come in any order, and one worker may have two.
    """
    breaks = np.flatnonzero(np.diff(rollout.env_ids) != 1) + 1
    edges = [0, *breaks, len(rollout.env_ids)]
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def _sums_by_episode(values: Array, dones: Array, so_far: Array) -> tuple[Array, Array]:
    """Add up [T, B] `values` between the `dones`, with each column's first episode starting from its entry of `so_far`.

    Returns the sums of the episodes that ended, one column after another, and the [B] sums of those that go on.
    """
    # With the columns laid end to end, an episode begins at the top of each, and after each ending.
    tops = np.arange(0, dones.size, len(dones))
    after_endings = np.flatnonzero(dones.T) + 1
    starts = np.sort(np.concatenate([tops, after_endings]))

    # `reduceat` cannot add up an empty stretch, so each gets a zero in front.
    padded = np.insert(values.T.astype(so_far.dtype).ravel(), starts, 0)
    sums = np.add.reduceat(padded, starts + np.arange(len(starts)))

    endings = dones.sum(axis=0)
    last_of_column = np.cumsum(endings + 1) - 1
    sums[last_of_column - endings] += so_far
    return np.delete(sums, last_of_column), sums[last_of_column]


def _ended_episodes(rollout: Rollout, scores: Array, lengths: Array) -> list[tuple[int, Episode]]:
    """The whole episodes that end in a rollout, each with its steps by then. The [T, B] arrays hold their sums."""
    has_steps = lengths > 0  # It has none if its physics blew up in the first.
    is_scored = rollout.dones & has_steps & ~rollout.is_partial
    steps_by_then = np.cumsum(rollout.is_real).reshape(rollout.is_real.shape)
    reported = rollout.successes[is_scored]
    successes = np.where(np.isnan(reported), None, reported)  # type: ignore[call-overload]
    fields = zip(scores[is_scored].tolist(), lengths[is_scored].tolist(), successes.tolist(), strict=True)
    # This is `Episode(*one) for one in fields`, without running Python for each of thousands.
    episodes = map(tuple.__new__, itertools.repeat(Episode), fields)
    return list(zip(steps_by_then[is_scored].tolist(), episodes, strict=True))


def _from_version_1(episodes: list[Snapshot]) -> Snapshot:
    """Today's snapshot, from that of version 1 of the checkpoint, which has a dict for each environment."""
    known_states = [episode["state"] for episode in episodes if episode["state"] is not None]
    states = None
    if known_states:  # An episode without a state gets another's, to fill its place in the array.
        states = [known_states[0] if episode["state"] is None else episode["state"] for episode in episodes]
    chunks = []
    for row, episode in enumerate(episodes):
        if episode["actions"]:
            chunks.append(Chunk(row, np.concatenate(episode["actions"])[:, None]))
    return {
        "numbers": [episode["number"] for episode in episodes],
        "scores": [episode["score"] for episode in episodes],
        "lengths": [episode["length"] for episode in episodes],
        "states": states,
        "has_state": [episode["state"] is not None for episode in episodes],
        "chunks": chunks,
        "saved": [],
    }
