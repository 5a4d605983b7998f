"""Two ways to choose the actions of a batch's rows while whole episodes are played.

A row is one place in the batch: an environment, or one agent. A frame is one observation as arrays. A sample is an
action as it was drawn, before clipping and scaling. A verdict is what the action mask says of one logit: -1 forbids
that choice, 1 forces it, and 0 leaves it open.
"""

import copy
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ppo.base import Array
from ppo.envs import RealBatch
from ppo.playing.player import Player, Turn
from ppo.policy import Policy
from ppo.spaces import masked, numbers_of


class Chooser(Protocol):
    def actions(self, frames: Array, is_start: Array) -> Any:
        """What the batch's next step takes. `is_start` flags the rows whose frame is an episode's first."""


class RowByRow:
    """Gives each row a `Player` of its own, which sees the raw observations. It serves any policy or controller."""

    def __init__(self, batch: RealBatch, player: Player, seed: int, on_turn: Callable[[Turn], object] | None) -> None:
        """`player` plays row 0, and `on_turn` gets each of its choices."""
        self._batch = batch
        self._seed = seed
        self._on_turn = on_turn
        self._players = {0: player}
        self._shared_policy = _policy_without_state(player) if batch.size > 1 else None

    def actions(self, frames: Array, is_start: Array) -> Any:
        """The action of each row that is in an episode. `is_start` flags those whose frame is an episode's first.

        For speed, a policy that needs no memory or random draws acts for all rows in one call. Row 0 still goes through
        its player, so that `on_turn` gets its choice.
        """
        rows = self._batch.is_playing.nonzero()[0].tolist()
        actions = {}
        if self._shared_policy:
            samples = self._shared_policy.sample(self._shared_policy.outputs(frames)).astype(np.float32)
            by_row = self._batch.spaces.actions.to_env(samples)
            actions = {row: by_row[row] for row in rows if row != 0}
        for row in rows:
            if row not in actions:
                actions[row] = self._turn(row, is_start[row]).action
        return self._batch.joined(actions)

    def _turn(self, row: int, is_start: bool) -> Turn:
        """Have this row's player choose for its latest observation. The player is made when it is first needed."""
        if row not in self._players:
            self._players[row] = self._players[0].another()
        player = self._players[row]
        if is_start:
            player.start(self._seed, row)

        observation, mask = self._batch.last_seen(row)
        has_mask = mask is not None and player.spaces.actions.has_choices
        turn = player.act(observation, player.spaces.masks.read(mask) if has_mask else None)
        if row == 0 and self._on_turn:
            self._on_turn(turn)
        return turn


class AllAtOnce:
    """Has a `Policy` choose for all rows in one call, with no work for each row."""

    def __init__(self, batch: RealBatch, player: Player, seed: int) -> None:
        """Play as `player` would, with a copy of its policy, so that the player's own memory is left alone."""
        assert isinstance(player.policy, Policy)
        self._batch = batch
        self._policy = copy.copy(player.policy)
        self._policy.reset()
        self._stochastic = player.stochastic
        self._epsilon = player.epsilon
        self._rng = np.random.default_rng([seed, 1])

    def actions(self, frames: Array, is_start: Array) -> Any:
        """Each row's action: the policy's under the mask or, with probability `epsilon`, a random one."""
        policy = self._policy
        # The batch's frames may have a field for masks that this policy's lack.
        own_frames = frames if policy.spaces.frame.names else numbers_of(frames)
        outputs = policy.see_batch(own_frames, is_start)
        verdicts = frames["mask"] if self._batch.spaces.has_masks else np.zeros_like(outputs)
        outputs = masked(outputs, verdicts)
        if self._stochastic:
            outputs = outputs + policy.noise(self._rng, len(frames))
        samples = policy.sample(outputs).astype(np.float32)
        if self._epsilon:
            is_random = self._rng.random((len(frames), 1)) < self._epsilon
            samples = np.where(is_random, self._random_samples(verdicts), samples)
        return self._batch.actions_for(samples)

    def _random_samples(self, verdicts: Array) -> Array:
        """Samples that are uniform among the allowed choices and within a Box's bounds. Without bounds, normal."""
        # Sampling from noise alone, as if all logits were 0, makes every choice equally likely.
        noise = self._policy.noise(self._rng, len(verdicts))
        for part in self._policy.spaces.actions.parts:
            if part.is_box:
                shape = noise[:, part.outputs].shape
                uniform = self._rng.uniform(-1, 1, shape)
                normal = self._rng.standard_normal(shape)
                noise[:, part.outputs] = np.where(part.bounded, uniform, normal)
        return self._policy.sample(masked(noise, verdicts)).astype(np.float32)


def _policy_without_state(player: Player) -> Policy | None:
    """The player's policy, if its action depends on the present frame alone. It can then act for many rows at once."""
    policy = player.policy
    if not isinstance(policy, Policy) or player.stochastic or player.epsilon:
        return None
    has_memory = policy.states.frames > 1 or bool(policy.states.memories)
    return None if has_memory else policy
