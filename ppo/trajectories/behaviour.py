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
from ppo.envs.lookup import InFile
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
        self._own: Any = None
        if behaviour.policy is not None and not isinstance(behaviour.policy, Policy):
            create = behaviour.policy.load() if isinstance(behaviour.policy, InFile) else behaviour.policy
            offered = {"observation_space": spaces.observations.space, "action_space": spaces.actions.space}
            wanted = {name: space for name, space in offered.items() if accepts(create, name, by_name=True)}
            self._own = create(**wanted | behaviour.kwargs)
            if not callable(getattr(self._own, "act", self._own)):
                raise InputError(f"the policy, a {type(self._own).__name__}, needs a method act(observation).")

    def start(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 1])
        self._action_space.seed(int(self._rng.integers(2**31)))
        self._was_random: list[bool] = []
        if reset := getattr(self._own, "reset", None):
            reset(seed=seed) if accepts(reset, "seed") else reset()

    def act(self, observation: Any) -> Any:
        self._was_random.append(bool(self._epsilon and self._rng.random() < self._epsilon))
        # A user's policy sees every observation, since it may keep state.
        own = self._checked(getattr(self._own, "act", self._own)(observation)) if self._own is not None else None
        if self._was_random[-1]:
            return self._action_space.sample()
        if self._own is not None:
            return own
        return self._behaviour.policy.act(observation, stochastic=self._behaviour.stochastic, rng=self._rng)

    def log_probs(self, observations: Sequence[Any], actions: Array) -> Array:
        """Of the episode just played: each action's log-probability, or log-density in the environment's units."""
        policy, layout, uniform = self._behaviour.policy, self._spaces.actions, self._uniform_log_prob()
        if policy is None or self._own is not None:
            return np.full(len(actions), uniform if policy is None else np.nan)
        outputs = policy.outputs(np.array([self._spaces.observations.flatten(one) for one in observations]))
        samples, is_box = layout.from_env(actions), isinstance(self._action_space, gym_spaces.Box)
        # Where the policy puts weight on single points of a Box, a random draw's density counts for nothing.
        if not self._behaviour.stochastic:
            is_greedy = ~np.array(self._was_random) if is_box else (policy.sample(outputs) == samples).all(axis=1)
            own, is_point = np.where(is_greedy, 0.0, -np.inf), is_greedy & is_box
        elif is_box:
            own, is_point = self._clipped_gaussian(policy, outputs, samples, actions)
        else:
            own, is_point = policy.log_prob(outputs, samples), np.zeros(len(actions), bool)
        if not self._epsilon:
            return own
        with np.errstate(divide="ignore", invalid="ignore"):
            random = np.where(is_point, -np.inf, np.log(self._epsilon) + uniform)
            return np.logaddexp(np.log1p(-self._epsilon) + own, random)

    def _clipped_gaussian(self, policy: Policy, means: Array, samples: Array, actions: Array) -> tuple[Array, Array]:
        """An action at a bound stands for the whole tail beyond it."""
        space, log_std = self._action_space, policy.get_state()["log_std"]
        z = (samples - means) / np.exp(log_std)
        side = ((actions >= space.high).astype(float) - (actions <= space.low)).reshape(z.shape)
        tails = np.log(np.maximum(0.5 * np.vectorize(math.erfc)(side * z / math.sqrt(2)), 1e-300))
        densities = -0.5 * z**2 - log_std - np.log(math.sqrt(2 * math.pi) * self._spaces.actions.radius)
        return np.where(side != 0, tails, densities).sum(axis=1), side.any(axis=1)

    def _uniform_log_prob(self) -> float:
        layout = self._spaces.actions
        if isinstance(self._action_space, gym_spaces.Box):
            return float(-np.log(2 * layout.radius).sum()) if layout.bounded.all() else math.nan
        return -sum(math.log(size if kind == "categorical" else 2**size) for kind, size in layout.heads)

    def _checked(self, action: Any) -> Any:
        space = self._action_space
        try:
            given = np.asarray(action, float).reshape(space.shape)
            is_box = isinstance(space, gym_spaces.Box)
            given = given.clip(space.low, space.high) if is_box else given
            result = given.astype(space.dtype)[()]
            if np.isfinite(given).all() and space.contains(result) and (is_box or (result == given).all()):
                return result
        except (TypeError, ValueError):
            pass
        raise RunError(f"the policy gave the action {action!r}, which is not in {space}.")
