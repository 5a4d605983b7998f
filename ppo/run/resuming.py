"""Work out how a stored run goes on: from which checkpoint, and under which params."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from ppo.base import InputError, Location, Snapshot, remedy
from ppo.base.texts import split_file_name, texts_in, with_texts
from ppo.config import KEYS, Config, Is, Schedule, fields_that, key_of
from ppo.config.given import from_working_folder
from ppo.config.keys import plain
from ppo.config.layers import USERS_KINDS, Kind, Layer, Merged
from ppo.config.old_records import layers_of_old_run
from ppo.envs import can_be_resumed
from ppo.policy import Contract, Policy
from ppo.run.examining import Setting
from ppo.run.home import Home
from ppo.run.plan import Plan
from ppo.run.planning import plan_of
from ppo.run.stored_task import StoredTask, refuse_if_made_otherwise
from ppo.storage import RunFolder, lock
from ppo.storage.ending import Ending, read_ending
from ppo.storage.run_folder import library_versions

_BUDGET = fields_that(Is.BUDGET)
_TRAINING_TASK = ("env_kwargs", "max_episode_steps", "wrappers")


class Resume(NamedTuple):
    plan: Plan
    home: Home
    snapshot: Snapshot | None
    """The checkpoint's, without what no longer holds. None if the run has to start again."""


def prepare_resume(
    run: Location, env: Any, checkpoint: str | None, changes: Mapping[str, Any], warn: Callable[[str], None]
) -> Resume:
    stored, snapshot = _open(run, checkpoint, warn)
    before = Config(**snapshot["config"]) if snapshot else stored.config
    iterations = snapshot["counters"]["iterations"] if snapshot else 0
    steps = snapshot["counters"]["steps"] if snapshot else 0
    policy = Policy.from_snapshot(snapshot["policy"]) if snapshot else None
    contract = stored.contract_to_keep(policy.contract) if policy else None

    place = stored.files.place()
    setting = Setting(env=env, working_folder=place.working_folder, is_resumed=snapshot is not None)
    moved = place.entered(stored.config)
    typed = Layer.of(Kind.RESUME, f"the resume at iteration {iterations}", changes)
    new_layers = [moved, typed, from_working_folder(typed)]
    layers = _stored_layers(stored, replace(setting, fixed_kwargs=contract.arguments if contract else {}), new_layers)
    last_kwargs = Merged(layers).config().env_kwargs
    edits = _edits(layers, stored.config, iterations)
    kept = _kept(layers) if typed.params or edits.params else []
    layers = [*layers, *kept, edits, *new_layers]
    notes = []
    if _goes_past_threshold(stored, typed, iterations):
        layers.append(Layer(Kind.RESUME, f"lifted by {typed.source}", {"score_threshold": None}))
        notes.append("The run had stopped at SCORE_THRESHOLD. It now goes on to its new total, without one.")

    kwargs = Merged(layers).config().env_kwargs
    has_same_kwargs = _without_folders(kwargs) == _without_folders(last_kwargs)
    fixed_kwargs = _fixed_kwargs(contract, before.env_kwargs, kwargs, bool(stored.files.changed)) if contract else {}
    plan = plan_of(layers, replace(setting, has_own_params=has_same_kwargs, fixed_kwargs=fixed_kwargs))
    plan = replace(plan, remarks=(), notes=tuple(note for note in plan.notes if ", so by default " not in note))
    if snapshot and policy:
        _check_params(before, plan.config, iterations, steps, may_be_renamed=stored.is_from_python)
        plan = _with_the_policys_spaces(plan, policy)
        if stored.is_from_python and env is None and "env_id" not in typed.fields:
            _check_same_environment(stored, policy.contract, plan, warn)
        notes += _contract_notes(contract, plan)
        plan = plan.with_layer(_stretched_curriculum(before, plan.config, typed, iterations, steps))
        notes += _inexactness(before, stored.record, plan)
        plan = replace(plan, repeats=_repeats(plan))
        notes += _forget_the_old_task(snapshot, before, plan, stored)
    else:
        warn(f"{stored.folder.path} has no checkpoint yet, so it starts again from its run_config.json.")

    news = stored.files.news()
    if news:
        notes.append(news if stored.files.needs_copies else f"{news} It goes on with the new code; source/ keeps both.")
    history = list(stored.record.get("changes", ()))
    differences = _differences(before, plan.config)
    if differences:
        entry = {"iteration": iterations, "steps": steps, "params": differences}
        history += [entry] if entry not in history else []
        notes.append(f"Changed from here on: {', '.join(differences)}.")
    home = Home(stored.folder, is_started=True, position=snapshot["folder"] if snapshot else None, changes=history)
    home.go_on_from(stored.record, brings_changes=bool(changes or stored.files.changed))
    return Resume(replace(plan, notes=(*plan.notes, *notes)), home, snapshot)


def _open(run: Location, checkpoint: str | None, warn: Callable[[str], None]) -> tuple[StoredTask, Snapshot | None]:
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
    if "format version" not in stored.record or folder.policy_path.exists():
        way = remedy(f"use --set INIT_FROM={folder.path}", f"set INIT_FROM to {folder.path}")
        raise InputError(
            f"there is nothing to resume: {folder.path} has no checkpoints. To start a new run from its weights, {way}"
        )
    return stored, None


def _stored_layers(stored: StoredTask, setting: Setting, new_layers: list[Layer]) -> list[Layer]:
    """Those of the record. An old run is given some, by what its task says today."""
    if "params layers" in stored.record:
        return stored.folder.read_layers()
    recorded = Layer.of(Kind.GIVEN, "run_config.json", stored.config.as_params())
    try:
        plan = plan_of([recorded, new_layers[0]], setting)
    except InputError:  # What is changed now may be what lets the task be made.
        plan = plan_of([recorded, *new_layers], replace(setting, fixed_kwargs={}))
    brought = [layer for layer in plan.layers if layer.kind is Kind.TASK]
    layers = layers_of_old_run(stored.config, stored.record, brought, plan.facts)
    stored.config = Merged(layers).config()  # So that what the conversion has undone is not taken for an edit.
    return layers


def _kept(layers: list[Layer]) -> list[Layer]:
    """The values that may not change on a resume, though another key could move them. Each keeps its source."""
    merged = Merged(layers)
    by_source: dict[str, dict[str, Any]] = {}
    for field in fields_that(Is.FIXED | Is.LEARNED_OR_SCHEDULED):
        origin = merged.origins.get(field)
        if origin is None or origin.kind in (*USERS_KINDS, Kind.KEPT):
            continue
        if origin.kind is Kind.TASK or field == "log_std":
            by_source.setdefault(origin.source, {})[field] = merged.values[field]
    return [Layer(Kind.KEPT, source, params) for source, params in by_source.items()]


def _edits(layers: list[Layer], recorded: Config, iterations: int) -> Layer:
    """What the user has changed in run_config.json: its values that its layers do not give."""
    merged = Merged(layers).config()
    edited = {field for field, value in recorded if value != getattr(merged, field)}
    if edited.intersection(_BUDGET):
        edited.update(_BUDGET)
    params = {field: plain(value) for field, value in recorded if field in edited}
    return Layer(Kind.RESUME, f"run_config.json, as edited at iteration {iterations}", params)


def _goes_past_threshold(stored: StoredTask, typed: Layer, iterations: int) -> bool:
    """Whether more steps are asked of a run that would stop again at once."""
    if not typed.fields.intersection(_BUDGET) or "score_threshold" in typed.fields:
        return False
    is_at_its_end = stored.folder.checkpoints.iterations()[-1:] == [iterations]
    return is_at_its_end and read_ending(stored.folder, stored.config) is Ending.AT_THRESHOLD


def _fixed_kwargs(
    contract: Contract, old: dict[str, Any], new: dict[str, Any], have_files_changed: bool
) -> dict[str, Any]:
    """What of the policy's controller stays: all but what the user sets now, and what follows from that."""
    old = _without_folders(old)
    named = {name for name in {*old, *new} if old.get(name) != _without_folders(new.get(name))}
    names_files = any(map(os.path.isfile, texts_in([new.get(name) for name in named])))
    kept = contract.orders if named and not (names_files or have_files_changed) else contract.arguments
    return {name: value for name, value in kept.items() if name not in named}


def _without_folders(params: Any) -> Any:
    """With only the name of each file, so that a task which has been moved is still the same."""

    def shortened(text: str) -> str:
        file, member = split_file_name(text)
        path = PureWindowsPath(file)  # It reads both kinds of slash.
        return path.name + member if path.root else text

    return with_texts(params, shortened)


def _check_params(before: Config, after: Config, iterations: int, steps: int, may_be_renamed: bool) -> None:
    """With `may_be_renamed`, the old `ENV_ID` was only a name."""
    refused = []
    for name in fields_that(Is.FIXED | Is.CODE | Is.LEARNED_OR_SCHEDULED):
        old = getattr(before, name)
        new = getattr(after, name)
        traits = KEYS[name].traits
        has_only_moved = Is.CODE in traits and _names(old) == _names(new)
        is_rescheduled = Is.LEARNED_OR_SCHEDULED in traits and isinstance(old, Schedule) and isinstance(new, Schedule)
        if old != new and not (has_only_moved or is_rescheduled or (name == "env_id" and may_be_renamed)):
            refused.append(name)
    if refused:
        raise InputError(
            f"{', '.join(map(key_of, refused))} cannot change when a run is resumed. "
            "Start a new run; INIT_FROM gives it this one's weights."
        )
    for name, done in zip(_BUDGET, (iterations, steps), strict=True):
        limit = getattr(after, name)
        if limit and limit < done and limit != getattr(before, name):
            raise InputError(f"{key_of(name)} is {limit:,}, but the run has done {done:,}. Give the new total.")


def _names(value: Any) -> list[str]:
    """The names of classes and functions, without their files."""
    names = [name for entry in value for name in entry] if isinstance(value, tuple) else [value or ""]
    return [name.rpartition(":")[2] for name in names]


def _with_the_policys_spaces(plan: Plan, policy: Policy) -> Plan:
    policy.task_spaces.check_fits(plan.spaces, plan.config.env_id)
    return replace(plan, spaces=plan.spaces.ordered_as(policy.task_spaces).scaled_as(policy.spaces))


def _check_same_environment(
    stored: StoredTask, contract: Contract | None, plan: Plan, warn: Callable[[str], None]
) -> None:
    way = "Pass it to Agent.resume, or name a function that makes it with --set ENV_ID=file.py:function"
    if contract is None:
        warn(stored.check_without_contract(way))
    else:
        refuse_if_made_otherwise(contract, plan.contract, plan.config.env_id, way)


def _contract_notes(contract: Contract | None, plan: Plan) -> list[str]:
    """Raises `InputError` if the task's parts are not the policy's."""
    if contract is None:
        return []
    contract = contract.seen_by(plan.spaces)
    contract.check_names(plan.contract, plan.config.env_id)
    changed = contract.changed_settings(plan.contract)
    return [f"The policy's controller changes from here on: {', '.join(changed)}."] if changed else []


def _stretched_curriculum(before: Config, after: Config, typed: Layer, iterations: int, steps: int) -> Layer:
    """A run that is made longer learns as if it had been that long from the start. But its task gets no easier."""
    stretched = {}
    if any(getattr(before, name) != getattr(after, name) for name in _BUDGET):
        for name, course in after.curriculum.items():
            is_given_now = "curriculum" in typed.params or f"curriculum.{name}" in typed.params
            if is_given_now or not isinstance(course, Schedule) or course != before.curriculum.get(name):
                continue
            if course.end_step is None and course.start_step < steps:
                now = before.at(course, steps, iterations)
                stretched[f"curriculum.{name}"] = plain(Schedule(now, course.end, start_step=steps))
    return Layer(Kind.KEPT, f"going on from its value at step {steps:,}", stretched)


def _inexactness(before: Config, record: Snapshot, plan: Plan) -> list[str]:
    """The runner adds what only a replay can show."""
    causes = ["its workers ran ahead"] if before.max_policy_lag else []
    then = record.get("library versions", {})
    for name, now in library_versions(plan.config).items():
        if then.get(name, now) != now:
            causes.append(f"{name} was {then[name]} and is {now}")
    return [f"The run will not go on exactly as it would have: {'; '.join(causes)}."] if causes else []


def _repeats(plan: Plan) -> bool:
    """Whether the environment repeats. A replay would not show that, of episodes that had only just started."""
    source = plan.source
    if source.is_stock or source.lent is not None or plan.config.isolate_envs is False:
        return True
    with suppress(Exception):
        return can_be_resumed(source)
    return True


def _forget_the_old_task(snapshot: Snapshot, before: Config, plan: Plan, stored: StoredTask) -> list[str]:
    """Take from the snapshot what held only for the task as it was: its best score, and a vector's saved state."""
    changed = set()
    for field in fields_that(Is.TASK):
        if _without_folders(plain(getattr(before, field))) != _without_folders(plain(getattr(plan.config, field))):
            changed.add(field)
    if before.final_attributes == plan.config.final_attributes:
        changed.discard("curriculum")
    digest = snapshot["folder"].get("files digest")
    has_other_files = digest != plan.files.digest() if digest else bool(stored.files.changed)

    notes = []
    if (has_other_files or changed.intersection(_TRAINING_TASK)) and snapshot["episodes"].get("saved"):
        snapshot["has_other_task"] = True
        notes.append("Starting fresh episodes, because the task has changed.")
    best = snapshot["best"]
    if best and changed - {"env_id"}:
        snapshot["best"] = None
        snapshot["former_bests"] = [*snapshot.get("former_bests", ()), best["iteration"]]
        notes.append(former_best_note(best["iteration"]))
    elif best and (has_other_files or stored.files.changed or (plan.env_from_python and _is_remade(snapshot, plan))):
        snapshot["best"] = best | {"is_in_doubt": True}
    return notes


def _is_remade(snapshot: Snapshot, plan: Plan) -> bool:
    stored = snapshot["policy"].get("contract")
    return bool(stored) and Contract.from_snapshot(stored).made_of != plan.contract.made_of


def former_best_note(iteration: int) -> str:
    return f"The task has changed, so its best policy is found anew. The old one is the checkpoint {iteration}."


def _differences(before: Config, after: Config) -> dict[str, Any]:
    old = before.as_params()
    new = after.as_params()
    return {key: {"from": old[key], "to": new[key]} for key in new if new[key] != old[key]}
