"""The terms of PPO's loss. Each takes and returns one number a sample, [N], and `with_penalties` sums them.

The actor's loss is `clipped_surrogate`, less the entropy bonus, plus `bound_loss`. The critic's is `value_loss`.
`ppo.learning.learner` weighs them and takes their gradients.
"""

from collections.abc import Sequence

from ppo.base import Tensor
from ppo.base.backend import tf

MEAN_LIMIT = 1.1
"""How far a Gaussian's mean may go unpenalised, where the action's bounds are at -1 and 1."""


def clipped_surrogate(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: Tensor) -> Tensor:
    """PPO's loss, -min(r A, clip(r, 1 - e, 1 + e) A): Schulman et al. 2017, arXiv 1707.06347, equation 7."""
    ratios = tf.exp(log_probs - old_log_probs)
    return -tf.minimum(ratios * advantages, tf.clip_by_value(ratios, 1 - clip, 1 + clip) * advantages)


def policy_gradient(log_probs: Tensor, _old: Tensor, advantages: Tensor, _clip: Tensor) -> Tensor:
    """IMPALA's loss, -A log pi(a): Espeholt et al. 2018, arXiv 1802.01561, section 4.2. A includes V-trace's weight."""
    return -advantages * log_probs


def value_loss(values: Tensor, returns: Tensor, scale: Tensor) -> Tensor:
    """The squared error, in units of `scale`."""
    return tf.square((values - returns) / scale)


def bound_loss(means: Tensor, bounded: Tensor) -> Tensor:
    """The squared excess of [N, size] means over the limit, in the columns that are `bounded`.

    Far beyond a bound every sample is clipped to the same action, so nothing else would pull the mean back.
    """
    return tf.reduce_sum(bounded * tf.square(tf.nn.relu(tf.abs(means) - MEAN_LIMIT)), axis=-1)


def with_penalties(sample_losses: Tensor, weights: Tensor, penalties: Sequence[Tensor]) -> Tensor:
    """A minibatch's loss: the weighted sum over its samples, plus the `losses` of a network's Keras layers.

    The weights of a full minibatch sum to 1. A short one's sum to less, and its penalties shrink with them.
    """
    total = tf.reduce_sum(weights * sample_losses)
    for penalty in penalties:
        total += tf.reduce_sum(weights) * tf.reduce_sum(tf.cast(penalty, tf.float32))
    return total


def approx_kl(log_ratios: Tensor) -> Tensor:
    """r - 1 - log r: never negative, and its mean is the KL divergence from the old policy to the new."""
    return tf.math.expm1(log_ratios) - log_ratios
