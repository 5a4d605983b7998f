"""The actor and the critic. Both take flat, raw observations [N, size] and normalise them inside."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np

from ppo.arrays import State
from ppo.backend import keras, read, tf, tfd
from ppo.envs.actions import Head

OBSERVATION_LIMIT = 10.0
"""Normalised observations are clipped at this many standard deviations."""


class Standardise(keras.layers.Layer):
    """Shifts and scales observations by statistics that are saved with the weights."""

    def __init__(self, size: int, limit: float) -> None:
        super().__init__(name="standardise")
        self.limit = limit
        self.mean = self.add_weight(shape=(size,), initializer="zeros", trainable=False, name="mean")
        self.inverse_std = self.add_weight(shape=(size,), initializer="ones", trainable=False, name="inverse_std")

    def call(self, states: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value((states - self.mean) * self.inverse_std, -self.limit, self.limit)


class _Network(keras.Model):
    """A perceptron with orthogonal initial weights (Saxe et al. 2013, arXiv 1312.6120)."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        hidden_units: Sequence[int],
        output_gain: float,
        activation: str = "relu",
        layer_norm: bool = False,
        normalise: bool = True,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        self.standardise = Standardise(input_dim, OBSERVATION_LIMIT if normalise else float(np.finfo("f").max))
        seeds = count(seed or 0)

        def dense(units: int, gain: float, name: str) -> keras.layers.Dense:
            initializer = keras.initializers.Orthogonal(gain, None if seed is None else next(seeds))
            return keras.layers.Dense(units, kernel_initializer=initializer, name=name)

        self.stack = []
        for index, units in enumerate(hidden_units):
            self.stack.append(dense(units, np.sqrt(2), f"hidden_{index}"))
            if layer_norm:
                self.stack.append(keras.layers.LayerNormalization(epsilon=1e-5, name=f"norm_{index}"))
            self.stack.append(keras.layers.Activation(activation, name=f"activation_{index}"))
        self.stack.append(dense(output_dim, output_gain, "output"))
        shape: Any = (None, input_dim)
        for layer in self.stack:
            layer.build(shape)
            shape = layer.compute_output_shape(shape)

    def forward(self, states: tf.Tensor) -> tf.Tensor:
        x = self.standardise(tf.cast(states, tf.float32))
        for layer in self.stack:
            x = layer(x)
        return x

    def numpy_layers(self) -> list[State]:
        """The same network in the form that `ppo.acting.layers` runs."""
        return [_numpy_layer(layer) for layer in (self.standardise, *self.stack)]

    def named_variables(self) -> dict[str, keras.Variable]:
        """Every variable, as `layer/name`, or as `name` if it is in no layer."""
        layers = (self.standardise, *self.stack)
        named = {f"{layer.name}/{variable.name}": variable for layer in layers for variable in layer.weights}
        inner = set(map(id, named.values()))
        return named | {variable.name: variable for variable in self.weights if id(variable) not in inner}


class Actor(_Network):
    """Called on states, it returns a sampled action and the distribution that it came from.

    By default that is a Gaussian over `output_dim` numbers, where -1 and 1 stand for the action
    space's bounds. Other `heads` share out the `output_dim` outputs among themselves.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        hidden_units: Sequence[int],
        *,
        heads: Sequence[Head] | None = None,
        log_std: float = 0.0,
        learn_std: bool = True,
        **options: Any,
    ) -> None:
        # A small last layer starts every state with nearly the same, central distribution.
        super().__init__(input_dim, output_dim, hidden_units, output_gain=0.01, **options)
        heads = heads or [Head("gaussian", output_dim)]
        self._kinds = tuple(head.kind for head in heads)
        self._sizes = tuple(head.size for head in heads)
        self.log_std = self.add_weight(
            shape=(sum(head.size for head in heads if head.kind == "gaussian"),),
            initializer=keras.initializers.Constant(log_std),
            trainable=learn_std and "gaussian" in self._kinds,
            name="log_std",
        )
        self.built = True

    def call(self, states: tf.Tensor) -> tuple[tf.Tensor, tfd.Distribution]:
        distribution = self.distribution(self.forward(states))
        return distribution.sample(), distribution

    def distribution(self, outputs: tf.Tensor) -> tfd.Distribution:
        parts, log_std = [], tf.convert_to_tensor(self.log_std)
        for kind, part in zip(self._kinds, tf.split(outputs, list(self._sizes), axis=-1), strict=True):
            if kind == "gaussian":
                own, log_std = log_std[: part.shape[-1]], log_std[part.shape[-1] :]
                parts.append(tfd.Independent(tfd.Normal(part, tf.exp(own)), 1))
            elif kind == "categorical":
                parts.append(tfd.Categorical(logits=part))
            else:
                parts.append(tfd.Independent(tfd.Bernoulli(logits=part), 1))
        return parts[0] if len(parts) == 1 else tfd.Blockwise(parts, dtype_override=tf.float32)


class Critic(_Network):
    """Called on states, it returns their values [N, 1], in the environment's own reward."""

    def __init__(self, input_dim: int, hidden_units: Sequence[int], **options: Any) -> None:
        super().__init__(input_dim, 1, hidden_units, output_gain=1.0, **options)
        self.scale = self.add_weight(shape=(), initializer="ones", trainable=False, name="scale")
        self.built = True

    def call(self, states: tf.Tensor) -> tf.Tensor:
        return self.scale * self.forward(states)


def log_prob(distribution: tfd.Distribution, samples: tf.Tensor) -> tf.Tensor:
    """Of samples as `Memory` holds them: [N, width] floats, whatever the head."""
    if distribution.event_shape.rank == 0:
        samples = samples[..., 0]
    return distribution.log_prob(tf.cast(samples, distribution.dtype))


def _numpy_layer(layer: keras.layers.Layer) -> State:
    described = {"name": layer.name} | {variable.name: read(variable) for variable in layer.weights}
    if isinstance(layer, Standardise):
        return described | {"kind": "standardise", "limit": layer.limit}
    if isinstance(layer, keras.layers.LayerNormalization):
        return described | {"kind": "layer_norm", "epsilon": layer.epsilon}
    return described | {"kind": "dense" if isinstance(layer, keras.layers.Dense) else layer.activation.__name__}
