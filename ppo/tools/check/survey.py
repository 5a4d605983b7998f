"""Play one copy of an environment at random and note what it does. This runs in a child process."""

import re
import time
import traceback
import warnings
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import check_env

from ppo.base import Episode, accepts
from ppo.base.processes import heartbeat
from ppo.envs import EnvSource, blame, time_limit_of
from ppo.envs.group import size_of
from ppo.envs.info_numbers import InfoSums
from ppo.envs.tracing import Script, are_alike, repeats, trace
from ppo.playing import Player, Turn, play
from ppo.spaces import Spaces, name_of, part_of

EPISODES, STEPS, SECONDS = 10, 2000, 8.0
"""It plays at least that many episodes and steps, and until it has seen a reward, unless the time is up first."""
MAX_INFO_NAMES = 40

# What Gymnasium's checker says of things that ppo handles, or that `findings` reports with a remedy.
_NOT_NEWS = re.compile(
    "infinity|symmetric and normalized|not having a spec|not within the observation space|dtype|casting|precision"
    "|(not |non-?)deterministic|^Deterministic|not equivalent|`seed` function"
    "|random number generator|super\\(\\).reset|unconventional shape|minimum and maximum"
    "|maximum and minimum|share an object|upper and lower bounds are not in|expecting a numpy array|should be an int",
    re.IGNORECASE,
)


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
    with closing(source.make()) as env:
        notes = _Notes(Survey(time_limit_of(env)), spaces)
        found, player, seed = notes.survey, Player(spaces, None), 0
        with suppress(_TimeIsUpError):
            while seed < EPISODES or len(found.rewards) < STEPS or not found.has_reward:
                found.episodes += play(source, env, player, seed := seed + 1, notes.on_turn, notes.on_step)
                notes.length = 0
        try:
            _compare_tries(env, found)
        except Exception as error:
            raise blame(source.name, "when an episode was played again", error, source.kwargs) from None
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

    def on_step(self, result: Any) -> None:
        found, (_, reward, terminated, truncated, info) = self.survey, result
        self.length += 1
        found.rewards.append(np.asarray(reward, float).item())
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


def _compare_tries(env: Any, found: Survey) -> None:
    def tried(seed: int, action_seed: int, steps: int) -> list[Any]:
        return trace(Script(env, seed, action_seed), steps, 1.0)

    found.repeats = repeats(env, tolerance=1e-4)
    found.repeats_with_globals = found.repeats or repeats(env, fixes_globals=True, tolerance=1e-4)
    if found.repeats_with_globals:
        pairs = ((tried(seed, 1, steps), tried(seed, 2, steps)) for seed, steps in ((1, 40), (2, STEPS), (3, STEPS)))
        found.actions_matter = not all(are_alike(*pair) for pair in pairs)


def gymnasium_says(source: EnvSource) -> list[str] | None:
    """What Gymnasium's own checker finds. None for an environment that is not of Gymnasium's API."""
    with closing(source.make()) as env, warnings.catch_warnings(record=True) as caught:
        core = env.unwrapped
        if size_of(env) or not isinstance(core, gymnasium.Env) or not accepts(core.reset, "seed"):
            return None
        warnings.simplefilter("always")
        said = []
        try:
            env.reset(seed=0)
            check_env(core, skip_render_check=True, skip_close_check=True)
        except Exception as error:
            # The checker ignores action masks, so the environment's own exceptions prove nothing here.
            said += [str(error)] if "checker" in traceback.extract_tb(error.__traceback__)[-1].filename else []
        said += [str(one.message) for one in caught if "gymnasium" in one.filename and "checker" in one.filename]
    plain = (" ".join(re.sub(r"\x1b\[\d+m|WARN: ", "", text).split()) for text in said)
    return [text for text in dict.fromkeys(plain) if text and not _NOT_NEWS.search(text)]
