"""`ppo convert`: find a task's entry in a file of the RL Zoo, and write it as params."""

import importlib.util
import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gymnasium.spaces import Discrete

from ppo.base import STDERR, STDOUT, InputError, did_you_mean, expanded, redirected
from ppo.config import Config, values
from ppo.config.files import read_params
from ppo.envs import EnvSource, action_space_of, as_bad_input, versions
from ppo.run.planning import make_plan
from ppo.spaces import ActionLayout
from ppo.storage import write_whole
from ppo.tools.switching.settings import lower_case, split_env_kwargs, translate, translate_task

ATARI_ACTIONS = 18
"""The most that a game has. The params are the same for any number."""

_FALLBACKS = ("atari", "default")
_ATARI_ID = re.compile(r"ale/|\w+noframeskip-v", re.IGNORECASE)
_VELOCITIES = {
    "CartPole": [1, 3],
    "MountainCar": [1],
    "MountainCarContinuous": [1],
    "Pendulum": [2],
    "LunarLander": [2, 3, 5],
    "LunarLanderContinuous": [2, 3, 5],
}
"""Where each task observes velocities. The Zoo's own ids, such as CartPoleNoVel-v1, show 0 there."""


def convert(file: Path, env_id: str | None) -> tuple[dict[str, Any], list[str]]:
    """The params, and lines for the user to read."""
    file = expanded(file)
    tree = read_params(file, is_pyyaml=True)
    is_named_by_user = env_id is not None
    notes: list[str] = []
    try:
        if any(name.lower() == "env_id" for name in tree):
            raise InputError("it has an ENV_ID, so it holds ppo's own params. Train on it as it is.")
        flags = {}
        if tree and all(isinstance(entry, Mapping) for entry in tree.values()):
            env_id, name = _choose(list(tree), env_id)
            entry = lower_case(tree[name])
            if name.lower() != env_id.lower():
                notes.append(f"{env_id} has no entry of its own, so this is {name}'s.")
        else:
            flags = _flags_beside(file)
            env_id, entry = _of_a_run(file, lower_case(tree), flags, env_id)
            name = env_id
        if ":" in env_id and not is_named_by_user:
            raise InputError(f"its task, {env_id}, names code to import. If you trust that, give it with --env.")
        with redirected(STDOUT, STDERR):  # Keep what the environment prints out of the JSON.
            params = _params_of(env_id, entry, flags, notes)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return params, notes


def _params_of(env_id: str, entry: dict[str, Any], flags: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """An entry as params. Unless they name wrappers to import, they are checked as `ppo train` would check them."""
    task = _task_of(env_id, entry, notes)
    if _is_atari(env_id) and importlib.util.find_spec("ale_py") is None:
        actions = ActionLayout(Discrete(ATARI_ACTIONS))
        notes.append("To train on it, first run: pip install ale-py")
        can_be_planned = False
    else:
        actions = _actions_of(task)
        can_be_planned = not any(":" in name for name in _wrapper_names(task))
    result = translate(entry, actions)
    params = {"ENV_ID": task["ENV_ID"]} | result.params | task
    if flags.get("eval_env_kwargs"):
        params["EVAL_ENV_KWARGS"] = _evaluation_kwargs(flags["eval_env_kwargs"], params, result.unequal)
    Config(**params)
    if can_be_planned:
        make_plan(params | {"ISOLATE_ENVS": False})
    notes += [f"No equal here for {line}" for line in result.unequal]
    return params


def _task_of(env_id: str, entry: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """The params that make the entry's environment."""
    translated = translate_task(entry).params
    task: dict[str, Any] = {
        key: translated[key] for key in ("ENV_KWARGS", "MAX_EPISODE_STEPS", "WRAPPERS") if key in translated
    }
    name, marker, version = env_id.partition("NoVel-v")
    if marker and name in _VELOCITIES:
        env_id = f"{name}-v{version}"
        task["WRAPPERS"] = [{"ZeroObservations": {"indices": _VELOCITIES[name]}}, *task.get("WRAPPERS", ())]
    if _is_retired(env_id):
        current = versions(env_id)[-1].id
        notes.append(f"{env_id} is no longer available, so the params name {current}.")
        env_id = current
    if ":" not in env_id and _is_atari(env_id) and not _ATARI_ID.match(env_id):
        env_id = f"ale_py:{env_id}"  # Training would not know where to look for it.
    if "AtariPreprocessing" in _wrapper_names(task) and "noframeskip" not in env_id.lower():
        task["ENV_KWARGS"] = {"frameskip": 1} | task.get("ENV_KWARGS", {})  # The wrapper skips.
    return {"ENV_ID": env_id} | task


def _is_retired(env_id: str) -> bool:
    """Whether a later version has replaced this one. Gymnasium keeps MuJoCo's early ids, but only to raise an error."""
    specs = versions(env_id)
    if not specs or _stem(env_id) == env_id or int(env_id.rpartition("-v")[2]) >= (specs[-1].version or 0):
        return False
    own = [spec for spec in specs if spec.id.lower() == env_id.lower()]
    return not own or getattr(own[0].entry_point, "__module__", "") == "gymnasium.envs"


def _is_atari(env_id: str) -> bool:
    bare = env_id.rpartition(":")[2].lower()
    if not versions(bare) and importlib.util.find_spec("ale_py"):
        importlib.import_module("ale_py")  # It also registers ids such as Pong-v4, which only their entry tells apart.
    is_registered_as_atari = any("AtariEnv" in str(spec.entry_point) for spec in versions(bare))
    return is_registered_as_atari or bool(_ATARI_ID.match(bare))


def _wrapper_names(params: Mapping[str, Any]) -> list[str]:
    return [name for wrapper in values.wrapper_list(params.get("WRAPPERS")) for name in wrapper]


def _evaluation_kwargs(given: Any, params: Mapping[str, Any], unequal: list[str]) -> dict[str, Any]:
    """The Zoo's replace the training's arguments, and ours are laid over them."""
    kwargs, limit = split_env_kwargs("eval_env_kwargs", given)
    kept = sorted(params.get("ENV_KWARGS", {}).keys() - kwargs.keys())
    if limit != params.get("MAX_EPISODE_STEPS"):
        kept.append("max_episode_steps")
    if kept:
        unequal.append(f"eval_env_kwargs: evaluations keep training's {', '.join(kept)}.")
    return kwargs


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
    if _is_atari(env_id):
        others.append("atari")
    if not (found := [name for name in (*others, "default") if name in names]):
        raise InputError(f"it has no entry for {env_id}.{did_you_mean(env_id, tasks) or f' It has {listed}.'}")
    return env_id, found[0]


def _stem(env_id: str) -> str:
    return re.sub(r"-v\d+$", "", env_id)


def _flags_beside(file: Path) -> dict[str, Any]:
    """A run's config.yml lacks what was given on the command line. That is in args.yml, beside it."""
    beside = file.with_name("args.yml")
    flags = read_params(beside, is_pyyaml=True) if beside.is_file() else {}
    if flags.get("algo", "ppo") not in ("ppo", "ppo_lstm"):
        raise InputError(f"{beside} says that this run is of {flags['algo']}. Give one of PPO.")
    return flags


def _of_a_run(
    file: Path, config: dict[str, Any], flags: dict[str, Any], env_id: str | None
) -> tuple[str, dict[str, Any]]:
    """The task of a run, and its settings with its command line's laid over them."""
    folder = file.absolute().parent.name
    env_id = env_id or flags.get("env") or (folder if _stem(folder) != folder else None)
    if not env_id:
        raise InputError("it does not name its task. Give that with --env.")
    entry = dict(config)
    for name, least in (("n_timesteps", 1), ("seed", 0)):  # Less than that means that it was not given.
        if isinstance(flags.get(name), int) and flags[name] >= least:
            entry[name] = flags[name]
    if flags.get("env_kwargs"):
        entry["env_kwargs"] = flags["env_kwargs"]
    return values.spelling(env_id), entry


def _actions_of(task: dict[str, Any]) -> ActionLayout:
    """The task's actions, whose ranges set the noise. No wrapper is used whose module would have to be imported."""
    env_id = task["ENV_ID"]
    wrappers = [one for one in values.wrapper_list(task.get("WRAPPERS")) if ":" not in next(iter(one))]
    if len(wrappers) < len(task.get("WRAPPERS", ())):  # Those for observations may build on one that is left out.
        wrappers = [one for one in wrappers if next(iter(one)).endswith("Action")]
    kwargs = task.get("ENV_KWARGS", {})
    try:
        source = EnvSource.find(env_id, kwargs, task.get("MAX_EPISODE_STEPS"), wrappers=wrappers)
    except InputError as error:
        raise InputError(str(error).replace("ENV_ID", "the task").replace(', write "', ', give --env "')) from None
    with as_bad_input(env_id, "env_kwargs and env_wrapper"):
        space = action_space_of(source)
    return ActionLayout(space)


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
