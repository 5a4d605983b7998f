"""ELU and layer normalisation in TensorFlow, written for XLA on a CPU. Keras's own take as long as the dense layers."""

from collections.abc import Callable

from ppo.base import Tensor, backend


def elu(x: Tensor) -> Tensor:
    """x where it is positive, and e^x - 1 elsewhere. Its slope is the exponential that is computed anyway."""
    tf = backend.tf

    def with_gradient(x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        slope = tf.exp(tf.minimum(x, 0.0))
        return tf.maximum(x, 0.0) + (slope - 1), lambda upstream: upstream * slope

    return tf.custom_gradient(with_gradient)(x)


def normalised_rows(x: Tensor, epsilon: float) -> Tensor:
    """Each row of [N, size] brought to mean 0 and variance 1. `epsilon` is added to the variance."""
    tf = backend.tf

    def row_means(rows: Tensor) -> Tensor:
        return tf.reduce_mean(rows, axis=-1, keepdims=True)

    def with_gradient(x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        centred = x - row_means(x)
        inverse_std = tf.math.rsqrt(row_means(tf.square(centred)) + epsilon)
        normalised = centred * inverse_std

        def gradient(upstream: Tensor) -> Tensor:
            return inverse_std * (upstream - row_means(upstream) - normalised * row_means(upstream * normalised))

        return normalised, gradient

    return tf.custom_gradient(with_gradient)(x)
