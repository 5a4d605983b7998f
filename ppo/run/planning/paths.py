"""Find the files that a run's params name, so that the run records their full paths."""

from pathlib import Path
from typing import Any

from ppo.base import InputError, existing, expanded, find_file
from ppo.base.texts import split_file_name
from ppo.config import FROM_PYTHON, Config, Is, fields_that, key_of
from ppo.config.foreign import refuse_if_sb3
from ppo.config.keys import as_json_value
from ppo.config.layers import Kind, Layer
from ppo.envs import EnvSource, as_bad_input
from ppo.playing.entrants import is_stored


def full_paths(config: Config, source: EnvSource, beside: Path | None, is_resumed: bool) -> Layer:
    """A layer of params, to go over the others, with the full path of each file that they name.

    It has only the params that this changes. The `source`, the recipe for the environments, has found the task's own
    files already. `beside` is the folder of the params file. A resumed run no longer needs the files that it started
    from, so those are not looked for.
    """
    found: dict[str, Any] = {"env_id": source.name, "wrappers": source.recorded_wrappers, "env_kwargs": source.kwargs}
    complete_kwargs = source.hooks.kwargs  # The task's `ppo_kwargs`, if any, which finds its files.
    if config.eval_env_kwargs and complete_kwargs:
        with as_bad_input(source.name, "EVAL_ENV_KWARGS"):
            completed = complete_kwargs(source.kwargs | config.eval_env_kwargs, beside)
        found["eval_env_kwargs"] = {name: completed.get(name, given) for name, given in config.eval_env_kwargs.items()}
    for name in ("actor_body", "critic_body"):
        network = getattr(config, name)
        if network and network != FROM_PYTHON:
            found[name] = _located_network(network, beside, key_of(name))
    for name in fields_that(Is.PATH):
        if getattr(config, name) and not is_resumed:
            found[name] = located_path(getattr(config, name), beside, key_of(name))
    if config.baseline and config.baseline != FROM_PYTHON:
        found["baseline"] = _located_subject(config.baseline, beside)
    changed = {name: value for name, value in found.items() if value != as_json_value(getattr(config, name))}
    return Layer(Kind.PATHS, "the files that were found", changed)


def _located_network(name: str, beside: Path | None, key: str) -> str:
    """A name such as "networks.py:make", with its file's full path. It is not imported, as it would load TensorFlow."""
    _, colon, function = name.rpartition(":")
    if not (colon and function.isidentifier()):
        raise InputError(f'{key} must name a function or class, as in "networks.py:make_body", not "{name}".')
    file, member = split_file_name(name)
    if not member:  # It names a module.
        return name
    return f"{find_file(expanded(file), beside, key)}{member}"


def _located_subject(name: str, beside: Path | None) -> str:
    """The name of a run, a policy or a rule, with its full path if it has a file."""
    if is_stored(name, beside):
        path = Path(located_path(name, beside, "BASELINE"))
        policy = path / "policy.npz"  # The run keeps a copy of a file that its params name, but not of a folder.
        return str(policy if policy.is_file() else path)
    file, member = split_file_name(name)
    if member:
        return f"{find_file(expanded(file), beside, 'BASELINE')}{member}"
    return name


def located_path(name: str, beside: Path | None, key: str) -> str:
    """The full path of the run, policy or collection that the param `key` names."""
    path = expanded(name)
    refuse_if_sb3(path, key)
    found = existing(path, beside)
    if found is None:
        raise InputError(f"{key}: {path} does not exist. Correct the path.")
    return str(found)
