"""Follow episodes across rollouts: their scores, and what it takes to bring one back."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ppo.arrays import Array, State
from ppo.memory import Memory

MAX_REPLAY_STEPS = 50_000


class Episode(NamedTuple):
    score: float
    length: int
    success: bool | None


@dataclass
class Ongoing:
    """An episode in progress. Its `number` fixes its seed; its `actions` then lead to `state`."""

    number: int = 0
    score: float = 0.0
    length: int = 0
    actions: list[Array] = field(default_factory=list)
    state: Array | None = None

    def abandoned(self, salt: int = 0) -> "Ongoing":
        """A fresh episode, whose number skips those that may have been played, unseen, after this one."""
        return Ongoing(self.number + 1_000_000 * (1 + salt % 1_000_003))

    def extend(self, rewards: Array, actions: Array) -> None:
        self.score += float(rewards.sum())
        self.length += len(rewards)
        self.actions.append(actions)
        if len(self.actions) > 8:  # A checkpoint stores each array apart.
            self.actions = [np.concatenate(self.actions)]
        if self.length > MAX_REPLAY_STEPS:
            self.actions.clear()


class EpisodeTracker:
    """Knows each environment's episode from the rollouts alone, so a checkpoint needs nothing from workers."""

    def __init__(self, num_envs: int) -> None:
        self.ongoing = [Ongoing() for _ in range(num_envs)]

    def add(self, memory: Memory) -> list[tuple[int, Episode]]:
        """The episodes that ended, in order, each with the rollout's steps up to its end."""
        ended = []
        steps_by = np.cumsum(memory.is_real).reshape(memory.is_real.shape)
        for b, env_id in enumerate(memory.env_ids):
            episode = self.ongoing[env_id]
            if episode.number != memory.episode_numbers[b]:  # The environment was started afresh.
                episode = Ongoing(int(memory.episode_numbers[b]))
            start = 0
            for t in np.flatnonzero(memory.dones[:, b]).tolist():
                score = episode.score + float(memory.rewards[start : t + 1, b].sum())
                success = None if np.isnan(memory.successes[t, b]) else bool(memory.successes[t, b])
                length = episode.length + int(np.count_nonzero(memory.is_real[start : t + 1, b]))
                ended.append((int(steps_by[t, b]), Episode(score, length, success)))
                episode, start = Ongoing(episode.number + 1), t + 1
            rest = start + np.flatnonzero(memory.is_real[start:, b])
            episode.extend(memory.rewards[rest, b], memory.actions[rest, b])
            episode.state = memory.last_states[b, ...].copy()
            self.ongoing[env_id] = episode
        return sorted(ended, key=lambda pair: pair[0])

    def get_state(self) -> State:
        return {"ongoing": [_copied(vars(episode)) for episode in self.ongoing]}

    def set_state(self, state: State) -> None:
        self.ongoing[:] = [Ongoing(**_copied(episode)) for episode in state["ongoing"]]


def _copied(episode: State) -> State:
    return episode | {"actions": list(episode["actions"])}
