"""The networks' update. It is eager `GradientTape` code, which XLA compiles whole epochs at a time."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ppo import losses
from ppo.acting.policy import Policy
from ppo.acting.states import StateLayout
from ppo.adam import Adam
from ppo.arrays import Array, State
from ppo.backend import read, tf
from ppo.config import Config
from ppo.config.keys import Rates
from ppo.config.schedule import Schedule
from ppo.devices import choose_device
from ppo.envs.spaces import Spaces, numbers_of
from ppo.errors import RunError
from ppo.memory import Memory
from ppo.minibatches import Samples, on_minibatch, over_minibatches, padded
from ppo.networks import log_prob, make_networks
from ppo.normalisers import Moments, ReturnScale


class Losses(NamedTuple):
    """Means over the samples of some epochs."""

    actor_loss: float
    entropy: float
    approx_kl: float
    clip_fraction: float
    critic_loss: float


class Learner:
    def __init__(
        self, config: Config, spaces: Spaces, eager: bool = False, bodies: Mapping[str, Any] | None = None
    ) -> None:
        """`bodies` are the networks that the user passed from Python, under "actor" and "critic"."""
        self._config, self._spaces, self._eager = config, spaces, eager
        self._states, self._device = StateLayout.of(config, spaces), choose_device(config)
        with tf.device(self._device):
            self.actor, self.critic = make_networks(config, spaces, self._states, bodies or {})
            self._actor_adam = Adam(self.actor.trainable_variables, config.max_grad_norm)
            self._critic_adam = Adam(self.critic.trainable_variables, config.max_grad_norm)
        self.networks = {"actor": self.actor, "critic": self.critic}
        self.variables = {
            f"{name}/{path}": variable
            for name, network in self.networks.items()
            for path, variable in network.named_variables().items()
        }
        self._observations = Moments((self._states.size,))
        self._observed: Memory | None = None
        self._returns = ReturnScale(config.num_envs)

        # Arrays are padded to these sizes, so that nothing is compiled a second time.
        self._capacity, self._length = config.iteration_steps, config.steps_in_a_row
        rows = math.ceil(config.rollout_length / self._length) * self._length * config.num_envs
        self._minibatch_size = min(math.ceil(config.minibatch_size / self._length) * self._length, rows)
        self._minibatch_count = config.epochs_at_once * math.ceil(rows / self._minibatch_size)
        parts = math.ceil((rows := self._capacity + 4 * config.num_envs) / _rows_at_once(self._states))
        self._value_rows = math.ceil(rows / parts)

        def compiled(function: Callable[..., Any]) -> Any:
            return function if eager else tf.function(function, jit_compile=True, autograph=False)

        def passing(step: Callable[..., list[tf.Tensor]], figures: int) -> Any:
            minibatch = partial(on_minibatch, step)
            if config.conv_layers or config.actor_body or config.critic_body:
                # Inside a loop, XLA's convolutions on a CPU are many times slower. So the loop stays in Python.
                return partial(over_minibatches, compiled(minibatch), figures)
            return compiled(partial(over_minibatches, minibatch, figures))

        self._actor_pass, self._critic_pass = passing(self._actor_step, 4), passing(self._critic_step, 1)
        # As a partial, or TensorFlow takes the first traces of several agents for one function being retraced.
        self._values = compiled(partial(self.critic.call))
        self._second_thread = ThreadPoolExecutor(1)

    def _actor_step(self, batch: Samples, weights: tf.Tensor, rates: tf.Tensor) -> list[tf.Tensor]:
        actor_lr, _, clip, entropy_loss_coef = tf.unstack(rates)
        with tf.GradientTape() as tape:
            outputs = self.actor.forward(batch.states, self._length)
            distribution = self.actor.distribution(outputs)
            log_probs = log_prob(distribution, batch.actions)
            log_ratios = log_probs - batch.log_probs
            ratios, entropy = tf.exp(log_ratios), distribution.entropy()
            if self._config.loss == "clipped":
                loss = losses.clipped_surrogate(ratios, batch.advantages, clip) - entropy_loss_coef * entropy
            else:
                loss = losses.policy_gradient(log_probs, batch.advantages) - entropy_loss_coef * entropy
            if self._config.bound_loss_coef:
                bounded = self._spaces.actions.bounded.astype(np.float32)
                loss += self._config.bound_loss_coef * losses.bound_loss(outputs, bounded)
            mean_loss = tf.reduce_sum(weights * loss)
        self._actor_adam.apply(tape.gradient(mean_loss, self._actor_adam.variables), actor_lr)
        return [loss, entropy, losses.approx_kl(log_ratios), tf.cast(tf.abs(ratios - 1) > clip, tf.float32)]

    def _critic_step(self, batch: Samples, weights: tf.Tensor, rates: tf.Tensor) -> list[tf.Tensor]:
        _, critic_lr, _, _ = tf.unstack(rates)
        with tf.GradientTape() as tape:
            values = self.critic(batch.states, length=self._length)[:, 0]
            loss = self._config.value_loss_coef * losses.value_loss(values, batch.returns, self.critic.scale)
            mean_loss = tf.reduce_sum(weights * loss)
        self._critic_adam.apply(tape.gradient(mean_loss, self._critic_adam.variables), critic_lr)
        return [loss]

    def samples(self, memory: Memory, advantages: Array, returns: Array) -> Samples:
        flat = [memory.samples(field) for field in (memory.states, memory.actions, memory.log_probs)]
        with tf.device(self._device):
            return Samples(*(padded(field, self._capacity) for field in (*flat, advantages, returns)))

    def epochs(self, samples: Samples, orders: Sequence[Array], rates: Rates) -> Losses:
        """A pass over the samples for each order, in minibatches taken in that order. -1 there is no sample."""
        size, length = self._minibatch_size, len(orders[0])
        used = np.pad(orders, [(0, 0), (0, -length % size)], constant_values=-1).reshape(-1, size)
        rows = np.zeros((self._minibatch_count, size), np.int32)
        rows[: len(used)] = used
        arguments = (samples, *map(tf.constant, (rows, np.int32(len(used)), np.array(rates, np.float32))))
        if self._eager:
            sums = [self._run(self._actor_pass, *arguments), self._run(self._critic_pass, *arguments)]
        else:  # The two networks share nothing, so each takes a core.
            critic_sums = self._second_thread.submit(self._run, self._critic_pass, *arguments)
            sums = [self._run(self._actor_pass, *arguments), critic_sums.result()]
        return Losses(*(np.concatenate(sums, dtype=float) * size / np.count_nonzero(used >= 0)).tolist())

    def _run(self, function: Callable[..., tf.Tensor], *arguments: Any) -> tf.Tensor:
        with tf.device(self._device):
            return function(*arguments)

    def summarise(self, rounds: Sequence[Losses]) -> dict[str, float]:
        """An iteration's figures, under the loss log's names."""
        means = dict(zip(("actor loss", *Losses._fields[1:]), np.mean(rounds, axis=0).tolist(), strict=True))
        return means | {"epochs": len(rounds) * self._config.epochs_at_once}

    @property
    def scale(self) -> float:
        """The unit of reward that the losses are in."""
        return float(read(self.critic.scale))

    def values(self, states: Array) -> Array:
        size = self._value_rows
        parts = [self._run(self._values, padded(states[at : at + size], size)) for at in range(0, len(states), size)]
        return np.concatenate(parts)[: len(states), 0]

    def policy(self) -> Policy:
        actor, critic = self.actor.numpy_layers(), self.critic.numpy_layers(up_to_memory=True)
        return Policy(self._spaces, actor, read(self.actor.log_std), self._states.frames, critic)

    def before_update(self, memory: Memory, gamma: float) -> Array:
        """Bring the reward scale up to date, and make `memory.log_probs` those of the present policy.

        The clipped loss then starts from a ratio of 1. Returns V-trace's ratios, the present policy's
        over the one that acted, which differ from 1 only for actors that lag and in the first
        rollout, played before there were observation statistics.
        """
        behaviour = memory.log_probs
        is_first = self._observations.count == 0
        if is_first:
            self._observe(memory)
        if is_first or memory.lags.any():
            policy = self.policy()
            memory.log_probs = policy.log_prob(policy.review(memory.states), memory.actions)
        if self._config.scale_rewards:
            self._returns.add(memory.rewards, memory.dones, memory.env_ids, gamma)
            self.critic.scale.value.assign(self._returns.scale)
        return np.exp(np.minimum(memory.log_probs - behaviour, 50))

    def after_update(self, memory: Memory, steps: int) -> None:
        """Get ready for the rollout that starts at `steps`. Raises `RunError` if the update diverged."""
        if self._observed is not memory:
            self._observe(memory)
        self.follow_log_std(steps)
        self._check_finite(memory)

    def follow_log_std(self, steps: int) -> None:
        if isinstance(self._config.log_std, Schedule):
            log_std = self._config.at(self._config.log_std, steps)
            self.actor.log_std.value.assign(np.full(self.actor.log_std.shape, log_std, np.float32))

    def _observe(self, memory: Memory) -> None:
        self._observed = memory
        self._observations.add(memory.samples(numbers_of(memory.states)))
        self.apply_statistics()

    def apply_statistics(self) -> None:
        if self._config.normalize_observations:
            continuous = np.tile(self._spaces.observations.continuous, self._states.frames)
            mean = np.where(continuous, self._observations.mean, 0)
            inverse_std = np.where(continuous, 1 / np.sqrt(self._observations.variance + 1e-8), 1)
            for network in (self.actor, self.critic):
                network.standardise.mean.value.assign(mean.astype(np.float32))
                network.standardise.inverse_std.value.assign(inverse_std.astype(np.float32))

    def _check_finite(self, memory: Memory) -> None:
        with np.errstate(all="ignore"):
            policy = self.policy()
            outputs = policy.outputs(memory.states[-1])
            is_actor_finite = np.isfinite(policy.log_prob(outputs, memory.actions[-1])).all()
            is_actor_finite &= np.isfinite(np.exp(read(self.actor.log_std))).all()
        if not is_actor_finite:
            raise _diverged("actor", "ACTOR_LR is too high. Lower it, and set MAX_GRAD_NORM and TARGET_KL")
        if not all(np.isfinite(weights).all() for weights in map(read, self._critic_adam.variables)):
            raise _diverged("critic", "CRITIC_LR is too high, or the rewards are huge and SCALE_REWARDS is off")

    def get_state(self) -> State:
        variables = {name: read(variable) for name, variable in self.variables.items()}
        return {"variables": variables} | {name: part.get_state() for name, part in self._parts().items()}

    def set_state(self, state: State) -> None:
        """What the state leaves out stays as it is."""
        self._second_thread.submit(lambda: None).result()  # An interrupted epoch may still be running.
        for name, value in state["variables"].items():
            self.variables[name].assign(value)
        for name, part in self._parts().items():
            if name in state:
                part.set_state(state[name])

    def _parts(self) -> dict[str, Adam | Moments | ReturnScale]:
        return {
            "actor_adam": self._actor_adam,
            "critic_adam": self._critic_adam,
            "observations": self._observations,
            "returns": self._returns,
        }


def _rows_at_once(states: StateLayout) -> int:
    """How many states the critic may judge in one call, given what their images unfold to."""
    return max(min(16_384, 2**22 // states.dtype.itemsize), 1) if states.images else 16_384


def _diverged(network: str, cause: str) -> RunError:
    return RunError(
        f"the update diverged, leaving the {network} with NaN or infinity, and was not applied. Most likely {cause}."
    )
