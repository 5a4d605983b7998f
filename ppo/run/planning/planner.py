"""From params to a plan: meet the task, fill in the defaults, and check the whole.

A layer is some params and where they came from; a later layer wins. The donor is the run or policy that `INIT_FROM`
names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ppo.base import check_installed
from ppo.base.old_defaults import OldDefaults
from ppo.config import Config
from ppo.config.given import Params, given_layers
from ppo.config.layers import Layer, Merged
from ppo.config.resolving import resolve
from ppo.config.task_facts import TaskFacts
from ppo.envs import task_files
from ppo.policy import Contract
from ppo.policy.contract import needs_old_defaults
from ppo.run.planning.baseline import baseline_of
from ppo.run.planning.donor import Donor
from ppo.run.planning.examining import Examined, Setting, environment_notes, examine
from ppo.run.planning.limits import check_collection, check_evaluation, check_size
from ppo.run.planning.naming import name_of_env
from ppo.run.planning.paths import located_path
from ppo.run.planning.plan import Plan
from ppo.storage import RunFolder
from ppo.storage.source_copies import MAX_BYTES, MAX_FILES, Manifest, StoredFiles


def make_plan(
    params: Params,
    env: Any = None,
    changes: Mapping[str, Any] | None = None,
    beside: Path | None = None,
    is_thorough: bool = False,
    eval_env: Any = None,
    baseline: Any = None,
) -> Plan:
    """The plan of a new run, with `changes` over its `params`. `env` takes the place of what `ENV_ID` names.

    A file that the params name is looked for `beside` them, and then in the working folder.

    `is_thorough` takes longer over the check of whether copies of the environment disturb each other. `eval_env`
    and `baseline` are `Agent`'s.
    """
    name_env = None if env is None else partial(name_of_env, env)
    layers, params_file = given_layers(params, changes or {}, name_env)
    setting = Setting(
        env=env,
        eval_env=eval_env,
        baseline=baseline,
        beside=params_file.parent if params_file else beside,
        is_thorough=is_thorough,
    )
    if params_file and params_file.name == "run_config.json":  # A run that has been moved is repeated on its copies.
        folder = RunFolder(params_file.parent)
        recorded = folder.read_config()
        place = StoredFiles(folder.path, folder.read_run_config(), recorded).place()
        layers.insert(1, place.enter(recorded))  # Over the file, and under the changes.
        setting = replace(setting, working_folder=place.working_folder)
    return plan_of(layers, setting)


def load_config(params: Params, changes: Mapping[str, Any]) -> tuple[Config, Path | None]:
    """The params with `changes` over them and no default filled in, and the folder of their file."""
    layers, params_file = given_layers(params, changes)
    folder = params_file.parent if params_file else None
    return Merged(layers).config(), folder


def plan_of(layers: Sequence[Layer], setting: Setting) -> Plan:
    """The plan for these layers of params. Raises `InputError` for whatever can be seen to be wrong with it."""
    examined, donor = _examine_with_donor(layers, setting)
    facts = _task_facts(examined, has_evaluation_env=setting.eval_env is not None)
    resolved = resolve(examined.layers, facts)
    if donor:
        # Again, since only the first pass shows which of the networks' params were defaults.
        resolved = resolve([*examined.layers, donor.networks_to_fit(resolved)], facts)
    config = resolved.config
    for tracker in config.trackers:
        check_installed(tracker, tracker)  # Its package and the extra that installs it have one name.

    spaces = examined.facts.spaces.with_critic_only(config.critic_only)
    if donor:
        spaces = donor.spaces_to_fit(spaces)
        donor.check_names(spaces, examined.facts.contract, config)

    may_name_files = [
        config.eval_env_kwargs,
        config.final_attributes,
        config.actor_body,
        config.critic_body,
        config.baseline,
    ]
    files = Manifest.of(task_files(examined.source, examined.facts.files_read, may_name_files))
    plan = Plan(
        config=config,
        layers=resolved.layers,
        source=examined.source,
        batching=examined.batching,
        spaces=spaces,
        facts=facts,
        notes=(*resolved.notes, *environment_notes(examined, config, setting.is_resumed), *_files_notes(files)),
        env_from_python=setting.env is not None,
        eval_env=setting.eval_env,
        sharing=examined.sharing,
        summary=examined.facts.offers.summary,
        has_check=examined.facts.offers.has_check,
        task_contract=examined.facts.contract,
        files=files,
    )
    check_size(plan)
    check_evaluation(plan)
    if config.pretrain_from and not setting.is_resumed:
        check_collection(Path(config.pretrain_from), plan)
    return replace(plan, baseline=baseline_of(plan, setting.baseline, setting.beside))


def fitted_to_policy(plan: Plan, contract: Contract | None) -> Plan:
    """A plan whose task is made as a stored policy with this contract knew it: a robot's joints, motors and pose."""
    has_old_defaults = needs_old_defaults(contract)
    # Only a task that describes its controller, as a robot does, has had other defaults.
    if plan.task_contract.controller and has_old_defaults != plan.task_contract.has_old_defaults:
        source = plan.source
        setting = Setting(
            env=(source.lent if source.is_lent else source.maker) if plan.env_from_python else None,
            eval_env=plan.eval_env,
            baseline=plan.baseline and (plan.baseline.policy or plan.baseline.rule),
            beside=source.folder,
            working_folder=source.working_folder,
            old_defaults=OldDefaults() if has_old_defaults else None,
            is_resumed=True,
            has_own_params=True,
        )
        plan = plan_of(plan.layers, setting)
    return replace(plan, task_contract=contract or plan.task_contract)


def _examine_with_donor(layers: Sequence[Layer], setting: Setting) -> tuple[Examined, Donor | None]:
    """Meet the task, with the defaults and the order of joints that any donor knows."""
    if setting.is_resumed:
        return examine(layers, setting), None
    config = Merged(layers).config()
    if not config.init_from:
        examined = examine(layers, setting)
        config = Merged(examined.layers).config()  # The task's own params may name one.
        if not config.init_from:
            return examined, None

    donor = Donor(located_path(config.init_from, setting.beside, "INIT_FROM"))
    if donor.passes_on_old_defaults(config):
        setting = replace(setting, old_defaults=OldDefaults())
    examined = examine(layers, setting)
    orders = donor.orders_for(examined)
    if orders:  # The donor has the same joints in another order. Make the task again, in that one.
        examined = examine(layers, replace(setting, kept=orders))
    return examined, donor


def _task_facts(examined: Examined, has_evaluation_env: bool) -> TaskFacts:
    """What the defaults may know of the task."""
    spaces = examined.facts.spaces
    batching = examined.batching
    return TaskFacts(
        has_box=spaces.actions.has_box,
        box_actions=spaces.actions.box_size,
        observations=spaces.observations.size,
        image_sides=tuple(min(image.shape[:2]) for image in spaces.observations.images.values()),
        vector_size=batching.shape.fixed_rows,
        agents=batching.shape.agents,
        has_evaluation_env=has_evaluation_env,
        is_object=examined.source.is_lent,
        is_function=callable(examined.source.maker),
        is_light=batching.is_light,
        lacks_its_vector=batching.lacks_its_vector,
    )


def _files_notes(files: Manifest) -> list[str]:
    """A warning, if the run's folder will have no copy of some of the task's files."""
    if not files.left_out:
        return []
    limits = f"{MAX_FILES:,} files and {MAX_BYTES // 2**20} MiB"
    missing = str(files.left_out[0])
    if len(files.left_out) > 1:
        missing += f" and {len(files.left_out) - 1:,} more"
    return [f"Warning: a run keeps up to {limits}, so it has no copy of {missing}. Keep that yourself."]
