"""A frozen copy of the actor. It acts without TensorFlow, unless the network is the user's own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Tuple

from ppo.base import Array, InputError, ReturnError, Snapshot
from ppo.policy.contract import Contract
from ppo.policy.heads import Bernoulli, Categorical, Distribution, Gaussian
from ppo.policy.network import Network
from ppo.policy.noise import Stretch, coloured_noise
from ppo.policy.states import StateLayout
from ppo.spaces import ObservationError, Spaces, leaves_of, masked, name_of, part_of


class Policy:
    """`act`, `act_batch` and `reset` are for users. The other methods work on [B] states and [B, width] samples."""

    contract: Contract | None = None
    """What it depends on. A policy from before format version 3 has none."""

    def __init__(
        self,
        spaces: Spaces,
        layers: Sequence[Snapshot],
        log_std: Array,
        frames: int = 1,
        critic: Sequence[Snapshot] = (),
    ) -> None:
        """`critic` is a recurrent critic's layers up to the recurrent one, so that a rollout records its memory too."""
        self.task_spaces, self.spaces = spaces, spaces.for_actor
        """The first has the parts of the observation that only the critic sees. `outputs` takes states of either."""
        self.observation_space = self.spaces.observations.space
        self.action_space = spaces.actions.space
        self.log_std = log_std
        self._actor = Network(layers, "actor_memory", spaces.actor_columns(frames))
        self._critic = Network(critic, "critic_memory")
        self.states = StateLayout(self.spaces, frames, self._actor.memories | self._critic.memories)
        self.reset()
        self._heads: list[tuple[Distribution, slice, slice]] = []
        output = column = gaussian = 0
        for head in spaces.actions.heads:
            distribution: Distribution
            if head.kind == "gaussian":
                distribution = Gaussian(log_std[gaussian : gaussian + head.size])
                gaussian += head.size
            else:
                distribution = Categorical() if head.kind == "categorical" else Bernoulli()
            self._heads.append((distribution, slice(output, output + head.size), slice(column, column + head.width)))
            output, column = output + head.size, column + head.width

    def reset(self) -> None:
        """Forget the episode so far. A policy with memory needs this at the start of each."""
        self._before: Array | None = None
        self._kept: dict[str, Array] = {}
        self._batch: tuple[Array, dict[str, Array]] | None = None
        """The same two for `act_batch`."""

    def act(
        self,
        observation: Any,
        *,
        action_mask: Any = None,
        stochastic: bool = False,
        rng: np.random.Generator | None = None,
    ) -> Any:
        """The action for one raw observation: the most likely one, or a `stochastic` draw from `rng`."""
        if self.spaces.has_masks and action_mask is None:
            raise InputError('this policy was trained with action masks. Pass action_mask=info["action_mask"].')
        try:
            outputs = self.see(observation, None if action_mask is None else self.spaces.masks.read(action_mask))
        except ReturnError as error:
            raise InputError(f"{error}.") from None
        return self.choose(outputs, (rng or np.random.default_rng()) if stochastic else None)

    def act_batch(
        self,
        observations: Any,
        *,
        action_masks: Any = None,
        is_start: Any = None,
        stochastic: bool = False,
        rng: np.random.Generator | None = None,
    ) -> Any:
        """The actions for a list of observations, or for a batch of them. Both batches are as in Gymnasium's vectors.

        With memory, each row is an episode that goes on from the call before, unless its flag in `is_start` is set.
        """
        if self.spaces.has_masks and action_masks is None:
            raise InputError("this policy was trained with action masks. Pass action_masks, one for each observation.")
        try:
            frames = self._frames_of(observations)
            flags = [] if action_masks is None else list(map(self.spaces.masks.read, action_masks))
            self.spaces.check_finite(frames)
        except ObservationError as error:
            raise InputError(f"{error}.") from None
        except ReturnError as error:
            raise InputError(f"in row {error.row}, {error}.") from None
        for name, given in (("action_masks", action_masks), ("is_start", is_start)):
            if given is not None and len(given) != len(frames):
                raise InputError(f"{name} has {len(given)} rows, for {len(frames)} observations. Give one for each.")
        outputs = self.see_batch(frames, is_start) if len(frames) else np.zeros((0, self.spaces.actions.outputs), "f")
        outputs = masked(outputs, self.spaces.masks.verdicts(np.array(flags))) if flags else outputs
        if stochastic:
            outputs = outputs + self.noise(rng or np.random.default_rng(), len(frames))
        return self.spaces.actions.to_batch(self.sample(outputs))

    def see_batch(self, frames: Array, is_start: Any) -> Array:
        """The outputs for the next frame of each of several episodes."""
        states, kept = self.states.first(frames), dict[str, Array]()
        if self._batch and (self.states.frames > 1 or self.states.memories):
            if len(self._batch[0]) != len(frames):
                raise InputError(f"this policy remembers {len(self._batch[0])} episodes. Call reset() to change that.")
            going_on = slice(None) if is_start is None else ~np.asarray(is_start, bool)
            states[going_on] = self.states.following(self._batch[0], frames, self._batch[1])[going_on]
        self._batch = states, kept
        return self._actor_outputs(states, kept, together=True)

    def _frames_of(self, observations: Any) -> Array:
        is_tuple = isinstance(self.observation_space, Tuple)
        is_objects = isinstance(observations, np.ndarray) and (observations.dtype == object or not observations.size)
        if isinstance(observations, list) or is_objects or (isinstance(observations, tuple) and not is_tuple):
            return self.spaces.frames(list(observations))
        keys, _ = next(leaves_of(self.observation_space))
        try:
            count = len(part_of(observations, keys))
        except (LookupError, TypeError):
            raise ObservationError(f"{name_of('observations', keys)} is missing, or is not a batch") from None
        return self.spaces.frames_of_batch(observations, count)

    def see(self, observation: Any, flags: Array | None) -> Array:
        """The [1, outputs] for the episode's next observation, under the mask with these `flags`."""
        frames = self.spaces.frames([observation])
        self.spaces.check_finite(frames)  # Before the memory takes it in.
        before, layout = self._before, self.states
        self._before = layout.first(frames) if before is None else layout.following(before, frames, self._kept)
        outputs = self._actor(self._before, self._kept)
        return outputs if flags is None else masked(outputs, self.spaces.masks.verdicts(flags))

    def choose(self, outputs: Array, rng: np.random.Generator | None) -> Any:
        if rng:
            outputs = outputs + self.noise(rng, rows=1)
        return self.spaces.actions.to_env(self.sample(outputs))[0]

    def outputs(self, states: Array, kept: dict[str, Array] | None = None, together: bool = False) -> Array:
        """With `kept`, the recurrent layers of both networks put their next memories there.

        `together` is several times faster on many rows, but a row's last bits then depend on how many there are.
        """
        if kept is not None and self._critic.memories:
            self._critic(states, kept, together)
        return self._actor_outputs(states, {} if kept is None else kept, together)

    def review(self, states: Array) -> Array:
        """The outputs for the [T, B] states of another policy's rollout. The actor's memory in them is rewritten."""
        if not self._actor.memories:  # In parts, since convolutions unfold images to many times their size.
            flat, rows = states.reshape(-1, *states.shape[2:]), max(2**20 // states[0, 0].nbytes, 1)
            parts = [self.outputs(flat[at : at + rows]) for at in range(0, len(flat), rows)]
            return np.concatenate(parts).reshape(*states.shape[:2], -1)
        outputs, kept = [], dict[str, Array]()
        for row in states:
            if kept:
                row["actor_memory"] = kept["actor_memory"] * ~row["is_start"][:, None]
            outputs.append(self._actor_outputs(row, kept))
        return np.array(outputs)

    def _actor_outputs(self, states: Array, kept: dict[str, Array], together: bool = False) -> Array:
        outputs = self._actor(states, kept, together)
        return masked(outputs, states["mask"]) if "mask" in (states.dtype.names or ()) else outputs

    def noise(self, rng: np.random.Generator, rows: int) -> Array:
        """[rows, outputs] of independent noise. Added to the outputs, it makes `sample` a draw from the policy."""
        parts = [head.noise(rng, rows, at.stop - at.start) for head, at, _ in self._heads]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def rollout_noise(self, stretch: Stretch, beta: float) -> Array:
        """[steps, rows, outputs] of such noise, in which that of continuous actions has the colour `beta` in time."""
        parts = []
        for index, (head, at, _) in enumerate(self._heads):
            size = at.stop - at.start
            generator = partial(stretch.generator, index)
            if isinstance(head, Gaussian):
                unit_noise = coloured_noise(replace(stretch, generator=generator), size, beta)
                parts.append(unit_noise * np.exp(head.log_std))
            else:
                by_row = head.noise(generator(0, stretch.start), stretch.rows * stretch.steps, size)
                parts.append(by_row.reshape(stretch.rows, stretch.steps, size).swapaxes(0, 1))
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def sample(self, noisy_outputs: Array) -> Array:
        if len(self._heads) == 1:
            return self._heads[0][0].sample(noisy_outputs)
        parts = [head.sample(noisy_outputs[:, at]) for head, at, _ in self._heads]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def log_prob(self, outputs: Array, samples: Array) -> Array:
        parts = [head.log_prob(outputs[..., at], samples[..., columns]) for head, at, columns in self._heads]
        return sum(parts[1:], parts[0])

    def snapshot(self) -> Snapshot:
        network = {"layers": self._actor.layers, "log_std": self.log_std, "frames": self.states.frames}
        contract = {"contract": self.contract.snapshot()} if self.contract else {}
        return {"spaces": self.task_spaces.snapshot()} | network | contract

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Policy":
        spaces = Spaces.from_snapshot(snapshot["spaces"])
        policy = cls(spaces, snapshot["layers"], snapshot["log_std"], snapshot.get("frames", 1))
        if "contract" in snapshot:
            policy.contract = Contract.from_snapshot(snapshot["contract"])
        return policy
