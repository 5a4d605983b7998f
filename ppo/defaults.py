"""Fill in the params that depend on the task's spaces, the machine or each other. Never on the task's id."""

import math
import os
import secrets
from datetime import datetime
from pathlib import Path
from typing import Any

from ppo.config import Config
from ppo.config.keys import FROM_PYTHON, key_of
from ppo.config.schedule import Schedule
from ppo.envs.lookup import find_file
from ppo.envs.source import EnvSource
from ppo.envs.spaces import Spaces
from ppo.errors import InputError

DEFAULT_TOTAL_STEPS = 1_000_000
EVALUATIONS_PER_RUN = 10

# Defaults that go with a Box of actions. With other actions these keys have no meaning.
_GAUSSIAN_DEFAULTS = {"log_std": Schedule(-0.7, -1.6), "noise_beta": 0.5, "bound_loss_coef": 0.01}
# With no Box, only the entropy bonus keeps a policy exploring.
_DISCRETE_DEFAULTS = {"actor_lr": Schedule(1e-3, 0.0), "lambda_": 0.95, "entropy_loss_coef": Schedule(0.01, 0.0)}
# Actors that lag show what an update did only some updates later. A choice's probability can collapse before then.
_LAGGED_DISCRETE_DEFAULTS = {"clip": 0.1}
# Those of the IMPALA paper, whose value loss coefficient is already ours.
_IMPALA_DEFAULTS = {"lambda_": 1.0, "entropy_loss_coef": 0.01, "normalize_advantages": False}
# By the least side that the largest image has. The first are those of Mnih et al. 2013, arXiv 1312.5602.
_CONV_LAYERS = {48: ((16, 8, 4), (32, 4, 2)), 16: ((16, 4, 2), (32, 4, 2)), 0: ((16, 3, 1),)}
_FOR_EPOCHS = ("clip", "target_kl", "recompute_advantages")


def resolve(
    config: Config, source: EnvSource, spaces: Spaces, beside: Path | None, is_resumed: bool
) -> tuple[Config, list[str]]:
    """Every param, and a note wherever one that was given could not be followed to the letter."""
    notes: list[str] = []
    resolved = config.changed({"env_id": source.name, "wrappers": source.recorded_wrappers})
    resolved = resolved.changed(_identity(config) | _budget(config) | _networks(config, spaces, beside, notes))
    if not is_resumed:
        resolved = resolved.changed(_origins(resolved, beside))
    resolved = resolved.changed(_parallelism(resolved, source, notes))
    resolved = resolved.changed(_running_ahead(resolved, config, source, notes) | _loss(resolved, notes))
    resolved = resolved.changed(_exploration(resolved, spaces, notes) | _evaluation(resolved, source, notes))
    if resolved.iteration_steps != resolved.episode_steps:
        notes.append(
            f"An iteration takes {resolved.iteration_steps:,} steps: EPISODE_STEPS, rounded up to fill NUM_ENVS."
        )
    if resolved.minibatch_size % (length := resolved.steps_in_a_row):
        notes.append(f"MINIBATCH_SIZE is rounded up to whole sequences of {length} steps.")
    if resolved.recurrent and length < resolved.sequence_length:
        notes.append(f"Sequences have {length} steps, not SEQUENCE_LENGTH: raise EPISODE_STEPS, or lower NUM_ENVS.")
    return resolved, notes


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _identity(config: Config) -> dict[str, Any]:
    return {
        "exp_name": config.exp_name or datetime.now().strftime("%Y-%m-%d_%H-%M-%S"),
        "seed": secrets.randbelow(2**31) if config.seed is None else config.seed,
    }


def _budget(config: Config) -> dict[str, Any]:
    return {} if config.total_steps or config.num_iterations else {"total_steps": DEFAULT_TOTAL_STEPS}


def _networks(config: Config, spaces: Spaces, beside: Path | None, notes: list[str]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for role in ("actor", "critic"):
        if body := getattr(config, field := f"{role}_body"):
            changes[f"{role}_hu"] = config.given().get(f"{role}_hu", ())
            changes[field] = body if body == FROM_PYTHON else _located(body, beside, key_of(field))
    if not config.recurrent:
        unused = [key_of(name) for name in ("recurrent_units", "sequence_length") if _is_changed(config, name)]
        notes += [f"{key} has no effect without RECURRENT." for key in unused]
    elif config.pretrain_from:
        raise InputError("PRETRAIN_FROM cannot fit a RECURRENT network. Use FRAME_STACK, or start from INIT_FROM.")
    if not (changes.get("actor_hu", config.actor_hu) or changes.get("critic_hu", config.critic_hu)):
        unused = [key_of(name) for name in ("activation", "layer_norm") if _is_changed(config, name)]
        notes += [f"{key} has no effect: there are no hidden layers of ours." for key in unused]
    sides = [min(image.shape[:2]) for image in spaces.observations.images.values()]
    if sides and not (config.actor_body and config.critic_body):
        default = next(layers for side, layers in _CONV_LAYERS.items() if max(sides) >= side)
        return changes | {"conv_layers": config.conv_layers or default}
    if config.conv_layers:
        notes.append(
            f"CONV_LAYERS has no effect: {'your networks take the' if sides else 'there are no uint8'} images."
        )
    return changes | {"conv_layers": None}


def _located(body: str, beside: Path | None, key: str) -> str:
    """With its file's full path. The file is not imported yet, since it would load TensorFlow."""
    place, colon, name = body.rpartition(":")
    if not (colon and name.isidentifier()):
        raise InputError(f'{key} must name a function or class, as in "networks.py:make_body", not "{body}".')
    return f"{find_file(Path(place).expanduser(), beside, key)}:{name}" if place.lower().endswith(".py") else body


def _origins(config: Config, beside: Path | None) -> dict[str, Any]:
    """The full paths of what the run starts from."""
    if config.init_exclude and not config.init_from:
        raise InputError("INIT_EXCLUDE needs INIT_FROM, the run to take weights from.")
    if _is_changed(config, "pretrain_epochs") and not config.pretrain_from:
        raise InputError("PRETRAIN_EPOCHS needs PRETRAIN_FROM, the collection to fit.")
    if config.init_from and config.pretrain_from:
        raise InputError("INIT_FROM and PRETRAIN_FROM both give the first weights. Keep one.")
    for name in ("init_from", "pretrain_from"):
        if given := getattr(config, name):
            path = Path(given).expanduser()
            for candidate in (path, (beside or Path()) / path):
                if candidate.exists():
                    return {name: str(candidate.resolve())}
            raise InputError(f"{key_of(name)}: {path} does not exist. Correct the path.")
    return {}


def _parallelism(config: Config, source: EnvSource, notes: list[str]) -> dict[str, Any]:
    given, vector_size = config.given(), source.vector_size
    if source.lent is not None:
        fixed = {"num_envs": vector_size or 1, "num_workers": 0, "env_kwargs": {}}
        if unmet := [key_of(field) for field in fixed if given.get(field, fixed[field]) != fixed[field]]:
            notes.append(
                f"An environment object is used as it is, without {' or '.join(unmet)}. Pass a function that makes one."
            )
        return fixed
    if vector_size:  # One in each worker.
        num_envs = vector_size * max(config.num_workers, 1)
        if given.get("num_envs", num_envs) != num_envs:
            notes.append(f"NUM_ENVS has no effect: each process steps one VectorEnv of {vector_size}.")
        return {"num_envs": num_envs}
    num_envs = given.get("num_envs") or max(n for n in range(1, 17) if config.episode_steps % n == 0)
    # A function from a script may close over things that it expects to share, so it stays in this process.
    by_default = 0 if callable(source.maker) else min(available_cores(), math.ceil(num_envs / 2))
    num_workers = given.get("num_workers", by_default if by_default > 1 else 0)
    if num_workers > num_envs:
        if "num_envs" in given:
            notes.append(f"Using {num_envs} workers, not NUM_WORKERS = {num_workers}: each needs an environment.")
            num_workers = num_envs
        else:
            num_envs = num_workers
    return {"num_envs": num_envs, "num_workers": num_workers}


def _running_ahead(config: Config, as_given: Config, source: EnvSource, notes: list[str]) -> dict[str, Any]:
    given, changes = as_given.given(), {}
    address = "local" if str(config.ray_address).lower() == "local" else config.ray_address
    if (config.max_policy_lag or address) and not config.num_workers:
        if source.lent is not None or "num_workers" in given:
            remedy = (
                "Set NUM_WORKERS to 1 or more" if source.lent is None else "Pass a function that makes the environment"
            )
            raise InputError(f"{'RAY_ADDRESS' if address else 'MAX_POLICY_LAG'} needs workers. {remedy}.")
        changes["num_workers"] = 1
    workers = changes.get("num_workers", config.num_workers)
    if config.c_bar > config.rho_bar:
        raise InputError(f"C_BAR is {config.c_bar:g}, above RHO_BAR. Lower it, or raise RHO_BAR.")
    if not config.max_policy_lag:
        if unused := [key_of(name) for name in ("queue_size", "rho_bar", "c_bar") if _is_changed(config, name)]:
            notes.append(f"{' and '.join(unused)} will have no effect while MAX_POLICY_LAG is 0.")
        return changes | {"ray_address": address, "queue_size": None}
    if config.num_envs % workers:  # An update takes trajectories from any workers, so all must be of one size.
        if "num_workers" not in given:
            workers = changes["num_workers"] = max(n for n in range(1, workers) if config.num_envs % n == 0)
        elif "num_envs" not in given:
            changes["num_envs"] = config.num_envs + -config.num_envs % workers
        else:
            raise InputError("with MAX_POLICY_LAG above 0, NUM_ENVS must be a multiple of NUM_WORKERS.")
    return changes | {"ray_address": address, "queue_size": config.queue_size or config.max_policy_lag * workers}


def _loss(config: Config, notes: list[str]) -> dict[str, Any]:
    if config.loss != "impala":
        return {}
    if config.given().get("num_train_epochs", 1) != 1:
        notes.append("NUM_TRAIN_EPOCHS has no effect: the impala LOSS takes one pass.")
    notes += [f"{key_of(name)} has no effect on the impala LOSS." for name in _FOR_EPOCHS if _is_changed(config, name)]
    return {name: config.given().get(name, value) for name, value in _IMPALA_DEFAULTS.items()} | {"num_train_epochs": 1}


def _is_changed(config: Config, name: str) -> bool:
    return getattr(config, name) != Config.model_fields[name].default


def _exploration(config: Config, spaces: Spaces, notes: list[str]) -> dict[str, Any]:
    given = {field: value for field in _GAUSSIAN_DEFAULTS if (value := getattr(config, field)) is not None}
    if all(head.kind != "gaussian" for head in spaces.actions.heads):
        notes += [f"{key_of(field)} has no effect: it is for Box actions." for field in given]
        is_lagged = config.max_policy_lag and config.loss == "clipped"
        defaults = _DISCRETE_DEFAULTS | (_LAGGED_DISCRETE_DEFAULTS if is_lagged else {})
        unset = {field: value for field, value in defaults.items() if field not in config.given()}
        return dict.fromkeys(_GAUSSIAN_DEFAULTS) | unset
    if isinstance(config.log_std, Schedule) and config.entropy_loss_coef:
        notes.append("ENTROPY_LOSS_COEF has no effect on Box actions while LOG_STD follows a schedule.")
    # Learned where a bonus must act on it, or where the run is meant to end before a schedule would.
    if config.entropy_loss_coef or config.score_threshold is not None:
        given.setdefault("log_std", -0.7)
    return _GAUSSIAN_DEFAULTS | given


def _evaluation(config: Config, source: EnvSource, notes: list[str]) -> dict[str, Any]:
    if source.lent is not None:
        if config.eval_every:
            notes.append(
                "EVAL_EVERY has no effect: evaluation needs environments of its own. Pass a function that makes one."
            )
        return {"eval_every": 0}
    iterations = math.ceil(config.planned_steps / config.iteration_steps)
    return {"eval_every": config.given().get("eval_every", max(10, math.ceil(iterations / EVALUATIONS_PER_RUN)))}
