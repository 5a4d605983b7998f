"""Play fixed seeds and actions, and write down all that an environment does, so that two tries can be compared.

A source is the recipe for a task's environments. A batch steps some rows together, each an environment or one agent. A
frame is one row's observation as arrays: flat numbers, images and the action mask.
"""

import time
import zlib
from collections.abc import Callable

import numpy as np

from ppo.base import Array
from ppo.base.processes import heartbeat
from ppo.envs.adapting.adapter import Env
from ppo.envs.making.apart import seed_globals
from ppo.envs.making.copies import make_env
from ppo.envs.source import EnvSource
from ppo.envs.stepping.opening import batch_of
from ppo.envs.stepping.real_batch import RealBatch
from ppo.policy import Policy
from ppo.spaces import Spaces, masked, numbers_of
from ppo.spaces.actions import ActionLayout
from ppo.spaces.frames import FIRST_SCALING

Trace = list[Array]
"""For each step of a try, all that it showed, as one row of numbers."""
ROWS_IN_FULL = 64
"""How many rows' observations a trace keeps. A large vector's would fill the memory."""
LEAST_STEPS = 5
"""A trace takes this many steps even if its time is up."""


def trial_batch(source: EnvSource, env: Env | None = None) -> RealBatch:
    """This `env`, or else a new one, as a batch that assumes nothing of it: masks may come, and no image is scaled."""
    env = env or make_env(source)
    actions = ActionLayout(env.action_space)
    # `FIRST_SCALING` is the oldest set of rules, which leaves pixels as they are.
    spaces = Spaces(env.observation_space, env.action_space, has_masks=actions.has_choices, scaling=FIRST_SCALING)
    spaces.actions = actions  # Those rules would also scale an unbounded integer action to its dtype's range.
    return batch_of(source, [env], spaces)


class Script:
    """Plays a batch with random actions that the masks allow. The same two seeds give the same resets and actions."""

    def __init__(self, batch: RealBatch, seed: int, action_seed: int, fixes_globals: bool = True) -> None:
        """With `fixes_globals`, the global generators are seeded before every call, so that they too repeat."""
        self.episodes = 0
        """How many episodes have ended."""
        self.frames: Array | None = None
        """What each row is to act on next. None before the first reset."""
        self._batch = batch
        self._seed = seed
        self._fixes_globals = fixes_globals
        self._rng = np.random.default_rng(action_seed)
        self._chance = Policy(batch.spaces, layers=[], log_std=np.zeros(batch.spaces.actions.outputs))
        """A policy without a network, which is only asked to draw actions from noise."""
        self._calls = 0
        self._shown: list[Array] = []
        """The arrays that the last reset or step returned."""

    def reset(self) -> None:
        """Start every row afresh."""
        self.frames = self._batch.start(self._next_seeds(self._batch.size))
        self._shown = [self._as_numbers(self.frames)]

    def step(self) -> None:
        """Step every row, and start the next episode of each that ends. The very first call is a `reset`."""
        if self.frames is None:
            self.reset()
            return
        actions = self._batch.actions_for(self._random_samples(self.frames))
        self._count_call()
        step = self._batch.step(actions)
        self.frames = step.frames
        self._shown = [self._as_numbers(step.frames), step.rewards, step.terminated, step.truncated]
        ended = np.flatnonzero(step.terminated | step.truncated)
        if len(ended):
            self.episodes += len(ended)
            self.frames[ended] = self._batch.reset(ended, self._next_seeds(len(ended)))
            self._shown.append(self._as_numbers(self.frames[ended]))

    def seen(self) -> Array:
        """The last call's observations, rewards and endings, as one row of numbers.

        One observation is read again now. If copies return the same array, another copy will have overwritten it.
        """
        read_again = [self._batch.last_seen(row).observation for row in np.flatnonzero(self._batch.is_playing)[:1]]
        return np.concatenate([*self._shown, self._as_numbers(self._batch.spaces.frames(read_again))])

    def _random_samples(self, frames: Array) -> Array:
        """A random action for each of these frames, as a policy draws it when its outputs are all 0.

        The noise serves as the logits or the means. A masked option gets a huge negative logit, and is never chosen.
        """
        noise = self._chance.noise(self._rng, len(frames))
        if self._batch.spaces.has_masks:
            noise = masked(noise, frames["mask"])
        return self._chance.sample(noise)

    def _as_numbers(self, frames: Array) -> Array:
        """The frames as one flat row, in which each image, and all past the first rows, count as checksums."""
        numbers = numbers_of(frames)
        bulky = [numbers[ROWS_IN_FULL:], *(frames[name] for name in self._batch.spaces.observations.images)]
        checksums = [zlib.crc32(array.tobytes()) for array in bulky]
        return np.concatenate([numbers[:ROWS_IN_FULL].ravel(), checksums])

    def _next_seeds(self, count: int) -> range:
        """Count a reset as a call, and return the seeds for its `count` rows."""
        self._count_call()
        first = self._seed + self._calls
        return range(first, first + count)

    def _count_call(self) -> None:
        """Count a coming reset or step of the batch, and seed the global generators for it if they are to repeat."""
        self._calls += 1
        if self._fixes_globals:
            seed_globals(self._seed + self._calls)


def trace(script: Script, steps: int, seconds: float, between: Callable[[int], None] | None = None) -> Trace:
    """Play a script for this many `steps`, or until the `seconds` are up.

    `between` is called with each step's number, after that step and before its returns are read. That is when the
    other environments of a batch would run.
    """
    seen: Trace = []
    deadline = time.monotonic() + seconds
    for number in range(steps):
        script.step()
        if between:
            between(number)
        heartbeat()  # Tells a parent process that this one has not hung.
        seen.append(script.seen())
        if len(seen) >= LEAST_STEPS and time.monotonic() > deadline:
            break
    return seen


def are_alike(one: Trace, other: Trace, tolerance: float = 0.0) -> bool:
    """Whether two traces differ by no more than `tolerance`, as far as both go."""
    for first, second in zip(one, other, strict=False):
        if first.shape != second.shape or not np.allclose(first, second, rtol=0, atol=tolerance, equal_nan=True):
            return False
    return True
