"""Work out how a stored run goes on: from which checkpoint, and under which params."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ppo.base import InputError, Location, Snapshot, remedy
from ppo.config import KEYS, Config, Is, Schedule, by_field, fields_that, key_of
from ppo.config.defaults import BODIES, resolve
from ppo.envs import user_files
from ppo.envs.tracing import repeats, returns_to_its_state
from ppo.policy import Policy
from ppo.run.home import Home
from ppo.run.plan import Plan, make_plan
from ppo.storage import RunFolder, lock
from ppo.storage.run_folder import library_versions
from ppo.storage.source_copies import changes_since

_BUDGET = fields_that(Is.BUDGET)
# Keys whose default follows another key. So does LOG_STD's, but a run cannot switch between learning and scheduling it.
_FOLLOWING = [name for name, key in KEYS.items() if key.defaults.keys() - BODIES.keys() and name != "log_std"]
_FOLLOWING += ["num_train_epochs", "queue_size", "eval_every"]


def prepare_resume(
    run: Location, env: Any, checkpoint: str | None, changes: Mapping[str, Any], warn: Callable[[str], None]
) -> tuple[Plan, Home, Snapshot | None]:
    """The plan, the folder, and the checkpoint's snapshot, which is None if the run has to start again."""
    try:
        folder = RunFolder.find(run)
        if os.path.isfile(run) and not folder.config_path.samefile(run):
            raise InputError(f"{run} is a file. Name the run's folder.")
    except InputError as error:
        raise InputError(f"there is nothing to resume: {error}") from None
    with lock(folder.path):
        record, recorded = folder.read_record(), folder.read_config()
        snapshot = None
        if checkpoint or folder.checkpoints.iterations():
            snapshot = folder.checkpoints.load(checkpoint or "latest", warn)
        elif "format version" not in record or folder.policy_path.exists():
            raise InputError(
                f"there is nothing to resume: {folder.path} has no checkpoints. "
                "To start a new run from its weights, "
                + remedy(f"use --set INIT_FROM={folder.path}", f"set INIT_FROM to {folder.path}")
            )
    if record.get("environment from python") and env is None:
        warn(f"Warning: this run was given its environment in Python. Using {recorded.env_id}, which may differ.")

    changes = by_field(changes)
    if any(name in changes for name in _BUDGET):  # Otherwise the old limit would still come first.
        changes = dict.fromkeys(_BUDGET) | changes
    plan = make_plan(recorded.changed(changes), env, beside=folder.path, is_resumed=snapshot is not None)
    before = Config(**snapshot["config"]) if snapshot else recorded
    iterations, steps = (snapshot["counters"][name] if snapshot else 0 for name in ("iterations", "steps"))
    edited = {
        *(name.partition(".")[0] for name in changes),
        *(name for name, value in recorded if value != getattr(before, name)),
    }
    plan = _with_defaults_following(before, plan, record.get("given params"), edited)
    if snapshot:
        plan = _with_inexactness_noted(plan, before, record)
        _check(before, plan, policy := Policy.from_snapshot(snapshot["policy"]), iterations, steps)
        plan = replace(plan, spaces=plan.spaces.scaled_as(policy.spaces))
        plan = _stretch_schedules(before, plan, iterations, steps)
    else:
        warn(f"{folder.path} has no checkpoint yet, so it starts again from its run_config.json.")

    if changed := changes_since(folder.path, user_files(plan.source)):
        plan = replace(plan, notes=(*plan.notes, f"{changed} It goes on with the new code; source/ keeps both."))
    history = list(record.get("changes", ()))
    old, new = before.as_params(), plan.config.as_params()
    if differences := {key: {"from": old[key], "to": new[key]} for key in new if new[key] != old[key]}:
        entry = {"iteration": iterations, "steps": steps, "params": differences}
        history += [entry] if entry not in history else []
        plan = replace(plan, notes=(*plan.notes, f"Changed from here on: {', '.join(differences)}."))
    return plan, Home(folder, True, snapshot and snapshot["folder"], history), snapshot


def _with_defaults_following(before: Config, plan: Plan, recorded: list[str] | None, edited: set[str]) -> Plan:
    """Work out again each default that depends on other keys.

    An older run did not record which keys were given. There, a value that equals its default is taken for one.
    """

    def default(config: Config, name: str) -> Any:
        others = {field: value for field, value in config if field != name}
        try:
            return getattr(resolve(Config(**others), plan.facts, None, is_resumed=True)[0], name)
        except InputError:
            return None

    after, given = plan.config, {*by_field(dict.fromkeys(recorded or ())), *edited}
    for name in _FOLLOWING:
        if name not in given and getattr(before, name) == default(before, name):
            after = after.changed({name: default(after, name)})
        else:
            given.add(name)
    return replace(plan, config=after, given=frozenset(given))


def _with_inexactness_noted(plan: Plan, before: Config, record: Snapshot) -> Plan:
    """The runner adds what only a replay can show."""
    causes = ["its workers ran ahead"] if before.max_policy_lag else []
    then = record.get("library versions", {})
    causes += [
        f"{name} was {then[name]} and is {now}"
        for name, now in library_versions().items()
        if then.get(name, now) != now
    ]
    if causes:
        plan = replace(
            plan, notes=(*plan.notes, f"The run will not go on exactly as it would have: {'; '.join(causes)}.")
        )
    source = plan.source
    if source.is_stock or source.lent is not None or plan.facts.agents or plan.config.isolate_envs is False:
        return plan
    # Episodes that had only just started have nothing to replay, and would not show this.
    with suppress(Exception), source.make() as env:
        return replace(plan, repeats=returns_to_its_state(env) is not False if source.is_vector else repeats(env))
    return plan


def _check(before: Config, plan: Plan, policy: Policy, iterations: int, steps: int) -> None:
    after = plan.config
    refused = []
    for name in fields_that(Is.FIXED | Is.CODE | Is.LEARNED_OR_SCHEDULED):
        old, new, traits = getattr(before, name), getattr(after, name), KEYS[name].traits
        has_only_moved = Is.CODE in traits and _names(old) == _names(new)
        is_rescheduled = Is.LEARNED_OR_SCHEDULED in traits and isinstance(old, Schedule) and isinstance(new, Schedule)
        if old != new and not (has_only_moved or is_rescheduled):
            refused.append(name)
    if refused:
        raise InputError(
            f"{', '.join(map(key_of, refused))} cannot change when a run is resumed. "
            "Start a new run; INIT_FROM gives it this one's weights."
        )
    policy.task_spaces.check_fits(plan.spaces, after.env_id)
    for name, done in zip(_BUDGET, (iterations, steps), strict=True):
        if (limit := getattr(after, name)) and limit < done and limit != getattr(before, name):
            raise InputError(f"{key_of(name)} is {limit:,}, but the run has done {done:,}. Give the new total.")


def _names(value: Any) -> list[str]:
    """The names of classes and functions, without their files."""
    names = [name for entry in value for name in entry] if isinstance(value, tuple) else [value or ""]
    return [name.rpartition(":")[2] for name in names]


def _stretch_schedules(before: Config, plan: Plan, iterations: int, steps: int) -> Plan:
    """Where the run's length changes, schedules that ran to its end go on from their value now to the new end."""
    after = plan.config
    if all(getattr(before, name) == getattr(after, name) for name in (*_BUDGET, "episode_steps")):
        return plan
    by_iterations = after.num_iterations and steps + (after.num_iterations - iterations) * after.iteration_steps
    end_step = max(min(limit for limit in (after.total_steps, by_iterations) if limit), steps + 1)
    stretched, notes = {}, list(plan.notes)
    for name, schedule in _schedules(after).items():
        if schedule != _schedules(before).get(name):
            continue
        if schedule.end_step is None and schedule.start_step < steps:
            # A finished run's last iteration used the value at that iteration's start.
            now = before.at(schedule, min(steps, before.planned_steps - before.iteration_steps))
            now = before.at(schedule, steps) if name == "log_std" or "." in name else now
            is_open_ended = end_step == after.planned_steps
            stretched[name] = Schedule(now, schedule.end, steps, None if is_open_ended else end_step)
            if name in ("actor_lr", "critic_lr") and now < 0.1 * schedule.start:
                notes.append(f"{key_of(name)} has fallen to {now:.2g}. To go on learning faster, set it anew.")
    return replace(plan, config=after.changed(stretched), notes=tuple(notes))


def _schedules(config: Config) -> dict[str, Schedule]:
    values = dict(config) | {f"curriculum.{name}": course for name, course in config.curriculum.items()}
    return {name: value for name, value in values.items() if isinstance(value, Schedule)}
