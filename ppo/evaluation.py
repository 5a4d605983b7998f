"""Play whole episodes with a policy, and sum them up."""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import numpy as np

from ppo.acting.episodes import Episode
from ppo.acting.policy import Policy
from ppo.envs.batch import success_of
from ppo.envs.observations import ObservationError
from ppo.envs.source import Env, time_limit_of
from ppo.envs.spaces import Spaces
from ppo.errors import RunError
from ppo.history import success_rate

FALLBACK_TIME_LIMIT = 10_000
"""Where an environment states no time limit, so that a good policy does not play for ever."""

Act = Callable[[Any], Any]


class Results(TypedDict):
    mean: float
    std: float
    scores: list[float]
    lengths: list[int]
    success_rate: float | None


def chooser(policy: Policy, seed: int, stochastic: bool = False, epsilon: float = 0.0) -> Act:
    """The policy's action or, with probability `epsilon`, a random one."""
    rng = np.random.default_rng([seed, 1])
    policy.action_space.seed(int(rng.integers(2**31)))

    def act(observation: Any) -> Any:
        if epsilon and rng.random() < epsilon:
            return policy.action_space.sample()
        return policy.act(observation, stochastic=stochastic, rng=rng)

    return act


def play(env: Env, spaces: Spaces, act: Act, seed: int, on_frame: Callable[[], None] = lambda: None) -> Episode:
    """One episode from `reset(seed=seed)`."""
    limit = time_limit_of(env) or FALLBACK_TIME_LIMIT
    observation, info = env.reset(seed=seed)
    score, length, done = 0.0, 0, False
    while not done:
        on_frame()
        try:
            if not np.isfinite(state := spaces.observations.flatten(observation)).all():
                field = spaces.observations.name_of(int(np.isfinite(state).argmin()))
                raise ObservationError(f"{field} is NaN or infinity")
        except ObservationError as error:
            raise RunError(f"the environment, at step {length} of the episode with seed {seed}: {error}.") from None
        observation, reward, terminated, truncated, info = env.step(act(observation))
        score += np.asarray(reward, float).item()
        length += 1
        done = terminated or truncated or length >= limit
        if not np.isfinite(score):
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
