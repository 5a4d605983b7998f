"""Make a source's environments where it says: in this process, or each in a process of its own.

A source is the recipe for a task's environments, and a copy is one environment made from it.
"""

from collections.abc import Sequence
from contextlib import ExitStack

from ppo.base.processes import stop_all
from ppo.envs.adapting.adapter import Env
from ppo.envs.making.in_process import make_here
from ppo.envs.making.isolation import Isolated, start_isolated
from ppo.envs.source import EnvSource


def make_copies(source: EnvSource, count: int, render_mode: str | None = None) -> list[Env]:
    """New environments, which the caller must close. If one cannot be made, those before it are closed."""
    if source.is_isolated:
        return start_isolated(source, count, render_mode)
    with ExitStack() as on_failure:
        envs = [on_failure.enter_context(make_here(source, render_mode)) for _ in range(count)]
        on_failure.pop_all()
    return envs


def make_env(source: EnvSource, render_mode: str | None = None) -> Env:
    """One new environment, which the caller must close."""
    return make_copies(source, 1, render_mode)[0]


def close_copies(envs: Sequence[Env]) -> None:
    """Close them all, even if one raises. Copies in processes of their own all stop at the same time."""
    stop_all([env.process for env in envs if isinstance(env, Isolated)])
    with ExitStack() as stack:
        for env in envs:
            stack.callback(env.close)
