"""Play whole episodes with a policy, and sum them up."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import numpy as np

from ppo.base import Episode, RunError, success_rate
from ppo.envs import Env, time_limit_of
from ppo.envs.batch import success_of
from ppo.playing.player import Player
from ppo.spaces import KEY, ObservationError, numbers_of

FALLBACK_TIME_LIMIT = 10_000
"""Where an environment states no time limit, so that a good policy does not play for ever."""

Hook = Callable[[Any], object]


class Results(TypedDict):
    mean: float
    std: float
    scores: list[float]
    lengths: list[int]
    success_rate: float | None


def _ignore(_: Any) -> None: ...


def play(env: Env, player: Player, seed: int, on_turn: Hook = _ignore, on_step: Hook = _ignore) -> Episode:
    """One episode from `reset(seed=seed)`.

    `on_turn` gets each `Turn` before its step, and `on_step` then gets (observation, reward, terminated).
    """
    limit, spaces = time_limit_of(env) or FALLBACK_TIME_LIMIT, player.spaces
    player.start(seed)
    observation, info = env.reset(seed=seed)
    score, length, done = 0.0, 0, False

    def fault(cause: object) -> RunError:
        return RunError(f"the environment, at step {length} of the episode with seed {seed}: {cause}.")

    while not done:
        try:
            if not np.isfinite(numbers := numbers_of(spaces.frames([observation]))).all():
                field = spaces.observations.name_of(int(np.isfinite(numbers).argmin()))
                raise ObservationError(f"{field} is NaN or infinity")
            mask = info.get(KEY) if spaces.actions.has_choices else None
            flags = None if mask is None else spaces.masks.read(mask)
        except ObservationError as error:
            raise fault(error) from None
        on_turn(turn := player.act(observation, flags))
        observation, reward, terminated, truncated, info = env.step(turn.action)
        on_step((observation, reward := np.asarray(reward, float).item(), terminated))
        score += reward
        length += 1
        done = terminated or truncated or length >= limit
        if not math.isfinite(score):
            raise fault("reward is NaN or infinity")
    return Episode(score, length, success_of(info))


def summarise(episodes: Sequence[Episode]) -> Results:
    scores = [episode.score for episode in episodes]
    return {
        "mean": float(np.mean(scores)),
        "std": float(np.std(scores)),
        "scores": scores,
        "lengths": [episode.length for episode in episodes],
        "success_rate": success_rate([episode.success for episode in episodes]),
    }


def describe(results: Results) -> str:
    rate = results["success_rate"]
    success = "" if rate is None else f", success rate {rate:.0%}"
    return f"mean {results['mean']:.2f}, standard deviation {results['std']:.2f}{success}"
