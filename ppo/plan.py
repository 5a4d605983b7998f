"""Check params against their task and fill in the defaults, before TensorFlow loads or a folder is made."""

import math
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from ppo.acting.runner import Task
from ppo.config import Config
from ppo.config.files import find_params, read_params
from ppo.config.keys import by_field, key_of
from ppo.config.schedule import Schedule
from ppo.envs.source import EnvSource
from ppo.envs.spaces import Spaces
from ppo.errors import InputError

Params = Mapping[str, Any] | str | os.PathLike[str] | Config

DEFAULT_TOTAL_STEPS = 1_000_000
EVALUATIONS_PER_RUN = 10
MAX_ROLLOUT_NUMBERS = 2**30
MAX_WEIGHTS = 2**28

# Defaults that go with a Box of actions. With other actions these keys have no meaning.
_GAUSSIAN_DEFAULTS = {"log_std": -0.7, "noise_beta": 0.5, "bound_loss_coef": 0.01}


@dataclass(frozen=True)
class Plan:
    config: Config
    """With every default filled in."""
    source: EnvSource
    spaces: Spaces
    notes: tuple[str, ...]
    """Where a param that was given could not be followed to the letter."""
    is_named: bool
    """Whether the user chose `EXP_NAME`."""
    env_from_python: bool
    """Whether the caller gave the environment, so that `ENV_ID` may be only a name."""

    @property
    def weight_counts(self) -> tuple[int, int]:
        """Of the actor's and the critic's layers."""
        size, config = self.spaces.observations.size, self.config
        actor, critic = (size, *config.actor_hu, self.spaces.actions.outputs), (size, *config.critic_hu, 1)
        return _weight_count(actor, config.layer_norm), _weight_count(critic, config.layer_norm)

    @property
    def task(self) -> Task:
        assert self.config.seed is not None
        return Task(
            self.source,
            self.spaces,
            self.config.seed,
            self.config.noise_beta or 0.0,
            self.config.batch_robots,
        )


def make_plan(
    params: Params,
    env: Any = None,
    changes: Mapping[str, Any] | None = None,
    beside: Path | None = None,
    is_resumed: bool = False,
) -> Plan:
    """Files that the params name are looked for in the working folder, then `beside` the params."""
    config, folder = load_config(params, changes or {})
    source = EnvSource.find(config.env_id, config.env_kwargs, config.max_episode_steps, env, folder or beside)
    spaces, vector_size = source.probe()
    source = replace(source, vector_size=vector_size)
    notes: list[str] = []
    resolved = config.changed({"env_id": source.name} | _identity(config) | _budget(config))
    if not is_resumed:
        resolved = resolved.changed(_donor(resolved, folder or beside))
    resolved = resolved.changed(_parallelism(resolved, source, notes))
    resolved = resolved.changed(_exploration(resolved, spaces, notes) | _evaluation(resolved, source, notes))
    if resolved.iteration_steps != resolved.episode_steps:
        notes.append(
            f"An iteration takes {resolved.iteration_steps:,} steps: EPISODE_STEPS, rounded up to fill NUM_ENVS."
        )
    plan = Plan(resolved, source, spaces, tuple(notes), config.exp_name is not None, env is not None)
    _check_size(plan)
    return plan


def load_config(params: Params, changes: Mapping[str, Any]) -> tuple[Config, Path | None]:
    """The params with `changes` over them, and the folder of their file."""
    if isinstance(params, Config):
        return params.changed(changes), None
    if isinstance(params, Mapping):
        return Config(**by_field(params) | by_field(changes)), None
    if not isinstance(params, str | os.PathLike):
        raise InputError(f"params must be a dict, a path or a Config, not a {type(params).__name__}.")
    path = find_params(Path(params))
    in_file = read_params(path)
    try:
        changes = by_field(changes)
        Config(**{"env_id": "any"} | changes)  # So that the file is not blamed for their faults.
    except InputError as error:
        raise InputError(f"--set: {error}") from None
    try:
        return Config(**by_field(in_file) | changes), path.resolve().parent
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _identity(config: Config) -> dict[str, Any]:
    return {
        "exp_name": config.exp_name or datetime.now().strftime("%Y-%m-%d_%H-%M-%S"),
        "seed": secrets.randbelow(2**31) if config.seed is None else config.seed,
    }


def _budget(config: Config) -> dict[str, Any]:
    return {} if config.total_steps or config.num_iterations else {"total_steps": DEFAULT_TOTAL_STEPS}


def _donor(config: Config, beside: Path | None) -> dict[str, Any]:
    if config.init_from is None:
        if config.init_exclude:
            raise InputError("INIT_EXCLUDE needs INIT_FROM, the run to take weights from.")
        return {}
    path = Path(config.init_from).expanduser()
    for candidate in (path, (beside or Path()) / path):
        if candidate.exists():
            return {"init_from": str(candidate.resolve())}
    raise InputError(f"INIT_FROM: {path} does not exist. Name a run's folder, a checkpoint or a policy.")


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


def _exploration(config: Config, spaces: Spaces, notes: list[str]) -> dict[str, Any]:
    given = {field: value for field in _GAUSSIAN_DEFAULTS if (value := getattr(config, field)) is not None}
    if all(head.kind != "gaussian" for head in spaces.actions.heads):
        notes += [f"{key_of(field)} has no effect: it is for Box actions." for field in given]
        return dict.fromkeys(_GAUSSIAN_DEFAULTS)
    if isinstance(config.log_std, Schedule) and config.entropy_loss_coef:
        notes.append("ENTROPY_LOSS_COEF has no effect on Box actions while LOG_STD follows a schedule.")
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


def _weight_count(sizes: tuple[int, ...], layer_norm: bool) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes)) + 2 * layer_norm * sum(sizes[1:-1])


def _check_size(plan: Plan) -> None:
    numbers = plan.config.iteration_steps * (plan.spaces.observations.size + plan.spaces.actions.outputs)
    if numbers > MAX_ROLLOUT_NUMBERS:
        raise InputError(
            f"a rollout would hold {numbers:,} numbers; the limit is {MAX_ROLLOUT_NUMBERS:,}. Lower EPISODE_STEPS."
        )
    for key, count in zip(("ACTOR_HU", "CRITIC_HU"), plan.weight_counts, strict=True):
        if count > MAX_WEIGHTS:
            raise InputError(f"{key} makes {count:,} weights; the limit is {MAX_WEIGHTS:,}. Use fewer units.")
