"""The terms of PPO's loss. Each takes and returns one number a sample, [N]."""

from ppo.backend import tf

MEAN_LIMIT = 1.1
"""How far a Gaussian's mean may go unpenalised, where the action's bounds are at -1 and 1."""


def clipped_surrogate(ratios: tf.Tensor, advantages: tf.Tensor, clip: tf.Tensor) -> tf.Tensor:
    """-min(r A, clip(r, 1 - e, 1 + e) A): Schulman et al. 2017, arXiv 1707.06347, equation 7."""
    return -tf.minimum(ratios * advantages, tf.clip_by_value(ratios, 1 - clip, 1 + clip) * advantages)


def policy_gradient(log_probs: tf.Tensor, advantages: tf.Tensor) -> tf.Tensor:
    """-A log pi(a): Espeholt et al. 2018, arXiv 1802.01561, section 4.2. A holds V-trace's weight rho."""
    return -advantages * log_probs


def value_loss(values: tf.Tensor, returns: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
    """The squared error, in units of `scale`."""
    return tf.square((values - returns) / scale)


def bound_loss(means: tf.Tensor, bounded: tf.Tensor) -> tf.Tensor:
    """The squared excess of [N, size] means over the limit, in the columns that are `bounded`.

    Far beyond a bound every sample is clipped to the same action, and nothing else would pull back.
    """
    return tf.reduce_sum(bounded * tf.square(tf.nn.relu(tf.abs(means) - MEAN_LIMIT)), axis=-1)


def approx_kl(log_ratios: tf.Tensor) -> tf.Tensor:
    """r - 1 - log r: never negative, and its mean is the KL divergence from the old policy to the new."""
    return tf.math.expm1(log_ratios) - log_ratios
