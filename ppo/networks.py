"""The actor and the critic, in Keras. Both take raw observations, and normalise them inside.

Their input is [N, size] numbers or, where a state has more fields than that (`ppo.policy.states`), a dict of them.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple, TypeAlias, TypedDict, Unpack

import numpy as np

from ppo.base import Array, Snapshot, backend
from ppo.base.backend import keras, tf
from ppo.policy.layers import Context, Layer, Recurrent, lay_out
from ppo.policy.layers.encoder import Encoder
from ppo.policy.layers.plain import Activation, LayerNorm
from ppo.spaces import CERTAINTY, Head

States: TypeAlias = tf.Tensor | Mapping[str, tf.Tensor]
"""N states, as the networks take them."""
Convolutions: TypeAlias = Mapping[str, Mapping[str, keras.Variable]]
"""The variables of a network's convolutions, by the name of their image's field and then by their own."""
TfpDistribution: TypeAlias = Any
"""A distribution of TensorFlow Probability, which ships no types."""
HALF_LOG_TAU = 0.5 * math.log(2 * math.pi)
"""The constant in a Gaussian's log-density."""


class LayerOptions(TypedDict, total=False):
    """The keyword arguments that both networks pass on to `ppo.policy.layers.lay_out`, which has their defaults."""

    activation: str
    layer_norm: bool
    normalize_observations: bool
    images: Mapping[str, Sequence[int]] | None
    conv_layers: Sequence[Sequence[int]]
    body: Layer | None
    recurrent: str | None
    recurrent_units: int


class _Network(keras.Model):
    """A stack of layers, with orthogonal first weights (Saxe et al. 2013, arXiv 1312.6120)."""

    def __init__(
        self,
        layout: list[Layer],
        seed: int | None,
        columns: Array | None = None,
        borrowed: Convolutions | None = None,
    ) -> None:
        """Build a Keras layer for each description in `layout`. With a `seed`, the first weights are repeatable.

        `columns` are the places of the numbers that this network reads, where a state also has some that are only for
        the critic (`CRITIC_ONLY`). A state that lacks those is read whole. `borrowed` are another network's
        convolutions, which this one uses in place of its own.
        """
        super().__init__()
        self._columns = columns
        seeds = count(seed or 0)

        def initializer(gain: float) -> keras.Initializer:
            return keras.initializers.Orthogonal(gain, seed=None if seed is None else next(seeds))

        def in_keras(layer: Layer) -> keras.Layer:
            if borrowed and isinstance(layer, Encoder) and layer.name in borrowed:
                return layer.borrowing(borrowed[layer.name], initializer)
            return layer.in_keras(initializer)

        self._layout = layout
        # Keras stores weights under the names of the attributes that hold them, so these two cannot be renamed.
        self.stack = [in_keras(layer) for layer in layout]
        self.standardise = self.stack[0]
        for layer, keras_layer in self._layers_in_both_forms():
            if not keras_layer.built:
                keras_layer.build((None, layer.inputs))

    def forward(self, states: States, length: int = 1) -> tf.Tensor:
        """The last layer's [N, outputs] for N states.

        For a recurrent layer, the rows are sequences of `length` steps, one after another.
        """
        given = states if isinstance(states, Mapping) else {"numbers": states}
        fields = {name: keras.ops.convert_to_tensor(field) for name, field in given.items()}
        features = tf.cast(fields["numbers"], tf.float32)
        if self._columns is not None and features.shape[-1] > len(self._columns):
            features = tf.gather(features, self._columns, axis=-1)
        for layer, keras_layer in self._layers_in_both_forms():
            features = layer.call(keras_layer, features, Context(fields, length=length))
        return features

    def convolutions(self) -> Convolutions:
        """The variables of its convolutions, for another network to borrow."""
        return {layer.name: layer.convolution_variables(keras_layer) for layer, keras_layer in self._encoders()}

    def convolved(self, states: States) -> States:
        """The states with each image's convolutions beside it, which `forward` then does not work out again."""
        fields = dict(states)
        for layer, keras_layer in self._encoders():
            fields[layer.maps_field] = layer.flat_maps(keras_layer, fields[layer.name])
        return fields

    def stored_layers(self, up_to_memory: bool = False) -> list[Snapshot]:
        """The layers and their weights, as a `Policy` takes them.

        With `up_to_memory`, they end at the recurrent layer, and a network that has none gives none.

        That is for a recurrent critic, which acting runs only so far as to keep its memory current.
        """
        layers = self._layers_in_both_forms()
        if up_to_memory:
            while layers and not isinstance(layers[-1][0], Recurrent):
                layers.pop()
        return [layer.stored(keras_layer) for layer, keras_layer in layers]

    def named_variables(self) -> dict[str, keras.Variable]:
        """Every variable, as `layer/name`, or as `name` if it is in no layer."""
        named = {}
        for layer, keras_layer in self._layers_in_both_forms():
            for name, variable in layer.variables(keras_layer).items():
                named[f"{layer.name}/{name}"] = variable
        in_a_layer = {id(variable) for variable in named.values()}
        for variable in self.weights:
            if id(variable) not in in_a_layer:
                named[variable.name] = variable
        return named

    def save_own_variables(self, store: Any) -> None:
        """Keras calls this in `save_weights`. It adds the options that the weights' shapes do not show."""
        super().save_own_variables(store)
        store["options"] = np.frombuffer(self._options().encode(), np.uint8)

    def load_own_variables(self, store: Any) -> None:
        """Keras calls this in `load_weights`. It would load the weights into a network with other options too."""
        stored = {name: store[name] for name in store.keys()}  # noqa: SIM118  Keras's store cannot be iterated.
        recorded = stored.pop("options", None)  # A file of ppo 0.1 has none.
        options = self._options() if recorded is None else recorded[()].tobytes().decode()
        if options != self._options():
            raise ValueError(f"these weights are of other hidden layers. Make the network with {options}.")
        super().load_own_variables(stored)

    def _options(self) -> str:
        """The hidden layers' options as they are passed in Python."""
        activations = [layer.kind for layer in self._layout if isinstance(layer, Activation)]
        has_layer_norm = any(isinstance(layer, LayerNorm) for layer in self._layout)
        return f'activation="{activations[0]}", layer_norm={has_layer_norm}' if activations else "no hidden layers"

    def _encoders(self) -> list[tuple[Encoder, keras.Layer]]:
        return [(layer, in_keras) for layer, in_keras in self._layers_in_both_forms() if isinstance(layer, Encoder)]

    def _layers_in_both_forms(self) -> list[tuple[Layer, keras.Layer]]:
        """Each layer's description, with the Keras layer that holds its weights."""
        return list(zip(self._layout, self.stack, strict=True))


class _Terms(NamedTuple):
    """One head's share of the log-probability and of the entropy. Each is [N, size], and is still to be summed."""

    log_probs: tf.Tensor
    entropies: tf.Tensor


class _Gaussian:
    """The head for continuous actions: independent normal distributions, with [N, size] means and [size] `log_std`."""

    def __init__(self, means: tf.Tensor, log_std: tf.Tensor) -> None:
        self._means = means
        self._log_std = log_std
        self.sample_width = means.shape[-1]

    def terms(self, samples: tf.Tensor) -> _Terms:
        """The terms for [N, size] drawn numbers."""
        z_scores = (samples - self._means) * tf.exp(-self._log_std)
        log_probs = -0.5 * tf.square(z_scores) - (self._log_std + HALF_LOG_TAU)
        entropies = tf.zeros_like(self._means) + (self._log_std + HALF_LOG_TAU + 0.5)
        return _Terms(log_probs, entropies)

    def in_tfp(self) -> TfpDistribution:
        """This distribution in TensorFlow Probability."""
        tfd = backend.distributions()
        return tfd.Independent(tfd.Normal(self._means, tf.exp(self._log_std)), reinterpreted_batch_ndims=1)


class _Categorical:
    """The head for one choice among several, with [N, size] logits."""

    def __init__(self, logits: tf.Tensor) -> None:
        self._logits = logits
        self.sample_width = 1

    def terms(self, samples: tf.Tensor) -> _Terms:
        """The terms for [N, 1] indices of choices, as floats."""
        all_log_probs = tf.nn.log_softmax(self._logits)
        is_chosen = samples == tf.range(self._logits.shape[-1], dtype=samples.dtype)
        log_probs = tf.where(is_chosen, all_log_probs, 0.0)
        entropies = -tf.exp(all_log_probs) * all_log_probs
        return _Terms(log_probs, entropies)

    def in_tfp(self) -> TfpDistribution:
        """This distribution in TensorFlow Probability."""
        return backend.distributions().Categorical(logits=self._logits)


class _Bernoulli:
    """The head for independent switches, with [N, size] logits of being on."""

    def __init__(self, logits: tf.Tensor) -> None:
        self._logits = logits
        self.sample_width = logits.shape[-1]

    def terms(self, samples: tf.Tensor) -> _Terms:
        """The terms for [N, size] zeros and ones."""
        log_on = tf.math.log_sigmoid(self._logits)
        log_off = tf.math.log_sigmoid(-self._logits)
        log_probs = tf.where(samples > 0, log_on, log_off)
        entropies = -tf.exp(log_on) * log_on - tf.exp(log_off) * log_off
        return _Terms(log_probs, entropies)

    def in_tfp(self) -> TfpDistribution:
        """This distribution in TensorFlow Probability."""
        tfd = backend.distributions()
        return tfd.Independent(tfd.Bernoulli(logits=self._logits), reinterpreted_batch_ndims=1)


_HeadDistribution: TypeAlias = _Gaussian | _Categorical | _Bernoulli


class Actor(_Network):
    """The network that chooses actions. Called on states, it returns a sampled action and its distribution.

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
        seed: int | None = None,
        columns: Array | None = None,
        **options: Unpack[LayerOptions],
    ) -> None:
        """`log_std` is the first log standard deviation of each Gaussian. It is trained only if `learn_std`."""
        layout = lay_out("actor", input_dim, output_dim, hidden_units, **options)
        super().__init__(layout, seed=seed, columns=columns)
        heads = heads or [Head("gaussian", output_dim)]
        self._kinds = tuple(head.kind for head in heads)
        self._sizes = tuple(head.size for head in heads)
        gaussian_outputs = sum(head.size for head in heads if head.kind == "gaussian")
        self.log_std = self.add_weight(
            shape=(gaussian_outputs,),
            initializer=keras.initializers.Constant(log_std),
            trainable=learn_std and gaussian_outputs > 0,
            name="log_std",
        )
        self.built = True

    def call(self, states: States) -> tuple[tf.Tensor, TfpDistribution]:
        """A sampled action for each of N states, and the distribution that they came from."""
        distribution = self.distribution(self.forward(states))
        return distribution.sample(), distribution

    def forward(self, states: States, length: int = 1) -> tf.Tensor:
        """The [N, output_dim] means and logits. An action mask's -1 makes a choice impossible, and its 1 certain."""
        outputs = super().forward(states, length)
        if not isinstance(states, Mapping) or "mask" not in states:
            return outputs
        mask = states["mask"]
        return tf.where(mask == 0, outputs, CERTAINTY * tf.cast(mask, tf.float32))  # 0 leaves a logit as it is.

    def log_prob_and_entropy(self, outputs: tf.Tensor, samples: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The [N] log-probabilities of the samples, and the [N] entropies, under the `outputs` of `forward`.

        The samples are as a `Rollout` holds them: [N, width] floats, whatever the heads. The results equal those of
        `distribution`, which training does without because its library takes seconds to load.
        """
        heads = self._heads(outputs)
        samples_by_head = tf.split(samples, [head.sample_width for head in heads], axis=-1)
        terms = [head.terms(own_samples) for head, own_samples in zip(heads, samples_by_head, strict=True)]
        log_probs = tf.reduce_sum(tf.concat([term.log_probs for term in terms], axis=-1), axis=-1)
        entropies = tf.reduce_sum(tf.concat([term.entropies for term in terms], axis=-1), axis=-1)
        return log_probs, entropies

    def noise_stds(self) -> tf.Tensor:
        """[output_dim]: the standard deviation of each Gaussian output, and 1 for the others."""
        stds = tf.exp(self.log_std)
        by_head = []
        first_std = 0
        for kind, size in zip(self._kinds, self._sizes, strict=True):
            if kind == "gaussian":
                by_head.append(stds[first_std : first_std + size])
                first_std += size
            else:
                by_head.append(tf.ones(size))
        return tf.concat(by_head, axis=0)

    def distribution(self, outputs: tf.Tensor) -> TfpDistribution:
        """The distribution of whole actions under the `outputs` of `forward`, in TensorFlow Probability."""
        parts = [head.in_tfp() for head in self._heads(outputs)]
        if len(parts) == 1:
            return parts[0]
        return backend.distributions().Blockwise(parts, dtype_override=tf.float32)

    def _heads(self, outputs: tf.Tensor) -> list[_HeadDistribution]:
        """Share out the [N, output_dim] outputs among the heads, and `log_std` among the Gaussian ones."""
        log_std = tf.convert_to_tensor(self.log_std)
        outputs_by_head = tf.split(outputs, list(self._sizes), axis=-1)
        heads: list[_HeadDistribution] = []
        first_std = 0
        for kind, size, own_outputs in zip(self._kinds, self._sizes, outputs_by_head, strict=True):
            if kind == "gaussian":
                heads.append(_Gaussian(own_outputs, log_std[first_std : first_std + size]))
                first_std += size
            elif kind == "categorical":
                heads.append(_Categorical(own_outputs))
            else:
                heads.append(_Bernoulli(own_outputs))
        return heads


class Critic(_Network):
    """The network that values states. Called on them, it returns [N, 1] values in the environment's own reward.

    A value is `offset + scale * output`, so that the last layer's output can stay near unit size.
    """

    def __init__(
        self,
        input_dim: int,
        hidden_units: Sequence[int],
        *,
        seed: int | None = None,
        borrowed: Convolutions | None = None,
        **options: Unpack[LayerOptions],
    ) -> None:
        """`borrowed` are the actor's `convolutions()`, if the two share them."""
        layout = lay_out("critic", input_dim, 1, hidden_units, **options)
        super().__init__(layout, seed=seed, borrowed=borrowed)
        self.scale = self.add_weight(shape=(), initializer="ones", trainable=False, name="scale")
        self.offset = 0.0
        """A part of every value that is not learned. It is no weight, since float32 would round small rewards away."""
        self.built = True

    def call(self, states: States, length: int = 1) -> tf.Tensor:
        """The [N, 1] values of N states. `length` is as in `forward`."""
        return self.offset + self.beyond_offset(states, length)

    def beyond_offset(self, states: States, length: int = 1) -> tf.Tensor:
        """The values less `offset`, [N, 1]. The update works with these."""
        return self.scale * self.forward(states, length)

    def save_own_variables(self, store: Any) -> None:
        """Keras calls this in `save_weights`. It adds the offset to the file, unless that is 0."""
        super().save_own_variables(store)
        if self.offset:
            store["offset"] = self.offset

    def load_own_variables(self, store: Any) -> None:
        """Keras calls this in `load_weights`. It takes the offset out first, since Keras expects only weights."""
        stored = {name: store[name] for name in store.keys()}  # noqa: SIM118  Keras's store cannot be iterated.
        offset = stored.pop("offset", None)
        self.offset = 0.0 if offset is None else float(offset[()])  # `[()]` reads an HDF5 scalar.
        super().load_own_variables(stored)
