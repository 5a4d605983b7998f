"""Score a policy on every row of a vector at once."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from ppo.base import Array, Episode, ReturnError
from ppo.envs import EnvSource
from ppo.envs.columns import successes_in
from ppo.envs.group import is_team, size_of
from ppo.playing.episodes import Blamed, play
from ppo.playing.limits import step_limit
from ppo.playing.player import Player
from ppo.policy import Policy
from ppo.spaces import Spaces, masked, numbers_of


def episodes_at_once(env: Any) -> int:
    """How many a round plays. A multi-agent world's counts as one."""
    return 1 if is_team(env) else size_of(env) or 1


def play_round(
    source: EnvSource, env: Any, player: Player, seed: int, rows: int, on_frame: Callable[[], None] = lambda: None
) -> list[Episode]:
    """One episode or, on a vector, the first of each of its first `rows`. Later ones would favour the short."""
    if episodes_at_once(env) == 1:
        return play(source, env, player, seed, on_frame=on_frame)
    policy = copy.copy(player.policy)
    assert isinstance(policy, Policy)
    policy.reset()
    own, size, rng = policy.spaces, size_of(env), np.random.default_rng([seed, 1])
    spaces = Spaces.from_snapshot(own.snapshot() | {"has_masks": own.actions.has_choices})
    scores, lengths, successes = np.zeros(size), np.zeros(size, int), np.full(size, np.nan)
    is_playing, is_start = np.arange(size) < rows, np.ones(size, bool)
    with Blamed(source, seed, 0):
        spaces.check_finite(frames := env.start(seed)[0].frames(size, spaces))
    for step in range(1, step_limit(source, env, policy) + 1):
        outputs = policy.see_batch(frames if own.frame.names else numbers_of(frames), is_start)
        verdicts = frames["mask"] if spaces.has_masks else np.zeros_like(outputs)
        outputs = masked(outputs, verdicts) + (policy.noise(rng, size) if player.stochastic else 0)
        samples = policy.sample(outputs).astype(np.float32)
        if player.epsilon:
            samples = np.where(rng.random((size, 1)) < player.epsilon, _at_random(policy, verdicts, rng), samples)
        actions = spaces.actions.to_batch(samples)
        on_frame()
        with Blamed(source, seed, step):
            moves = env.move(actions)
        with Blamed(source, seed, step, ReturnError):
            spaces.check_finite(frames := moves.next_frames(spaces), moves.rewards)
            is_ended = moves.terminated | moves.truncated
            ended = np.flatnonzero(is_ended & is_playing)
            successes[ended] = successes_in(moves.infos, ended)
        scores += moves.rewards * is_playing
        lengths += is_playing & ~moves.is_skipped
        is_playing, is_start = is_playing & ~is_ended, moves.is_skipped | is_ended
        if not is_playing.any():
            break
    reported = [None if np.isnan(success) else success for success in successes.tolist()]
    return list(map(Episode, scores[:rows].tolist(), lengths.tolist(), reported))


def _at_random(policy: Policy, verdicts: Array, rng: np.random.Generator) -> Array:
    """Uniform among the choices that are allowed and within a Box's bounds. Standard normal where it has none."""
    actions, noise = policy.spaces.actions, policy.noise(rng, len(verdicts))
    for part in filter(lambda part: part.is_box, actions.parts):
        shape = noise[:, part.outputs].shape
        noise[:, part.outputs] = np.where(part.bounded, rng.uniform(-1, 1, shape), rng.standard_normal(shape))
    return policy.sample(masked(noise, verdicts)).astype(np.float32)
