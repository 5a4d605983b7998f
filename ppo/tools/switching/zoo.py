"""`ppo convert`: turn a task's entry in a file of the RL Zoo into params, and write them.

An entry is the Zoo's settings for one task. To plan params is to check them against their task, which makes it.
"""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gymnasium.spaces import Discrete

from ppo.base import STDERR, STDOUT, InputError, expanded, redirected
from ppo.config import Config
from ppo.config.files import read_params
from ppo.run.planning import make_plan
from ppo.spaces import ActionLayout
from ppo.storage import write_whole
from ppo.tools.switching.settings import translate
from ppo.tools.switching.task_settings import split_env_kwargs
from ppo.tools.switching.zoo_files import Entry, find_entry
from ppo.tools.switching.zoo_tasks import actions_of, has_atari_games, imports_wrappers, is_atari, task_params

ATARI_ACTIONS = 18
"""The most actions that an Atari game has. The params are the same for any number."""


class Conversion(NamedTuple):
    """An entry of the Zoo, converted."""

    params: dict[str, Any]
    notes: list[str]
    """Lines for the user to read, such as what has no equal here."""


def convert(file: Path, env_id: str | None) -> Conversion:
    """Convert a task's settings in one of the Zoo's files. `env_id` may be None if the file tells its task."""
    file = expanded(file)
    content = read_params(file, is_pyyaml=True)
    try:
        entry = find_entry(file, content, env_id)
        if ":" in entry.env_id and env_id is None:
            raise InputError(f"its task, {entry.env_id}, names code to import. If you trust that, give it with --env.")
        with redirected(STDOUT, STDERR):  # Keep what the environment prints out of the JSON.
            return _convert_entry(entry)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def as_json(params: Mapping[str, Any]) -> str:
    """The params as a JSON object, with one line for each key."""
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in params.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def write_params(params: Mapping[str, Any], out: Path) -> None:
    """Write the params to a new file, as JSON or YAML according to its suffix."""
    from ruamel.yaml import YAML

    out = expanded(out)
    suffix = out.suffix.lower()
    if suffix not in (".json", ".yaml", ".yml"):
        raise InputError(f"--out {out}: end its name in .json or .yaml.")
    if out.exists():
        raise InputError(f"--out {out} exists. Choose another name, or remove it.")

    text = as_json(params)
    if suffix != ".json":
        stream = io.StringIO()
        YAML().dump(json.loads(text), stream)
        text = stream.getvalue()
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, text.encode())


def _convert_entry(entry: Entry) -> Conversion:
    """An entry as params. Where their task can be made without running the file's code, they are planned as a check."""
    notes = []
    if entry.name.lower() != entry.env_id.lower():
        notes.append(f"{entry.env_id} has no entry of its own, so this is {entry.name}'s.")
    task = task_params(entry.env_id, entry.settings, notes)

    lacks_its_game = is_atari(entry.env_id) and not has_atari_games()
    if lacks_its_game:
        actions = ActionLayout(Discrete(ATARI_ACTIONS))
        notes.append("To train on it, first run: pip install ale-py")
    else:
        actions = actions_of(task)

    translation = translate(entry.settings, actions)
    params = {"ENV_ID": task["ENV_ID"]} | translation.params | task  # The first dict only puts ENV_ID at the top.
    if entry.eval_env_kwargs:
        params["EVAL_ENV_KWARGS"] = _evaluation_kwargs(entry.eval_env_kwargs, params, translation.differences)

    Config(**params)  # It checks each value.
    if not lacks_its_game and not imports_wrappers(task):
        # Only to see that the params fit the task. Whether its copies share state is slow to find, so that is skipped.
        make_plan(params | {"ISOLATE_ENVS": False})
    notes += [f"No equal here for {difference}" for difference in translation.differences]
    return Conversion(params, notes)


def _evaluation_kwargs(given: object, params: Mapping[str, Any], differences: list[str]) -> dict[str, Any]:
    """The Zoo's `eval_env_kwargs` as our `EVAL_ENV_KWARGS`, for a run with these `params`.

    Theirs replace training's arguments, and ours are laid over them. Where that matters, `differences` gains a line.
    """
    kwargs, time_limit = split_env_kwargs("eval_env_kwargs", given)
    kept_from_training = sorted(name for name in params.get("ENV_KWARGS", {}) if name not in kwargs)
    if time_limit != params.get("MAX_EPISODE_STEPS"):
        kept_from_training.append("max_episode_steps")
    if kept_from_training:
        differences.append(f"eval_env_kwargs: evaluations keep training's {', '.join(kept_from_training)}.")
    return kwargs
