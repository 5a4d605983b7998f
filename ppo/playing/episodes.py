"""Play whole episodes with a policy, and sum them up."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np

from ppo.base import Episode, ReturnError, success_rate
from ppo.envs import Env, EnvSource, blame
from ppo.envs.group import advance, begin, is_team
from ppo.envs.returns import checked_reward, success_of
from ppo.playing.crowd import Crowd
from ppo.playing.limits import step_limit
from ppo.playing.player import Player

Hook = Callable[[Any], object]


class Results(TypedDict):
    mean: float
    std: float
    scores: list[float]
    lengths: list[int]
    success_rate: float | None


def _ignore(_: Any) -> None: ...


def play(
    source: EnvSource,
    env: Env,
    player: Player,
    seed: int,
    on_turn: Hook = _ignore,
    on_step: Hook = _ignore,
    on_frame: Callable[[], None] = lambda: None,
) -> list[Episode]:
    """One episode from `reset(seed=seed)`: of an environment, of a vector's first row, or of each agent in a world.

    Every row acts for itself. For the first, `on_turn` gets each `Turn`, and `on_step` then what the step returned.
    `on_frame` is called before every step, whoever is playing.
    """
    limit, is_all_scored, steps = step_limit(source, env, player.policy), is_team(env), 0
    crowd, ended, tallies = Crowd(player, seed), list[tuple[int, Episode]](), dict[int, tuple[float, int]]()
    with Blamed(source, seed, steps):
        shown = starts = begin(env, seed)
    while shown if is_all_scored else not ended:
        with Blamed(source, seed, steps, ReturnError):
            turn, actions = crowd.act(shown, starts)
        on_frame()
        if turn:
            on_turn(turn)
        with Blamed(source, seed, steps := steps + 1):
            (results, starts), shown = advance(env, actions), {}
            for row, (observation, reward, terminated, truncated, info) in results.items():
                score, length = tallies.pop(row, (0.0, 0))
                score, length = score + checked_reward(reward), length + 1
                if not (terminated or truncated or steps >= limit):
                    shown[row], tallies[row] = (observation, info), (score, length)
                elif is_all_scored or row == 0:
                    ended.append((row, Episode(score, length, success_of(info))))
            shown |= starts if steps < limit else {}
        if 0 in results:
            on_step(results[0])
    return [episode for _, episode in sorted(ended, key=lambda pair: pair[0])]


class Blamed(NamedTuple):
    """Within this block, an exception of this `kind` is the environment's."""

    source: EnvSource
    seed: int
    step: int
    kind: Any = (Exception, SystemExit)

    def __enter__(self) -> None: ...

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, self.kind):
            place = f"at {f'step {self.step}' if self.step else 'the reset'} of the episode with seed {self.seed}"
            raise blame(self.source.name, place, error, self.source.kwargs) from None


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
