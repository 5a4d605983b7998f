"""What one update's advantages say about the settings. Importing this file loads no TensorFlow."""

from typing import TYPE_CHECKING

import numpy as np

from ppo.advantages import standardised
from ppo.base import Array
from ppo.learning.adapting import noise
from ppo.memory import Rollout

if TYPE_CHECKING:
    from ppo.learning.adapting.adapter import Settings
    from ppo.learning.learner import Learner


class Feedback:
    """Is made before an update's gradient steps, and applied after them."""

    def __init__(
        self, learner: "Learner", rollout: Rollout, ratios: Array, advantages: Array, settings: "Settings"
    ) -> None:
        """`rollout` has the steps to learn from, `ratios` their [T, B] weights, and `advantages` their raw [N] ones."""
        self._learner = learner
        self._policy = learner.policy_before_update
        self._rollout = rollout
        self._ratios = ratios
        self._settings = settings
        is_waiting = learner.variety.is_waiting
        self._is_unrewarded = learner.adapter.unrewarded_steps(rollout, is_waiting)
        self._curiosity = learner.adapter.curiosity(self._is_unrewarded, settings.progress)

        self._clarity: float | None = None
        """The spread of the rewards over that of the advantages. While all rewards are alike, there is none."""
        if not is_waiting and advantages.std() > 0:
            self._clarity = float(rollout.samples(rollout.rewards).std() / advantages.std())
        self._log_std_change = self._change_of_noise(advantages) if learner.config.adapts_noise else None

    def with_curiosity(self, advantages: Array) -> Array:
        """The [N] normalised advantages, with curiosity's added where there is no reward to follow."""
        if not self._curiosity:
            return advantages
        ratios = self._ratios * self._rollout.is_real
        curious = self._learner.adapter.curious_advantages(self._rollout, ratios, self._is_unrewarded)
        both = advantages + self._curiosity * curious
        return both / max(both.std(), 1.0)

    def apply(self, approx_kl: float) -> dict[str, float]:
        """Move the settings for the next update. Returns those of this one, for the loss log."""
        figures = {
            "gamma": self._settings.gamma,
            "lambda": self._settings.lambda_,
            "hold": self._rollout.hold,
            "curiosity": self._curiosity,
        }
        self._learner.adapter.follow_update(self._clarity, approx_kl, self._settings.progress)
        if self._log_std_change is not None:
            figures["log_std"] = float(self._policy.log_std.mean())
            self._learner.shift_log_std(self._log_std_change)
        return figures

    def _change_of_noise(self, advantages: Array) -> Array:
        """[size] to add to the log standard deviations, judged by the least old of the steps."""
        rollout = self._rollout
        policy = self._policy
        if self._clarity is None:
            return np.zeros_like(policy.log_std)
        is_newest = rollout.lags == rollout.lags[~rollout.is_dropped].min()
        outputs = policy.rollout_outputs(rollout.states[:, is_newest])
        unit_noise = policy.unit_noise(outputs, rollout.actions[:, is_newest])[rollout.is_kept[:, is_newest]]
        is_newest_sample = rollout.samples(np.broadcast_to(is_newest, rollout.dones.shape))
        unit_advantages = standardised(advantages, scale=self._learner.value_units.scale)[is_newest_sample]
        rarity = float(self._is_unrewarded.mean())
        tolerated = noise.tolerated_cost(self._settings.progress, rarity, self._clarity, size=len(policy.log_std))
        return noise.log_std_change(unit_advantages, unit_noise, tolerated)
