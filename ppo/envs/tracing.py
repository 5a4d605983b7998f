"""Play fixed seeds and actions, and write down all that an environment does, so that two tries can be compared."""

import copy
import time
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.base.processes import heartbeat
from ppo.envs.group import advance, begin, is_team, size_of
from ppo.envs.isolation import seed_globals
from ppo.policy import Policy
from ppo.spaces import KEY, Spaces, masked, numbers_of


class Script:
    """Random actions that the masks allow, through one episode after another."""

    def __init__(self, env: Any, seed: int, action_seed: int, fixes_globals: bool = True) -> None:
        """With `fixes_globals`, the global generators are seeded before every call, so that they too repeat."""
        self._env, self._seed, self._fixes_globals = env, seed, fixes_globals
        self._spaces = Spaces(env.observation_space, env.action_space, scaling=1)
        self._actions = copy.deepcopy(env.action_space)
        self._actions.seed(action_seed)
        self._calls = self.episodes = 0
        self._playing: dict[int, Any] = {}
        self._results: list[Any] = []

    def reset(self) -> None:
        self._fix_globals()
        starts = begin(self._env, self._seed + self._calls)
        self._playing = {row: info for row, (_, info) in starts.items()}
        self._results = [(observation, 0, 0, 0) for observation, _ in starts.values()]

    def step(self) -> None:
        if not self._playing and (not self._calls or is_team(self._env) or not size_of(self._env)):
            return self.reset()
        actions = {row: self._action(info.get(KEY)) for row, info in self._playing.items()}
        self._fix_globals()
        results, starts = advance(self._env, actions)
        self._playing = {row: result[4] for row, result in results.items() if not (result[2] or result[3])}
        self.episodes += len(results) - len(self._playing)
        self._playing |= {row: info for row, (_, info) in starts.items()}
        self._results = list(results.values())

    def seen(self) -> Array:
        """The last call's observations, rewards and endings. An image counts as its checksum."""
        frames = self._spaces.frames([result[0] for result in self._results])
        images = [zlib.crc32(frames[name].tobytes()) for name in self._spaces.observations.images]
        others = [np.asarray(value, float).item() for result in self._results for value in result[1:4]]
        return np.concatenate([numbers_of(frames).ravel(), images, others])

    def _action(self, mask: Any) -> Any:
        masks = self._spaces.masks
        return masks.random_action(self._actions, masks.read(mask) if mask is not None and masks.size else None)

    def _fix_globals(self) -> None:
        self._calls += 1
        if self._fixes_globals:
            seed_globals(self._seed + self._calls)


def trace(script: Script, steps: int, seconds: float, between: Callable[[int], None] = lambda _: None) -> list[Array]:
    """`between` runs before each step's returns are read, as other copies do in a batch."""
    seen, deadline = [], time.monotonic() + seconds
    for index in range(steps):
        script.step()
        between(index)
        heartbeat()
        seen.append(script.seen())
        if index >= 4 and time.monotonic() > deadline:
            break
    return seen


def are_alike(one: list[Array], other: list[Array], tolerance: float = 0.0) -> bool:
    """As far as both go."""
    return all(
        a.shape == b.shape and np.allclose(a, b, 0, tolerance, equal_nan=True) for a, b in zip(one, other, strict=False)
    )


def repeats(env: Any, fixes_globals: bool = False, tolerance: float = 0.0) -> bool:
    """Whether the same seed and actions give the same steps, with another try in between."""
    first, _, again = (trace(Script(env, seed, seed, fixes_globals), 40, 1.0) for seed in (1, 2, 1))
    return are_alike(first, again, tolerance)


def returns_to_its_state(vector: Any, steps: int = 300, seconds: float = 1.5) -> bool | None:
    """Whether a vector that loads a saved state does again what it did from there. None if it saves none."""
    spaces = Spaces(vector.observation_space, vector.action_space, has_masks=True, scaling=1)

    def play(count: int, shown: Any) -> list[int]:
        frames = shown.frames(vector.group_size, spaces)
        seen, rng, deadline = list[int](), np.random.default_rng(0), time.monotonic() + seconds
        policy = Policy(spaces, [], np.zeros(spaces.actions.outputs))
        while len(seen) < count and time.monotonic() < deadline:
            noise = policy.noise(rng, vector.group_size)
            moves = vector.move(spaces.actions.to_batch(policy.sample(masked(noise, frames["mask"]))))
            frames = moves.next_frames(spaces)
            seen.append(zlib.crc32(frames.tobytes() + moves.rewards.tobytes() + moves.truncated.tobytes()))
        return seen

    first = vector.start(1)[0]
    if (saved := vector.saved()) is None:
        return None
    before = play(steps, first)
    play(3, vector.start(2)[0])
    vector.load(saved)
    return all(one == other for one, other in zip(before, play(len(before), first), strict=False))
