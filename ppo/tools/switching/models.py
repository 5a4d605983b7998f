"""`ppo.from_sb3`: write a model of Stable-Baselines3 as a run's folder."""

import sys
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import InputError, Location, Snapshot, expanded
from ppo.base.processes import started
from ppo.config import Config, Is, by_field, fields_that, key_of
from ppo.config.layers import Kind, Layer
from ppo.config.resolving import resolve
from ppo.config.task_facts import TaskFacts
from ppo.envs import EnvSource
from ppo.run.plan import Plan
from ppo.run.planning import make_plan
from ppo.run.run import Run
from ppo.spaces import Spaces
from ppo.storage import RunFolder, holds_anything, move
from ppo.storage.writer import RunWriter
from ppo.tools.switching.settings import translate
from ppo.tools.switching.tasks import frames_of, task_of, vectors_of
from ppo.tools.switching.weights import Networks, check_model, kind_of, networks_of, spaces_of

_ATTRIBUTES = (
    *("n_envs", "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "ent_coef", "vf_coef"),
    *("max_grad_norm", "normalize_advantage", "target_kl", "use_sde"),
)


def from_sb3(model: Any, folder: Location, vec_normalize: Any = None, *, task: Mapping[str, Any] | None = None) -> Path:
    """Write a loaded PPO model as a new run in `folder`, and return that path.

    `vec_normalize` is the loaded `VecNormalize` that it was trained under, if the model does not hold it. `task` has
    params such as `ENV_ID` and `WRAPPERS`, where the model's environment or the folder's parent does not tell them.
    """
    check_model(model)
    if holds_anything(path := expanded(folder)):
        raise InputError(f"{path} is not empty. Name a new folder.")
    vectors = list(vectors_of(model.env))
    normaliser = _normaliser(model, vectors, vec_normalize)
    vectors = vectors or list(vectors_of(normaliser))
    frames, one_frame = frames_of(vectors)
    spaces = spaces_of(model.observation_space if one_frame is None else one_frame, model.action_space)
    networks = networks_of(model.policy, spaces, normaliser, frames)
    params = translate(_settings(model, networks, normaliser) | {"frame_stack": frames}, spaces.actions).params
    task_params, doubt = _task(vectors, task, path, spaces)
    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=path) as scratch:
        config = Config(**by_field(params) | task_params)
        # In a process of its own, since TensorFlow and torch can crash in one.
        with started(partial(_write, Path(scratch), path, config, spaces.snapshot(), networks.learner, doubt)) as child:
            child.answer()
        for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == "run_config.json"):
            move(file, path / file.name)
    if doubt:
        print(f"Warning: {doubt} The policy is whole. To evaluate it, pass task=, with its params.", file=sys.stderr)
    return path


def _normaliser(model: Any, vectors: list[Any], given: Any) -> Any:
    if given is not None and not hasattr(given, "ret_rms"):
        raise InputError(f"vec_normalize is a {kind_of(given)}. Load it first, with VecNormalize.load(path, env).")
    found = given or next((one for one in vectors if "ret_rms" in vars(one)), None)
    if found is None and getattr(model, "_last_original_obs", None) is not None:  # Only such models keep that.
        raise InputError(
            "this model was trained under VecNormalize, and is lost without its statistics. "
            "Pass vec_normalize=VecNormalize.load(path, env)."
        )
    return found


def _settings(model: Any, networks: Networks, normaliser: Any) -> dict[str, Any]:
    """As the Zoo would write them. Of a schedule, only its two ends are known."""
    settings = {name: getattr(model, name) for name in _ATTRIBUTES}
    settings["max_grad_norm"] = min(model.max_grad_norm, 1e30)
    for name, schedule in (("learning_rate", model.lr_schedule), ("clip_range", model.clip_range)):
        start, end = float(schedule(1)), float(schedule(0))
        settings[name] = start if start == end else [start, end]
    log_std = 0 if model.use_sde else model.policy.log_std_init
    options = {"net_arch": networks.sizes, "activation_fn": networks.activation, "log_std_init": log_std}
    normalise = {name: bool(normaliser and getattr(normaliser, name)) for name in ("norm_obs", "norm_reward")}
    return settings | {"policy_kwargs": options, "normalize": normalise, "n_timesteps": model._total_timesteps or None}


def _task(vectors: list[Any], given: Mapping[str, Any] | None, path: Path, spaces: Spaces) -> tuple[Snapshot, str]:
    """Its params, and why they may not make the model's environment, if there is such a doubt."""
    found, lost = task_of(vectors) if vectors else ({}, [])
    own, allowed = by_field(given or {}), fields_that(Is.TASK)
    if others := [key_of(name) for name in own if name.partition(".")[0] not in allowed]:
        raise InputError(f"task has {others[0]}, and takes only {', '.join(map(key_of, allowed))}.")
    params = {"env_id": path.absolute().parent.name or "unknown"} | ({} if "env_id" in own else by_field(found)) | own
    try:
        plan = make_plan(params | {"isolate_envs": False})
        spaces.check_fits(plan.spaces, plan.source.name)
    except InputError as error:
        if own:
            raise
        cause = str(error).splitlines()[0] if found else "the model holds no environment with a registered id."
        return params, f"its task is not known: {cause}"
    doubt = f"its task is recorded without {', '.join(lost)}." if lost and not own else ""
    return by_field(plan.config.task_params()), doubt


def _write(scratch: Path, path: Path, config: Config, described: Snapshot, learner: Snapshot, doubt: str) -> None:
    """A run at iteration 0. Its environment is never made."""
    spaces = Spaces.from_snapshot(described)
    facts = TaskFacts(has_box=spaces.actions.has_box)
    try:
        name = Layer.of(Kind.GIVEN, "the run's folder", {"exp_name": path.absolute().name})
    except InputError:
        name = Layer.of(Kind.GIVEN, "the run's folder", {"exp_name": "imported"})
    resolved = resolve([Layer.of(Kind.GIVEN, "the model of Stable-Baselines3", config.given()), name], facts)
    source = EnvSource(config.env_id, None)
    plan = Plan(config=resolved.config, layers=resolved.layers, source=source, spaces=spaces, facts=facts)
    run = Run(plan, eager=True, bodies={})
    variables = {name: np.asarray(value, np.float32) for name, value in learner["variables"].items()}
    run.learner.restore(learner | {"variables": variables})
    run.learner.apply_statistics()
    writer = RunWriter(RunFolder(scratch), plan.config, {}, print)
    policy = run.learner.policy().snapshot()  # With no contract, which only its environment could give.
    writer.save_checkpoint(run.snapshot() | {"policy": policy}, writer.snapshot())
    writer.save_policies(policy, None)
    writer.save_weights(run.learner.networks)
    writer.folder.write_record(plan.config, plan.layers, env_from_python=bool(doubt), changes=[], source_files=None)
