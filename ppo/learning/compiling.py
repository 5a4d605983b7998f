"""Compiling: one function, or a loop that takes many gradient steps in one call.

A figure is a number for the log, such as a loss. `rates` are the learning rates, the clip range and the entropy's
coefficient, as one vector that ends in the boost of the actor's first kernel.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial

from ppo.base import Tensor
from ppo.base.backend import has_onednn, tf
from ppo.learning.minibatches import Minibatch, Samples, pick_minibatch
from ppo.policy import StateLayout

LARGE_IMAGE = 32 * 32
"""The pixels of an image from which oneDNN's faster convolutions save more than XLA's fusing of all else does."""

Step = Callable[[Minibatch, Tensor], list[Tensor]]
"""One gradient step, given a minibatch and the `Rates` as a vector. It returns some figures, each [N], for the log."""

StepLoop = Callable[[Samples, Tensor, Tensor, Tensor], Tensor]
"""Many gradient steps. Its arguments and result are those of `_take_steps`, from `samples` on."""


class Mode(Enum):
    """How TensorFlow runs a function."""

    EAGER = auto()
    """As Python, line by line, for debugging."""
    GRAPH = auto()
    """As a graph of TensorFlow's own kernels, whose convolutions on a CPU are oneDNN's."""
    XLA = auto()
    """As a program that XLA compiles."""


def mode_for(states: StateLayout, device: str, eager: bool) -> Mode:
    """The fastest way to run networks of these states on this device, unless the user asked for `eager`."""
    if eager:
        return Mode.EAGER
    has_large_image = any(height * width >= LARGE_IMAGE for height, width, _ in states.images.values())
    return Mode.GRAPH if has_large_image and device.startswith("CPU") and has_onednn() else Mode.XLA


def compiled(function: Callable[..., Tensor], mode: Mode) -> Callable[..., Tensor]:
    """The function as it is compiled for the shapes of its first call or, if the mode is eager, as it is."""
    return function if mode is Mode.EAGER else _CompiledOnce(function, mode)


def fused(part: Callable[..., Tensor], mode: Mode) -> Callable[..., Tensor]:
    """A part of a function, which XLA compiles even if the rest is a graph. That saves many passes over long arrays."""
    return _CompiledOnce(part, Mode.XLA) if mode is Mode.GRAPH else part


class _CompiledOnce:
    """A function that is compiled at its first call. A plain `tf.function` would match its arguments at every call."""

    def __init__(self, function: Callable[..., Tensor], mode: Mode) -> None:
        # The lambda hides any further parameters that have defaults, which a compiled program would ask for.
        self._function = tf.function(lambda *given: function(*given), jit_compile=mode is Mode.XLA, autograph=False)
        self._program: Callable[..., Tensor] | None = None

    def __call__(self, *arguments: object) -> Tensor:
        if self._program is None:
            self._program = self._function.get_concrete_function(*arguments)
        return self._program(*arguments)


def step_loop(step: Step, figure_count: int, mode: Mode, *, may_convolve: bool) -> StepLoop:
    """A function that takes `step` on one minibatch after another. `step` returns `figure_count` figures."""
    take_step = partial(_take_step, step)
    if may_convolve:
        # Inside a loop, XLA's convolutions on a CPU are many times slower. So the loop stays in Python.
        return partial(_take_steps, compiled(take_step, mode), figure_count)
    return compiled(partial(_take_steps, take_step, figure_count), mode)


def _take_steps(
    take_step: Callable[[Samples, Tensor, Tensor], Tensor],
    figure_count: int,
    samples: Samples,
    minibatches: Tensor,
    count: Tensor,
    rates: Tensor,
) -> Tensor:
    """Take a step on each of the first `count` rows of `minibatches`, which hold indices of `samples`.

    Returns each figure's sum over those steps, [figure_count].

    The further rows only pad the array to a fixed shape, so that XLA compiles once.
    """

    def is_unfinished(row: Tensor, _sums: Tensor) -> Tensor:
        return row < count

    def take_next(row: Tensor, sums: Tensor) -> tuple[Tensor, Tensor]:
        return row + 1, sums + take_step(samples, minibatches[row], rates)

    _, sums = tf.while_loop(is_unfinished, take_next, loop_vars=(0, tf.zeros(figure_count)))
    return sums


def _take_step(step: Step, samples: Samples, indices: Tensor, rates: Tensor) -> Tensor:
    """Take `step` on the samples at these [N] indices. Returns each figure's weighted sum over them."""
    minibatch = pick_minibatch(samples, indices)
    figures = tf.stack(step(minibatch, rates))
    return tf.reduce_sum(figures * minibatch.weights, axis=1)
