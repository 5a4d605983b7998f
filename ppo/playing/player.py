"""Who chooses the actions when whole episodes are played: a policy, the user's own controller, or chance."""

import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces as gym_spaces

from ppo.base import Array, InputError, RunError, accepts, loaded
from ppo.policy import Policy
from ppo.spaces import KEY, Spaces, assembled, part_of


class Turn(NamedTuple):
    """One choice of an action."""

    observation: Any
    flags: Array
    """Of the action mask. Where there was none, all are set."""
    outputs: Any
    """The actor's, if a policy is playing."""
    is_random: bool
    action: Any


class Controller:
    """The user's own class, behind the methods of a `Policy` that a `Player` calls."""

    def __init__(self, maker: Any, kwargs: dict[str, Any], spaces: Spaces) -> None:
        create, self._actions = loaded(maker), spaces.actions
        self.another = partial(Controller, maker, kwargs, spaces)
        offered = {"observation_space": spaces.observations.space, "action_space": spaces.actions.space}
        own = create(**{name: space for name, space in offered.items() if accepts(create, name, by_name=True)} | kwargs)
        self._act, self.reset = getattr(own, "act", own), getattr(own, "reset", lambda: None)
        if not callable(self._act):
            raise InputError(f"the policy, a {type(own).__name__}, needs a method act(observation).")
        self._takes_mask = accepts(self._act, KEY, by_name=True)

    def see(self, observation: Any, flags: Array | None) -> Any:
        action, layout = self._act(observation, **{KEY: flags} if self._takes_mask else {}), self._actions
        try:
            return assembled(layout.space, (_member(part_of(action, part.keys), part.space) for part in layout.parts))
        except (TypeError, ValueError, LookupError):
            raise RunError(f"the policy gave the action {action!r}, which is not in {layout.space}.") from None

    def choose(self, action: Any, rng: np.random.Generator | None) -> Any:
        return action


class Player:
    """Takes the policy's action or, with probability `epsilon`, a random one that the mask allows."""

    def __init__(
        self, spaces: Spaces, policy: Policy | Controller | None, stochastic: bool = False, epsilon: float = 0.0
    ) -> None:
        self.spaces, self.policy, self.stochastic = spaces, policy, stochastic
        self.epsilon = epsilon if policy else 1.0
        self._action_space, self._all_allowed = copy.deepcopy(spaces.actions.space), np.ones(spaces.masks.size, bool)

    def another(self) -> "Player":
        """One that plays alike, with a memory of its own."""
        policy = self.policy.another() if isinstance(self.policy, Controller) else copy.copy(self.policy)
        return Player(self.spaces, policy, self.stochastic, self.epsilon)

    def start(self, seed: int, row: int = 0) -> None:
        self._rng = np.random.default_rng([seed, 1 + row])
        self._action_space.seed(int(self._rng.integers(2**31)))
        if self.policy:
            self.policy.reset(**{"seed": seed} if accepts(self.policy.reset, "seed") else {})

    def act(self, observation: Any, flags: Array | None) -> Turn:
        # The policy sees every observation, even where it does not get to act, since it may have memory.
        outputs: Any = self.policy and self.policy.see(observation, flags)
        is_random = bool(self.epsilon and self._rng.random() < self.epsilon)
        if is_random or not self.policy:
            action = self.spaces.masks.random_action(self._action_space, flags)
        else:
            action = self.policy.choose(outputs, self._rng if self.stochastic else None)
        return Turn(observation, self._all_allowed if flags is None else flags, outputs, is_random, action)


def _member(action: Any, space: Any) -> Any:
    """In the space's own dtype and, for a Box, clipped."""
    given = np.asarray(action, float).reshape(space.shape)
    is_box = isinstance(space, gym_spaces.Box)
    given = given.clip(space.low, space.high) if is_box else given
    if not np.isfinite(given).all():
        raise ValueError
    result = given.astype(space.dtype)[()]
    if not (space.contains(result) and (is_box or (result == given).all())):
        raise ValueError
    return result
