"""Where a run's environments come from."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import TimeLimit

from ppo.base import InputError, accepts, loaded
from ppo.base.blow_ups import keep_mujoco_log_off_disk
from ppo.envs import bullet
from ppo.envs.adapter import Adapter, Env, layers_of, metadata_of
from ppo.envs.attributes import set_all
from ppo.envs.blaming import as_bad_input
from ppo.envs.bullet.connecting import Windows
from ppo.envs.cutting import Cut
from ppo.envs.env_pool import seedable
from ppo.envs.group import Group
from ppo.envs.hooks import STOCK_MODULES, Hooks
from ppo.envs.isolation import isolated
from ppo.envs.lookup import Maker, creator_of, look_up
from ppo.envs.team import Team, has_agents
from ppo.envs.vector import Vector
from ppo.envs.working_folder import keep_working_in, working_in
from ppo.envs.wrappers import MaskFromMethod, Wrapper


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
    group_size: int = 0
    """The rows of a `VectorEnv`, or the agents of a PettingZoo environment. `probe` finds out."""
    is_vector: bool = False
    vector: EnvSpec | None = None
    """The id whose registered vector training steps, in place of single environments."""
    is_isolated: bool = False
    """Each copy lives in a process of its own."""
    timeout: float | None = None
    """How long an isolated copy may take to answer."""
    assets: tuple[Path, ...] = ()
    """More folders in which PyBullet finds models."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """Set on each copy once it is made."""
    is_for_evaluation: bool = False
    """Its episodes are to be scored, so they must be whole and pay the task's own rewards."""
    cut_at: int | None = None
    """Episodes end at this step, in place of the task's limit. What the task shows stays as it is."""
    fixed_kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments from a policy's contract. They go over the `kwargs`."""
    folder: Path | None = None
    """That of the params file."""
    working_folder: Path | None = None
    """Where the environment's code runs, if the relative paths that it opens do not lead from the working folder."""

    @classmethod
    def find(
        cls,
        env_id: str,
        kwargs: dict[str, Any],
        max_episode_steps: int | None,
        env: Any = None,
        beside: Path | None = None,
        wrappers: Sequence[Mapping[str, dict[str, Any]]] = (),
        working_folder: Path | None = None,
    ) -> "EnvSource":
        """The source that `env_id` names, unless the caller gives an `env` or a function that makes one."""
        with as_bad_input(env_id, "WRAPPERS"), working_in(working_folder):
            found_wrappers = tuple(Wrapper.find(entry, beside) for entry in wrappers)
        source = cls(
            env_id, None, kwargs, max_episode_steps, found_wrappers, folder=beside, working_folder=working_folder
        )
        is_maker = isinstance(env, type) or (callable(env) and not hasattr(env, "step"))
        if env is not None and not is_maker:
            return replace(source, lent=env)
        with as_bad_input(env_id), working_in(working_folder):
            name, maker = (env_id, env) if is_maker else look_up(env_id, beside)
            complete = Hooks.of_maker(maker).kwargs
            return replace(source, name=name, maker=maker, kwargs=complete(kwargs, beside) if complete else kwargs)

    def with_fixed_kwargs(self, arguments: dict[str, Any]) -> "EnvSource":
        """They are arguments of the task's class. A function need not take them, and gets none."""
        return replace(self, fixed_kwargs=arguments if self.hooks.controller else {})

    @property
    def hooks(self) -> Hooks:
        """Those that are known before an environment is made."""
        return Hooks.of_maker(self.maker)

    @property
    def all_kwargs(self) -> dict[str, Any]:
        """With those that its id registers."""
        registered = self.maker.kwargs if isinstance(self.maker, EnvSpec) else {}
        return registered | self.kwargs | self.fixed_kwargs

    @property
    def batches_itself(self) -> bool:
        return self.vector is not None

    def as_vector(self, count: int) -> "EnvSource":
        """Its registered vector, with the arguments that `gymnasium.make_vec` gives."""
        assert self.vector is not None
        limit = self.cut_at or self.vector.max_episode_steps
        kwargs = {"num_envs": count} | ({"max_episode_steps": limit} if limit else {})
        entry_point: Any = self.vector.vector_entry_point
        maker = replace(self.vector, entry_point=entry_point, max_episode_steps=None)
        without_limits = replace(self, max_episode_steps=None, cut_at=None)
        return replace(without_limits, maker=maker, kwargs=kwargs, group_size=count, is_vector=True)

    @property
    def is_stock(self) -> bool:
        """Made of Gymnasium's, PyBullet's and our own code alone, which is known to behave."""
        is_stock_id = isinstance(self.maker, EnvSpec) and str(self.maker.entry_point).startswith(STOCK_MODULES)
        return is_stock_id and all(wrapper.is_stock for wrapper in self.wrappers)

    @property
    def is_from_python(self) -> bool:
        return self.maker is None or callable(self.maker)

    @property
    def recorded_wrappers(self) -> list[dict[str, Any]]:
        return [{wrapper.name: wrapper.kwargs} for wrapper in self.wrappers]

    def make_many(self, count: int, stack: ExitStack, render_mode: str | None = None) -> list[Env]:
        """Copies that close with the `stack`."""
        if self.is_isolated:
            return isolated(replace(self, is_isolated=False), count, stack, render_mode)
        return [stack.enter_context(self.make(render_mode)) for _ in range(count)]

    def make(self, render_mode: str | None = None, windows: Windows | None = None) -> Env:
        """A new environment, or a `Group`. One that cannot show `render_mode` comes with another, or none."""
        windows = windows or Windows(is_allowed=render_mode == "human")
        with ExitStack() as on_failure:
            if self.is_isolated:
                (env,) = self.make_many(1, on_failure, render_mode)
            else:
                with working_in(self.working_folder):
                    env = on_failure.enter_context(self._unwrapped(render_mode, windows))
                    env = env if isinstance(env, Group) else self._wrapped(env, windows)
                keep_working_in(self.working_folder, env)
                set_all(env, self.attributes)
            on_failure.pop_all()
        return env

    def _wrapped(self, env: Env, windows: Windows) -> Env:
        if self.cut_at:
            env = Cut(env, self.cut_at)
        for wrapper in self.wrappers:
            env = wrapper.around(env) if wrapper.is_stock else Adapter(wrapper.around(env), windows)
        methods = (getattr(layer, "action_masks", None) for layer in layers_of(env))
        method = next(filter(callable, methods), None)
        return MaskFromMethod(env, method) if method else env

    def _unwrapped(self, render_mode: str | None, windows: Windows) -> Env:
        if self.assets:
            from ppo.envs.bullet.assets import add_search_folders

            add_search_folders(self.assets)
        spec = self.maker if isinstance(self.maker, EnvSpec) else None
        if spec and str(spec.entry_point).startswith(STOCK_MODULES):
            kwargs = self._arguments(creator_of(spec), render_mode, windows)
            keep_mujoco_log_off_disk()
            env = gymnasium.make(spec, max_episode_steps=self.max_episode_steps, disable_env_checker=True, **kwargs)
            if bullet.is_reference(spec):
                from ppo.envs.bullet.reference import Reference

                return Reference(env)
            return env
        with windows:
            own = self.lent if self.maker is None else self._created(spec, render_mode, windows)
        limit, is_owned = self.max_episode_steps or (spec.max_episode_steps if spec else None), self.maker is not None
        if (is_vector := isinstance(own, VectorEnv)) or has_agents(own):
            kind = "a VectorEnv" if is_vector else "a PettingZoo environment"
            if self.wrappers:
                raise InputError(f"WRAPPERS cannot go around {kind}. Wrap it where you make it.")
            if is_vector and limit:
                raise InputError("MAX_EPISODE_STEPS cannot cut a VectorEnv's episodes. Give it a limit of its own.")
            if not is_vector:
                return Team(own, self.cut_at or limit, is_owned)
            return Vector(seedable(own, is_owned, self.is_for_evaluation), is_owned)
        inner_spec = spec and replace(spec, max_episode_steps=None, kwargs=spec.kwargs | self.kwargs)
        if inner_spec and isinstance(own, gymnasium.Env):
            own.unwrapped.spec = inner_spec
        env = Adapter(own, windows, inner_spec, owned=is_owned)
        if env.render_mode is None and render_mode in env.metadata["render_modes"]:
            env.unwrapped.render_mode = render_mode
        env = TimeLimit(env, limit) if limit else env
        for extra in spec.additional_wrappers if spec else ():
            env = cast(Env, load_env_creator(extra.entry_point)(env=env, **extra.kwargs or {}))
        return env

    def _created(self, spec: EnvSpec | None, render_mode: str | None, windows: Windows) -> Any:
        """The user's own object, just as their class or function returns it."""
        create = creator_of(spec) if spec else loaded(self.maker)
        kwargs = self._arguments(create, render_mode, windows)
        keep_mujoco_log_off_disk()
        try:
            return create(**kwargs)
        except TypeError as error:  # A function's **kwargs may lead to a class that takes no render_mode.
            if "render_mode" not in kwargs or "render_mode" in self.kwargs or "'render_mode'" not in str(error):
                raise
        return create(**{key: value for key, value in kwargs.items() if key != "render_mode"})

    def _arguments(self, create: Any, render_mode: str | None, windows: Windows) -> dict[str, Any]:
        """Each copy gets its own, so that one cannot change another's."""
        kwargs = copy.deepcopy(self.all_kwargs)
        if not accepts(create, "render_mode"):
            return kwargs
        is_named = accepts(create, "render_mode", by_name=True)
        given = kwargs.get("render_mode", is_named and inspect.signature(create).parameters["render_mode"].default)
        # The environment may make its observations of rendered pictures, and must then go on getting them.
        if kwargs.get("render_mode") == "rgb_array" or any("AddRenderObservation" in one.name for one in self.wrappers):
            render_mode = "rgb_array"
        modes = metadata_of(create)["render_modes"]  # A function, or a wrapper's class, does not say.
        if render_mode and (render_mode in modes or not isinstance(getattr(create, "metadata", None), dict)):
            return kwargs | {"render_mode": render_mode}
        if given == "human" and not windows.is_allowed:
            windows.was_asked = True
            return kwargs | {"render_mode": None}
        return kwargs
