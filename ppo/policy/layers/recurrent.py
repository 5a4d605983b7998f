"""A GRU (Cho et al. 2014, arXiv 1406.1078v1) or an LSTM, with the gates in Keras's order.

Its output is put beside its input, so whatever needs no memory is learned as fast as without it. An LSTM's memory is
its output and its cell, side by side.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ppo.base import Array, Snapshot, Tensor, backend
from ppo.policy.layers.c_program import Floats, Program
from ppo.policy.layers.layer import Context, Function, Initializers, Layer, joined
from ppo.policy.layers.plain import dense, exported_dense


@dataclass
class Recurrent(Layer, kinds=["gru", "lstm"]):
    kind: str
    units: int
    field: str
    """The field of a state that holds this layer's memory."""

    def sizes(self) -> tuple[int, int]:
        gates, biases = (3, 2) if self.kind == "gru" else (4, 1)
        return self.inputs + self.units, gates * self.units * (self.inputs + self.units + biases)

    def in_keras(self, initializers: Initializers) -> Any:
        layer, layers = super().in_keras(initializers), backend.keras.layers
        make = layers.GRUCell if self.kind == "gru" else layers.LSTMCell
        layer.cell = make(self.units, kernel_initializer=initializers(1), recurrent_initializer=initializers(1))
        layer.cell.build((None, self.inputs))
        return layer

    def call(self, layer: Any, x: Tensor, context: Context) -> Tensor:
        """Each sequence starts from the memory in its first state."""
        tf, length = backend.tf, context.length

        def by_time(rows: Tensor) -> Tensor:
            return tf.transpose(tf.reshape(rows, (-1, length, rows.shape[-1])), (1, 0, 2))

        def step(memory: Tensor, given: tuple[Tensor, Tensor]) -> Tensor:
            inputs, goes_on = given
            parts = tf.split(memory * goes_on, memory.shape[-1] // self.units, axis=-1)
            return tf.concat(layer.cell(inputs, parts)[1], axis=-1)

        goes_on = 1 - tf.cast(context.states["is_start"], tf.float32)[:, None]
        if length == 1:
            return tf.concat([x, step(context.states[self.field], (x, goes_on))[:, : self.units]], axis=-1)
        memories = tf.scan(step, (by_time(x), by_time(goes_on)), context.states[self.field][::length])
        outputs = tf.reshape(tf.transpose(memories[..., : self.units], (1, 0, 2)), (-1, self.units))
        return tf.concat([x, outputs], axis=-1)

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        def remembering(x: Array, context: Context) -> Array:
            context.memory = _next_memory(stored, x, context.memory, dense, _sigmoid, np.tanh, np.hstack)
            return np.concatenate([x, context.memory[:, : len(stored["recurrent_kernel"])]], axis=-1)

        return remembering

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        """Spelled out, since Keras's cells cannot stand alone in a model."""
        ops = backend.keras.ops
        context.memory = _next_memory(stored, x, context.memory, exported_dense, ops.sigmoid, ops.tanh, joined)
        return joined([x, context.memory[:, : len(stored["recurrent_kernel"])]])

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        units, bias, is_gru = len(stored["recurrent_kernel"]), stored["bias"], stored["kind"] == "gru"
        memory, y = Floats("memory->cell", units), program.array(x.size + units)
        new = program.dense(x, stored["kernel"], bias[0] if is_gru else bias)
        old = program.dense(memory, stored["recurrent_kernel"], bias[1] if is_gru else 0 * bias)
        first, second, third, fourth = (f"{new}[{at} + i] + {old}[{at} + i]" for at in range(0, 4 * units, units))
        if is_gru:
            fresh = f"squash({new}[{2 * units} + i] + gate({second}) * {old}[{2 * units} + i])"
            program.each(units, f"{memory}[i] = gate({first}) * {memory}[i] + (1.0f - gate({first})) * {fresh}")
        else:
            cell = f"{memory}[{units} + i]"
            program.each(units, f"{cell} = gate({second}) * {cell} + gate({first}) * squash({third})")
            program.each(units, f"{memory}[i] = gate({fourth}) * squash({cell})")
        program.each(x.size, f"{y}[i] = {x}[i]")
        program.each(units, f"{y}[{x.size} + i] = {memory}[i]")
        return y


def memory_size(kind: str, units: int) -> int:
    return 2 * units if kind == "lstm" else units


def _next_memory(stored: Snapshot, x: Any, memory: Any, *operations: Any) -> Any:
    """The cells' equations, on NumPy arrays or on symbolic tensors, given the operations for either."""
    dense, sigmoid, tanh, join = operations
    kernel, recurrent_kernel, bias = stored["kernel"], stored["recurrent_kernel"], stored["bias"]
    units = len(recurrent_kernel)
    if stored["kind"] == "gru":
        new, old = dense(x, kernel, bias[0]), dense(memory, recurrent_kernel, bias[1])
        gates = sigmoid(new[:, : 2 * units] + old[:, : 2 * units])
        keep, reset = gates[:, :units], gates[:, units:]
        return keep * memory + (1.0 - keep) * tanh(new[:, 2 * units :] + reset * old[:, 2 * units :])
    sums = dense(x, kernel, bias) + dense(memory[:, :units], recurrent_kernel, 0 * bias)
    admit, keep, new, show = (sums[:, at : at + units] for at in range(0, 4 * units, units))
    cell = sigmoid(keep) * memory[:, units:] + sigmoid(admit) * tanh(new)
    return join([sigmoid(show) * tanh(cell), cell])


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * x)
