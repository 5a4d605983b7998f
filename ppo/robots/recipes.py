"""The training params that each task brings, and its arguments as a run records them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ppo.base import existing, expanded
from ppo.robots.reach_terms import TERMS as REACH_TERMS
from ppo.robots.settings import ReachSettings, Settings, WalkSettings
from ppo.robots.terms import GROUPS, Term, located, overlaid
from ppo.robots.walk_terms import TERMS as WALK_TERMS


def with_full_paths(kwargs: Mapping[str, Any], beside: Path | None) -> dict[str, Any]:
    """The same arguments, such that the run can be opened from any folder."""
    completed = dict(kwargs)
    model = existing(expanded(str(kwargs["model"])), beside) if "model" in kwargs else None
    if model:
        completed["model"] = str(model)
    for group in GROUPS:
        if isinstance(kwargs.get(group), dict):
            completed[group] = located(kwargs[group], beside)
    return completed


def walk_params(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    settings = WalkSettings.read(kwargs)
    params = _shared(settings, WALK_TERMS) | {"TOTAL_STEPS": 4_000_000, "GAMMA": 0.97, "LOG_STD": [-1.2, -2.3]}
    params |= {"NUM_ENVS": 512, "NUM_TRAIN_EPOCHS": 3, "MINIBATCH_SIZE": 768, "ACTOR_LR": [7e-4, 0]}
    if settings.roughness:
        levels = [round(settings.roughness * share, 6) for share in (0.25, 0.5, 0.75)] + [settings.roughness]
        params["CURRICULUM"] = {"roughness": {"levels": levels, "success": 0.6}}
    return params


def reach_params(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    settings = ReachSettings.read(kwargs)
    params = _shared(settings, REACH_TERMS) | {"TOTAL_STEPS": 1_500_000, "GAMMA": 0.95, "LOG_STD": [-0.7, -2.0]}
    return params | {"NUM_ENVS": 256, "NUM_TRAIN_EPOCHS": 4, "MINIBATCH_SIZE": 512, "ACTOR_LR": [5e-4, 0]}


def _shared(settings: Settings, terms: dict[str, dict[str, Term]]) -> dict[str, Any]:
    has_truth = overlaid(terms["critic_observations"], settings.critic_observations, "critic_observations")
    return {
        "CRITIC_ONLY": ["truth"] if has_truth else [],
        "NUM_WORKERS": 0,  # The batch has threads of its own.
        "ISOLATE_ENVS": False,
        "ACTIVATION": "elu",
        "LAYER_NORM": False,
        "REUSE_ROLLOUTS": 0,  # Fresh steps are cheap here.
        "NOISE_BETA": 0,
        "ACTOR_HU": [128, 128],
        "CRITIC_HU": [128, 128],
        "EVAL_EVERY": 200,
    }
