"""Play one copy of an environment at random and note what it does. This runs in a child process.

The `source` is the recipe for the environment, and a batch is the copy as it is stepped, with a row for each of its
agents or of a vector's environments. A part is one space within the observation's Dicts and Tuples.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, MultiBinary

from ppo.base import Array, Episode
from ppo.base.processes import heartbeat
from ppo.envs import EnvSource, InfoSums, open_batch, repeatability_of
from ppo.playing import Onlookers, Outcome, Player, Turn, play
from ppo.spaces import Spaces, name_of, part_of

# A survey plays at least this many episodes and steps, and until it has seen a reward, unless the time is up first.
MIN_EPISODES = 10
MIN_STEPS = 2000
MAX_SECONDS = 8.0

MAX_INFO_NAMES = 40
"""The most numbers of `info` that are followed."""

BOUND_TOLERANCE = 1e-5
"""The share of its own size by which a value may pass its bound, through rounding, and still count as within it."""


class Range(NamedTuple):
    """The least and the greatest of some values."""

    low: float
    high: float


@dataclass
class Survey:
    """What random play has shown of an environment."""

    time_limit: int | None
    episodes: list[Episode] = field(default_factory=list)
    """Every episode that was scored. A world of several agents has one for each agent."""
    endings: list[str] = field(default_factory=list)
    """How each episode of the first row or agent ended: "terminated" or "truncated"."""
    lengths: list[int] = field(default_factory=list)
    """How many steps each episode of the first row or agent took."""
    rewards: list[float] = field(default_factory=list)
    """The reward of each step."""
    ranges: dict[str, Range] = field(default_factory=dict)
    """The values that each part of the observation took, by the part's name."""
    outside: dict[str, str] = field(default_factory=dict)
    """For each part that left its space, a clause on the value that was farthest outside, and the bounds there."""
    has_reward: bool = False
    """Whether any reward was not 0."""
    has_changed: bool = False
    """Whether any two observations differed."""
    info: dict[str, list[float]] = field(default_factory=dict)
    """The values that each number in `info` took, by its name."""
    repeats: bool = True
    """Whether the same seed and actions give the same episode."""
    repeats_with_globals: bool = True
    """Whether they do so if the global random generators are seeded too."""
    actions_matter: bool | None = None
    """Whether other actions give another episode. None if that cannot be told, because nothing repeats."""


class _TimeIsUpError(Exception):
    """Raised from within an episode, to end a survey that has had its time."""


def survey(source: EnvSource, spaces: Spaces) -> Survey:
    """Play the environment at random, and then play some seeds again to see what its episodes depend on."""
    with open_batch(source, spaces) as batch:
        seen = Survey(time_limit=batch.time_limit)
        watcher = _Watcher(seen, spaces)
        onlookers = Onlookers(on_turn=watcher.on_turn, on_outcome=watcher.on_outcome)
        player = Player(spaces, None)  # With no policy, it acts at random.
        episodes_played = 0
        with suppress(_TimeIsUpError):
            while episodes_played < MIN_EPISODES or len(seen.rewards) < MIN_STEPS or not seen.has_reward:
                watcher.start_episode()
                seen.episodes += play(batch, player, seed=episodes_played + 1, onlookers=onlookers)
                episodes_played += 1
    seen.repeats, seen.repeats_with_globals, seen.actions_matter = repeatability_of(source)
    return seen


class _Watcher:
    """Follows episodes as they are played, and writes what it sees into a `Survey`."""

    def __init__(self, seen: Survey, spaces: Spaces) -> None:
        self._seen = seen
        self._spaces = spaces
        self._deadline = time.monotonic() + MAX_SECONDS
        self._episode_length = 0
        self._first_frame: bytes | None = None
        self._worst_excess: dict[str, float] = {}
        """How far outside its bounds each part of the observation has been, by the part's name."""
        self._space_by_keys = {keys: leaf for keys, leaf, _ in spaces.observations.leaves}
        self._space_by_keys |= {image.keys: image.space for image in spaces.observations.images.values()}

    def start_episode(self) -> None:
        self._episode_length = 0

    def on_turn(self, turn: Turn) -> None:
        """Note the observation at which an action is chosen."""
        # The observation as the networks get it, in bytes, so that any kind can be compared.
        frame = self._spaces.frames([turn.observation]).tobytes()
        if self._first_frame is None:
            self._first_frame = frame
        if frame != self._first_frame:
            self._seen.has_changed = True

        for keys, space in self._space_by_keys.items():
            name = name_of("observation", keys)
            values = np.ravel(part_of(turn.observation, keys))
            low, high = self._seen.ranges.get(name, Range(np.inf, -np.inf))
            self._seen.ranges[name] = Range(min(low, float(values.min())), max(high, float(values.max())))
            if isinstance(space, Box | MultiBinary):  # A value outside any other space has raised already.
                self._note_if_outside(name, values, space)

    def on_outcome(self, outcome: Outcome) -> None:
        """Note what a step returned. Raises `_TimeIsUpError` once the survey has had its time."""
        self._seen.rewards.append(outcome.reward)
        if outcome.reward != 0:
            self._seen.has_reward = True
        self._note_info(outcome.info)

        self._episode_length += 1
        if outcome.terminated or outcome.truncated:
            self._seen.endings.append("terminated" if outcome.terminated else "truncated")
            self._seen.lengths.append(self._episode_length)

        heartbeat()
        if time.monotonic() > self._deadline:
            raise _TimeIsUpError

    def _note_if_outside(self, name: str, values: Array, space: Box | MultiBinary) -> None:
        """Note the one of a part's flat `values` that is farthest outside its `space`, if none was farther before."""
        if isinstance(space, Box):
            lows = space.low.ravel()
            highs = space.high.ravel()
        else:
            lows = np.zeros(len(values))
            highs = np.ones(len(values))
        floats = values.astype(float)
        excess = np.maximum(lows - floats, floats - highs) - BOUND_TOLERANCE * np.abs(values)
        worst = int(excess.argmax())
        if excess[worst] > self._worst_excess.get(name, 0):
            self._worst_excess[name] = excess[worst]
            bounds = f"{lows[worst]:.4g} to {highs[worst]:.4g}"
            self._seen.outside[name] = f"{name}[{worst}] reached {values[worst]:.4g}, outside {bounds}"

    def _note_info(self, info: Any) -> None:
        """Note each number in a step's `info`, under the name that training's logs would give it."""
        # Sums over one step of one environment are the numbers themselves, with nested names made flat.
        sums = InfoSums(1)
        sums.add([info])
        for name, (total_by_row, _) in sums.totals().items():
            if name in self._seen.info or len(self._seen.info) < MAX_INFO_NAMES:
                self._seen.info.setdefault(name, []).append(total_by_row[0])
