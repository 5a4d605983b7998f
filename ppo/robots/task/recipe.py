"""The training params that every task brings, and a task's arguments as a run records them."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from ppo.base import existing, expanded
from ppo.robots.task.base import Task
from ppo.robots.task.observing import TRUTH
from ppo.robots.task.terms import Terms
from ppo.robots.task.user_functions import with_files_located

Params = dict[str, object]

_NAMING_FILES = ("model", "terrain", "object")
_ARGUMENTS_OF_A_BATCH = ("num_envs", "max_episode_steps", "is_drawn")


def shared_params(task: Task) -> Params:
    """The params that suit every robot's task, from a batch of one. A task's own recipe adds to them."""
    has_truth = bool(task.terms.critic_observations)
    params: Params = {
        # `TRUTH` is the observation's key for what no real sensor measures. It is absent if the user drops it all.
        "CRITIC_ONLY": [TRUTH] if has_truth else [],
        "NUM_WORKERS": 0,  # The batch has threads of its own.
        "ISOLATE_ENVS": False,  # These tasks share no state, so the check for that is skipped.
        "ADAPT": False,  # A robot's rate and rewards are known, so its recipe sets the noise and the horizon.
        "ACTIVATION": "elu",
        "NOISE_BETA": 0,  # White exploration noise.
        "ACTOR_HU": [128, 128],
        "CRITIC_HU": [128, 128],
        "NUM_ENVS": 256,
        "NUM_TRAIN_EPOCHS": 4,
        "MINIBATCH_SIZE": 512,
        "ACTOR_LR": [5e-4, 0],
        "EVAL_EVERY": 200,  # Iterations.
    }
    if task.settings.rate:  # An episode keeps its seconds.
        params["MAX_EPISODE_STEPS"] = round(task.episode_steps * type(task).dt / task.dt)
    return params


def discount_at_rate(usual_gamma: float, task: Task) -> float:
    """The discount that looks as many seconds ahead at a task's rate as `usual_gamma` does at its usual one."""
    return round(usual_gamma ** (task.dt / type(task).dt), 6)


def settings_among(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A batch's arguments, without those that are not `ENV_KWARGS`."""
    return {name: value for name, value in kwargs.items() if name not in _ARGUMENTS_OF_A_BATCH}


def with_full_paths(kwargs: Mapping[str, Any], beside: Path | None) -> dict[str, Any]:
    """A task's arguments with the full path of each file, so that its run can be opened from any folder.

    `beside` is the folder of the params file, if there is one, where files are looked for first.
    """
    completed = dict(kwargs)
    for name in _NAMING_FILES:
        given = kwargs.get(name)
        if isinstance(given, list):
            completed[name] = [_located(one, beside) for one in given]
        elif name in kwargs:
            completed[name] = _located(given, beside)
    # Each group of terms, such as `rewards`, may name functions in the user's files.
    for group in fields(Terms):
        changes = kwargs.get(group.name)
        if isinstance(changes, dict):
            completed[group.name] = with_files_located(changes, beside)
    return completed


def _located(given: object, beside: Path | None) -> object:
    """A file's full path. What is not found stays as it is: it may be among PyBullet's models, or a kind of terrain."""
    found = existing(expanded(str(given)), beside) if isinstance(given, str | Path) else None
    return str(found) if found and found.is_file() else given
