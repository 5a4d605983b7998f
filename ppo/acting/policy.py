"""A frozen snapshot of the actor, which acts without TensorFlow."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ppo.acting.heads import Bernoulli, Categorical, Distribution, Gaussian
from ppo.acting.layers import functions_of
from ppo.arrays import Array, State
from ppo.envs.spaces import Spaces


class Policy:
    """`act` is for users. The other methods work on flat states [B, size] and samples [B, width]."""

    def __init__(self, spaces: Spaces, layers: Sequence[State], log_std: Array) -> None:
        self.spaces = spaces
        self.observation_space = spaces.observations.space
        self.action_space = spaces.actions.space
        self._layers, self._log_std = list(layers), log_std
        self._functions = functions_of(layers)
        self._heads: list[tuple[Distribution, slice, slice]] = []
        output = column = gaussian = 0
        for head in spaces.actions.heads:
            distribution: Distribution
            if head.kind == "gaussian":
                distribution = Gaussian(log_std[gaussian : gaussian + head.size])
                gaussian += head.size
            else:
                distribution = Categorical() if head.kind == "categorical" else Bernoulli()
            self._heads.append((distribution, slice(output, output + head.size), slice(column, column + head.width)))
            output, column = output + head.size, column + head.width

    def act(self, observation: Any, *, stochastic: bool = False, rng: np.random.Generator | None = None) -> Any:
        """The action for one raw observation: the most likely one, or a `stochastic` draw from `rng`."""
        outputs = self.outputs(self.spaces.observations.flatten(observation)[None])
        if stochastic:
            outputs = outputs + self.noise(rng or np.random.default_rng(), steps=1, beta=0)
        return self.spaces.actions.to_env(self.sample(outputs))[0]

    def outputs(self, states: Array) -> Array:
        for function in self._functions:
            states = function(states)
        return states

    def noise(self, rng: np.random.Generator, steps: int, beta: float) -> Array:
        """[steps, outputs] to add to one environment's outputs before `sample`."""
        parts = [head.noise(rng, steps, at.stop - at.start, beta) for head, at, _ in self._heads]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def sample(self, noisy_outputs: Array) -> Array:
        if len(self._heads) == 1:
            return self._heads[0][0].sample(noisy_outputs)
        parts = [head.sample(noisy_outputs[:, at]) for head, at, _ in self._heads]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def log_prob(self, outputs: Array, samples: Array) -> Array:
        parts = [head.log_prob(outputs[..., at], samples[..., columns]) for head, at, columns in self._heads]
        return sum(parts[1:], parts[0])

    def get_state(self) -> State:
        return {"spaces": self.spaces.get_state(), "layers": self._layers, "log_std": self._log_std}

    @classmethod
    def from_state(cls, state: State) -> "Policy":
        return cls(Spaces.from_state(state["spaces"]), state["layers"], state["log_std"])
