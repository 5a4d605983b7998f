"""The networks, their optimisers and their statistics. The gradient steps are compiled by XLA, many to a call."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ppo import losses
from ppo.base import PIECE_BYTES, Array, RunError, Snapshot, Tensor
from ppo.base.backend import read, tf, write
from ppo.config import Config, Rates, Schedule
from ppo.learning.adam import Adam
from ppo.learning.building import network_options
from ppo.learning.devices import choose_device
from ppo.learning.minibatches import Samples, on_minibatch, over_minibatches, padded
from ppo.learning.normalisers import ObservationScale
from ppo.learning.reuse import EarlierRollouts
from ppo.learning.searching import SearchingPolicy
from ppo.learning.value_units import ValueUnits
from ppo.learning.variety import RewardVariety
from ppo.memory import Rollout
from ppo.networks import Actor, Critic
from ppo.policy import Policy, StateLayout
from ppo.spaces import Spaces, numbers_of

Surrogate = Callable[..., Tensor]
"""`losses.clipped_surrogate` or `losses.policy_gradient`."""
WIDEST_LOG_STD = 0.5
"""How far the entropy bonus may widen the noise while no reward opposes it. Over half the samples are then clipped."""


class Losses(NamedTuple):
    """Means over the samples of some minibatches. Each is a column of the loss log."""

    actor_loss: float
    entropy: float
    approx_kl: float
    clip_fraction: float
    critic_loss: float


class Learner:
    def __init__(
        self, config: Config, spaces: Spaces, states: StateLayout, eager: bool, bodies: Mapping[str, Any]
    ) -> None:
        """`bodies` are the networks that the user passed from Python, under "actor" and "critic"."""
        self.config, self._spaces, self._eager = config, spaces, eager
        self._states, self._device = states, choose_device(config)
        with tf.device(self._device):
            actor, critic = network_options(config, states, bodies)
            actor |= {"heads": spaces.actions.heads, "log_std": config.at(config.log_std or 0.0, 0)}
            actor |= {"learn_std": not isinstance(config.log_std, Schedule), "columns": states.actor_columns}
            self.actor = Actor(states.for_actor.size, spaces.actions.outputs, config.actor_hu, **actor)
            self.critic = Critic(states.size, config.critic_hu, **critic)
            self._actor_adam = Adam(self.actor.trainable_variables, config.max_grad_norm)
            self._critic_adam = Adam(self.critic.trainable_variables, config.max_grad_norm)
        self.networks = {"actor": self.actor, "critic": self.critic}
        self.variables = {
            f"{name}/{path}": variable
            for name, network in self.networks.items()
            for path, variable in network.named_variables().items()
        }
        self._observations = ObservationScale(states.size, config.damp_sparse_observations)
        self._has_observed = False
        self._units = ValueUnits(self.critic, config.num_envs, self.values)
        # Networks from elsewhere have learned from rewards. The entropy bonus alone would wipe that out.
        self.variety = RewardVariety(has_differed=bool(config.init_from or config.pretrain_from))
        self._parts: dict[str, Any] = {"actor_adam": self._actor_adam, "critic_adam": self._critic_adam}
        self._parts |= self._observations.parts | {"returns": self._units, "variety": self.variety}
        self._earlier = self._parts["earlier"] = EarlierRollouts(config.reuse_rollouts)

        # Arrays are padded to these sizes, so that nothing is compiled a second time.
        self._capacity, self._length = config.pooled_steps, config.steps_in_a_row
        rows = math.ceil(config.rollout_length / self._length) * self._length * config.num_envs
        self._minibatch_size = min(math.ceil(config.minibatch_size / self._length) * self._length, rows)
        is_small = config.num_train_epochs * config.iteration_steps <= 1_000_000
        self.epochs_at_once = config.num_train_epochs if is_small else 1
        """How many epochs' minibatches one call of `steps` can take."""
        rollouts_in_epoch = math.ceil((1 + config.reuse_rollouts) / config.num_train_epochs)
        self._minibatch_count = self.epochs_at_once * math.ceil(rollouts_in_epoch * rows / self._minibatch_size)
        rows = self._capacity + 4 * self._capacity // config.rollout_length
        parts = math.ceil(rows / _rows_at_once(self._states))
        self._value_rows = math.ceil(rows / parts)

        def compiled(function: Callable[..., Any]) -> Any:
            return function if eager else tf.function(function, jit_compile=True, autograph=False)

        def passing(step: Callable[..., list[Tensor]], figures: int) -> Any:
            minibatch = partial(on_minibatch, step)
            if config.conv_layers or config.actor_body or config.critic_body:
                # Inside a loop, XLA's convolutions on a CPU are many times slower. So the loop stays in Python.
                return partial(over_minibatches, compiled(minibatch), figures)
            return compiled(partial(over_minibatches, minibatch, figures))

        self._actor_pass = cache(lambda surrogate: passing(partial(self._actor_step, surrogate), 4))
        self._critic_pass = passing(self._critic_step, 1)
        # As a partial, or TensorFlow takes the first traces of several agents for one function being retraced.
        self._values = compiled(partial(self.critic.beyond_offset))
        self._second_thread = ThreadPoolExecutor(1)

    def _actor_step(self, surrogate: Surrogate, batch: Samples, weights: Tensor, rates: Tensor) -> list[Tensor]:
        actor_lr, _, clip, entropy_loss_coef = tf.unstack(rates)
        with tf.GradientTape() as tape:
            outputs = self.actor.forward(batch.states, self._length)
            log_probs, entropy = self.actor.log_prob_and_entropy(outputs, batch.actions)
            loss = surrogate(log_probs, batch.log_probs, batch.advantages, clip) - entropy_loss_coef * entropy
            if self.config.bound_loss_coef:
                bounded = self._spaces.actions.bounded.astype(np.float32)
                loss += self.config.bound_loss_coef * losses.bound_loss(outputs, bounded)
            mean_loss = losses.with_penalties(loss, weights, self.actor.losses)
        self._actor_adam.apply(tape.gradient(mean_loss, self._actor_adam.variables), actor_lr)
        log_ratios = log_probs - batch.log_probs
        return [loss, entropy, losses.approx_kl(log_ratios), tf.cast(tf.abs(tf.exp(log_ratios) - 1) > clip, tf.float32)]

    def _critic_step(self, batch: Samples, weights: Tensor, rates: Tensor) -> list[Tensor]:
        _, critic_lr, _, _ = tf.unstack(rates)
        with tf.GradientTape() as tape:
            values = self.critic.beyond_offset(batch.states, self._length)[:, 0]
            loss = self.config.value_loss_coef * losses.value_loss(values, batch.returns, self.critic.scale)
            mean_loss = losses.with_penalties(loss, weights, self.critic.losses)
        self._critic_adam.apply(tape.gradient(mean_loss, self._critic_adam.variables), critic_lr)
        return [loss]

    def samples(self, rollout: Rollout, advantages: Array, returns: Array) -> Samples:
        picks = None if rollout.is_kept.all() else np.flatnonzero(rollout.is_kept)
        flat = (rollout.flat(field) for field in (rollout.states, rollout.actions, rollout.log_probs))
        with tf.device(self._device):
            kept = [padded(field, self._capacity, picks) for field in flat]
            return Samples(*kept, *(padded(field, self._capacity) for field in (advantages, returns)))

    def minibatches(self, order: Array) -> Array:
        """Indices of samples, cut into rows. -1 fills the last row, and stands for no sample."""
        size = self._minibatch_size
        return np.pad(order, (0, -len(order) % size), constant_values=-1).reshape(-1, size)

    def steps(self, surrogate: Surrogate, samples: Samples, used: Array, rates: Rates) -> Losses:
        """A gradient step of each network on each of the minibatches `used`, in order."""
        size, actor_pass = self._minibatch_size, self._actor_pass(surrogate)
        rows = np.zeros((self._minibatch_count, size), np.int32)
        rows[: len(used)] = used
        arguments = (samples, *map(tf.constant, (rows, np.int32(len(used)), np.array(rates, np.float32))))
        if self._eager:
            sums = [self._run(actor_pass, *arguments), self._run(self._critic_pass, *arguments)]
        else:  # The two networks share nothing, so each takes a core.
            critic_sums = self._second_thread.submit(self._run, self._critic_pass, *arguments)
            sums = [self._run(actor_pass, *arguments), critic_sums.result()]
        return Losses(*(np.concatenate(sums, dtype=float) * size / np.count_nonzero(used >= 0)).tolist())

    def _run(self, function: Callable[..., Tensor], *arguments: Any) -> Tensor:
        with tf.device(self._device):
            return function(*arguments)

    @property
    def scale(self) -> float:
        """The unit of reward that the losses are in."""
        return float(read(self.critic.scale))

    def values(self, states: Array) -> Array:
        """The critic's values of N states, less its offset."""
        size = self._value_rows
        parts = [self._run(self._values, padded(states[at : at + size], size)) for at in range(0, len(states), size)]
        return np.concatenate(parts)[: len(states), 0]

    def policy(self) -> Policy:
        actor, critic = self.actor.stored_layers(), self.critic.stored_layers(up_to_memory=True)
        kind = SearchingPolicy if self.variety.is_waiting else Policy
        return kind(self._spaces, actor, read(self.actor.log_std), self._states.frames, critic)

    def before_update(self, rollout: Rollout, gamma: float) -> tuple[Rollout, Array]:
        """Bring the reward scale up to date. Returns the steps to learn from, and V-trace's ratios for them.

        Their `log_probs` are the present policy's, so the clipped loss starts from a ratio of 1. V-trace's ratios are
        of that policy over the one that acted. They differ from 1 only for reused rollouts, for workers that lag, and
        in the first rollout, played before there were observation statistics.
        """
        is_first = self._has_observed = not np.all(self._observations.moments.count)
        if is_first:
            self._observe(rollout)
        steps = self._earlier.beside(rollout)
        if not is_first:  # The statistics have just turned the policy that played it into quite another.
            self._earlier.add(rollout)
        behaviour = steps.log_probs
        if is_first or steps.lags.any():
            policy = self.policy()
            steps.log_probs = policy.log_prob(policy.review(steps.states), steps.actions)
        self._follow_rewards(rollout, gamma)
        return steps, np.exp(np.minimum(steps.log_probs - behaviour, 50))

    def _follow_rewards(self, rollout: Rollout, gamma: float) -> None:
        was_waiting = self.variety.is_waiting
        self.variety.add(rollout)
        if was_waiting and self.variety.has_differed:
            # Adam has seen next to no gradient, so its first steps on real ones would be several times too long.
            self._actor_adam.reset()
            self._critic_adam.reset()
        if not self.config.scale_rewards:
            return
        if self.variety.is_waiting:
            self._units.hold_constant(rollout, gamma)
        elif was_waiting:
            self._units.start_flat(rollout, gamma)
        else:
            self._units.follow(rollout, gamma)

    def after_update(self, rollout: Rollout, steps: int, iterations: int = 0) -> None:
        """Get ready for the rollout that follows these counts. Raises `RunError` if the update diverged."""
        if not self._has_observed:
            self._observe(rollout)
        if self.variety.is_waiting:
            widest = max(WIDEST_LOG_STD, self.config.at(self.config.log_std or 0.0, 0))
            write(self.actor.log_std, np.minimum(read(self.actor.log_std), widest))
        self.follow_log_std(steps, iterations)
        self._check_finite(rollout)

    def follow_log_std(self, steps: int, iterations: int) -> None:
        if isinstance(self.config.log_std, Schedule):
            log_std = self.config.at(self.config.log_std, steps, iterations)
            write(self.actor.log_std, np.full(self.actor.log_std.shape, log_std))

    def _observe(self, rollout: Rollout) -> None:
        rows = rollout.samples(numbers_of(rollout.states))
        self._observations.add(self._states.newest(rows), repeats=self._states.frames)
        self.apply_statistics()

    def apply_statistics(self) -> None:
        if self.config.normalize_observations:
            continuous = np.tile(self._spaces.observations.continuous, self._states.frames)
            mean = np.where(continuous, self._observations.moments.mean, 0)
            inverse_std = np.where(continuous, self._observations.factors, 1)
            for network, columns in ((self.actor, self._states.actor_columns), (self.critic, None)):
                own = slice(None) if columns is None else columns
                write(network.standardise.mean, mean[own])
                write(network.standardise.inverse_std, inverse_std[own])

    def _check_finite(self, rollout: Rollout) -> None:
        with np.errstate(all="ignore"):
            policy = self.policy()
            outputs = policy.outputs(rollout.states[-1])
            is_actor_finite = np.isfinite(policy.log_prob(outputs, rollout.actions[-1])).all()
            is_actor_finite &= np.isfinite(np.exp(read(self.actor.log_std))).all()
        if not is_actor_finite:
            raise _diverged("actor", "ACTOR_LR is too high. Lower it, and set MAX_GRAD_NORM and TARGET_KL")
        if not all(np.isfinite(weights).all() for weights in map(read, self._critic_adam.variables)):
            raise _diverged("critic", "CRITIC_LR is too high, or the rewards are huge and SCALE_REWARDS is off")

    def snapshot(self) -> Snapshot:
        variables = {name: read(variable) for name, variable in self.variables.items()}
        parts = {name: part.snapshot() for name, part in self._parts.items()}
        return {"variables": variables} | parts

    def restore(self, snapshot: Snapshot) -> None:
        """What the snapshot leaves out stays as it is."""
        self._second_thread.submit(lambda: None).result()  # An interrupted epoch may still be running.
        if "actor_adam" in snapshot and "variety" not in snapshot:  # A whole learner's, from before that was kept.
            self.variety.has_differed = _has_had_rewards(snapshot)
        for name, value in snapshot["variables"].items():
            self.variables[name].assign(value)
        for name, part in self._parts.items():
            if name in snapshot:
                part.restore(snapshot[name])


def _has_had_rewards(snapshot: Snapshot) -> bool:
    """Whether a learner's snapshot may have seen a reward other than 0. Without SCALE_REWARDS it holds no count."""
    moments = snapshot["returns"]["moments"]
    return bool(moments["variance"] or moments["mean"])


def _rows_at_once(states: StateLayout) -> int:
    """How many states go into one call of the critic. Fewer with images, whose convolutions take much room."""
    return max(min(16_384, (2**22 if states.images else PIECE_BYTES) // states.dtype.itemsize), 1)


def _diverged(network: str, cause: str) -> RunError:
    return RunError(
        f"the update diverged, leaving the {network} with NaN or infinity, and was not applied. Most likely {cause}."
    )
