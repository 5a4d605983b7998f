"""The recipe for a task's environments.

A copy is one environment made from it. A policy's contract is the record, stored with the policy, of what it depends on
beside its spaces. That includes the arguments that make its task the same again, such as the order of a robot's joints.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec

from ppo.base import accepts
from ppo.base.old_defaults import OldDefaults
from ppo.envs.adapting.working_folder import working_in
from ppo.envs.adapting.wrappers import Wrapper
from ppo.envs.blaming import as_bad_input
from ppo.envs.finding.hooks import Hooks
from ppo.envs.finding.lookup import Maker, look_up
from ppo.envs.finding.stock import STOCK_MODULES


@dataclass(frozen=True)
class EnvSource:
    """How to make a task's environments. It holds nothing that was found by making one, and can be sent to a worker."""

    name: str
    """The `ENV_ID`, with the full path of any file that it names."""
    maker: Maker | None
    """An id's spec, a class or function, or the name of one in a file. None if the environment is `lent`."""
    kwargs: dict[str, Any] = field(default_factory=dict)
    max_episode_steps: int | None = None
    wrappers: tuple[Wrapper, ...] = ()
    lent: Any = None
    """In place of a maker: the one environment that the caller made, and still owns."""
    is_isolated: bool = False
    """Each copy lives in a process of its own."""
    timeout: float | None = None
    """How long an isolated copy may take to answer."""
    assets: tuple[Path, ...] = ()
    """More folders in which PyBullet finds models."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """Attributes to set on each copy once it is made."""
    is_for_evaluation: bool = False
    """Its episodes are to be scored, so they must be whole and pay the task's own rewards."""
    cut_at: int | None = None
    """Episodes end at this step, in place of the task's limit. What the task shows stays as it is."""
    fixed_kwargs: dict[str, Any] = field(default_factory=dict)
    """The arguments that a policy's contract has recorded for its task. They override the `kwargs`."""
    old_defaults: OldDefaults | None = field(default=None, compare=False)
    """Set if the task is to have the defaults of ppo 0.1, for a policy that learned with them."""
    folder: Path | None = None
    """The folder of the params file."""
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
        """The source that `env_id` names, unless the caller gives an `env`, or a class or function that makes one.

        `beside` is the params file's folder, where relative files are looked for. A task with the method `ppo_kwargs`
        completes its own `kwargs`, as by turning a model's name into a full path.
        """
        with as_bad_input(env_id, "WRAPPERS"), working_in(working_folder):
            found_wrappers = tuple(Wrapper.find(entry, beside) for entry in wrappers)
        source = cls(
            name=env_id,
            maker=None,
            kwargs=kwargs,
            max_episode_steps=max_episode_steps,
            wrappers=found_wrappers,
            folder=beside,
            working_folder=working_folder,
        )
        is_maker = _is_maker(env)
        if env is not None and not is_maker:
            return replace(source, lent=env)

        with as_bad_input(env_id), working_in(working_folder):
            if is_maker:
                source = replace(source, maker=env)
            else:
                name, maker = look_up(env_id, beside)
                source = replace(source, name=name, maker=maker)
            complete_kwargs = source.hooks.kwargs
            if complete_kwargs:
                source = replace(source, kwargs=complete_kwargs(kwargs, beside))
        return source

    def with_env(self, env: Any) -> "EnvSource":
        """This source with another environment of the caller's, or a class or function that makes one.

        The wrappers and the time limit stay. A class or function gets those of the arguments that it takes.
        """
        if not _is_maker(env):
            return replace(self, maker=None, lent=env, kwargs={}, is_isolated=False)
        kwargs = {name: value for name, value in self.kwargs.items() if accepts(env, name)}
        return replace(self, maker=env, lent=None, kwargs=kwargs)

    def with_old_defaults(self, are_wanted: bool) -> "EnvSource":
        """This source with the defaults of ppo 0.1, or with today's. Only the robots' tasks have others."""
        return replace(self, old_defaults=(self.old_defaults or OldDefaults()) if are_wanted else None)

    def with_fixed_kwargs(
        self, arguments: Mapping[str, Any], changed: Collection[str] = (), only: Collection[str] | None = None
    ) -> "EnvSource":
        """This source with the `arguments` from a policy's contract, so that it makes the task that the policy knows.

        Those that the user has `changed` on purpose are left out, and so are all but `only`, if that is given.

        They come from the task's method `ppo_controller`, so only a class that has it is known to take them. Any other
        maker, such as a function, gets none.
        """
        hooks = self.hooks
        names = [name for name in arguments if name not in changed and (only is None or name in only)]
        if not hooks.controller:
            fixed = {}
        elif hooks.keep:
            fixed = hooks.keep(arguments, names=names, changed=changed, kwargs=self.kwargs)
        else:
            fixed = {name: arguments[name] for name in names}
        return replace(self, fixed_kwargs=fixed)

    @property
    def hooks(self) -> Hooks:
        """The task's `ppo_*` methods, as far as they are known before an environment is made."""
        return Hooks.of_maker(self.maker)

    @property
    def all_kwargs(self) -> dict[str, Any]:
        """The arguments that an environment is made with, those that its id registers included."""
        registered = self.maker.kwargs if isinstance(self.maker, EnvSpec) else {}
        return registered | self.kwargs | self.fixed_kwargs

    @property
    def is_lent(self) -> bool:
        """Whether there is only the caller's one object. It may be hardware, and no second copy can be made."""
        return self.lent is not None

    @property
    def has_stock_id(self) -> bool:
        """Whether the environment itself, without its wrappers, is one of Gymnasium's or PyBullet's."""
        return isinstance(self.maker, EnvSpec) and str(self.maker.entry_point).startswith(STOCK_MODULES)

    @property
    def is_stock(self) -> bool:
        """Whether it is made of Gymnasium's, PyBullet's and our own code alone, which is known to behave."""
        return self.has_stock_id and all(wrapper.is_stock for wrapper in self.wrappers)

    @property
    def is_from_python(self) -> bool:
        """Whether the caller passed an object, a class or a function, and not a name that can be looked up again."""
        return self.maker is None or callable(self.maker)

    @property
    def recorded_wrappers(self) -> list[dict[str, Any]]:
        """The wrappers as the `WRAPPERS` of a params file would give them."""
        return [{wrapper.name: wrapper.kwargs} for wrapper in self.wrappers]


def _is_maker(env: Any) -> bool:
    """Whether the caller's `env` is a class or function that makes environments, and not an environment."""
    is_function = callable(env) and not hasattr(env, "step")
    return isinstance(env, type) or is_function
