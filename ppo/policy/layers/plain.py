"""The layers of a plain feed-forward network. `ppo.policy.layers.layer` says what each of their methods is for."""

import re
from dataclasses import dataclass

import numpy as np

from ppo.base import Array, Snapshot, Tensor, backend
from ppo.base.activations import ACTIVATIONS
from ppo.base.tiling import tiled
from ppo.policy.layers import quick
from ppo.policy.layers.c_program import Floats, Program, literal
from ppo.policy.layers.layer import Context, Function, Initializers, KerasLayer, Layer, Sizes, applied

MAX_ROW_BY_ROW_WEIGHTS = 2**19
"""The largest kernel that is applied row by row.

A larger one does not stay in the cache, and reading it again for each row would be several times slower.
"""
LAYER_NORM_EPSILON = 1e-5
"""What layer normalisation adds to a variance, so that it never divides by 0."""


@dataclass
class Standardise(Layer, kinds=["standardise"]):
    """The first layer: `clip((x - mean) * inverse_std, -limit, limit)`. Its statistics are saved with the weights."""

    limit: float

    def in_keras(self, initializers: Initializers) -> KerasLayer:
        """A Keras layer with the two statistics, which gradients leave alone. At first they change nothing."""
        layer = super().in_keras(initializers)
        layer.mean = layer.add_weight((self.inputs,), "zeros", trainable=False, name="mean")
        layer.inverse_std = layer.add_weight((self.inputs,), "ones", trainable=False, name="inverse_std")
        return layer

    def call(self, layer: KerasLayer, x: Tensor, context: Context) -> Tensor:
        """The standardised and clipped [B, inputs] observations, in TensorFlow."""
        standardised = (x - layer.mean) * layer.inverse_std
        return backend.tf.clip_by_value(standardised, -self.limit, self.limit)

    def settings(self) -> Snapshot:
        return {"kind": "standardise", "limit": self.limit}

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        """A NumPy function that standardises and clips [B, inputs] observations by the stored statistics."""
        statistics_for_batch = tiled(stored["mean"], stored["inverse_std"])
        low = np.array(-stored["limit"], np.float32)
        high = np.array(stored["limit"], np.float32)

        def standardise(x: Array, _: Context) -> Array:
            mean, inverse_std = statistics_for_batch(len(x))
            return ((x - mean) * inverse_std).clip(low, high)

        return standardise

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        """The standardised and clipped observations in an export's model, or None if it has only images."""
        if x is None:
            return None
        ops = backend.keras.ops
        centred = ops.subtract(x, stored["mean"])
        standardised = ops.multiply(centred, stored["inverse_std"])
        return ops.clip(standardised, -stored["limit"], stored["limit"])

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        """Add a C loop that standardises and clips `x` into a new array, and return that array."""
        y = program.array(x.size)
        limit = literal(stored["limit"])
        mean = program.constant(stored["mean"])
        inverse_std = program.constant(stored["inverse_std"])
        program.each(x.size, f"{y}[i] = clip(({x}[i] - {mean}[i]) * {inverse_std}[i], -{limit}, {limit})")
        return y


@dataclass
class Dense(Layer, kinds=["dense"]):
    """A fully connected layer: `x @ kernel + bias`."""

    units: int
    gain: float
    """The scale of its first kernel."""
    bias_spread: float = 0.0
    """Its first biases are evenly spaced, from this to its negative."""

    def sizes(self) -> Sizes:
        return Sizes(outputs=self.units, weights=self.inputs * self.units + self.units)

    def in_keras(self, initializers: Initializers) -> KerasLayer:
        """Keras's own dense layer, built and with its first weights."""
        layer = backend.keras.layers.Dense(self.units, kernel_initializer=initializers(self.gain), name=self.name)
        layer.build((None, self.inputs))
        last_bias = 0.0 - self.bias_spread  # A plain minus would make a spread of 0 end in -0.0.
        backend.write(layer.bias, np.linspace(self.bias_spread, last_bias, self.units))
        return layer

    def settings(self) -> Snapshot:
        return {"kind": "dense"}

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        """A NumPy function that applies the stored kernel and bias to [B, inputs]."""
        kernel = stored["kernel"]
        # Given B, this gives the bias repeated in B rows, cached. Adding that is faster than broadcasting.
        bias_for_batch = tiled(stored["bias"])

        def apply(x: Array, context: Context) -> Array:
            [bias] = bias_for_batch(len(x))
            return dense(x, kernel, bias, context.together)

        return apply

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        return exported_dense(x, stored["kernel"], stored["bias"])

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        return program.dense(x, stored["kernel"], stored["bias"])


def dense(x: Array, kernel: Array, bias: Array, together: bool = False) -> Array:
    """`x @ kernel + bias`, from [B, inputs] to [B, units].

    Unless `together` is set or the kernel is huge, each row is multiplied apart, so its result does not depend on B.
    """
    is_one_product = together or kernel.size > MAX_ROW_BY_ROW_WEIGHTS
    result = x @ kernel if is_one_product else np.vecmat(x, kernel)
    result += bias
    return result


def exported_dense(x: Tensor, kernel: Array, bias: Array) -> Tensor:
    """`x @ kernel + bias` on a symbolic tensor, by a new Keras layer with these weights."""
    layer = backend.keras.layers.Dense(len(bias))
    return applied(layer, x, kernel, bias)


class LayerNorm(Layer, kinds=["layer_norm"]):
    """Layer normalisation (Ba et al. 2016, arXiv 1607.06450).

    Each row is brought to mean 0 and variance 1, then multiplied by the learned `gamma` and shifted by `beta`.
    """

    def sizes(self) -> Sizes:
        return Sizes(outputs=self.inputs, weights=2 * self.inputs)

    def in_keras(self, initializers: Initializers) -> KerasLayer:
        return backend.keras.layers.LayerNormalization(epsilon=LAYER_NORM_EPSILON, name=self.name)

    def call(self, layer: KerasLayer, x: Tensor, context: Context) -> Tensor:
        """What the Keras layer computes, with a gradient that takes fewer passes."""
        return quick.normalised_rows(x, LAYER_NORM_EPSILON) * layer.gamma + layer.beta

    def settings(self) -> Snapshot:
        return {"kind": "layer_norm", "epsilon": LAYER_NORM_EPSILON}

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        """A NumPy function that normalises each row of [B, inputs], and applies the stored `gamma` and `beta`."""
        size = len(stored["gamma"])
        weights_for_batch = tiled(stored["gamma"], stored["beta"])
        averaging = np.full(size, 1 / size, np.float32)
        squares_floor = np.float32(size * stored["epsilon"])
        root_of_size = np.float32(size**0.5)

        def normalise(x: Array, _: Context) -> Array:
            # On small arrays, `np.mean` and `np.var` take much longer than these products.
            gamma, beta = weights_for_batch(len(x))
            result = x - np.vecdot(x, averaging)[:, None]
            squares = np.vecdot(result, result) + squares_floor
            result *= (root_of_size / np.sqrt(squares))[:, None]
            result *= gamma
            result += beta
            return result

        return normalise

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        layer = backend.keras.layers.LayerNormalization(epsilon=stored["epsilon"])
        return applied(layer, x, stored["gamma"], stored["beta"])

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        """Add C lines that normalise `x` in place, and apply the stored `gamma` and `beta`."""
        gamma = program.constant(stored["gamma"])
        beta = program.constant(stored["beta"])
        program.lines.append(f"normalise({x}, {x.size}, {literal(stored['epsilon'])});")
        program.each(x.size, f"{x}[i] = {x}[i] * {gamma}[i] + {beta}[i]")
        return x


@dataclass
class Activation(Layer, kinds=ACTIVATIONS):
    """An activation function. `ppo.base.activations` lists them, where the params can read the list too."""

    kind: str
    """The function's name, such as "relu"."""

    def in_keras(self, initializers: Initializers) -> KerasLayer:
        return backend.keras.layers.Activation(self.kind, name=self.name)

    def call(self, layer: KerasLayer, x: Tensor, context: Context) -> Tensor:
        return quick.elu(x) if self.kind == "elu" else layer(x)

    def settings(self) -> Snapshot:
        return {"kind": self.kind}

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        """The NumPy function that the stored `kind` names, as a layer that ignores its context."""
        activate = ACTIVATIONS[stored["kind"]].in_numpy
        return lambda x, _: activate(x)

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        return backend.keras.layers.Activation(stored["kind"])(x)

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        """Add a C loop that applies the activation to each element of `x`, in place."""
        formula = ACTIVATIONS[stored["kind"]].in_c
        formula_of_element = re.sub(r"\bx\b", f"{x}[i]", formula)
        program.each(x.size, f"{x}[i] = {formula_of_element}")
        return x
