"""The actor and the critic. Both take raw observations, and normalise them inside.

Their input is [N, size] numbers or, where a state has more fields than that (`ppo.acting.states`), a dict of them.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from ppo.acting.states import StateLayout
from ppo.arrays import State
from ppo.backend import keras, tf, tfd
from ppo.bodies import make_bodies
from ppo.config import Config
from ppo.config.schedule import Schedule
from ppo.envs.actions import Head
from ppo.envs.masks import CERTAINTY
from ppo.envs.spaces import Spaces
from ppo.keras_layers import Body, Encoder, Recurrent, Standardise, described, variables_of
from ppo.seeds import Stream, derive
from ppo.sizes import IMAGE_FEATURES

OBSERVATION_LIMIT = 10.0
"""Normalised observations are clipped at this many standard deviations."""

States: TypeAlias = tf.Tensor | Mapping[str, tf.Tensor]


class _Network(keras.Model):
    """Normalisation, the images' encoders or the user's body, hidden layers with a recurrent one after the first.

    Initial weights are orthogonal (Saxe et al. 2013, arXiv 1312.6120).
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        hidden_units: Sequence[int],
        output_gain: float,
        memory: str,
        activation: str = "relu",
        layer_norm: bool = False,
        normalise: bool = True,
        images: Mapping[str, Sequence[int]] | None = None,
        conv_layers: Sequence[Sequence[int]] = (),
        body: Body | None = None,
        recurrent: str | None = None,
        recurrent_units: int = 64,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        self.standardise = Standardise(input_dim, OBSERVATION_LIMIT if normalise else float(np.finfo("f").max))
        seeds = count(seed or 0)

        def initializer(gain: float) -> keras.Initializer:
            return keras.initializers.Orthogonal(gain, None if seed is None else next(seeds))

        def add(layer: keras.Layer, inputs: int) -> None:
            layer.build((None, inputs))
            self.stack.append(layer)

        encoders = (Encoder(name, shape, conv_layers, initializer) for name, shape in (images or {}).items())
        self.stack = [body] if body else list(encoders)
        size = body.size if body else input_dim + IMAGE_FEATURES * len(self.stack)
        for index, units in enumerate(hidden_units or [0]):
            if units:
                add(
                    keras.layers.Dense(units, kernel_initializer=initializer(math.sqrt(2)), name=f"hidden_{index}"),
                    size,
                )
                if layer_norm:
                    add(keras.layers.LayerNormalization(epsilon=1e-5, name=f"norm_{index}"), units)
                add(keras.layers.Activation(activation, name=f"activation_{index}"), size := units)
            if recurrent and index == 0:
                self.stack.append(Recurrent(recurrent, size, recurrent_units, memory, initializer))
                size += recurrent_units
        add(keras.layers.Dense(output_dim, kernel_initializer=initializer(output_gain), name="output"), size)

    def forward(self, states: States, length: int = 1) -> tf.Tensor:
        """For a recurrent layer, the rows are sequences of `length` steps, one after another."""
        fields = states if isinstance(states, Mapping) else {"numbers": states}
        x = self.standardise(tf.cast(fields["numbers"], tf.float32))
        for layer in self.stack:
            if isinstance(layer, Recurrent):
                x = layer(x, fields, length=length)
            else:
                x = layer(x, fields) if isinstance(layer, Encoder | Body) else layer(x)
        return x

    def numpy_layers(self, up_to_memory: bool = False) -> list[State]:
        """The same network in the form that `ppo.acting.layers` runs, or only what its memory depends on."""
        layers = [self.standardise, *self.stack]
        while up_to_memory and layers and not isinstance(layers[-1], Recurrent):
            layers.pop()
        return list(map(described, layers))

    def named_variables(self) -> dict[str, keras.Variable]:
        """Every variable, as `layer/name`, or as `name` if it is in no layer."""
        layers = (self.standardise, *self.stack)
        named = {f"{layer.name}/{name}": variable for layer in layers for name, variable in variables_of(layer).items()}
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
        super().__init__(input_dim, output_dim, hidden_units, output_gain=0.01, memory="actor_memory", **options)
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

    def forward(self, states: States, length: int = 1) -> tf.Tensor:
        outputs = super().forward(states, length)
        if isinstance(states, Mapping) and "mask" in states:
            return tf.where(states["mask"] == 0, outputs, CERTAINTY * tf.cast(states["mask"], tf.float32))
        return outputs

    def call(self, states: States) -> tuple[tf.Tensor, tfd.Distribution]:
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
        super().__init__(input_dim, 1, hidden_units, output_gain=1.0, memory="critic_memory", **options)
        self.scale = self.add_weight(shape=(), initializer="ones", trainable=False, name="scale")
        self.built = True

    def call(self, states: States, length: int = 1) -> tf.Tensor:
        return self.scale * self.forward(states, length)


def make_networks(
    config: Config, spaces: Spaces, states: StateLayout, from_python: Mapping[str, Any]
) -> tuple[Actor, Critic]:
    assert config.seed is not None
    bodies = make_bodies(config, states, from_python)
    names = ("activation", "layer_norm", "conv_layers", "recurrent", "recurrent_units")
    options = {name: getattr(config, name) for name in names}
    options |= {"normalise": config.normalize_observations, "images": states.images}
    actor = Actor(
        states.size,
        spaces.actions.outputs,
        config.actor_hu,
        heads=spaces.actions.heads,
        log_std=config.at(config.log_std or 0.0, 0),
        learn_std=not isinstance(config.log_std, Schedule),
        body=bodies.get("actor"),
        seed=derive(config.seed, Stream.WEIGHTS, 0),
        **options,
    )
    seed = derive(config.seed, Stream.WEIGHTS, 1)
    return actor, Critic(states.size, config.critic_hu, body=bodies.get("critic"), seed=seed, **options)


def log_prob(distribution: tfd.Distribution, samples: tf.Tensor) -> tf.Tensor:
    """Of samples as `Memory` holds them: [N, width] floats, whatever the head."""
    if distribution.event_shape.rank == 0:
        samples = samples[..., 0]
    return distribution.log_prob(tf.cast(samples, distribution.dtype))
