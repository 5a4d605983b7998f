"""The user's environment, with Gymnasium's API or the old Gym's, as a Gymnasium one whose returns are checked.

An environment's layers are its wrappers, outermost first, and then the environment itself.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ppo.base import InputError, ReturnError, accepts
from ppo.envs.adapting.layers import holder_of, metadata_of
from ppo.envs.adapting.returns import Result, checked_flag, checked_info, checked_step
from ppo.envs.bullet.connecting import Windows
from ppo.spaces import modernised

Env = gymnasium.Env[Any, Any]

_REQUIRED_MEMBERS = ("reset", "step", "observation_space", "action_space")


class Adapter(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Gives Gymnasium's API to any object with a `reset`, a `step` and two spaces.

    It is a `gymnasium.Wrapper`, so wrappers around it reach the real `unwrapped`, `spec`, `np_random` and attributes.
    """

    def __init__(self, env: Any, windows: Windows, spec: EnvSpec | None = None, *, owned: bool = True) -> None:
        """Wrap the user's `env`. One that is not `owned` was lent by the caller, and is left open by `close`.

        `windows` says whether a reset may open a PyBullet window. `spec` is that of the id that `env` was made from.
        """
        for name in _REQUIRED_MEMBERS:
            if _member(env, name) is None:
                raise InputError(
                    f"the environment, a {type(env).__name__}, has no {name}. "
                    "It needs reset, step, observation_space and action_space."
                )
        self._blank_env: Env = gymnasium.Env()
        """Holds a random generator for the wrappers, in case the user's object has none."""
        super().__init__(self._blank_env)  # It would refuse an object that is not Gymnasium's.
        self.env = env
        self.observation_space = modernised(env.observation_space)
        self.action_space = modernised(env.action_space)
        self.metadata = metadata_of(env)
        self._windows = windows
        self._owned = owned
        self._given_spec = spec
        self._first_render_mode = getattr(env, "render_mode", None)

        self._reset = _member(env, "reset")
        self._step = _member(env, "step")
        self._seed = _member(env, "seed")
        self._render = _member(env, "render")
        # With a `seed` method it is an old environment, whose `reset(**kwargs)` may well ignore a seed.
        self._reset_takes_seed = accepts(self._reset, "seed", by_name=bool(self._seed))
        self._render_takes_mode = bool(self._render) and accepts(self._render, "mode", by_name=True)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        """Seed and reset the environment in whichever way it knows. Returns the observation and the info."""
        arguments = {}
        if options is not None and accepts(self._reset, "options"):
            arguments["options"] = options
        if seed is not None:
            self._blank_env.reset(seed=seed)
        if self._reset_takes_seed:
            arguments["seed"] = seed
        elif seed is not None:
            self._seed_before_reset(seed)
        with self._windows:
            returned = self._reset(**arguments)
        return self._observation_and_info(returned)

    def step(self, action: Any) -> Result:
        """Take one step, and return Gymnasium's five values, even if the environment returns the old Gym's four."""
        returned = self._step(action)
        if isinstance(returned, (tuple, list)) and len(returned) == 4:
            returned = _with_two_flags(returned)
            if self._render_takes_mode and self.render_mode == "human":
                self.render()  # An old environment draws only when it is asked to.
        return checked_step(returned)

    def render(self) -> Any:
        """Render in the current mode, which the old Gym's `render` takes as an argument."""
        if self._render_takes_mode:
            return self._render(mode=self.render_mode)
        return self._render()

    def close(self) -> None:
        """Close the environment or, if the caller lent it, give it back with the render mode that it came with."""
        close = _member(self.env, "close") if self._owned else None
        if close:
            close()
        elif self.render_mode != self._first_render_mode:
            self.unwrapped.render_mode = self._first_render_mode

    @property
    def unwrapped(self) -> Any:
        return getattr(self.env, "unwrapped", self.env)

    @property
    def render_mode(self) -> str | None:  # type: ignore[override]
        return getattr(self.env, "render_mode", None) or getattr(self.unwrapped, "render_mode", None)

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """The spec that it was made from, or else a bare one with its class's name, since some wrappers need one."""
        if self._given_spec:
            return self._given_spec
        inner_spec = getattr(self.env, "spec", None)
        if isinstance(inner_spec, EnvSpec):
            return inner_spec
        return EnvSpec(type(self.unwrapped).__name__)

    @property
    def np_random(self) -> np.random.Generator:
        return self._generator_holder().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._generator_holder().np_random = generator

    @property
    def np_random_seed(self) -> int:
        return self._generator_holder().np_random_seed

    # Gymnasium's own versions of the next three need every inner layer to have them too.

    def has_wrapper_attr(self, name: str) -> bool:
        return holder_of(self.env, name) is not None

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self._holder_or_unwrapped(name), name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set an attribute on the layer that has it. Only `force` makes a new one. Returns whether it was set."""
        if not force and not self.has_wrapper_attr(name):
            return False
        setattr(self._holder_or_unwrapped(name), name, value)
        return True

    def _holder_or_unwrapped(self, name: str) -> Any:
        """The layer that has this attribute, or the innermost one if none has."""
        holder = holder_of(self.env, name)
        return self.unwrapped if holder is None else holder

    def _generator_holder(self) -> Env:
        """The object whose `np_random` the wrappers get. An environment that is not Gymnasium's may have none."""
        return self.env if isinstance(self.env, gymnasium.Env) else self._blank_env

    def _seed_before_reset(self, seed: int) -> None:
        """Seed an environment whose `reset` takes no seed: by its `seed` method, or else through its `np_random`."""
        if self._seed:
            self._seed(seed)
        elif isinstance(self.unwrapped, gymnasium.Env):
            gymnasium.Env.reset(self.unwrapped, seed=seed)

    def _observation_and_info(self, returned: Any) -> tuple[Any, Any]:
        """Read what `reset` returned: Gymnasium's pair, or the old Gym's bare observation, which may be a pair too."""
        if returned is None:
            raise ReturnError("reset() returned None. Return observation, info")
        if not isinstance(returned, tuple) or len(returned) != 2:
            return returned, {}

        second = returned[1]
        observes_tuples = isinstance(self.observation_space, gymnasium.spaces.Tuple)
        # An old environment with a Tuple space may observe a pair whose second part is a dict, and no info.
        if isinstance(second, Mapping) and (self._reset_takes_seed or not observes_tuples):
            return returned
        shape = self.observation_space.shape or ()
        may_observe_pairs = observes_tuples or shape[:1] == (2,)
        if second is None or not may_observe_pairs:
            raise ReturnError(f"reset() returned {second!r:.40} as its info. Return a dict")
        return returned, {}  # The whole pair is the observation.


def _with_two_flags(returned: Sequence[Any]) -> tuple[Any, ...]:
    """The four values of the old Gym's `step` as Gymnasium's five: `done` becomes `terminated` or `truncated`."""
    observation, reward, done, info = returned
    done = checked_flag(done, "done")
    info = checked_info(info)
    truncated = bool(done and info.get("TimeLimit.truncated"))
    terminated = done and not truncated
    return observation, reward, terminated, truncated, info


def _member(env: Any, name: str) -> Any:
    """The environment's method or space of this name, or None if it has none.

    The oldest Gym had environments define `_step`, `_reset` and so on. Those are taken in place of a method that is
    missing, or that is only inherited from the library's base class.
    """
    cls = type(env)
    has_oldest_api = hasattr(cls, "_step") and hasattr(cls, "_reset")
    if has_oldest_api and hasattr(cls, f"_{name}"):
        defined_in = getattr(getattr(cls, name, None), "__module__", "")
        is_inherited = defined_in in ("gym.core", "gymnasium.core")
        if is_inherited or not hasattr(env, name):
            return getattr(env, f"_{name}")
    member = getattr(env, name, None)
    is_space = name.endswith("_space")
    return member if is_space or callable(member) else None
