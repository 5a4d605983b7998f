"""PPO's whole loss, as pure functions of tensors. N counts the samples of one minibatch.

    actor loss  = surrogate - ENTROPY_LOSS_COEF * entropy + BOUND_LOSS_COEF * bound loss
    critic loss = VALUE_LOSS_COEF * ((value - return) / scale)²

That is equation 9 of Schulman et al. 2017, arXiv 1707.06347, with its sign turned and the bound loss added. It comes
in two parts, one for each network. `minibatch_loss` makes of either part the one number whose gradient is taken.
Convolutions that the networks share follow the sum of the two.
"""

from collections.abc import Sequence
from typing import Protocol

from ppo.base import Array, Tensor
from ppo.base.backend import tf

MEAN_LIMIT = 1.1
"""How far a Gaussian's mean may go unpenalised, where the action's bounds are at -1 and 1."""
LARGEST_LOG_RATIO = 20.0
"""The ceiling of a ratio's logarithm. A reused action may have become so unlikely that its ratio would overflow."""


class Surrogate(Protocol):
    """The term of the actor's loss that follows the advantages: `clipped_surrogate` or `policy_gradient`."""

    def __call__(self, log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: Tensor) -> Tensor: ...


def actor_loss(
    surrogate: Surrogate,
    *,
    log_probs: Tensor,
    old_log_probs: Tensor,
    advantages: Tensor,
    clip: Tensor,
    entropy: Tensor,
    entropy_coef: Tensor,
    outputs: Tensor,
    is_bounded: Array,
    bound_coef: float | None,
    noise_stds: Tensor | None = None,
) -> Tensor:
    """The actor's loss for each sample, [N]: the surrogate, less the entropy bonus, plus the bound loss.

    | Argument        | Shape     | Holds |
    |-----------------|-----------|-------|
    | `log_probs`     | [N]       | each action's log-probability under the actor as it is now |
    | `old_log_probs` | [N]       | the same, under the actor at the start of the update |
    | `advantages`    | [N]       | how much better each action was than the critic expected |
    | `entropy`       | [N]       | the entropy of the actor's distribution in each state |
    | `outputs`       | [N, size] | the actor's outputs: the means of Gaussians, or logits |
    | `is_bounded`    | [size]    | whether each output is the mean of an action that has bounds |

    `bound_coef` is None for a task without continuous actions. `noise_stds` are as in `bound_loss`.
    """
    loss = surrogate(log_probs, old_log_probs, advantages, clip)
    loss -= entropy_coef * entropy
    if bound_coef:
        loss += bound_coef * bound_loss(outputs, is_bounded, noise_stds)
    return loss


def clipped_surrogate(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: Tensor) -> Tensor:
    """PPO's surrogate for each sample, [N]: Schulman et al. 2017, arXiv 1707.06347, equation 7.

    -min(r A, clip(r, 1 - clip, 1 + clip) A), where r is the action's new probability over its old one.
    """
    ratios = tf.exp(tf.minimum(log_probs - old_log_probs, LARGEST_LOG_RATIO))
    unclipped = ratios * advantages
    clipped = tf.clip_by_value(ratios, 1 - clip, 1 + clip) * advantages
    return -tf.minimum(unclipped, clipped)


def policy_gradient(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: Tensor) -> Tensor:
    """IMPALA's surrogate for each sample, [N]: Espeholt et al. 2018, arXiv 1802.01561, section 4.2.

    -A log pi(a). The advantage A already includes V-trace's weight, so `old_log_probs` and `clip` are not used.
    """
    return -advantages * log_probs


def bound_loss(means: Tensor, is_bounded: Array, noise_stds: Tensor | None = None) -> Tensor:
    """The penalty on means far outside the action's bounds, [N]: the sum of max(|mean| - MEAN_LIMIT, 0)².

    `means` is [N, size], and only the columns where `is_bounded`, [size], count. Far beyond a bound every sample is
    clipped to the same action, so nothing else would pull the mean back.

    Noise that adapts may get so fine that no sample comes back from MEAN_LIMIT. Its [size] `noise_stds` then bring the
    limit to within one deviation of the bound, and the excess is measured in deviations.
    """
    if noise_stds is None:
        excess = tf.nn.relu(tf.abs(means) - MEAN_LIMIT)
    else:
        limits = tf.minimum(1 + noise_stds, MEAN_LIMIT)
        excess = tf.nn.relu(tf.abs(means) - limits) / noise_stds
    return tf.reduce_sum(is_bounded.astype("float32") * tf.square(excess), axis=-1)


def critic_loss(*, values: Tensor, returns: Tensor, scale: Tensor, value_coef: float) -> Tensor:
    """The critic's loss for each sample, [N]: value_coef ((V - R) / scale)², from [N] values V and returns R.

    `scale` is the spread of the returns, so the loss does not depend on the unit of reward: PopArt, van Hasselt et al.
    2016, arXiv 1602.07714.
    """
    errors = (values - returns) / scale
    return value_coef * tf.square(errors)


def minibatch_loss(sample_losses: Tensor, weights: Tensor, penalties: Sequence[Tensor]) -> Tensor:
    """The number that a gradient step lowers: the weighted sum of [N] losses, plus a network's `penalties`.

    The penalties are the `losses` of its Keras layers, such as regularisers. The [N] weights of a full minibatch sum
    to 1. A short one's sum to less, and its penalties shrink with them.
    """
    total = tf.reduce_sum(weights * sample_losses)
    for penalty in penalties:
        total += tf.reduce_sum(weights) * tf.reduce_sum(tf.cast(penalty, tf.float32))
    return total


def approx_kl(log_ratios: Tensor) -> Tensor:
    """r - 1 - log r for each sample, [N]. Its mean is the KL divergence from the old policy to the new.

    It is logged, and compared with `TARGET_KL`, but is no part of the loss.
    """
    log_ratios = tf.minimum(log_ratios, LARGEST_LOG_RATIO)
    return tf.math.expm1(log_ratios) - log_ratios


def is_clipped(log_ratios: Tensor, clip: Tensor) -> Tensor:
    """1 for each sample whose ratio is further than `clip` from 1, and 0 for the others, [N]. It is only logged."""
    distances = tf.abs(tf.exp(log_ratios) - 1)
    return tf.cast(distances > clip, tf.float32)
