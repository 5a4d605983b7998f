"""The layers of a plain feed-forward network."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppo.base import Array, Snapshot, Tensor, backend
from ppo.base.activations import ACTIVATIONS
from ppo.base.arrays import tiled
from ppo.policy.layers.c_program import Floats, Program, literal
from ppo.policy.layers.layer import Context, Function, Initializers, Layer, applied


@dataclass
class Standardise(Layer, kinds=["standardise"]):
    """Shift and scale the observations, by statistics that are saved with the weights, and clip them."""

    limit: float

    def in_keras(self, initializers: Initializers) -> Any:
        layer = super().in_keras(initializers)
        for name, start in (("mean", "zeros"), ("inverse_std", "ones")):
            setattr(layer, name, layer.add_weight((self.inputs,), start, trainable=False, name=name))
        return layer

    def call(self, layer: Any, x: Tensor, context: Context) -> Tensor:
        return backend.tf.clip_by_value((x - layer.mean) * layer.inverse_std, -self.limit, self.limit)

    def settings(self) -> Snapshot:
        return {"kind": "standardise", "limit": self.limit}

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        statistics = tiled(stored["mean"], stored["inverse_std"])
        low, high = np.array(-stored["limit"], np.float32), np.array(stored["limit"], np.float32)

        def standardised(x: Array, _: Context) -> Array:
            mean, inverse_std = statistics(len(x))
            return ((x - mean) * inverse_std).clip(low, high)

        return standardised

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        if x is None:
            return None
        ops, limit = backend.keras.ops, stored["limit"]
        return ops.clip(ops.multiply(ops.subtract(x, stored["mean"]), stored["inverse_std"]), -limit, limit)

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        y, limit = program.array(x.size), literal(stored["limit"])
        mean, inverse_std = program.constant(stored["mean"]), program.constant(stored["inverse_std"])
        program.each(x.size, f"{y}[i] = clip(({x}[i] - {mean}[i]) * {inverse_std}[i], -{limit}, {limit})")
        return y


MAX_ROW_BY_ROW_WEIGHTS = 2**19
"""A larger kernel does not stay in the cache, and reading it again for each row would be several times slower."""


@dataclass
class Dense(Layer, kinds=["dense"]):
    """A fully connected layer."""

    units: int
    gain: float
    bias_spread: float = 0.0
    """The first biases are evenly spaced, from this to its negative."""

    def sizes(self) -> tuple[int, int]:
        return self.units, (self.inputs + 1) * self.units

    def in_keras(self, initializers: Initializers) -> Any:
        layer = backend.keras.layers.Dense(self.units, kernel_initializer=initializers(self.gain), name=self.name)
        layer.build((None, self.inputs))
        backend.write(layer.bias, np.linspace(self.bias_spread, 0.0 - self.bias_spread, self.units))
        return layer

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        kernel, bias = stored["kernel"], tiled(stored["bias"])
        return lambda x, context: dense(x, kernel, bias(len(x))[0], context.together)

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        return exported_dense(x, stored["kernel"], stored["bias"])

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        return program.dense(x, stored["kernel"], stored["bias"])


def dense(x: Array, kernel: Array, bias: Array, together: bool = False) -> Array:
    product = x @ kernel if together or kernel.size > MAX_ROW_BY_ROW_WEIGHTS else np.vecmat(x, kernel)
    product += bias
    return product


def exported_dense(x: Tensor, kernel: Array, bias: Array) -> Tensor:
    return applied(backend.keras.layers.Dense(len(bias)), x, kernel, bias)


EPSILON = 1e-5


class LayerNorm(Layer, kinds=["layer_norm"]):
    """Layer normalisation (Ba et al. 2016, arXiv 1607.06450)."""

    def sizes(self) -> tuple[int, int]:
        return self.inputs, 2 * self.inputs

    def in_keras(self, initializers: Initializers) -> Any:
        return backend.keras.layers.LayerNormalization(epsilon=EPSILON, name=self.name)

    def settings(self) -> Snapshot:
        return {"kind": "layer_norm", "epsilon": EPSILON}

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        gamma, beta, epsilon, size = stored["gamma"], stored["beta"], stored["epsilon"], len(stored["gamma"])

        def normalised(x: Array, _: Context) -> Array:
            centred = x - np.add.reduce(x, axis=-1, keepdims=True) / size
            return centred * (np.vecdot(centred, centred)[..., None] / size + epsilon) ** -0.5 * gamma + beta

        return normalised

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        layer = backend.keras.layers.LayerNormalization(epsilon=stored["epsilon"])
        return applied(layer, x, stored["gamma"], stored["beta"])

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        gamma, beta = program.constant(stored["gamma"]), program.constant(stored["beta"])
        program.lines.append(f"normalise({x}, {x.size}, {literal(stored['epsilon'])});")
        program.each(x.size, f"{x}[i] = {x}[i] * {gamma}[i] + {beta}[i]")
        return x


@dataclass
class Activation(Layer, kinds=ACTIVATIONS):
    """An activation function. `ppo.base.activations` lists them, where the params can read the list too."""

    kind: str

    def in_keras(self, initializers: Initializers) -> Any:
        return backend.keras.layers.Activation(self.kind, name=self.name)

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        function = ACTIVATIONS[stored["kind"]].in_numpy
        return lambda x, _: function(x)

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        return backend.keras.layers.Activation(stored["kind"])(x)

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        program.each(x.size, f"{x}[i] = " + re.sub(r"\bx\b", f"{x}[i]", ACTIVATIONS[stored["kind"]].in_c))
        return x
