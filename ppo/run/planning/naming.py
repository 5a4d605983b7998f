"""Name the task of a run that was given an environment in Python, and no `ENV_ID`."""

import inspect
from typing import Any

from ppo.envs import EnvSource, contract_of

_UNNAMED = "env"


def name_of_env(env: Any, kwargs: dict[str, Any]) -> str:
    """The environment's id or the name of its class, or of the function that makes it.

    A module other than the running script is named too, so that commands can make the environment again. `kwargs` are
    the `ENV_KWARGS`.
    """
    has_a_name = (inspect.isclass(env) or inspect.isroutine(env)) and env.__name__.isidentifier()
    if not has_a_name:  # The contract has the id or the class of what lies inside any wrappers.
        source = EnvSource.find(_UNNAMED, kwargs, max_episode_steps=None, env=env)
        return str(contract_of(source).made_of["task"])
    can_be_imported = env.__module__ != "__main__" and env.__qualname__ == env.__name__
    return f"{env.__module__}:{env.__name__}" if can_be_imported else str(env.__name__)
