"""A GRU (Cho et al. 2014, arXiv 1406.1078v1) or an LSTM.

Its output is put beside its input, so whatever needs no memory is learned as fast as without it.

| Kind | Memory | Its kernels' blocks of columns, in Keras's order | Bias |
|------|--------|--------------------------------------------------|------|
| GRU  | its output | update gate, reset gate, candidate | a row for the input, and one for the memory |
| LSTM | its output, then its cell | input gate, forget gate, candidate, output gate | one row |

A state is all that the network reads at one step. It holds the memory that this layer had when the step was collected.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ppo.base import Array, Snapshot, Tensor, backend
from ppo.policy.layers.c_program import Floats, Program
from ppo.policy.layers.layer import Context, Function, Initializers, KerasLayer, Layer, Sizes, joined
from ppo.policy.layers.plain import dense, exported_dense

RECURRENT_GAIN = 1
"""The scale of the first kernels. With 1, an orthogonal recurrent kernel neither grows nor shrinks a memory."""


@dataclass
class Recurrent(Layer, kinds=["gru", "lstm"]):
    """A layer with a memory. From [B, inputs] it gives [B, inputs + units]: its input, then its cell's output."""

    kind: str
    """Which cell it has: "gru" or "lstm"."""
    units: int
    field: str
    """The field of a state that holds this layer's memory."""

    def sizes(self) -> Sizes:
        blocks = 3 if self.kind == "gru" else 4
        bias_rows = 2 if self.kind == "gru" else 1
        weights_per_block = self.units * (self.inputs + self.units + bias_rows)
        return Sizes(outputs=self.inputs + self.units, weights=blocks * weights_per_block)

    def in_keras(self, initializers: Initializers) -> KerasLayer:
        """A Keras layer that holds one of Keras's own cells as its `cell`."""
        layer = super().in_keras(initializers)
        keras = backend.keras
        cell_class = keras.layers.GRUCell if self.kind == "gru" else keras.layers.LSTMCell
        layer.cell = cell_class(
            self.units,
            kernel_initializer=initializers(RECURRENT_GAIN),
            recurrent_initializer=initializers(RECURRENT_GAIN),
        )
        layer.cell.build((None, self.inputs))
        return layer

    def call(self, layer: KerasLayer, x: Tensor, context: Context) -> Tensor:
        """The [N, inputs + units] outputs for [N, inputs] rows, which are sequences of `context.length` steps.

        Each sequence starts from the memory in its first state. Where an episode starts, the memory goes back to zeros.
        """
        tf = backend.tf
        length = context.length

        def by_time(rows: Tensor) -> Tensor:
            """[length, sequences, size] from [sequences * length, size]."""
            sequences = tf.reshape(rows, (-1, length, rows.shape[-1]))
            return tf.transpose(sequences, (1, 0, 2))

        def next_memory(memory: Tensor, step: tuple[Tensor, Tensor]) -> Tensor:
            """One step of all sequences. Keras's cells take a memory as a list of one or two parts."""
            inputs, goes_on = step
            parts = tf.split(memory * goes_on, memory.shape[-1] // self.units, axis=-1)
            _, next_parts = layer.cell(inputs, parts)
            return tf.concat(next_parts, axis=-1)

        goes_on = 1 - tf.cast(context.states["is_start"], tf.float32)[:, None]
        recorded_memories = context.states[self.field]
        if length == 1:  # Each row goes on from its own recorded memory, so there is nothing to scan.
            outputs = next_memory(recorded_memories, (x, goes_on))[:, : self.units]
        else:
            steps = (by_time(x), by_time(goes_on))
            memories = tf.scan(next_memory, steps, initializer=recorded_memories[::length])
            outputs_by_sequence = tf.transpose(memories[..., : self.units], (1, 0, 2))
            outputs = tf.reshape(outputs_by_sequence, (-1, self.units))
        return tf.concat([x, outputs], axis=-1)

    def settings(self) -> Snapshot:
        return {"kind": self.kind}

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        """A NumPy function that makes one step: it replaces `context.memory`, and returns `x` beside the output."""
        units = len(stored["recurrent_kernel"])
        next_memory = _gru_step if stored["kind"] == "gru" else _lstm_step
        operations = _Operations(dense=dense, sigmoid=_sigmoid, tanh=np.tanh, join=np.hstack)

        def step(x: Array, context: Context) -> Array:
            context.memory = next_memory(stored, x, context.memory, operations)
            return np.concatenate([x, context.memory[:, :units]], axis=-1)

        return step

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        """One step in an export's model: it replaces `context.memory`, and returns `x` beside the output.

        The equations are spelled out, since Keras's cells cannot stand alone in a model.
        """
        ops = backend.keras.ops
        units = len(stored["recurrent_kernel"])
        next_memory = _gru_step if stored["kind"] == "gru" else _lstm_step
        operations = _Operations(dense=exported_dense, sigmoid=ops.sigmoid, tanh=ops.tanh, join=joined)
        context.memory = next_memory(stored, x, context.memory, operations)
        return joined([x, context.memory[:, :units]])

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        """Add C lines that update `memory->cell` by one step, and return a new array of `x` and then the output."""
        units = len(stored["recurrent_kernel"])
        output = Floats("memory->cell", units)  # The output is the memory's start.
        y = program.array(x.size + units)
        if stored["kind"] == "gru":
            _gru_step_in_c(stored, x, output, program)
        else:
            _lstm_step_in_c(stored, x, output, program)
        program.each(x.size, f"{y}[i] = {x}[i]")
        program.each(units, f"{y}[{x.size} + i] = {output}[i]")
        return y


def memory_size(kind: str, units: int) -> int:
    """How many numbers a "gru" or "lstm" with so many units remembers. An LSTM keeps its cell beside its output."""
    return 2 * units if kind == "lstm" else units


class _Operations(NamedTuple):
    """What the cells' equations are written with, so that they serve both NumPy's arrays and symbolic tensors."""

    dense: Callable[[Tensor, Array, Array], Tensor]
    """`x @ kernel + bias`."""
    sigmoid: Callable[[Tensor], Tensor]
    tanh: Callable[[Tensor], Tensor]
    join: Callable[[Sequence[Tensor]], Tensor]
    """Puts its arguments side by side."""


def _gru_step(stored: Snapshot, x: Tensor, memory: Tensor, ops: _Operations) -> Tensor:
    """A stored GRU's next [B, units] memory, from its [B, inputs] input and its last memory."""
    units = len(stored["recurrent_kernel"])
    bias = stored["bias"]
    from_input = ops.dense(x, stored["kernel"], bias[0])
    from_memory = ops.dense(memory, stored["recurrent_kernel"], bias[1])
    gates = ops.sigmoid(from_input[:, : 2 * units] + from_memory[:, : 2 * units])
    update = gates[:, :units]
    reset = gates[:, units:]
    candidate = ops.tanh(from_input[:, 2 * units :] + reset * from_memory[:, 2 * units :])
    return update * memory + (1.0 - update) * candidate


def _lstm_step(stored: Snapshot, x: Tensor, memory: Tensor, ops: _Operations) -> Tensor:
    """A stored LSTM's next [B, 2 * units] memory, from its [B, inputs] input and its last memory."""
    units = len(stored["recurrent_kernel"])
    last_output = memory[:, :units]
    last_cell = memory[:, units:]
    no_bias = 0 * stored["bias"]  # An LSTM's one bias is added with the input.
    sums = ops.dense(x, stored["kernel"], stored["bias"]) + ops.dense(last_output, stored["recurrent_kernel"], no_bias)
    input_gate = ops.sigmoid(sums[:, :units])
    forget_gate = ops.sigmoid(sums[:, units : 2 * units])
    candidate = ops.tanh(sums[:, 2 * units : 3 * units])
    output_gate = ops.sigmoid(sums[:, 3 * units : 4 * units])
    cell = forget_gate * last_cell + input_gate * candidate
    output = output_gate * ops.tanh(cell)
    return ops.join([output, cell])


def _gru_step_in_c(stored: Snapshot, x: Floats, memory: Floats, program: Program) -> None:
    """Add C lines that replace a stored GRU's `memory` with its next. In C, `gate` is the sigmoid and `squash` tanh."""
    units = memory.size
    from_input = program.dense(x, stored["kernel"], stored["bias"][0])
    from_memory = program.dense(memory, stored["recurrent_kernel"], stored["bias"][1])
    update = f"gate({_sum_in_c(from_input, from_memory, start=0)})"
    reset = f"gate({_sum_in_c(from_input, from_memory, start=units)})"
    candidate = f"squash({from_input}[{2 * units} + i] + {reset} * {from_memory}[{2 * units} + i])"
    program.each(units, f"{memory}[i] = {update} * {memory}[i] + (1.0f - {update}) * {candidate}")


def _lstm_step_in_c(stored: Snapshot, x: Floats, output: Floats, program: Program) -> None:
    """Add C lines that replace a stored LSTM's `output`, and the cell that lies after it, with their next values.

    In C, `gate` is the sigmoid and `squash` is tanh.
    """
    units = output.size
    no_bias = 0 * stored["bias"]
    from_input = program.dense(x, stored["kernel"], stored["bias"])
    from_memory = program.dense(output, stored["recurrent_kernel"], no_bias)
    input_gate = f"gate({_sum_in_c(from_input, from_memory, start=0)})"
    forget_gate = f"gate({_sum_in_c(from_input, from_memory, start=units)})"
    candidate = f"squash({_sum_in_c(from_input, from_memory, start=2 * units)})"
    output_gate = f"gate({_sum_in_c(from_input, from_memory, start=3 * units)})"
    cell = f"{output}[{units} + i]"
    program.each(units, f"{cell} = {forget_gate} * {cell} + {input_gate} * {candidate}")
    program.each(units, f"{output}[i] = {output_gate} * squash({cell})")


def _sum_in_c(one: Floats, other: Floats, start: int) -> str:
    """A C expression for the sum of two arrays' elements at `start + i`."""
    return f"{one}[{start} + i] + {other}[{start} + i]"


def _sigmoid(x: Array) -> Array:
    """1 / (1 + e^-x), in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * x)
