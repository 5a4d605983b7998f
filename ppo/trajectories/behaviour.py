"""Who acts while episodes are recorded, and how likely each of their actions was."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces as gym_spaces

from ppo.acting.policy import Policy
from ppo.arrays import Array
from ppo.envs.adapter import accepts
from ppo.envs.lookup import loaded
from ppo.envs.masks import KEY
from ppo.envs.nesting import assembled, part_of
from ppo.envs.spaces import Spaces
from ppo.errors import InputError, RunError


@dataclass(frozen=True)
class Behaviour:
    """A recipe for a `Player`, which can be sent to another process."""

    policy: Any
    """A `Policy`, a user's class, or None for random actions."""
    kwargs: dict[str, Any] = field(default_factory=dict)
    stochastic: bool = False
    epsilon: float = 0.0


class Player:
    def __init__(self, behaviour: Behaviour, spaces: Spaces) -> None:
        self._behaviour, self._spaces = behaviour, spaces
        self._action_space: Any = copy.deepcopy(spaces.actions.space)
        self._epsilon = 1.0 if behaviour.policy is None else behaviour.epsilon
        self._policy = behaviour.policy if isinstance(behaviour.policy, Policy) else None
        self._own: Any = None
        if behaviour.policy is not None and not self._policy:
            create = loaded(behaviour.policy)
            offered = {"observation_space": spaces.observations.space, "action_space": spaces.actions.space}
            wanted = {name: space for name, space in offered.items() if accepts(create, name, by_name=True)}
            self._own = create(**wanted | behaviour.kwargs)
            self._own_act = getattr(self._own, "act", self._own)
            if not callable(self._own_act):
                raise InputError(f"the policy, a {type(self._own).__name__}, needs a method act(observation).")
            self._takes_mask = accepts(self._own_act, KEY, by_name=True)

    def start(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 1])
        self._action_space.seed(int(self._rng.integers(2**31)))
        self._was_random: list[bool] = []
        self._outputs: list[Array] = []
        self._flags: list[Array | None] = []
        if reset := getattr(self._policy or self._own, "reset", None):
            reset(seed=seed) if accepts(reset, "seed") else reset()

    def act(self, observation: Any, flags: Array | None) -> Any:
        """A policy sees every observation, whether or not it gets to act, since it may keep state."""
        self._was_random.append(bool(self._epsilon and self._rng.random() < self._epsilon))
        self._flags.append(flags)
        if self._policy:
            self._outputs.append(self._policy.see(observation, flags))
        elif self._own is not None:
            own = self._checked(self._own_act(observation, **{KEY: flags} if self._takes_mask else {}))
        if self._was_random[-1]:
            return self._spaces.masks.random_action(self._action_space, flags)
        if self._policy:
            return self._policy.choose(self._outputs[-1], self._rng if self._behaviour.stochastic else None)
        return own

    def masks(self) -> Array:
        """Of the episode just played: [steps, flags]."""
        everything = np.ones(self._spaces.masks.size, bool)
        return np.array([everything if flags is None else flags for flags in self._flags])

    def log_probs(self, actions: Sequence[Any]) -> Array:
        """Of the episode just played: each action's log-probability, or log-density in the environment's units."""
        policy, layout = self._policy, self._spaces.actions
        if not policy:
            return self._uniform_log_probs() if self._own is None else np.full(len(actions), np.nan)
        outputs, samples = np.concatenate(self._outputs), layout.from_env(actions)
        has_box = any(part.is_box for part in layout.parts)
        # Where the policy puts weight on single points of a Box, a random draw's density counts for nothing.
        if self._behaviour.stochastic:
            own, is_point = self._sampled_log_probs(policy, outputs, samples, actions)
        else:
            is_greedy = ~np.array(self._was_random) if has_box else (policy.sample(outputs) == samples).all(axis=1)
            own, is_point = np.where(is_greedy, 0.0, -np.inf), is_greedy & has_box
        if not self._epsilon:
            return own
        with np.errstate(divide="ignore", invalid="ignore"):
            random = np.where(is_point, -np.inf, np.log(self._epsilon) + self._uniform_log_probs())
            return np.logaddexp(np.log1p(-self._epsilon) + own, random)

    def _sampled_log_probs(
        self, policy: Policy, outputs: Array, samples: Array, actions: Sequence[Any]
    ) -> tuple[Array, Array]:
        """An action at a Box's bound stands for the whole tail beyond it, and is a single point."""
        total, is_point = policy.log_prob(outputs, samples), np.zeros(len(samples), bool)
        log_stds = policy.get_state()["log_std"]
        for part in self._spaces.actions.parts:
            if part.is_box:
                log_std, log_stds = np.split(log_stds, [len(part.radius)])
                z = (samples[:, part.columns] - outputs[:, part.outputs]) / np.exp(log_std)
                taken = np.array([part_of(action, part.keys) for action in actions])
                side = ((taken >= part.space.high).astype(float) - (taken <= part.space.low)).reshape(z.shape)
                tails = np.log(np.maximum(0.5 * np.vectorize(math.erfc)(side * z / math.sqrt(2)), 1e-300))
                densities = -0.5 * z**2 - log_std - math.log(math.sqrt(2 * math.pi))
                with np.errstate(divide="ignore"):
                    total = total + np.where(side != 0, tails - densities, -np.log(part.radius)).sum(axis=1)
                is_point |= side.any(axis=1)
        return total, is_point

    def _uniform_log_probs(self) -> Array:
        layout, total = self._spaces.actions, np.zeros(len(self._flags))
        for part in layout.parts:
            if part.is_box:
                total -= np.log(2 * part.radius).sum() if part.bounded.all() else math.nan
        return total - np.log(self._spaces.masks.counts(self.masks())).sum(axis=1) if layout.has_choices else total

    def _checked(self, action: Any) -> Any:
        layout = self._spaces.actions
        try:
            return assembled(layout.space, (_member(part_of(action, part.keys), part.space) for part in layout.parts))
        except (TypeError, ValueError, LookupError):
            raise RunError(f"the policy gave the action {action!r}, which is not in {layout.space}.") from None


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
