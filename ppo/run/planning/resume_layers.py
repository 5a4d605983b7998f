"""The layers of params that a resume goes on under: the stored ones, and over them what has changed since.

A layer is some params and where they came from; a later layer wins. The record is the run's run_config.json. `typed` is
the layer of changes that this resume was given, as by `--set`.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from ppo.base import InputError
from ppo.config import Config, Is, Schedule, fields_that
from ppo.config.keys import as_json_value
from ppo.config.layers import USERS_KINDS, Kind, Layer, Merged
from ppo.config.old_records import layers_of_old_run
from ppo.run.planning.examining import Setting
from ppo.run.planning.planner import plan_of
from ppo.run.planning.stored_task import StoredTask
from ppo.storage.ending import Ending, read_ending

BUDGET = fields_that(Is.BUDGET)
"""The fields that say how long a run is."""


class Done(NamedTuple):
    """How far the run had got at the checkpoint that it goes on from."""

    iterations: int = 0
    steps: int = 0


def stored_layers(stored: StoredTask, setting: Setting, moved: Layer, typed: list[Layer]) -> list[Layer]:
    """The layers in the run's record. An old run has none, and is given some by what its task says today.

    `moved` has the paths where the task's files are now, and `typed` the changes that this resume was given.
    """
    if "params layers" in stored.record:
        return stored.folder.read_layers()
    recorded = Layer.of(Kind.GIVEN, "run_config.json", stored.config.as_params())
    try:
        plan = plan_of([recorded, moved], setting)
    except InputError:  # What is changed now may be what lets the task be made.
        plan = plan_of([recorded, moved, *typed], replace(setting, kept=None))
    tasks_own = [layer for layer in plan.layers if layer.kind is Kind.TASK]
    layers = layers_of_old_run(stored.config, stored.record, tasks_own, plan.facts)
    stored.config = Merged(layers).config()  # So that what the conversion has undone is not taken for an edit.
    return layers


def edits_to_record(layers: list[Layer], recorded: Config, done: Done) -> Layer:
    """What the user has edited in run_config.json: the `recorded` values that its `layers` do not give."""
    merged = Merged(layers).config()
    edited = {field for field, value in recorded if value != getattr(merged, field)}
    if edited.intersection(BUDGET):  # One of them, given alone, would take the place of the other.
        edited.update(BUDGET)
    params = {field: as_json_value(value) for field, value in recorded if field in edited}
    return Layer(Kind.RESUME, f"run_config.json, as edited at iteration {done.iterations}", params)


def pinned_values(layers: list[Layer]) -> list[Layer]:
    """Layers that pin the values which may not change on a resume, though a change to another key could move them.

    Those are the task's own params, which may follow `ENV_KWARGS`, the default of `LOG_STD`, which follows
    `ENTROPY_LOSS_COEF`, and that of `ADAPT`, which follows `MAX_POLICY_LAG` and `LOSS`.

    Each keeps the `source` that says where it came from.
    """
    merged = Merged(layers)
    by_source: dict[str, dict[str, Any]] = {}
    for field in fields_that(Is.FIXED | Is.LEARNED_OR_SCHEDULED):
        origin = merged.origins.get(field)
        if origin is None or origin.kind in (*USERS_KINDS, Kind.KEPT):  # No other key can move such a value.
            continue
        if origin.kind is Kind.TASK or field in ("log_std", "adapt"):
            by_source.setdefault(origin.source, {})[field] = merged.values[field]
    return [Layer(Kind.KEPT, source, params) for source, params in by_source.items()]


def goes_past_threshold(stored: StoredTask, typed: Layer, done: Done) -> bool:
    """Whether more steps are asked of a run that stopped at `SCORE_THRESHOLD`, and would stop there again at once."""
    if not typed.fields.intersection(BUDGET) or "score_threshold" in typed.fields:
        return False
    is_latest_checkpoint = stored.folder.checkpoints.iterations()[-1:] == [done.iterations]
    return is_latest_checkpoint and read_ending(stored.folder, stored.config) is Ending.AT_THRESHOLD


def stretched_curriculum(before: Config, after: Config, typed: Layer, done: Done) -> Layer:
    """A layer that has each schedule of the `CURRICULUM` go on from its present value, if the run's length has changed.

    A schedule that ends with the run would otherwise be spread over the new length, and a longer run's task would
    fall back to an easier value. A schedule that this resume changes is left alone.
    """
    stretched = {}
    has_new_length = any(getattr(before, field) != getattr(after, field) for field in BUDGET)
    for name, course in after.curriculum.items():
        is_given_now = "curriculum" in typed.params or f"curriculum.{name}" in typed.params
        is_as_before = not is_given_now and course == before.curriculum.get(name)
        if not (has_new_length and is_as_before and isinstance(course, Schedule)):
            continue
        ends_with_the_run = course.end_step is None
        if ends_with_the_run and course.start_step < done.steps:
            present = before.at(course, done.steps, done.iterations)
            stretched[f"curriculum.{name}"] = as_json_value(Schedule(present, course.end, start_step=done.steps))
    return Layer(Kind.KEPT, f"going on from its value at step {done.steps:,}", stretched)
