"""A player for each row of a vector, or each agent of a world. An ordinary environment has only row 0."""

from typing import Any

import numpy as np

from ppo.envs.group import Starts
from ppo.playing.player import Player, Turn
from ppo.policy import Policy
from ppo.spaces import KEY


class Crowd:
    def __init__(self, player: Player, seed: int) -> None:
        self._first, self._seed, self._players = player, seed, {0: player}
        policy = player.policy
        # Such a policy can act for all the other rows in one call.
        is_plain = isinstance(policy, Policy) and policy.states.frames == 1 and not policy.states.memories
        self._together: Any = policy if is_plain and not (player.stochastic or player.epsilon) else None

    def act(self, shown: Starts, starting: Starts) -> tuple[Turn | None, dict[int, Any]]:
        """Row 0's turn, if it is playing, and each row's action. Raises `ReturnError` for what cannot be acted on."""
        spaces, rows = self._first.spaces, list(shown)
        masks = [info.get(KEY) if spaces.actions.has_choices else None for _, info in shown.values()]
        frames = spaces.frames([observation for observation, _ in shown.values()], masks if spaces.has_masks else ())
        spaces.check_finite(frames)
        first, actions = None, {}
        if self._together and rows != [0] and rows and (spaces.has_masks or all(mask is None for mask in masks)):
            samples = self._together.sample(self._together.outputs(frames)).astype(np.float32)
            actions = dict(zip(rows, spaces.actions.to_env(samples), strict=True))
        for row, mask in zip(rows, masks, strict=True):
            if row == 0 or row not in actions:
                if is_new := row not in self._players:
                    self._players[row] = self._first.another()
                if row in starting or is_new:
                    self._players[row].start(self._seed, row)
                turn = self._players[row].act(shown[row][0], None if mask is None else spaces.masks.read(mask))
                first, actions[row] = turn if row == 0 else first, turn.action
        return first, actions
