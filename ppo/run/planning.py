"""Check params against their task, before TensorFlow loads or a folder is made."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ppo.base import InputError, check_installed
from ppo.base.machine import available_bytes
from ppo.config import Config
from ppo.config.given import Params, given_layers
from ppo.config.layers import Layer, Merged
from ppo.config.resolving import resolve
from ppo.config.task_facts import TaskFacts
from ppo.envs import probe, task_files
from ppo.run.examining import Examined, Setting, environment_notes, examine
from ppo.run.plan import Plan
from ppo.run.warm_start import Donor
from ppo.storage import RunFolder
from ppo.storage.source_copies import MAX_BYTES, MAX_FILES, Manifest, StoredFiles
from ppo.trajectories.catalogue import Catalogue

MAX_ROLLOUT_BYTES = 2**32
ROLLOUT_COPIES = 2.5
BASE_BYTES = 2**30
"""A run's memory is about `ROLLOUT_COPIES` times a rollout's size, and this much for TensorFlow."""
MAX_WEIGHTS = 2**28


def make_plan(
    params: Params,
    env: Any = None,
    changes: Mapping[str, Any] | None = None,
    beside: Path | None = None,
    is_thorough: bool = False,
) -> Plan:
    """A new run's. Files that the params name are looked for `beside` the params, then in the working folder."""
    layers, path = given_layers(params, changes or {})
    setting = Setting(env=env, beside=path.parent if path else beside, is_thorough=is_thorough)
    if path and path.name == "run_config.json":  # A run that has been moved is repeated on its own copies.
        folder = RunFolder(path.parent)
        recorded = folder.read_config()
        place = StoredFiles(folder.path, folder.read_record(), recorded).place()
        layers.insert(1, place.entered(recorded))
        setting = replace(setting, working_folder=place.working_folder)
    return plan_of(layers, setting)


def load_config(params: Params, changes: Mapping[str, Any]) -> tuple[Config, Path | None]:
    """The params with `changes` over them and no default filled in, and the folder of their file."""
    layers, path = given_layers(params, changes)
    return Merged(layers).config(), path.parent if path else None


def plan_of(layers: Sequence[Layer], setting: Setting) -> Plan:
    examined = examine(layers, setting)
    origin = Merged(examined.layers).config().init_from
    donor = Donor(origin) if origin and not setting.is_resumed else None
    orders = donor.orders_for(examined) if donor else {}
    if orders:
        examined = examine(layers, replace(setting, fixed_kwargs=orders))

    task = _task_facts(examined)
    resolved = resolve(examined.layers, task)
    if donor:
        resolved = resolve([*examined.layers, donor.networks_to_fit(resolved)], task)
    config = resolved.config
    for tracker in config.trackers:
        check_installed(tracker, tracker)
    spaces = examined.facts.spaces.with_critic_only(config.critic_only)
    if donor:
        spaces = donor.spaces_to_fit(spaces)
        donor.check_names(spaces, examined.facts.contract, config)

    others = [config.eval_env_kwargs, config.final_attributes, config.actor_body, config.critic_body]
    files = Manifest.of(task_files(examined.source, examined.facts.files_read, others))
    plan = Plan(
        config=config,
        layers=resolved.layers,
        source=examined.source,
        batching=examined.batching,
        spaces=spaces,
        facts=task,
        notes=(*resolved.notes, *environment_notes(examined, config, setting.is_resumed), *_files_notes(files)),
        remarks=resolved.remarks,
        env_from_python=setting.env is not None,
        sharing=examined.sharing,
        summary=examined.facts.offers.summary,
        has_check=examined.facts.offers.has_check,
        task_contract=examined.facts.contract,
        files=files,
    )
    _check_size(plan)
    _check_evaluation(plan)
    if config.pretrain_from and not setting.is_resumed:
        _check_collection(Path(config.pretrain_from), plan)
    return plan


def _task_facts(examined: Examined) -> TaskFacts:
    source = examined.source
    facts = examined.facts
    return TaskFacts(
        has_box=facts.spaces.actions.has_box,
        box_actions=facts.spaces.actions.box_size,
        observations=facts.spaces.observations.size,
        image_sides=tuple(min(image.shape[:2]) for image in facts.spaces.observations.images.values()),
        vector_size=examined.batching.fixed_rows,
        agents=examined.batching.agents,
        is_object=source.is_lent,
        is_function=callable(source.maker),
        is_light=examined.batching.is_light,
        lacks_its_vector=examined.batching.lacks_its_vector,
    )


def _files_notes(files: Manifest) -> list[str]:
    if not files.left_out:
        return []
    limits = f"{MAX_FILES:,} files and {MAX_BYTES // 2**20} MiB"
    more = f" and {len(files.left_out) - 1:,} more" if len(files.left_out) > 1 else ""
    return [f"Warning: a run keeps up to {limits}, so it has no copy of {files.left_out[0]}{more}. Keep that yourself."]


def _check_size(plan: Plan) -> None:
    size = plan.config.pooled_steps * (plan.task.states.dtype.itemsize + 4 * plan.spaces.actions.outputs)
    way = "Lower EPISODE_STEPS" + " or REUSE_ROLLOUTS" * bool(plan.config.reuse_rollouts)
    if size > MAX_ROLLOUT_BYTES:
        limit = MAX_ROLLOUT_BYTES // 2**30
        raise InputError(f"a rollout would take {size / 2**30:,.1f} GiB; the limit is {limit}. {way}.")
    if (need := ROLLOUT_COPIES * size + BASE_BYTES) > (room := available_bytes()) > BASE_BYTES:
        raise InputError(
            f"training on rollouts of {size / 2**30:,.1f} GiB needs about {need / 2**30:,.1f} GiB of memory, "
            f"and there is room for {room / 2**30:,.1f}. {way}."
        )
    for key, count in zip(("ACTOR_HU", "CRITIC_HU"), plan.weight_counts, strict=True):
        if count > MAX_WEIGHTS:
            raise InputError(
                f"the network of {key} has {count:,} weights; the limit is {MAX_WEIGHTS:,}. Make it smaller."
            )


def _check_evaluation(plan: Plan) -> None:
    if plan.config.eval_env_kwargs:
        try:
            plan.spaces.for_actor.check_fits(probe(plan.evaluation_source).spaces, plan.source.name)
        except InputError as error:
            raise InputError(f"with EVAL_ENV_KWARGS, {error}") from None


def _check_collection(folder: Path, plan: Plan) -> None:
    try:
        catalogue = Catalogue.read(folder)
        catalogue.spaces.check_fits(plan.spaces, plan.source.name)
        if not catalogue.shards:
            raise InputError(f"{folder} holds no episodes yet.")
    except InputError as error:
        raise InputError(f"PRETRAIN_FROM: {error}") from None
