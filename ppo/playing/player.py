"""Who chooses the actions when whole episodes are played: a policy, the user's own controller, or chance.

A row is one environment, or one agent, of a batch.
"""

import copy
from typing import Any, NamedTuple

import numpy as np

from ppo.base import Array
from ppo.playing.controller import Controller
from ppo.policy import Policy
from ppo.spaces import Spaces


class Turn(NamedTuple):
    """One choice of an action."""

    observation: Any
    flags: Array
    """The action mask's flags. Where there was no mask, all are set."""
    outputs: Any
    """The actor's [1, outputs], if a policy is playing."""
    is_random: bool
    """Whether chance chose the action, in place of the policy."""
    action: Any


class Player:
    """Plays one row. It takes the policy's action or, with probability `epsilon`, a random one that the mask allows."""

    def __init__(
        self, spaces: Spaces, policy: Policy | Controller | None, stochastic: bool = False, epsilon: float = 0.0
    ) -> None:
        """Without a `policy`, every action is random. A `stochastic` player draws from the policy's distribution."""
        self.spaces = spaces
        self.policy = policy
        self.stochastic = stochastic
        self.epsilon = epsilon if policy else 1.0
        contract = policy.contract if isinstance(policy, Policy) else None
        self.longest_episode = contract.longest_episode if contract else 0
        """The longest episode that training saw end. Subjects that are compared must be given the same."""
        self._action_space = copy.deepcopy(spaces.actions.space)  # Its generator draws the random actions.
        self._all_allowed = np.ones(spaces.masks.size, bool)

    def another(self) -> "Player":
        """A player that plays alike, with a memory of its own."""
        policy = self.policy.another() if isinstance(self.policy, Controller) else copy.copy(self.policy)
        return Player(self.spaces, policy, self.stochastic, self.epsilon)

    def start(self, seed: int, row: int = 0) -> None:
        """Begin an episode. Its `seed` and the player's `row` fix all the draws in it."""
        self._rng = np.random.default_rng([seed, 1 + row])
        self._action_space.seed(int(self._rng.integers(2**31)))
        if isinstance(self.policy, Controller):
            self.policy.reset(seed)
        elif self.policy:
            self.policy.reset()

    def act(self, observation: Any, flags: Array | None) -> Turn:
        """Choose the action for the episode's next observation, under the mask with these `flags`."""
        # The policy sees every observation, even where it does not get to act, since it may have memory.
        outputs: Any = self.policy.see(observation, flags) if self.policy else None
        is_random = bool(self.epsilon and self._rng.random() < self.epsilon)
        if is_random or not self.policy:
            action = self.spaces.masks.random_action(self._action_space, flags)
        else:
            action = self.policy.choose(outputs, self._rng if self.stochastic else None)
        return Turn(observation, self._all_allowed if flags is None else flags, outputs, is_random, action)
