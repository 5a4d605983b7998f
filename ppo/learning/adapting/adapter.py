"""Brings together what a run adapts. A part that the run does not adapt gives the params' own value."""

from typing import NamedTuple

import numpy as np

from ppo.advantages import standardised
from ppo.base import Array, Snapshot
from ppo.config import Config, Rates, Schedule
from ppo.learning.adapting import cycles, noise, step_size
from ppo.learning.adapting.curiosity import curiosity_weight, novelty_gains
from ppo.learning.adapting.deadline import Deadline
from ppo.learning.adapting.rarity import Rarity
from ppo.learning.adapting.time_scale import TimeScale, reward_change
from ppo.learning.input_units import InputUnits
from ppo.memory import Rollout
from ppo.spaces import Spaces


class Settings(NamedTuple):
    """The values that one update works with."""

    progress: float
    """The share of the schedules that is done."""
    rates: Rates
    gamma: float
    """The discount for one of the environment's steps."""
    lambda_: float
    """GAE's λ for one of the environment's steps."""
    input_boost: float
    """How many times the actor's learning rate its first kernel gets."""


class Adapter:
    """Follows a run's rollouts and updates, and gives the settings for the next."""

    def __init__(self, config: Config, spaces: Spaces, inputs: InputUnits) -> None:
        self._config = config
        self._inputs = inputs
        self._is_all_box = spaces.actions.box_size == spaces.actions.outputs
        self._time_scale = TimeScale()
        self._deadline = Deadline(config.num_envs)
        self._rarity = Rarity(has_box=self._is_all_box)
        self._step_factor = step_size.FIRST_FACTOR_WHEN_TRAINED if config.init_from else 1.0

    def progress(self, steps: int, iterations: int) -> float:
        """The share of the schedules that is done after these steps and iterations."""
        last_step = self._config.last_step(steps, iterations)
        if not self._has_cycles:
            return min(steps / last_step, 1.0)
        first_cycle = cycles.FIRST_CYCLE_ITERATIONS * self._config.iteration_steps
        return cycles.progress_in_cycle(steps, first_cycle, last_step)

    def place_in_schedules(self, steps: int, iterations: int) -> tuple[int, int]:
        """The steps and the iterations at which to read a schedule of the params."""
        if not self._has_cycles:
            return steps, iterations
        return round(self.progress(steps, iterations) * self._config.planned_steps), 0

    def hold(self, steps: int, iterations: int, rollout_length: int) -> int:
        """For how many steps the next rollout is to hold each action."""
        config = self._config
        # A memory moves on at every step, and the shares of workers that run ahead must all have the same hold.
        can_hold = self._is_all_box and not config.recurrent and not config.max_policy_lag
        if not (can_hold and config.adapts("hold")):
            return 1
        return self._time_scale.hold(self.progress(steps, iterations), rollout_length)

    def settings(self, steps: int, iterations: int) -> Settings:
        """The values for the update that follows these steps and iterations."""
        config = self._config
        place = self.place_in_schedules(steps, iterations)
        rates = config.rates_at(*place)
        gamma = config.at(config.gamma, *place)
        lambda_ = config.lambda_
        input_boost = 1.0
        if config.adapts("actor_lr"):
            input_boost = step_size.input_boost(self._step_factor)
            rates = rates._replace(actor_lr=rates.actor_lr * self._step_factor)
        if config.adapts("gamma"):
            gamma **= 1 / self._time_scale.horizon_stretch(self._deadline.steps)
        if config.adapts("lambda"):
            lambda_ **= 1 / self._time_scale.trace_stretch
        return Settings(self.progress(steps, iterations), rates, gamma, lambda_, input_boost)

    def follow_rollout(self, rollout: Rollout, decisions: Rollout, is_waiting: bool) -> None:
        """Take in the newest rollout, and its `decisions`. `is_waiting` says that all rewards so far were alike."""
        if not self._config.adapt:
            return
        self._rarity.add(rollout, is_waiting)
        if self._is_all_box:
            share = self._inputs.share_of(rollout)
            rewarded_share = 1 - float(self.unrewarded_steps(decisions, is_waiting).mean())
            self._rarity.follow_rewarded_share(rewarded_share, share)
            self._time_scale.follow_pace(rollout, self._inputs.inverse_stds, share)
            self._time_scale.follow_reward_change(reward_change(rollout) * rewarded_share, share)
        if not self._config.max_policy_lag:  # With a lag, one rollout may hold an environment twice.
            self._deadline.add(rollout)

    def unrewarded_steps(self, decisions: Rollout, is_waiting: bool) -> Array:
        """[N]: whether each step to learn from is of an environment that found no reward to follow."""
        is_unrewarded = is_waiting | self._rarity.unrewarded_columns(decisions)
        return decisions.samples(np.broadcast_to(is_unrewarded, decisions.dones.shape))

    def curiosity(self, is_unrewarded: Array, progress: float) -> float:
        """The weight of curiosity in an update with these [N] `unrewarded_steps`."""
        # A discrete policy would become certain of its way to novelty, and then never try the action that pays.
        if not (self._is_all_box and self._config.adapts("curiosity")):
            return 0.0
        return curiosity_weight(rarity=float(is_unrewarded.mean()), progress=progress)

    def curious_advantages(self, decisions: Rollout, ratios: Array, is_unrewarded: Array) -> Array:
        """[N] advantages of deviation 1, or 0, that lead the unrewarded steps towards unusual observations."""
        gains = novelty_gains(decisions, ratios, self._inputs.statistics.moments.mean, self._inputs.inverse_stds)
        return standardised(decisions.samples(gains) * is_unrewarded)

    def follow_update(self, clarity: float | None, approx_kl: float, progress: float) -> None:
        """Take in an update's figures. `clarity` is the spread of its rewards over that of its advantages, if known."""
        if clarity is not None:
            self._time_scale.follow_clarity(clarity)
        self._step_factor = step_size.next_factor(self._step_factor, approx_kl, progress)

    def log_std_within_limits(self, log_std: Array, steps: int, iterations: int) -> Array:
        """The noise's [size] log standard deviations, under a schedule of `LOG_STD`: at it, or under it if adapted."""
        assert isinstance(self._config.log_std, Schedule)
        scheduled = self._config.at(self._config.log_std, *self.place_in_schedules(steps, iterations))
        if not self._config.adapts_noise:
            return np.full(log_std.shape, scheduled)
        progress = self.progress(steps, iterations)
        ceiling = scheduled - noise.lowering(self._time_scale.quickness, progress, self._rarity.rewarded_share)
        return np.minimum(np.maximum(log_std, noise.FINEST_LOG_STD), ceiling)

    def snapshot(self) -> Snapshot:
        return {
            "time_scale": self._time_scale.snapshot(),
            "deadline": self._deadline.snapshot(),
            "rarity": self._rarity.snapshot(),
            "step_factor": self._step_factor,
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._time_scale.restore(snapshot["time_scale"])
        self._deadline.restore(snapshot["deadline"])
        self._rarity.restore(snapshot["rarity"])
        self._step_factor = float(snapshot["step_factor"])

    @property
    def _has_cycles(self) -> bool:
        config = self._config
        is_open_ended = config.score_threshold is not None and config.planned_steps > cycles.HUGE_BUDGET
        return is_open_ended and config.adapts("length")
