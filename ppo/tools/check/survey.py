"""Play one copy of an environment at random and note what it does. This runs in a child process."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import gymnasium
import numpy as np

from ppo.base import Episode
from ppo.base.processes import heartbeat
from ppo.envs import EnvSource, InfoSums, open_batch, repeatability_of
from ppo.playing import Onlookers, Outcome, Player, Turn, play
from ppo.spaces import Spaces, name_of, part_of

EPISODES, STEPS, SECONDS = 10, 2000, 8.0
"""It plays at least that many episodes and steps, and until it has seen a reward, unless the time is up first."""
MAX_INFO_NAMES = 40


@dataclass
class Survey:
    time_limit: int | None
    episodes: list[Episode] = field(default_factory=list)
    endings: list[str] = field(default_factory=list)
    """Of the first row's episodes: "terminated" or "truncated"."""
    lengths: list[int] = field(default_factory=list)
    """Of the same."""
    rewards: list[float] = field(default_factory=list)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The least and the greatest value of each part of the observation."""
    outside: dict[str, str] = field(default_factory=dict)
    """For each part that left its space: the value that was farthest outside, and the bounds there."""
    has_reward: bool = False
    has_changed: bool = False
    """Whether any two observations differed."""
    info: dict[str, list[float]] = field(default_factory=dict)
    repeats: bool = True
    repeats_with_globals: bool = True
    """If the global generators are seeded too."""
    actions_matter: bool | None = None
    """None if that cannot be told, because nothing repeats."""


class _TimeIsUpError(Exception):
    pass


def survey(source: EnvSource, spaces: Spaces) -> Survey:
    with open_batch(source, spaces) as batch:
        notes = _Notes(Survey(batch.time_limit), spaces)
        found, player, seed = notes.survey, Player(spaces, None), 0
        onlookers = Onlookers(on_turn=notes.on_turn, on_outcome=notes.on_step)
        with suppress(_TimeIsUpError):
            while seed < EPISODES or len(found.rewards) < STEPS or not found.has_reward:
                seed += 1
                found.episodes += play(batch, player, seed, onlookers)
                notes.length = 0
    found.repeats, found.repeats_with_globals, found.actions_matter = repeatability_of(source)
    return found


class _Notes:
    def __init__(self, survey: Survey, spaces: Spaces) -> None:
        self.survey, self.length, self._spaces, self._deadline = survey, 0, spaces, time.monotonic() + SECONDS
        layout = spaces.observations
        self._parts = [(keys, leaf) for keys, leaf, _ in layout.leaves] + [
            image[:2] for image in layout.images.values()
        ]
        self._excess, self._first = Counter[str](), b""

    def on_turn(self, turn: Turn) -> None:
        found, frame = self.survey, self._spaces.frames([turn.observation]).tobytes()
        self._first = self._first or frame
        found.has_changed |= frame != self._first
        for keys, leaf in self._parts:
            name, values = name_of("observation", keys), np.ravel(part_of(turn.observation, keys))
            low, high = found.ranges.get(name, (np.inf, -np.inf))
            found.ranges[name] = min(low, float(values.min())), max(high, float(values.max()))
            if not isinstance(leaf, gymnasium.spaces.Box | gymnasium.spaces.MultiBinary):
                continue  # Any other value outside its space has raised already.
            lows, highs = (np.broadcast_to(getattr(leaf, end, bound), leaf.shape).ravel() for end, bound in _ENDS)
            excess = np.maximum(lows - values.astype(float), values.astype(float) - highs) - 1e-5 * np.abs(values)
            if excess[at := int(excess.argmax())] > self._excess[name]:
                self._excess[name] = excess[at]
                found.outside[name] = (
                    f"{name}[{at}] reached {values[at]:.4g}, outside {lows[at]:.4g} to {highs[at]:.4g}"
                )

    def on_step(self, result: Outcome) -> None:
        found, (_, reward, terminated, truncated, info) = self.survey, result
        self.length += 1
        found.rewards.append(reward)
        found.has_reward |= found.rewards[-1] != 0
        (sums := InfoSums(1)).add([info])
        for name, ((value,), _) in sums.totals().items():
            if name in found.info or len(found.info) < MAX_INFO_NAMES:
                found.info.setdefault(name, []).append(value)
        if terminated or truncated:
            found.endings.append("truncated" if truncated and not terminated else "terminated")
            found.lengths.append(self.length)
        heartbeat()
        if time.monotonic() > self._deadline:
            raise _TimeIsUpError


_ENDS = (("low", 0), ("high", 1))
