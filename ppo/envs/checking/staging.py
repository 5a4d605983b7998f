"""Ask a robot's task for the world in which its controller is rehearsed."""

from contextlib import closing
from typing import Any

from ppo.base import InputError
from ppo.envs.blaming import as_bad_input
from ppo.envs.checking.wrapping import opened_up
from ppo.envs.finding.hooks import Hooks
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource


def own_stage(source: EnvSource) -> dict[str, Any]:
    """What the task's `ppo_stage` hook returns. A task without that hook is refused."""
    with as_bad_input(source.name, kwargs=source.kwargs), closing(make_here(source)) as env, opened_up(env) as layers:
        stage = Hooks.of(layers).stage
        if stage is None:
            raise InputError(f"{source.name} is not one of the robots' tasks, so it cannot be rehearsed.")
        return stage()
