"""The actor and the critic. Both take raw observations, and normalise them inside.

Their input is [N, size] numbers or, where a state has more fields than that (`ppo.policy.states`), a dict of them.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, TypeAlias

from ppo.base import Array, Snapshot, backend
from ppo.base.backend import keras, tf
from ppo.policy.layers import Context, Layer, Recurrent, lay_out
from ppo.spaces import CERTAINTY, Head

States: TypeAlias = tf.Tensor | Mapping[str, tf.Tensor]
HALF_LOG_TAU = 0.5 * math.log(2 * math.pi)


class _Network(keras.Model):
    """The layers of `ppo.policy.layers.lay_out`, with orthogonal first weights (Saxe et al. 2013, arXiv 1312.6120)."""

    def __init__(self, *layout: Any, seed: int | None = None, columns: Array | None = None, **options: Any) -> None:
        """Of states with more numbers than it takes, it reads these `columns`. The others are `CRITIC_ONLY`."""
        super().__init__()
        self._columns = columns
        seeds = count(seed or 0)

        def initializer(gain: float) -> keras.Initializer:
            return keras.initializers.Orthogonal(gain, None if seed is None else next(seeds))

        self._layout = lay_out(*layout, **options)
        self.stack = [layer.in_keras(initializer) for layer in self._layout]
        self.standardise = self.stack[0]
        for layer, in_keras in self._pairs():
            if not in_keras.built:
                in_keras.build((None, layer.inputs))

    def forward(self, states: States, length: int = 1) -> tf.Tensor:
        """For a recurrent layer, the rows are sequences of `length` steps, one after another."""
        fields = states if isinstance(states, Mapping) else {"numbers": states}
        fields = {name: keras.ops.convert_to_tensor(field) for name, field in fields.items()}
        x = tf.cast(fields["numbers"], tf.float32)
        if self._columns is not None and x.shape[-1] > len(self._columns):
            x = tf.gather(x, self._columns, axis=-1)
        for layer, in_keras in self._pairs():
            x = layer.call(in_keras, x, Context(fields, length=length))
        return x

    def stored_layers(self, up_to_memory: bool = False) -> list[Snapshot]:
        """The network as a `Policy` takes it, or only the layers that its memory depends on."""
        pairs = self._pairs()
        while up_to_memory and pairs and not isinstance(pairs[-1][0], Recurrent):
            pairs.pop()
        return [layer.stored(in_keras) for layer, in_keras in pairs]

    def named_variables(self) -> dict[str, keras.Variable]:
        """Every variable, as `layer/name`, or as `name` if it is in no layer."""
        layers = [(layer.name, layer.variables(in_keras)) for layer, in_keras in self._pairs()]
        named = {f"{layer}/{name}": variable for layer, variables in layers for name, variable in variables.items()}
        inner = set(map(id, named.values()))
        return named | {variable.name: variable for variable in self.weights if id(variable) not in inner}

    def _pairs(self) -> list[tuple[Layer, keras.Layer]]:
        return list(zip(self._layout, self.stack, strict=True))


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
        super().__init__("actor", input_dim, output_dim, hidden_units, **options)
        heads = heads or [Head("gaussian", output_dim)]
        self._kinds = tuple(head.kind for head in heads)
        self._sizes = tuple(head.size for head in heads)
        size = sum(head.size for head in heads if head.kind == "gaussian")
        start = keras.initializers.Constant(log_std)
        self.log_std = self.add_weight((size,), start, trainable=learn_std and size > 0, name="log_std")
        self.built = True

    def forward(self, states: States, length: int = 1) -> tf.Tensor:
        outputs = super().forward(states, length)
        if isinstance(states, Mapping) and "mask" in states:
            return tf.where(states["mask"] == 0, outputs, CERTAINTY * tf.cast(states["mask"], tf.float32))
        return outputs

    def call(self, states: States) -> tuple[tf.Tensor, Any]:
        distribution = self.distribution(self.forward(states))
        return distribution.sample(), distribution

    def log_prob_and_entropy(self, outputs: tf.Tensor, samples: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Of samples as a `Rollout` holds them: [N, width] floats, whatever the heads.

        They are `distribution`'s. Training does without that, whose library takes seconds to load.
        """
        log_probs, entropies = [], []
        widths = [1 if kind == "categorical" else size for kind, size in zip(self._kinds, self._sizes, strict=True)]
        for (kind, part, log_std), own in zip(self._heads(outputs), tf.split(samples, widths, axis=-1), strict=True):
            if kind == "gaussian":
                log_probs.append(-0.5 * tf.square((own - part) * tf.exp(-log_std)) - (log_std + HALF_LOG_TAU))
                entropies.append(tf.zeros_like(part) + (log_std + HALF_LOG_TAU + 0.5))
            elif kind == "categorical":
                logs, is_chosen = tf.nn.log_softmax(part), own == tf.range(part.shape[-1], dtype=own.dtype)
                log_probs.append(tf.where(is_chosen, logs, 0.0))
                entropies.append(-tf.exp(logs) * logs)
            else:
                on, off = tf.math.log_sigmoid(part), tf.math.log_sigmoid(-part)
                log_probs.append(tf.where(own > 0, on, off))
                entropies.append(-tf.exp(on) * on - tf.exp(off) * off)
        return tf.reduce_sum(tf.concat(log_probs, -1), -1), tf.reduce_sum(tf.concat(entropies, -1), -1)

    def _heads(self, outputs: tf.Tensor) -> Iterator[tuple[str, tf.Tensor, tf.Tensor]]:
        """Each one's kind, outputs and, if it is a Gaussian, the log of its deviations."""
        log_std, at = tf.convert_to_tensor(self.log_std), 0
        for kind, part in zip(self._kinds, tf.split(outputs, list(self._sizes), axis=-1), strict=True):
            yield kind, part, log_std[at : (at := at + part.shape[-1])] if kind == "gaussian" else None

    def distribution(self, outputs: tf.Tensor) -> Any:
        """In TensorFlow Probability."""
        parts, tfd = [], backend.distributions()
        for kind, part, log_std in self._heads(outputs):
            if kind == "gaussian":
                parts.append(tfd.Independent(tfd.Normal(part, tf.exp(log_std)), 1))
            elif kind == "categorical":
                parts.append(tfd.Categorical(logits=part))
            else:
                parts.append(tfd.Independent(tfd.Bernoulli(logits=part), 1))
        return parts[0] if len(parts) == 1 else tfd.Blockwise(parts, dtype_override=tf.float32)


class Critic(_Network):
    """Called on states, it returns their values [N, 1], in the environment's own reward."""

    def __init__(self, input_dim: int, hidden_units: Sequence[int], **options: Any) -> None:
        super().__init__("critic", input_dim, 1, hidden_units, **options)
        self.scale = self.add_weight(shape=(), initializer="ones", trainable=False, name="scale")
        self.offset = 0.0
        """A part of every value that is not learned. It is no weight, since float32 would round small rewards away."""
        self.built = True

    def call(self, states: States, length: int = 1) -> tf.Tensor:
        return self.offset + self.beyond_offset(states, length)

    def beyond_offset(self, states: States, length: int = 1) -> tf.Tensor:
        """The values less `offset`, [N, 1]. The update works with these."""
        return self.scale * self.forward(states, length)

    def save_own_variables(self, store: Any) -> None:
        super().save_own_variables(store)
        if self.offset:
            store["offset"] = self.offset

    def load_own_variables(self, store: Any) -> None:
        stored = {name: store[name] for name in store.keys()}  # noqa: SIM118  Keras's store cannot be iterated.
        offset = stored.pop("offset", None)
        self.offset = 0.0 if offset is None else float(offset[()])
        super().load_own_variables(stored)


def log_prob(distribution: Any, samples: tf.Tensor) -> tf.Tensor:
    """Of samples as a `Rollout` holds them: [N, width] floats, whatever the head."""
    if distribution.event_shape.rank == 0:
        samples = samples[..., 0]
    return distribution.log_prob(tf.cast(samples, distribution.dtype))
