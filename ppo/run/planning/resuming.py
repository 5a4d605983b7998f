"""Work out how a stored run goes on: from which checkpoint, and under which params.

A layer is some params and where they came from; a later layer wins. `typed` is the layer of changes that this resume
was given. The record is the run's run_config.json. A contract is what a policy depends on beside its spaces, such as a
robot's joints and their order.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ppo.base import InputError, Location, Snapshot, remedy
from ppo.base.old_defaults import OldDefaults
from ppo.base.texts import without_folders
from ppo.config import Config
from ppo.config.given import from_working_folder
from ppo.config.layers import Kind, Layer, Merged
from ppo.policy import Contract, Policy
from ppo.policy.contract import needs_old_defaults
from ppo.run.planning import resume_checks as checks
from ppo.run.planning.changed_task import arguments_to_keep, forget_the_old_task
from ppo.run.planning.examining import Kept, Setting
from ppo.run.planning.plan import Plan
from ppo.run.planning.planner import plan_of
from ppo.run.planning.resume_layers import (
    Done,
    edits_to_record,
    goes_past_threshold,
    pinned_values,
    stored_layers,
    stretched_curriculum,
)
from ppo.run.planning.stored_task import StoredTask
from ppo.storage import RunFolder, lock


class Resume(NamedTuple):
    """All that is settled about a stored run before it goes on. Nothing has been written."""

    plan: Plan
    stored: StoredTask
    snapshot: Snapshot | None
    """The checkpoint, without what no longer holds. None if the run has to start again."""
    changes: list[Snapshot]
    """For the run's record: the params that this resume and the earlier ones have changed, and when."""
    brings_changes: bool
    """Whether this resume has other params or files than the run had."""


class _Start(NamedTuple):
    """The point that a run goes on from. One that has no checkpoint has only its recorded params."""

    config: Config
    done: Done = Done()
    policy: Policy | None = None
    contract: Contract | None = None


def prepare_resume(
    run: Location,
    env: Any,
    checkpoint: str | None,
    changes: Mapping[str, Any],
    warn: Callable[[str], None],
    eval_env: Any = None,
    baseline: Any = None,
) -> Resume:
    """Plan how the run in this folder goes on, from its latest or a named `checkpoint`, with `changes` to its params.

    `env`, `eval_env` and `baseline` are for a run that was given those in Python.
    """
    stored, snapshot = _open(run, checkpoint, warn)
    start = _start_of(stored, snapshot)
    typed = Layer.of(Kind.RESUME, f"the resume at iteration {start.done.iterations}", changes)
    plan = _plan_with_changes(stored, start, typed, Setting(env=env, eval_env=eval_env, baseline=baseline))
    wants_no_evaluations = "eval_every" in plan.given and not plan.config.eval_every
    if stored.had_evaluation_env and eval_env is None and not wants_no_evaluations:
        raise InputError(
            "this run is evaluated on an environment that was passed in Python. Pass that to Agent.resume as "
            "eval_env, or set EVAL_EVERY to 0."
        )

    if snapshot:
        plan = _fitted_to_checkpoint(plan, stored, start, typed, warn)
        plan = _with_notes(plan, forget_the_old_task(snapshot, start.config, plan, stored))
        _reopen_evaluations(snapshot, start.config, plan, typed)
    else:
        warn(f"{stored.folder.path} has no checkpoint yet, so it starts again from its run_config.json.")

    news = stored.files.describe_changes()
    if news:
        if not stored.files.needs_copies:
            news += " It goes on with the new code; source/ keeps both."
        plan = _with_notes(plan, [news])

    recorded_changes = list(stored.record.get("changes", ()))
    differences = _differences(start.config, plan.config)
    if differences:
        entry = {"iteration": start.done.iterations, "steps": start.done.steps, "params": differences}
        if entry not in recorded_changes:
            recorded_changes.append(entry)
        plan = _with_notes(plan, [f"Changed from here on: {', '.join(differences)}."])
    return Resume(plan, stored, snapshot, recorded_changes, brings_changes=bool(changes or stored.files.changed))


def _open(run: Location, checkpoint: str | None, warn: Callable[[str], None]) -> tuple[StoredTask, Snapshot | None]:
    """The run's record and its checkpoint. A run that was ended before its first save has no checkpoint."""
    try:
        folder = RunFolder.find(run)
        if os.path.isfile(run) and not folder.config_path.samefile(run):
            raise InputError(f"{run} is a file. Name the run's folder.")
    except InputError as error:
        raise InputError(f"there is nothing to resume: {error}") from None
    with lock(folder.path):
        stored = StoredTask(folder)
        if checkpoint or folder.checkpoints.iterations():
            return stored, folder.checkpoints.load(checkpoint or "latest", warn)
    # A record without a version is from an early release. Starting again would overwrite what such a run has learned,
    # as it would a policy whose checkpoints were deleted.
    has_trained = "format version" not in stored.record or folder.policy_path.exists()
    if has_trained:
        way = remedy(f"use --set INIT_FROM={folder.path}", f"set INIT_FROM to {folder.path}")
        raise InputError(
            f"there is nothing to resume: {folder.path} has no checkpoints. To start a new run from its weights, {way}"
        )
    return stored, None


def _start_of(stored: StoredTask, snapshot: Snapshot | None) -> _Start:
    """The point that this checkpoint stands at or, without one, the run's start."""
    if snapshot is None:
        return _Start(stored.config)
    policy = Policy.from_snapshot(snapshot["policy"])
    return _Start(
        config=Config.from_stored(snapshot["config"]),
        done=Done(snapshot["counters"]["iterations"], snapshot["counters"]["steps"]),
        policy=policy,
        contract=stored.contract_to_keep(policy.contract),
    )


def _plan_with_changes(stored: StoredTask, start: _Start, typed: Layer, from_python: Setting) -> Plan:
    """Merge the run's layers again, with the edits to its record and the `typed` changes over them, and plan that."""
    place = stored.files.place()
    moved = place.enter(stored.config)  # The paths of the run's copies of its files, if originals are gone.
    typed_layers = [typed, from_working_folder(typed)]
    has_old_defaults = start.policy is not None and needs_old_defaults(start.contract)
    setting = replace(
        from_python,
        working_folder=place.working_folder,
        kept=Kept(start.contract.arguments) if start.contract else None,
        old_defaults=OldDefaults() if has_old_defaults else None,
        is_resumed=start.policy is not None,
    )
    old_layers = stored_layers(stored, setting, moved, typed_layers)
    edits = edits_to_record(old_layers, stored.config, start.done)
    pinned = pinned_values(old_layers) if typed.params or edits.params else []
    layers = [*old_layers, *pinned, edits, moved, *typed_layers]

    notes = []
    if goes_past_threshold(stored, typed, start.done):
        layers.append(Layer(Kind.RESUME, f"lifted by {typed.source}", {"score_threshold": None}))
        notes.append("The run had stopped at SCORE_THRESHOLD. It now goes on to its new total, without one.")

    # The task is asked for its own params again only if its arguments have changed.
    kwargs = Merged(layers).config().env_kwargs
    old_kwargs = Merged(old_layers).config().env_kwargs
    setting = replace(setting, has_own_params=without_folders(kwargs) == without_folders(old_kwargs))
    if start.contract:  # A robot stays as the policy knew it, but for what the user now changes.
        kept = arguments_to_keep(start.contract, start.config.env_kwargs, kwargs, bool(stored.files.changed))
        setting = replace(setting, kept=kept)
    plan = plan_of(layers, setting)

    # Leave out the notes on how defaults were chosen, known by their wording: the run gave those when it started.
    other_notes = [note for note in plan.notes if ", so by default " not in note]
    return replace(plan, notes=(*other_notes, *notes))


def _fitted_to_checkpoint(
    plan: Plan, stored: StoredTask, start: _Start, typed: Layer, warn: Callable[[str], None]
) -> Plan:
    """The plan, with the stored policy's layout of the spaces. Raises `InputError` if the two do not fit."""
    policy = start.policy
    assert policy is not None
    checks.check_fixed_params(start.config, plan.config, may_be_renamed=stored.is_from_python)
    checks.check_budget(start.config, plan.config, start.done)
    policy.task_spaces.check_fits(plan.spaces, plan.config.env_id)
    plan = replace(plan, spaces=plan.spaces.ordered_as(policy.task_spaces).scaled_as(policy.spaces))

    is_environment_given = plan.env_from_python or "env_id" in typed.fields
    if stored.is_from_python and not is_environment_given:
        warning = checks.check_same_environment(stored, policy.contract, plan)
        if warning:
            warn(warning)

    plan = _with_notes(plan, checks.contract_notes(start.contract, plan))
    plan = plan.with_layer(stretched_curriculum(start.config, plan.config, typed, start.done))
    plan = _with_notes(plan, checks.inexactness_notes(start.config, stored.record, plan))
    return replace(plan, repeats=checks.repeats(plan))


def _reopen_evaluations(snapshot: Snapshot, before: Config, plan: Plan, typed: Layer) -> None:
    """Have a new baseline logged at once, and the best score checked on an `eval_env`, which may be another."""
    if plan.eval_env is not None and snapshot["best"]:
        snapshot["best"]["is_in_doubt"] = True
    # A baseline that is kept is now named by its copy in the run's folder, so only the file's own name can be compared.
    is_edited = without_folders(plan.config.baseline) != without_folders(before.baseline)
    if plan.baseline and (is_edited or "baseline" in typed.fields):
        snapshot["counters"]["is_evaluation_due"] = True


def _with_notes(plan: Plan, notes: list[str]) -> Plan:
    return replace(plan, notes=(*plan.notes, *notes))


def _differences(before: Config, after: Config) -> dict[str, Any]:
    """Each key whose value differs, with the value that it goes "from" and the one that it goes "to"."""
    old = before.as_params()
    new = after.as_params()
    return {key: {"from": old[key], "to": new[key]} for key in new if new[key] != old[key]}
