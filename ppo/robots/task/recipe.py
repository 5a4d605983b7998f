"""The training params that every task brings, and a task's arguments as a run records them."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from ppo.base import existing, expanded
from ppo.robots.task.observing import TRUTH
from ppo.robots.task.overlay import chosen_critic_observations
from ppo.robots.task.settings import Settings
from ppo.robots.task.terms import TaskT, Terms
from ppo.robots.task.user_functions import with_files_located

Params = dict[str, object]

_ARGUMENTS_OF_A_BATCH = ("num_envs", "max_episode_steps", "is_drawn")


def shared_params(settings: Settings, usual_terms: Terms[TaskT]) -> Params:
    """The params that suit every robot's task. A task's own recipe adds to them."""
    has_truth = bool(chosen_critic_observations(usual_terms, settings))
    return {
        # `TRUTH` is the observation's key for what no real sensor measures. It is absent if the user drops it all.
        "CRITIC_ONLY": [TRUTH] if has_truth else [],
        "NUM_WORKERS": 0,  # The batch has threads of its own.
        "ISOLATE_ENVS": False,  # These tasks share no state, so the check for that is skipped.
        "ACTIVATION": "elu",
        "LAYER_NORM": False,
        "REUSE_ROLLOUTS": 0,  # Fresh steps are cheap here.
        "NOISE_BETA": 0,  # White exploration noise.
        "ACTOR_HU": [128, 128],
        "CRITIC_HU": [128, 128],
        "EVAL_EVERY": 200,  # Iterations.
    }


def settings_among(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A batch's arguments, without those that are not `ENV_KWARGS`."""
    return {name: value for name, value in kwargs.items() if name not in _ARGUMENTS_OF_A_BATCH}


def with_full_paths(kwargs: Mapping[str, Any], beside: Path | None) -> dict[str, Any]:
    """A task's arguments with the full path of each file, so that its run can be opened from any folder.

    `beside` is the folder of the params file, if there is one, where files are looked for first.
    """
    completed = dict(kwargs)
    if "model" in kwargs:
        model = existing(expanded(str(kwargs["model"])), beside)
        # One that is not found stays as it is, since it may be among PyBullet's models.
        if model:
            completed["model"] = str(model)
    # Each group of terms, such as `rewards`, may name functions in the user's files.
    for group in fields(Terms):
        changes = kwargs.get(group.name)
        if isinstance(changes, dict):
            completed[group.name] = with_files_located(changes, beside)
    return completed
