"""Find the settings for one task in a file of the RL Zoo: its `ppo.yml`, or the `config.yml` of one of its runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppo.base import InputError, did_you_mean
from ppo.config import values
from ppo.config.files import read_params
from ppo.tools.switching.zoo_tasks import is_atari, without_version

_SHARED_ENTRIES = ("atari", "default")
"""The names of entries that serve many tasks."""

MAX_LISTED = 8
"""The most tasks that an error lists."""


@dataclass(frozen=True)
class Entry:
    """What the Zoo would train one task with."""

    env_id: str
    name: str
    """The name that the settings stand under. It is not the task's if that has no entry of its own."""
    settings: dict[str, Any]
    """The settings, by name in lower case."""
    eval_env_kwargs: object = None
    """The environment's arguments in evaluations, if a run's command line gave any."""


def find_entry(file: Path, content: Mapping[str, Any], env_id: str | None) -> Entry:
    """The entry for a task in the `content` of a file. `env_id` may be None if the file tells which task it is for."""
    if any(name.lower() == "env_id" for name in content):
        raise InputError("it has an ENV_ID, so it holds ppo's own params. Train on it as it is.")
    has_entry_per_task = content and all(isinstance(value, Mapping) for value in content.values())
    if has_entry_per_task:
        return _entry_among_many(content, env_id)
    return _entry_of_run(file, content, env_id)


def _entry_among_many(entries: Mapping[str, Mapping[str, Any]], env_id: str | None) -> Entry:
    """A task's own entry, or that of another of its versions, or else the shared one that the Zoo would take."""
    tasks = [name for name in entries if name not in _SHARED_ENTRIES]
    if env_id is None and len(tasks) != 1:
        hint = f" It has entries for {_listed(tasks)}." if tasks else ""
        raise InputError(f"name the task with --env.{hint}")
    env_id = (env_id or tasks[0]).strip()
    if env_id.lower() in _SHARED_ENTRIES:
        raise InputError(f'"{env_id}" is an entry for many tasks. Name one with --env, such as ALE/Pong-v5.')

    module, colon, typed_name = env_id.rpartition(":")
    for name in tasks:
        if name.lower() == typed_name.lower():
            return Entry(env_id=f"{module}{colon}{name}", name=name, settings=_in_lower_case(entries[name]))

    stand_ins = [name for name in tasks if without_version(name.lower()) == without_version(typed_name.lower())]
    if is_atari(env_id):
        stand_ins.append("atari")
    stand_ins.append("default")
    for name in stand_ins:
        if name in entries:
            return Entry(env_id=env_id, name=name, settings=_in_lower_case(entries[name]))

    hint = did_you_mean(env_id, tasks) or f" It has {_listed(tasks)}."
    raise InputError(f"it has no entry for {env_id}.{hint}")


def _entry_of_run(file: Path, content: Mapping[str, Any], env_id: str | None) -> Entry:
    """The settings in a run's `config.yml`, with those of its command line laid over them."""
    flags = _flags_beside(file)
    settings = _in_lower_case(content)

    env_id = env_id or flags.get("env")
    if not env_id:
        folder_name = file.absolute().parent.name  # The Zoo names that folder after the task.
        if without_version(folder_name) == folder_name:
            raise InputError("it does not name its task. Give that with --env.")
        env_id = folder_name

    # A flag that was not given is recorded as -1.
    if isinstance(flags.get("n_timesteps"), int) and flags["n_timesteps"] >= 1:
        settings["n_timesteps"] = flags["n_timesteps"]
    if isinstance(flags.get("seed"), int) and flags["seed"] >= 0:
        settings["seed"] = flags["seed"]
    if flags.get("env_kwargs"):
        settings["env_kwargs"] = flags["env_kwargs"]

    name = values.spelling(env_id)
    return Entry(env_id=name, name=name, settings=settings, eval_env_kwargs=flags.get("eval_env_kwargs"))


def _flags_beside(file: Path) -> dict[str, Any]:
    """The command line of a run, from the `args.yml` beside its `config.yml`. Empty if there is none."""
    path = file.with_name("args.yml")
    if not path.is_file():
        return {}
    flags = read_params(path, is_pyyaml=True)
    if flags.get("algo", "ppo") not in ("ppo", "ppo_lstm"):
        raise InputError(f"{path} says that this run is of {flags['algo']}. Give one of PPO.")
    return flags


def _in_lower_case(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with their names in lower case. Raises `InputError` if two names then clash."""
    lowered = {name.lower(): value for name, value in settings.items()}
    if len(lowered) < len(settings):
        raise InputError("a key is given twice, in different letter cases. Keep one.")
    return lowered


def _listed(tasks: list[str]) -> str:
    """The first few tasks' names, and how many more there are."""
    text = ", ".join(tasks[:MAX_LISTED])
    if len(tasks) > MAX_LISTED:
        text += f" and {len(tasks) - MAX_LISTED} more"
    return text
