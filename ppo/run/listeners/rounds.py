"""Play the evaluations' seeds: with the policy, and with the rival that it is compared with.

A world is one simulation, and a round is one episode in each world of a batch.
"""

from collections.abc import Callable
from typing import NamedTuple

from ppo.base import Episode, InputError, RunError, Stream, derive
from ppo.base.global_generators import CallersGenerators
from ppo.envs import EnvSource, RealBatch, open_batch
from ppo.playing import Player, play_round, scores_by_world
from ppo.policy import Policy
from ppo.run.planning import Plan


class Rounds(NamedTuple):
    """What an evaluation's rounds came to."""

    seeds: list[int]
    """Each round's seed."""
    episodes: list[Episode]
    scores: list[float]
    """One for each world in each round."""


def play_evaluation(batch: RealBatch, player: Player, run_seed: int, count: int) -> Rounds:
    """Play at least `count` episodes, on seeds that depend only on the run's."""
    rounds = Rounds(seeds=[], episodes=[], scores=[])
    for first_episode in range(0, count, batch.worlds):
        seed = derive(run_seed, Stream.EVALUATION, first_episode)
        played = play_round(batch, player, seed, batch.worlds)
        rounds.seeds.append(seed)
        rounds.episodes.extend(played)
        rounds.scores.extend(scores_by_world(batch, played))
    return rounds


class Rival:
    """The run's baseline or, if it has none, random play. Whatever it does, it leaves training as it was."""

    def __init__(self, plan: Plan, source: EnvSource, warn: Callable[[str], None]) -> None:
        """`source` is the recipe for the evaluations' environments."""
        self._plan = plan
        self._source = source
        self._warn = warn
        self._rounds_by_count: dict[int, Rounds | None] = {}

    def rounds(self, policy: Policy, count: int) -> Rounds | None:
        """Its first `count` episodes, which are played only once. None if it failed, which does not end the run."""
        if count not in self._rounds_by_count:
            try:
                self._rounds_by_count[count] = self._play(policy, count)
            except (InputError, RunError) as error:
                name = "the baseline" if self._plan.baseline else "random play"
                self._warn(f"Warning: the policy is not compared with {name}, which failed: {error}".strip())
                self._rounds_by_count[count] = None
        return self._rounds_by_count[count]

    def _play(self, policy: Policy, count: int) -> Rounds:
        """Play on a new copy of the environment, under the same limit of steps as the run's `policy`."""
        baseline = self._plan.baseline
        with CallersGenerators():  # Making a rule or an environment may draw from them.
            if baseline and not baseline.is_random:
                player = baseline.player(self._plan.spaces)
            else:  # This ignores the policy's choices, and draws for all of a vector's rows at once.
                player = Player(policy.spaces, policy, epsilon=1.0)
            player.longest_episode = policy.contract.longest_episode if policy.contract else 0
            with open_batch(self._source, player.spaces) as batch:
                return play_evaluation(batch, player, self._plan.seed, count)
