"""Where a run's environments come from."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import TimeLimit

from ppo.base import InputError, accepts, loaded
from ppo.envs.adapter import Adapter
from ppo.envs.lookup import Maker, look_up
from ppo.envs.vector import FirstRow
from ppo.envs.wrappers import MaskFromMethod, Wrapper
from ppo.spaces import KEY, Spaces

Env = gymnasium.Env[Any, Any]

_EXTRAS = ("box2d", "mujoco")


@dataclass(frozen=True)
class EnvSource:
    """A recipe for environments, which can be sent to another process."""

    name: str
    maker: Maker | None
    kwargs: dict[str, Any] = field(default_factory=dict)
    max_episode_steps: int | None = None
    wrappers: tuple[Wrapper, ...] = ()
    lent: Any = None
    """In place of a maker: the one environment that the caller made, and still owns."""
    vector_size: int | None = None
    """If the environment is a `VectorEnv`, its rows. `probe` finds out."""

    @classmethod
    def find(
        cls,
        env_id: str,
        kwargs: dict[str, Any],
        max_episode_steps: int | None,
        env: Any = None,
        beside: Path | None = None,
        wrappers: Sequence[Mapping[str, dict[str, Any]]] = (),
    ) -> "EnvSource":
        """The source that `env_id` names, unless the caller gives an `env` or a function that makes one."""
        with as_bad_input(env_id, "WRAPPERS"):
            settings = (kwargs, max_episode_steps, tuple(Wrapper.find(entry, beside) for entry in wrappers))
        if env is None:
            with as_bad_input(env_id):
                name, maker = look_up(env_id, beside)
            return cls(name, maker, *settings)
        if isinstance(env, type) or (callable(env) and not hasattr(env, "step")):
            return cls(env_id, env, *settings)
        return cls(env_id, None, *settings, lent=env)

    def make(self, render_mode: str | None = None) -> Env:
        """A new environment. One that cannot show `render_mode` comes with its `render_mode` unset."""
        with ExitStack() as on_failure:
            env = on_failure.enter_context(self._unwrapped(render_mode))
            for wrapper in self.wrappers:
                env = wrapper.around(env)
            on_failure.pop_all()
        methods = (getattr(layer, "action_masks", None) for layer in _layers_of(env))
        method = next(filter(callable, methods), None)
        return MaskFromMethod(env, method) if method else env

    def _unwrapped(self, render_mode: str | None) -> Env:
        if isinstance(self.maker, EnvSpec):
            return _make_registered(self.maker, self.kwargs, self.max_episode_steps, render_mode)
        env = self.create(render_mode)
        if isinstance(env, VectorEnv):
            if self.max_episode_steps:
                raise InputError("MAX_EPISODE_STEPS cannot cut a VectorEnv's episodes. Give it a limit of its own.")
            if self.wrappers:
                raise InputError("WRAPPERS cannot go around a VectorEnv. Wrap it where you make it.")
            env = FirstRow(env)
        env = Adapter(env, render_mode, owned=self.lent is None)
        return TimeLimit(env, self.max_episode_steps) if self.max_episode_steps else env

    @property
    def recorded_wrappers(self) -> list[dict[str, Any]]:
        return [{wrapper.name: wrapper.kwargs} for wrapper in self.wrappers]

    def portable(self) -> "EnvSource":
        """For a machine without the user's files: their code then travels with the source."""
        wrappers = tuple(replace(wrapper, maker=loaded(wrapper.maker)) for wrapper in self.wrappers)
        return replace(self, maker=loaded(self.maker), wrappers=wrappers)

    def create(self, render_mode: str | None = None) -> Any:
        """The user's own object, just as their class or function returns it."""
        if self.maker is None:
            return self.lent
        create = loaded(self.maker)
        metadata = getattr(create, "metadata", None)  # On a wrapper's class it is a property.
        modes = metadata.get("render_modes", ()) if isinstance(metadata, dict) else [render_mode]
        if render_mode and render_mode in modes and accepts(create, "render_mode", by_name=True):
            return create(**self.kwargs | {"render_mode": render_mode})
        return create(**self.kwargs)

    def probe(self) -> tuple[Spaces, int | None]:
        """Make one environment, to find bad input early. Returns its spaces and, of a `VectorEnv`, its size."""
        keys = "ENV_ID, ENV_KWARGS and WRAPPERS" if self.wrappers else "ENV_ID and ENV_KWARGS"
        with as_bad_input(self.name, keys), closing(self.make()) as env:
            inner = getattr(env, "inner", None)
            size = inner.vector.num_envs if isinstance(inner, FirstRow) else None
            spaces = Spaces(env.observation_space, env.action_space)
            if spaces.actions.has_choices and _offers_masks(env, spaces):
                spaces = Spaces(env.observation_space, env.action_space, has_masks=True)
            return spaces, size


def time_limit_of(env: Any) -> int | None:
    """The limit of the outermost `TimeLimit` around an environment."""
    return next((layer._max_episode_steps for layer in _layers_of(env) if isinstance(layer, TimeLimit)), None)


def _layers_of(env: Any) -> Iterator[Any]:
    """From the outermost wrapper inwards."""
    while env is not None:
        yield env
        env = env.inner if isinstance(env, Adapter) else getattr(env, "env", None)


def _offers_masks(env: Env, spaces: Spaces) -> bool:
    """The old Gym's reset has no `info`, so an environment without a mask there is asked for one step too."""
    if env.reset(seed=0)[1].get(KEY) is not None:
        return True
    return env.step(spaces.actions.to_env(np.zeros((1, spaces.actions.width)))[0])[4].get(KEY) is not None


def _make_registered(spec: EnvSpec, kwargs: dict[str, Any], limit: int | None, render_mode: str | None) -> Env:
    from ppo.envs import bullet

    def make(**extra: Any) -> Env:
        return gymnasium.make(spec, max_episode_steps=limit, disable_env_checker=True, **kwargs | extra)

    if bullet.is_reference(spec):
        from ppo.envs.bullet.reference import Reference

        return Reference(make(render_mode=render_mode) if render_mode else make())
    env = make()
    if render_mode is None or render_mode not in env.metadata.get("render_modes", ()):
        return env
    env.close()
    return make(render_mode=render_mode)


@contextmanager
def as_bad_input(name: str, keys: str = "ENV_ID and ENV_KWARGS") -> Iterator[None]:
    """Whatever stops a user's environment or policy from being imported or built is the user's to mend."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        extra = next(
            (extra for extra in _EXTRAS if any(f"envs/{extra}" in Path(f.filename).as_posix() for f in frames)), None
        )
        if extra and isinstance(error, gymnasium.error.DependencyNotInstalled | ImportError):
            raise InputError(f'{name} needs an extra. In the ppo checkout, run: pip install ".[{extra}]"') from error
        last = frames[-1]
        is_ours = last.filename.startswith(("<", str(Path(__file__).parent), str(Path(gymnasium.__file__).parent)))
        place = "" if is_ours else f" at {last.filename}, line {last.lineno}"
        cause = str(error).split(" was raised from the environment creator")[0]
        raise InputError(f'could not make "{name}": {type(error).__name__}{place}: {cause}. Check {keys}.') from error
