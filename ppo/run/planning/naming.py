"""Name the task of a run that was given an environment in Python, and no `ENV_ID`."""

import inspect
from functools import partial
from typing import Any

from ppo.envs import EnvSource, contract_of

_UNNAMED = "env"


def name_of_env(env: Any) -> str:
    """The environment's id or the name of its class, or of the function that makes it.

    A module other than the running script is named too, so that commands can make the environment again.
    """
    maker = env.func if isinstance(env, partial) else env
    if not (inspect.isclass(maker) or inspect.isroutine(maker)) or not maker.__name__.isidentifier():
        # An object, or a lambda. The contract has the id or the class of what lies inside any wrappers.
        source = EnvSource.find(_UNNAMED, kwargs={}, max_episode_steps=None, env=env)
        return str(contract_of(source).made_of["task"])
    can_be_imported = maker.__module__ != "__main__" and maker.__qualname__ == maker.__name__
    if can_be_imported and maker is env:
        return f"{maker.__module__}:{maker.__name__}"
    return str(maker.__name__)
