"""Follow episodes across rollouts, to add up their scores and to replay them after a resume."""

from dataclasses import dataclass, field

import numpy as np

from ppo.acting.journal import Journal
from ppo.base import Array, Episode, Snapshot
from ppo.memory import Rollout

MAX_REPLAY_STEPS = 50_000


@dataclass
class Ongoing:
    """An episode in progress. Its `number` fixes its seed; its `actions` then lead to `state`."""

    number: int = 0
    score: float = 0.0
    length: int = 0
    actions: list[Array] = field(default_factory=list)
    state: Array | None = None

    def abandoned(self, salt: int = 0) -> "Ongoing":
        """A fresh episode to play instead. Its number is far ahead, so no seed that a lost worker used comes again."""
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
        self.journal = Journal()

    def add(self, rollout: Rollout) -> list[tuple[int, Episode]]:
        """The episodes that ended, in order, each with the rollout's steps up to its end."""
        ended = []
        steps_by = np.cumsum(rollout.is_real).reshape(rollout.is_real.shape)
        for b, env_id in enumerate(rollout.env_ids):
            episode = self.ongoing[env_id]
            if episode.number != rollout.episode_numbers[b]:  # The environment was started afresh.
                episode = Ongoing(int(rollout.episode_numbers[b]))
            start = 0
            for t in np.flatnonzero(rollout.dones[:, b]).tolist():
                score = episode.score + float(rollout.rewards[start : t + 1, b].sum())
                success = None if np.isnan(rollout.successes[t, b]) else float(rollout.successes[t, b])
                length = episode.length + int(np.count_nonzero(rollout.is_real[start : t + 1, b]))
                ended.append((int(steps_by[t, b]), Episode(score, length, success)))
                episode, start = Ongoing(episode.number + 1), t + 1
            rest = start + np.flatnonzero(rollout.is_real[start:, b])
            episode.extend(rollout.rewards[rest, b], rollout.actions[rest, b])
            episode.state = rollout.last_states[b, ...].copy()
            self.ongoing[env_id] = episode
        self.journal.advance(len(rollout.is_real), min(max(one.length for one in self.ongoing), MAX_REPLAY_STEPS + 1))
        return sorted(ended, key=lambda pair: pair[0])

    def abandon(self) -> None:
        self.ongoing[:] = [episode.abandoned() for episode in self.ongoing]

    def snapshot(self) -> Snapshot:
        return {"ongoing": [_copied(vars(episode)) for episode in self.ongoing], "journal": self.journal.snapshot()}

    def restore(self, snapshot: Snapshot) -> None:
        self.ongoing[:] = [Ongoing(**_copied(episode)) for episode in snapshot["ongoing"]]
        self.journal.restore(snapshot.get("journal") or Journal().snapshot())


def _copied(episode: Snapshot) -> Snapshot:
    return episode | {"actions": list(episode["actions"])}
