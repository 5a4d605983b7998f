"""Adam, with gradient clipping, on all of a network's weights as one vector.

Keras's optimiser runs a dozen small operations for each variable, which on small networks takes
a third of a minibatch's time. A test holds the two to the same results.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ppo.base import Snapshot
from ppo.base.backend import keras, read, tf
from ppo.learning.compiling import Mode, fused

BETA_1 = 0.9
"""The decay of the gradient's running mean, at each step. All three numbers are Keras's defaults."""
BETA_2 = 0.999
"""The decay of the running mean of the gradient's square, at each step."""
EPSILON = 1e-7
"""What is added to the gradient's running size before dividing by that."""


class Boost(NamedTuple):
    """A variable whose steps are longer than the learning rate says, by a factor."""

    variable: keras.Variable
    factor: tf.Tensor


class Adam:
    """The optimiser of Kingma and Ba 2014, arXiv 1412.6980, in the order of operations that ends their section 2."""

    def __init__(self, variables: Sequence[keras.Variable], max_grad_norm: float | None, mode: Mode = Mode.XLA) -> None:
        """`mode` is that of the function which will call `apply`."""
        self.variables = list(variables)
        self._max_grad_norm = max_grad_norm
        self._sizes = [math.prod(variable.shape) for variable in variables]
        self._steps = tf.Variable(0, dtype=tf.int64)
        self._mean = tf.Variable(tf.zeros(sum(self._sizes)))
        self._square = tf.Variable(tf.zeros(sum(self._sizes)))
        self._fused_step = fused(self._step, mode)

    def apply(
        self, gradients: Sequence[tf.Tensor | None], learning_rate: tf.Tensor, boost: Boost | None = None
    ) -> None:
        """Take one step, given each variable's gradient, or None for one that the loss does not use.

        A variable's Keras constraint, if it has one, is applied after its step.
        """
        self._fused_step(self._as_one_vector(gradients), learning_rate, boost)

    def _step(self, gradient: tf.Tensor, learning_rate: tf.Tensor, boost: Boost | None) -> None:
        if self._max_grad_norm is not None:
            gradient *= self._max_grad_norm / tf.maximum(tf.norm(gradient), self._max_grad_norm)

        steps = tf.cast(self._steps.assign_add(1), tf.float32)
        mean = self._mean.assign(BETA_1 * self._mean + (1 - BETA_1) * gradient)
        square = self._square.assign(BETA_2 * self._square + (1 - BETA_2) * tf.square(gradient))
        unbiased_rate = learning_rate * tf.sqrt(1 - BETA_2**steps) / (1 - BETA_1**steps)
        changes = unbiased_rate * mean / (tf.sqrt(square) + EPSILON)

        for variable, change in zip(self.variables, tf.split(changes, self._sizes), strict=True):
            if boost is not None and variable is boost.variable:
                change *= boost.factor
            variable.assign_sub(tf.reshape(change, variable.shape))
            if variable.constraint is not None:
                variable.assign(variable.constraint(variable))

    def _as_one_vector(self, gradients: Sequence[tf.Tensor | None]) -> tf.Tensor:
        """The gradients end to end, with zeros for each that is None."""
        parts = []
        for gradient, size in zip(gradients, self._sizes, strict=True):
            parts.append(tf.zeros(size) if gradient is None else tf.reshape(gradient, [-1]))
        return tf.concat(parts, axis=0)

    def reset(self) -> None:
        """Forget all gradients so far."""
        for variable in (self._steps, self._mean, self._square):
            variable.assign(tf.zeros_like(variable))

    def snapshot(self) -> Snapshot:
        """The count of steps, and the running means of the gradient and of its square."""
        return {"steps": int(read(self._steps)), "mean": read(self._mean), "square": read(self._square)}

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a `snapshot()`."""
        self._steps.assign(snapshot["steps"])
        self._mean.assign(snapshot["mean"])
        self._square.assign(snapshot["square"])
