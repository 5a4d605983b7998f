"""`ppo.from_sb3`: write a model of Stable-Baselines3 as a run's folder.

A chain is the model's `VecEnv` taken apart into layers: its wrappers, outermost first, and then the vector itself.
A field is a key's name in `Config`, such as `env_id`. A snapshot is an object's contents as nested dicts of arrays.
"""

import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ppo.base import InputError, Location, Snapshot, expanded
from ppo.base.processes import started
from ppo.config import Config, Is, by_field, fields_that, key_of
from ppo.config.layers import Kind, Layer
from ppo.config.resolving import resolve
from ppo.config.task_facts import TaskFacts
from ppo.envs import EnvSource
from ppo.run.listeners import Listeners
from ppo.run.planning import Plan, make_plan
from ppo.run.run import Run
from ppo.spaces import Spaces
from ppo.storage import RunFolder, holds_anything, move
from ppo.storage.writer import RunWriter
from ppo.tools.switching.settings import translate
from ppo.tools.switching.supported import check_model, checked_spaces, class_name
from ppo.tools.switching.tasks import chain_of, frame_stack_of, task_of
from ppo.tools.switching.weights import Networks, networks_of

MAX_GRAD_NORM = 1e30
"""The finite limit that a model gets whose own is infinite."""


class _Task(NamedTuple):
    """The task that is recorded for a model."""

    params: dict[str, Any]
    """The params that make it, by field."""
    doubt: str | None
    """A sentence on why they may not make the model's own environment, if there is such a doubt."""


def from_sb3(model: Any, folder: Location, vec_normalize: Any = None, *, task: Mapping[str, Any] | None = None) -> Path:
    """Write a loaded PPO model as a new run in `folder`, and return that path.

    `vec_normalize` is the loaded `VecNormalize` that it was trained under, if the model does not hold it. `task` has
    params such as `ENV_ID` and `WRAPPERS`, where the model's environment or the folder's parent does not tell them.
    """
    check_model(model)
    path = expanded(folder)
    if holds_anything(path):
        raise InputError(f"{path} is not empty. Name a new folder.")

    normaliser = _find_normaliser(model, vec_normalize)
    # A model that was loaded without an environment has none, but its `VecNormalize` may wrap one.
    chain = chain_of(normaliser if model.env is None else model.env)
    stack = frame_stack_of(chain, model.observation_space)
    spaces = checked_spaces(stack.observation_space, model.action_space)
    networks = networks_of(model.policy, spaces, normaliser, stack.frames)
    settings = _settings_of(model, networks, normaliser, stack.frames)
    params = translate(settings, spaces.actions).params
    found_task = _find_task(chain, given=task or {}, run_path=path, spaces=spaces)
    config = Config(**by_field(params) | found_task.params)

    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=path) as scratch:
        write_run = partial(
            _write_run,
            Path(scratch),
            name=path.absolute().name,
            config=config,
            spaces_snapshot=spaces.snapshot(),
            learner=networks.learner,
            is_task_in_doubt=found_task.doubt is not None,
        )
        with started(write_run) as child:  # TensorFlow and torch can crash in one process.
            child.answer()
        # run_config.json goes last, since it is what makes a folder a run.
        for file in sorted(Path(scratch).iterdir(), key=lambda file: file.name == "run_config.json"):
            move(file, path / file.name)

    if found_task.doubt:
        advice = "The policy is whole. To evaluate it, pass task=, with its params."
        print(f"Warning: {found_task.doubt} {advice}", file=sys.stderr)
    return path


def _find_normaliser(model: Any, given: Any) -> Any:
    """The `VecNormalize` that the user has `given`, or else the model's own, or None if it was trained without one.

    The library is not imported, so a `VecNormalize` is known by `ret_rms`, its running statistics of the returns.
    Their wrappers pass attributes on to what they wrap. So `hasattr` accepts a wrapper around one too, which serves as
    well, while `vars` finds the very layer that holds the statistics.
    """
    if given is not None:
        if not hasattr(given, "ret_rms"):
            raise InputError(
                f"vec_normalize is a {class_name(given)}. Load it first, with VecNormalize.load(path, env)."
            )
        return given
    for layer in chain_of(model.env):
        if "ret_rms" in vars(layer):
            return layer
    # A model keeps its last observation from before normalising only if it was trained under a `VecNormalize`.
    was_normalised = getattr(model, "_last_original_obs", None) is not None
    if was_normalised:
        raise InputError(
            "this model was trained under VecNormalize, and is lost without its statistics. "
            "Pass vec_normalize=VecNormalize.load(path, env)."
        )
    return None


def _settings_of(model: Any, networks: Networks, normaliser: Any, frames: int) -> dict[str, Any]:
    """The settings that a model was trained with, under the names that the RL Zoo's files give them."""
    return {
        "n_timesteps": model._total_timesteps or None,  # It is 0 if the model was never trained.
        "frame_stack": frames,
        "n_envs": model.n_envs,
        "n_steps": model.n_steps,
        "batch_size": model.batch_size,
        "n_epochs": model.n_epochs,
        "learning_rate": _schedule_ends(model.lr_schedule),
        "gamma": model.gamma,
        "gae_lambda": model.gae_lambda,
        "clip_range": _schedule_ends(model.clip_range),
        "ent_coef": model.ent_coef,
        "vf_coef": model.vf_coef,
        "max_grad_norm": min(model.max_grad_norm, MAX_GRAD_NORM),
        "normalize_advantage": model.normalize_advantage,
        "target_kl": model.target_kl,
        "use_sde": model.use_sde,
        "policy_kwargs": {
            "net_arch": {"pi": networks.actor_sizes, "vf": networks.critic_sizes},
            "activation_fn": networks.activation,
            # Under gSDE, their state-dependent noise, this is no deviation of an action, and goes unused.
            "log_std_init": 0 if model.use_sde else model.policy.log_std_init,
        },
        "normalize": {
            "norm_obs": bool(normaliser and normaliser.norm_obs),
            "norm_reward": bool(normaliser and normaliser.norm_reward),
        },
    }


def _schedule_ends(schedule: Callable[[float], float]) -> float | list[float]:
    """A function of the share of training that is left, as [start, end], or as one number if those are equal."""
    start = float(schedule(1))
    end = float(schedule(0))
    return start if start == end else [start, end]


def _find_task(chain: list[Any], given: Mapping[str, Any], run_path: Path, spaces: Spaces) -> _Task:
    """The model's task, from the user's `given` params, the model's environment, or the run's parent folder.

    A task that cannot be made, or does not fit the model's `spaces`, is an error only if the user gave it.
    """
    found = task_of(chain)
    given = by_field(given)
    task_fields = fields_that(Is.TASK)
    for field in given:
        if field.partition(".")[0] not in task_fields:
            task_keys = ", ".join(map(key_of, task_fields))
            raise InputError(f"task has {key_of(field)}, and takes only {task_keys}.")

    # Runs are kept as runs/TASK/NAME, so the parent folder's name is the last resort for the id.
    params: dict[str, Any] = {"env_id": run_path.absolute().parent.name or "unknown"}
    if "env_id" not in given:
        params |= by_field(found.params)
    params |= given
    try:
        plan = make_plan(params | {"isolate_envs": False})  # That skips the test of whether copies disturb each other.
        spaces.check_fits(plan.spaces, plan.source.name)
    except InputError as error:
        if given:
            raise
        cause = str(error).splitlines()[0] if found.params else "the model holds no environment with a registered id."
        return _Task(params, doubt=f"its task is not known: {cause}")

    doubt = None
    if found.left_out and not given:
        doubt = f"its task is recorded without {', '.join(found.left_out)}."
    return _Task(by_field(plan.config.task_params()), doubt)


def _write_run(
    folder: Path, name: str, config: Config, spaces_snapshot: Snapshot, learner: Snapshot, is_task_in_doubt: bool
) -> None:
    """Write a run at iteration 0, with the `learner`'s variables and statistics. This runs in a child process."""
    plan = _plan_without_environment(name, config, Spaces.from_snapshot(spaces_snapshot))
    run = Run(plan, eager=True, bodies={})  # It has no networks of the user's own.
    variables = {place: np.asarray(value, np.float32) for place, value in learner["variables"].items()}
    run.learner.restore(learner | {"variables": variables})
    run.learner.apply_statistics()

    writer = RunWriter(RunFolder(folder), plan.config, {}, print)
    # The policy has no contract, the record of its wrappers and joints, which only its environment could give.
    policy = run.learner.policy().snapshot()
    writer.save_checkpoint(Listeners(run).snapshot() | {"policy": policy}, writer.snapshot())
    writer.save_policies(policy, None)
    writer.save_weights(run.learner.networks)
    # Marked as `env_from_python`, a run in doubt is not evaluated until the user names its task.
    writer.folder.write_run_config(
        plan.config, plan.layers, env_from_python=is_task_in_doubt, changes=[], source_files=None
    )


def _plan_without_environment(name: str, config: Config, spaces: Spaces) -> Plan:
    """The plan of a run called `name`, from its spaces alone, since its environment may not be on this machine.

    A `Layer` here is some params and where they came from. `resolve` merges those, and fills in the defaults.
    """
    model_layer = Layer.of(Kind.GIVEN, "the model of Stable-Baselines3", config.given())
    try:
        name_layer = Layer.of(Kind.GIVEN, "the run's folder", {"exp_name": name})
    except InputError:  # Not every folder's name is allowed as a run's.
        name_layer = Layer.of(Kind.GIVEN, "the run's folder", {"exp_name": "imported"})
    facts = TaskFacts(has_box=spaces.actions.has_box)
    resolved = resolve([model_layer, name_layer], facts)
    source = EnvSource(config.env_id, None)
    return Plan(config=resolved.config, layers=resolved.layers, source=source, spaces=spaces, facts=facts)
