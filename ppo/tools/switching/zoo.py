"""`ppo convert`: find a task's entry in a file of the RL Zoo, and write it as params."""

import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ppo.base import STDERR, STDOUT, InputError, did_you_mean, expanded, redirected
from ppo.config import Config, values
from ppo.config.files import read_params
from ppo.envs import EnvSource, as_bad_input
from ppo.envs.ids import versions
from ppo.spaces import ActionLayout
from ppo.storage import write_whole
from ppo.tools.switching.settings import lower_case, translate, wrappers_of

_FALLBACKS = ("atari", "default")


def convert(file: Path, env_id: str | None) -> tuple[dict[str, Any], list[str]]:
    """The params, and lines for the user to read."""
    tree, notes = read_params(file := expanded(file), is_pyyaml=True), list[str]()
    try:
        if any(name.lower() == "env_id" for name in tree):
            raise InputError("it has an ENV_ID, so it holds ppo's own params. Train on it as it is.")
        if tree and all(isinstance(entry, Mapping) for entry in tree.values()):
            env_id, name = _choose(list(tree), env_id)
            entry = dict(tree[name])
            notes += [f"{env_id} has no entry of its own, so this is {name}'s."] * (name.lower() != env_id.lower())
        else:
            env_id, entry = _of_a_run(file, tree, env_id)
            name = env_id
        result = translate(entry := lower_case(entry), _actions_of(env_id, entry, name == "default", notes))
        if env_id.startswith("ALE/") and "AtariPreprocessing" in result.params.get("WRAPPERS", ()):
            result.params["ENV_KWARGS"] = {"frameskip": 1} | result.params.get("ENV_KWARGS", {})  # The wrapper skips.
        Config(**(params := {"ENV_ID": env_id} | result.params))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return params, notes + [f"No equal here for {line}" for line in result.unequal]


def _choose(names: list[str], env_id: str | None) -> tuple[str, str]:
    """The task, and its entry: its own, that of another of its versions, or else the one that the Zoo would take."""
    tasks = [name for name in names if name not in _FALLBACKS]
    listed = ", ".join(tasks[:8]) + f" and {len(tasks) - 8} more" * (len(tasks) > 8)
    if env_id is None and len(tasks) != 1:
        raise InputError(f"name the task with --env.{f' It has entries for {listed}.' * bool(tasks)}")
    if (env_id := (env_id or tasks[0]).strip()).lower() in _FALLBACKS:
        raise InputError(f'"{env_id}" is an entry for many tasks. Name one with --env, such as ALE/Pong-v5.')
    bare = env_id.rpartition(":")[2].lower()
    if own := next((name for name in tasks if name.lower() == bare), None):
        return env_id[: -len(bare)] + own, own
    others = [name for name in tasks if _stem(name.lower()) == _stem(bare)]
    others += ["atari"] * bool(re.match(r"ale/|\w+noframeskip-v", bare))
    if not (found := [name for name in (*others, "default") if name in names]):
        raise InputError(f"it has no entry for {env_id}.{did_you_mean(env_id, tasks) or f' It has {listed}.'}")
    return env_id, found[0]


def _stem(env_id: str) -> str:
    return re.sub(r"-v\d+$", "", env_id)


def _of_a_run(file: Path, entry: dict[str, Any], env_id: str | None) -> tuple[str, dict[str, Any]]:
    """A run's config.yml lacks what was given on the command line. That is in args.yml, beside it."""
    beside = file.with_name("args.yml")
    flags = read_params(beside, is_pyyaml=True) if beside.is_file() else {}
    if flags.get("algo", "ppo") not in ("ppo", "ppo_lstm"):
        raise InputError(f"{beside} says that this run is of {flags['algo']}. Give one of PPO.")
    folder = file.absolute().parent.name
    if not (env_id := env_id or flags.get("env") or (folder if _stem(folder) != folder else None)):
        raise InputError("it does not name its task. Give that with --env.")
    if isinstance(steps := flags.get("n_timesteps"), int) and steps > 0:
        entry = entry | {"n_timesteps": steps}
    return values.spelling(env_id), entry | {name: flags[name] for name in ("env_kwargs", "seed") if flags.get(name)}


def _actions_of(env_id: str, entry: dict[str, Any], is_needed: bool, notes: list[str]) -> ActionLayout | None:
    """Of the file's wrappers, only Gymnasium's for actions are used, so that no module that it names is imported."""
    named = values.wrapper_list(wrappers_of(entry.get("env_wrapper"), []))
    wrappers = [one for one in named for name in one if name.endswith("Action") and name.isidentifier()]
    kwargs = entry["env_kwargs"] if isinstance(entry.get("env_kwargs"), dict) else {}
    try:
        with redirected(STDOUT, STDERR), as_bad_input(env_id):  # Keep what it prints out of the JSON.
            source = EnvSource.find(env_id, values.arguments(kwargs), None, wrappers=wrappers)
            with source.make() as env:
                return ActionLayout(env.action_space)
    except InputError as error:
        if is_needed:  # Or a mistyped id would get the default entry.
            raise
        notes.append(f"Warning: {str(error).splitlines()[0]} Any Box action is taken to lie between -1 and 1.")
        notes += [f"For the current version, add --env {one.id}." for one in versions(env_id)[-1:] if one.id != env_id]
    return None


def as_json(params: Mapping[str, Any]) -> str:
    """A line for each key."""
    return "{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in params.items()) + "\n}\n"


def write_params(params: Mapping[str, Any], out: Path) -> None:
    from ruamel.yaml import YAML

    if (out := expanded(out)).suffix.lower() not in (".json", ".yaml", ".yml"):
        raise InputError(f"--out {out}: end its name in .json or .yaml.")
    if out.exists():
        raise InputError(f"--out {out} exists. Choose another name, or remove it.")
    text = as_json(params)
    if out.suffix.lower() != ".json":
        YAML().dump(json.loads(text), stream := io.StringIO())
        text = stream.getvalue()
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, text.encode())
