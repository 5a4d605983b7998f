"""Play whole episodes with a policy, and sum them up."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import numpy as np

from ppo.acting.episodes import Episode
from ppo.acting.policy import Policy
from ppo.arrays import Array
from ppo.envs.batch import success_of
from ppo.envs.masks import KEY
from ppo.envs.observations import ObservationError
from ppo.envs.source import Env, time_limit_of
from ppo.envs.spaces import Spaces, numbers_of
from ppo.errors import RunError
from ppo.history import success_rate

FALLBACK_TIME_LIMIT = 10_000
"""Where an environment states no time limit, so that a good policy does not play for ever."""

Act = Callable[[Any, Array | None], Any]
"""From an observation and the flags of its action mask, if any, to an action."""


class Results(TypedDict):
    mean: float
    std: float
    scores: list[float]
    lengths: list[int]
    success_rate: float | None


def chooser(policy: Policy, seed: int, stochastic: bool = False, epsilon: float = 0.0) -> Act:
    """For one episode: the policy's action or, with probability `epsilon`, a random one that the mask allows."""
    rng = np.random.default_rng([seed, 1])
    policy.action_space.seed(int(rng.integers(2**31)))
    policy.reset()

    def act(observation: Any, flags: Array | None) -> Any:
        outputs = policy.see(observation, flags)  # Even if it does not get to act, for its memory.
        if epsilon and rng.random() < epsilon:
            return policy.spaces.masks.random_action(policy.action_space, flags)
        return policy.choose(outputs, rng if stochastic else None)

    return act


def play(env: Env, spaces: Spaces, act: Act, seed: int, on_frame: Callable[[], None] = lambda: None) -> Episode:
    """One episode from `reset(seed=seed)`."""
    limit = time_limit_of(env) or FALLBACK_TIME_LIMIT
    observation, info = env.reset(seed=seed)
    score, length, done = 0.0, 0, False
    while not done:
        on_frame()
        try:
            if not np.isfinite(numbers := numbers_of(spaces.frames([observation]))).all():
                field = spaces.observations.name_of(int(np.isfinite(numbers).argmin()))
                raise ObservationError(f"{field} is NaN or infinity")
            mask = info.get(KEY) if spaces.actions.has_choices else None
            flags = None if mask is None else spaces.masks.read(mask)
        except ObservationError as error:
            raise RunError(f"the environment, at step {length} of the episode with seed {seed}: {error}.") from None
        observation, reward, terminated, truncated, info = env.step(act(observation, flags))
        score += np.asarray(reward, float).item()
        length += 1
        done = terminated or truncated or length >= limit
        if not math.isfinite(score):
            raise RunError(
                f"the environment, at step {length} of the episode with seed {seed}: reward is NaN or infinity."
            )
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
