"""A frozen copy of the actor. It acts without TensorFlow, unless the network is the user's own.

A frame is one observation as arrays. A state is all that the networks read at one step: the latest frames, and the
memory of any recurrent layer. The actor's outputs are the means and logits of its heads, which are the distributions of
an action's parts. A sample is one draw from each head, as a row of `width` floats, before it is scaled and clipped into
an action. An action mask is read into flags, one for each choice. Its verdicts mark outputs as ruled out or forced.
"""

from collections.abc import Sequence, Sized
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Tuple

from ppo.base import Array, InputError, ReturnError, Snapshot
from ppo.policy.contract import Contract
from ppo.policy.heads import Bernoulli, Categorical, Distribution, Gaussian
from ppo.policy.network import Network
from ppo.policy.noise import Stretch, coloured_noise
from ppo.policy.states import ACTOR_MEMORY, CRITIC_MEMORY, StateLayout
from ppo.spaces import Head, ObservationError, Spaces, leaves_of, masked, name_of, part_of

ROLLOUT_PIECE_BYTES = 2**20
"""How many bytes of states `rollout_outputs` takes at once. Convolutions unfold images to many times their size."""
ROLLOUT_PIECE_ROWS = 512
"""The most states that it takes at once, so that the hidden layers stay in the cache."""


class _PlacedHead(NamedTuple):
    """One of a policy's distributions, with its place among the actor's outputs and in a sample."""

    distribution: Distribution
    size: int
    outputs: slice
    columns: slice


class _LastStep(NamedTuple):
    """What a policy remembers of the last step of the episodes that it is playing."""

    states: Array
    kept: dict[str, Array]
    """The memories that its network made of those states, by their fields' names."""


class Policy:
    """A frozen NumPy copy of the actor, which turns observations into actions.

    `act`, `act_batch` and `reset` are for users. `see`, `see_batch` and `choose` are the steps of acting, for code that
    also wants the actor's outputs. The other methods remember nothing, and work on [B] states and [B, width] samples.
    """

    contract: Contract | None = None
    """What the policy depends on, beside its spaces. A policy from before format version 3 has none."""
    hold = 1
    """For how many steps a rollout of training keeps each action. `act` always chooses anew."""

    def __init__(
        self,
        spaces: Spaces,
        layers: Sequence[Snapshot],
        log_std: Array,
        frames: int = 1,
        critic: Sequence[Snapshot] = (),
    ) -> None:
        """`layers` are the actor's, as stored. `log_std` has a value for each Gaussian output.

        `frames` is how many frames a state stacks. `critic` is a recurrent critic's layers up to the recurrent one, so
        that a rollout records its memory too.
        """
        self.task_spaces = spaces
        """The spaces with the parts of the observation that only the critic sees."""
        self.spaces = spaces.for_actor
        """The spaces without those parts. `outputs` takes states of either."""
        self.observation_space = self.spaces.observations.space
        self.action_space = spaces.actions.space
        self.log_std = log_std
        self._actor = Network(layers, ACTOR_MEMORY, columns=spaces.actor_columns(frames))
        self._critic = Network(critic, CRITIC_MEMORY)
        self.states = StateLayout(self.spaces, frames, memories=self._actor.memories | self._critic.memories)
        self._heads = _place_heads(spaces.actions.heads, log_std)
        self.reset()

    # Playing episodes, with their earlier frames and memories kept in the policy.

    def reset(self) -> None:
        """Forget the episode so far. A policy with memory needs this at the start of each."""
        self._last_states: Array | None = None
        """The [1] state that `see` made last."""
        self._kept: dict[str, Array] = {}
        """The memory that the actor made of that state."""
        self._last_of_batch: _LastStep | None = None
        """The last states and memories of `see_batch`, whose episodes are apart from that of `see`."""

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
            flags = None if action_mask is None else self.spaces.masks.read(action_mask)
            outputs = self.see(observation, flags)
        except ReturnError as error:
            raise InputError(f"{error}.") from None
        if not stochastic:
            return self.choose(outputs, rng=None)
        return self.choose(outputs, rng or np.random.default_rng())

    def see(self, observation: Any, flags: Array | None) -> Array:
        """Take in the episode's next observation, and return the actor's [1, outputs] for it.

        `flags` are those of the step's action mask, or None if every action is allowed.
        """
        frames = self.spaces.frames([observation])
        self.spaces.check_finite(frames)  # Before the memory takes it in.
        if self._last_states is None:
            states = self.states.first(frames)
        else:
            states = self.states.following(self._last_states, frames, self._kept)
        self._last_states = states
        outputs = self._actor(states, self._kept)
        if flags is None:
            return outputs
        return masked(outputs, self.spaces.masks.verdicts(flags))

    def choose(self, outputs: Array, rng: np.random.Generator | None) -> Any:
        """The environment's action for the actor's [1, outputs]: a draw from `rng` or, without one, the most likely."""
        if rng:
            outputs = outputs + self.noise(rng, rows=1)
        samples = self.sample(outputs)
        return self.spaces.actions.to_env(samples)[0]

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
            flags = [] if action_masks is None else [self.spaces.masks.read(mask) for mask in action_masks]
            self.spaces.check_finite(frames)
        except ObservationError as error:
            raise InputError(f"{error}.") from None
        except ReturnError as error:  # `check_finite` found a NaN or an infinity.
            raise InputError(f"in row {error.row}, {error}.") from None
        rows = len(frames)
        _check_one_for_each("action_masks", action_masks, rows)
        _check_one_for_each("is_start", is_start, rows)

        outputs = self.see_batch(frames, is_start) if rows else np.zeros((0, self.spaces.actions.outputs), np.float32)
        if flags:
            outputs = masked(outputs, self.spaces.masks.verdicts(np.array(flags)))
        if stochastic:
            outputs = outputs + self.noise(rng or np.random.default_rng(), rows)
        return self.spaces.actions.to_batch(self.sample(outputs))

    def see_batch(self, frames: Array, is_start: Any) -> Array:
        """Take in the next frame of each of B episodes, and return the actor's [B, outputs] for them.

        `is_start` has a flag for each row in which a new episode starts. With None, every row goes on from last time.
        """
        states = self.states.first(frames)
        last = self._last_of_batch
        depends_on_past = self.states.frames > 1 or bool(self.states.memories)
        if last is not None and depends_on_past:
            if len(last.states) != len(frames):
                raise InputError(f"this policy remembers {len(last.states)} episodes. Call reset() to change that.")
            going_on = slice(None) if is_start is None else ~np.asarray(is_start, bool)
            states[going_on] = self.states.following(last.states, frames, last.kept)[going_on]
        kept: dict[str, Array] = {}
        self._last_of_batch = _LastStep(states, kept)
        return self._actor_outputs(states, kept, together=True)

    def _frames_of(self, observations: Any) -> Array:
        """[B] frames from what a user gave `act_batch`: B separate observations, or one batch of them."""
        if self._are_separate(observations):
            return self.spaces.frames(list(observations))
        first_keys, _ = next(leaves_of(self.observation_space))
        try:
            count = len(part_of(observations, first_keys))
        except (LookupError, TypeError):
            raise ObservationError(f"{name_of('observations', first_keys)} is missing, or is not a batch") from None
        return self.spaces.frames_of_batch(observations, count)

    def _are_separate(self, observations: Any) -> bool:
        """Whether these are whole observations one after another, and not a batch with an array for each leaf."""
        if isinstance(observations, np.ndarray):
            # An array of objects holds whole observations. An empty one counts as an empty list, whatever its shape.
            return observations.dtype == object or observations.size == 0
        if isinstance(observations, tuple):
            return not isinstance(self.observation_space, Tuple)  # A Tuple space's batch is a tuple too.
        return isinstance(observations, list)

    # The steps of collecting a rollout, whose states the caller keeps.

    def outputs(self, states: Array, kept: dict[str, Array] | None = None, together: bool = False) -> Array:
        """The actor's [B, outputs] for [B] states: means and logits, with the states' action masks applied.

        With `kept`, the recurrent layers of both networks put their next memories there.
        `together` is several times faster on many rows, but a row's last bits then depend on how many there are.
        """
        if kept is None:
            kept = {}
        elif self._critic.memories:
            self._critic(states, kept, together)
        return self._actor_outputs(states, kept, together)

    def rollout_outputs(self, states: Array) -> Array:
        """This actor's [T, B, outputs] for the [T, B] states of a rollout that another policy collected.

        A recurrent actor starts from the memory in the first step's states, and writes its own into all later ones.
        """
        if self._actor.memories:
            return self._outputs_step_by_step(states)
        steps, envs = states.shape[:2]
        flat_states = states.reshape(steps * envs, *states.shape[2:])
        rows_at_once = min(max(ROLLOUT_PIECE_BYTES // states[0, 0].nbytes, 1), ROLLOUT_PIECE_ROWS)
        starts = range(0, len(flat_states), rows_at_once)
        pieces = [self.outputs(flat_states[start : start + rows_at_once], together=True) for start in starts]
        return np.concatenate(pieces).reshape(steps, envs, -1)

    def _outputs_step_by_step(self, states: Array) -> Array:
        """A recurrent actor's [T, B, outputs] for [T, B] states, whose memories after the first step it rewrites."""
        outputs = []
        kept: dict[str, Array] = {}
        for step_states in states:
            if kept:  # It is empty at the first step, which keeps its recorded memory.
                goes_on = ~step_states["is_start"][:, None]
                step_states[ACTOR_MEMORY] = kept[ACTOR_MEMORY] * goes_on
            outputs.append(self._actor_outputs(step_states, kept))
        return np.array(outputs)

    def _actor_outputs(self, states: Array, kept: dict[str, Array], together: bool = False) -> Array:
        """The actor's [B, outputs] for [B] states, under their action masks if they have any."""
        outputs = self._actor(states, kept, together)
        fields = states.dtype.names  # None where a state is a plain row of numbers, and not a NumPy record.
        if fields and "mask" in fields:
            return masked(outputs, states["mask"])
        return outputs

    def noise(self, rng: np.random.Generator, rows: int) -> Array:
        """[rows, outputs] of independent noise. Added to the outputs, it makes `sample` a draw from the policy."""
        by_head = [head.distribution.noise(rng, rows, head.size) for head in self._heads]
        return np.concatenate(by_head, axis=-1, dtype=np.float32)

    def rollout_noise(self, stretch: Stretch, beta: float) -> Array:
        """[steps, rows, outputs] of noise to add to the outputs, for some successive steps of several environments.

        The noise of continuous actions is correlated in time: its power falls as 1 / frequency^beta.
        """
        by_head = []
        for index, head in enumerate(self._heads):
            # The head's index is one more counter for the generator, so that each head has random numbers of its own.
            own_generator = partial(stretch.generator, index)
            if isinstance(head.distribution, Gaussian):
                unit_noise = coloured_noise(replace(stretch, generator=own_generator), head.size, beta)
                by_head.append(unit_noise * np.exp(head.distribution.log_std))
            else:
                # Each row's steps are drawn together, so that its noise does not depend on how many rows follow it.
                rng = own_generator(0, stretch.start)
                draws = head.distribution.noise(rng, stretch.rows * stretch.steps, head.size)
                by_row = draws.reshape(stretch.rows, stretch.steps, head.size)
                by_head.append(by_row.swapaxes(0, 1))
        return np.concatenate(by_head, axis=-1, dtype=np.float32)

    def sample(self, noisy_outputs: Array) -> Array:
        """[B, width] samples from the actor's [B, outputs] plus noise. With no noise, they are the most likely ones."""
        if len(self._heads) == 1:
            return self._heads[0].distribution.sample(noisy_outputs)
        by_head = [head.distribution.sample(noisy_outputs[:, head.outputs]) for head in self._heads]
        return np.concatenate(by_head, axis=-1, dtype=np.float32)

    def log_prob(self, outputs: Array, samples: Array) -> Array:
        """[...] log probabilities of [..., width] samples, given the actor's [..., outputs]. Heads are independent."""
        by_head = [
            head.distribution.log_prob(outputs[..., head.outputs], samples[..., head.columns]) for head in self._heads
        ]
        return sum(by_head[1:], start=by_head[0])

    def unit_noise(self, outputs: Array, samples: Array) -> Array:
        """[..., len(log_std)]: how many standard deviations each continuous number of the samples is from its mean."""
        gaussians = [head for head in self._heads if isinstance(head.distribution, Gaussian)]
        by_head = [samples[..., head.columns] - outputs[..., head.outputs] for head in gaussians]
        return np.concatenate(by_head, axis=-1) * np.exp(-self.log_std)

    # Storing.

    def snapshot(self) -> Snapshot:
        """The policy as plain data, as in policy.npz. It leaves out the critic's layers and any episode in progress."""
        snapshot: Snapshot = {
            "spaces": self.task_spaces.snapshot(),
            "layers": self._actor.layers,
            "log_std": self.log_std,
            "frames": self.states.frames,
        }
        if self.contract:
            snapshot["contract"] = self.contract.snapshot()
        return snapshot

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Policy":
        """The policy that a snapshot holds. One in an older format lacks some entries."""
        spaces = Spaces.from_snapshot(snapshot["spaces"])
        policy = cls(spaces, snapshot["layers"], snapshot["log_std"], frames=snapshot.get("frames", 1))
        if "contract" in snapshot:
            policy.contract = Contract.from_snapshot(snapshot["contract"])
        return policy


def _place_heads(heads: Sequence[Head], log_std: Array) -> list[_PlacedHead]:
    """Make each head's distribution, and give it the next outputs, the next columns and, if Gaussian, `log_std`s."""
    placed = []
    first_output = 0
    first_column = 0
    first_log_std = 0
    for head in heads:
        distribution: Distribution
        if head.kind == "gaussian":
            distribution = Gaussian(log_std[first_log_std : first_log_std + head.size])
            first_log_std += head.size
        elif head.kind == "categorical":
            distribution = Categorical()
        else:
            distribution = Bernoulli()
        outputs = slice(first_output, first_output + head.size)
        columns = slice(first_column, first_column + head.width)
        placed.append(_PlacedHead(distribution, size=head.size, outputs=outputs, columns=columns))
        first_output = outputs.stop
        first_column = columns.stop
    return placed


def _check_one_for_each(name: str, given: Sized | None, observations: int) -> None:
    """Raise `InputError` unless the argument `name` is None, or has a row for each of so many observations."""
    if given is not None and len(given) != observations:
        raise InputError(f"{name} has {len(given)} rows, for {observations} observations. Give one for each.")
