"""From the id of a task in the RL Zoo to params that make that task here.

An entry is the Zoo's settings for one task. `versions` gives the specs of an id's registered versions, oldest first.
"""

import importlib.util
import re
from collections.abc import Mapping
from typing import Any

from ppo.base import InputError
from ppo.config import values
from ppo.envs import EnvSource, action_space_of, as_bad_input, versions
from ppo.spaces import ActionLayout
from ppo.tools.switching.task_settings import translate_task

_ATARI_ID = re.compile(r"ale/|\w+noframeskip-v", re.IGNORECASE)
"""The start of an id that is plainly an Atari game's, such as ALE/Pong-v5 or PongNoFrameskip-v4."""

_VELOCITY_INDICES = {
    "CartPole": [1, 3],
    "MountainCar": [1],
    "MountainCarContinuous": [1],
    "Pendulum": [2],
    "LunarLander": [2, 3, 5],
    "LunarLanderContinuous": [2, 3, 5],
}
"""Where each task observes velocities. The Zoo's own ids, such as CartPoleNoVel-v1, show 0 there."""


def task_params(env_id: str, settings: Mapping[str, Any], notes: list[str]) -> dict[str, Any]:
    """`ENV_ID` and the other params that make an entry's environment. What the user should know goes into `notes`."""
    translated = translate_task(settings).params
    task = {key: value for key, value in translated.items() if key in ("ENV_KWARGS", "MAX_EPISODE_STEPS", "WRAPPERS")}

    name, no_velocity_marker, version = env_id.partition("NoVel-v")
    if no_velocity_marker and name in _VELOCITY_INDICES:
        env_id = f"{name}-v{version}"
        hide_velocities = {"ZeroObservations": {"indices": _VELOCITY_INDICES[name]}}
        task["WRAPPERS"] = [hide_velocities, *task.get("WRAPPERS", ())]

    if _is_retired(env_id):
        current = versions(env_id)[-1].id
        notes.append(f"{env_id} is no longer available, so the params name {current}.")
        env_id = current

    if ":" not in env_id and is_atari(env_id) and not _ATARI_ID.match(env_id):
        env_id = f"ale_py:{env_id}"  # Training would not know where to look for it.
    if "AtariPreprocessing" in _wrapper_names(task) and "noframeskip" not in env_id.lower():
        task["ENV_KWARGS"] = {"frameskip": 1} | task.get("ENV_KWARGS", {})  # The wrapper skips, so the game must not.
    return {"ENV_ID": env_id} | task


def imports_wrappers(task: Mapping[str, Any]) -> bool:
    """Whether a task's params name a wrapper as `module:Class`, so that making it would run that module."""
    return any(":" in name for name in _wrapper_names(task))


def actions_of(task: Mapping[str, Any]) -> ActionLayout:
    """Make the task that these params name, to see its actions. No wrapper's module is imported."""
    env_id = task["ENV_ID"]
    wrappers = list(values.wrapper_list(task.get("WRAPPERS")))
    if imports_wrappers(task):
        # A wrapper of observations may build on one that is left out, so only those of actions stay.
        named = zip(_wrapper_names(task), wrappers, strict=True)
        wrappers = [wrapper for name, wrapper in named if ":" not in name and name.endswith("Action")]
    try:
        source = EnvSource.find(env_id, task.get("ENV_KWARGS", {}), task.get("MAX_EPISODE_STEPS"), wrappers=wrappers)
    except InputError as error:
        # The message is about a params file, and this user has given a flag.
        message = str(error).replace("ENV_ID", "the task").replace(', write "', ', give --env "')
        raise InputError(message) from None
    with as_bad_input(env_id, "env_kwargs and env_wrapper"):
        space = action_space_of(source)
    return ActionLayout(space)


def is_atari(env_id: str) -> bool:
    """Whether an id is that of an Atari game, by its spelling or by how it is registered."""
    name = env_id.rpartition(":")[2].lower()
    if not versions(name) and has_atari_games():
        importlib.import_module("ale_py")  # It also registers ids such as Pong-v4, which only their entry tells apart.
    is_registered_as_atari = any("AtariEnv" in str(spec.entry_point) for spec in versions(name))
    return is_registered_as_atari or bool(_ATARI_ID.match(name))


def has_atari_games() -> bool:
    """Whether the package with the Atari games is installed."""
    return importlib.util.find_spec("ale_py") is not None


def without_version(env_id: str) -> str:
    """An id without its version: `Hopper` for `Hopper-v4`."""
    return re.sub(r"-v\d+$", "", env_id)


def _is_retired(env_id: str) -> bool:
    """Whether this version of a task can no longer be made, and a later one can."""
    specs = versions(env_id)
    if not specs or without_version(env_id) == env_id:
        return False
    version = int(env_id.rpartition("-v")[2])
    latest_version = specs[-1].version or 0
    if version >= latest_version:
        return False
    for spec in specs:
        if spec.id.lower() == env_id.lower():
            # Gymnasium keeps MuJoCo's early ids, but only with a function of this module that raises an error.
            return getattr(spec.entry_point, "__module__", "") == "gymnasium.envs"
    return True  # It is no longer registered at all.


def _wrapper_names(task: Mapping[str, Any]) -> list[str]:
    """The name of each wrapper in a task's params."""
    return [name for wrapper in values.wrapper_list(task.get("WRAPPERS")) for name in wrapper]
