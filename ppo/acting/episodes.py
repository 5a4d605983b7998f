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

    def extend(self, rewards: Array, actions: Array) -> None:
        self.score += float(rewards.sum())
        self.length += len(rewards)
        self.actions.append(actions.copy())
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
        for b, env_id in enumerate(memory.env_ids):
            episode = self.ongoing[env_id]
            if episode.number != memory.episode_numbers[b]:  # The environment was started afresh.
                episode = Ongoing(int(memory.episode_numbers[b]))
            start = 0
            for t in np.flatnonzero(memory.dones[:, b]).tolist():
                score = episode.score + float(memory.rewards[start : t + 1, b].sum())
                success = None if np.isnan(memory.successes[t, b]) else bool(memory.successes[t, b])
                steps = t * len(memory.env_ids) + b + 1
                ended.append((steps, Episode(score, episode.length + t + 1 - start, success)))
                episode, start = Ongoing(episode.number + 1), t + 1
            episode.extend(memory.rewards[start:, b], memory.actions[start:, b])
            episode.state = memory.last_states[b].copy()
            self.ongoing[env_id] = episode
        return sorted(ended, key=lambda pair: pair[0])

    def get_state(self) -> State:
        return {"ongoing": [_copied(vars(episode)) for episode in self.ongoing]}

    def set_state(self, state: State) -> None:
        self.ongoing = [Ongoing(**_copied(episode)) for episode in state["ongoing"]]


def _copied(episode: State) -> State:
    return episode | {"actions": list(episode["actions"])}
