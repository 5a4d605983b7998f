"""Refuse a resume that would change what may not change, and find out whether it will be exact.

`before` are the checkpoint's params and `after` the resume's. The record is the run's run_config.json. A contract is
what a policy depends on beside its spaces, such as a robot's joints and their order.
"""

from contextlib import suppress
from typing import Any

from ppo.base import InputError, Snapshot
from ppo.config import KEYS, Config, Is, Schedule, fields_that, key_of
from ppo.envs import can_be_resumed
from ppo.policy import Contract
from ppo.run.planning.plan import Plan
from ppo.run.planning.resume_layers import Done
from ppo.run.planning.stored_task import StoredTask, refuse_if_made_otherwise
from ppo.storage.run_folder import library_versions


def check_fixed_params(before: Config, after: Config, may_be_renamed: bool) -> None:
    """Refuse changes that the stored weights and episodes would not fit.

    A key that names code may point to a file that has moved, and `LOG_STD` may go from one schedule to another.
    `may_be_renamed` frees `ENV_ID`, for a run whose environment came from Python, where that was only a name.
    """
    refused = []
    for field in fields_that(Is.FIXED | Is.CODE | Is.LEARNED_OR_SCHEDULED):
        old = getattr(before, field)
        new = getattr(after, field)
        traits = KEYS[field].traits
        has_only_moved = Is.CODE in traits and _code_names(old) == _code_names(new)
        is_rescheduled = Is.LEARNED_OR_SCHEDULED in traits and isinstance(old, Schedule) and isinstance(new, Schedule)
        is_renamed = field == "env_id" and may_be_renamed
        if old != new and not (has_only_moved or is_rescheduled or is_renamed):
            refused.append(key_of(field))
    if refused:
        raise InputError(
            f"{', '.join(refused)} cannot change when a run is resumed. "
            "Start a new run; INIT_FROM gives it this one's weights."
        )


def check_budget(before: Config, after: Config, done: Done) -> None:
    """Refuse a new length that the run has passed already. The user probably meant that much more."""
    for field, count in (("num_iterations", done.iterations), ("total_steps", done.steps)):
        limit = getattr(after, field)
        if limit and limit < count and limit != getattr(before, field):
            raise InputError(f"{key_of(field)} is {limit:,}, but the run has done {count:,}. Give the new total.")


def check_same_environment(stored: StoredTask, contract: Contract | None, plan: Plan) -> str | None:
    """Refuse an `ENV_ID` that does not make the environment which the run was given in Python.

    Returns a warning if that cannot be told, because the policy has no `contract`.
    """
    remedy = "Pass it to Agent.resume, or name a function that makes it with --set ENV_ID=file.py:function"
    if contract is None:
        return stored.check_without_contract(remedy)
    refuse_if_made_otherwise(contract, plan.contract, plan.config.env_id, remedy)
    return None


def contract_notes(contract: Contract | None, plan: Plan) -> list[str]:
    """A note on the settings that change in how the policy drives its task, such as a robot's motors or its rate.

    Raises `InputError` if the task's joints or observations are not those of the policy's `contract`.
    """
    if contract is None:
        return []
    contract = contract.seen_by(plan.spaces)
    contract.check_names(plan.contract, plan.config.env_id)
    changed = contract.changed_settings(plan.contract)
    return [f"The policy's controller changes from here on: {', '.join(changed)}."] if changed else []


def inexactness_notes(before: Config, record: Snapshot, plan: Plan) -> list[str]:
    """A note on why the run will not go on bit for bit, if it will not. The runner adds what only a replay shows."""
    causes = ["its workers ran ahead"] if before.max_policy_lag else []
    versions_then = record.get("library versions", {})
    for library, now in library_versions(plan.config).items():
        then = versions_then.get(library, now)
        if then != now:
            causes.append(f"{library} was {then} and is {now}")
    return [f"The run will not go on exactly as it would have: {'; '.join(causes)}."] if causes else []


def repeats(plan: Plan) -> bool:
    """False if a trial shows that the environment does not repeat. Replaying a short episode might not show that.

    To repeat is to give the same steps for the same seed and actions. There is no trial of the caller's own object,
    which may be hardware; of a stock task (Gymnasium's, PyBullet's or ours), which is known to repeat; or with
    `ISOLATE_ENVS: false`, which skips the checks.
    """
    source = plan.source
    may_be_tried = not source.is_lent and plan.config.isolate_envs is not False
    if may_be_tried and not source.is_stock:
        with suppress(Exception):  # Training will name the fault.
            return can_be_resumed(source)
    return True


def _code_names(value: Any) -> list[str]:
    """The classes and functions that `WRAPPERS`, or a single "file.py:name", names, without their files."""
    if not isinstance(value, tuple):
        return [(value or "").rpartition(":")[2]]
    names = [name for wrapper in value for name in wrapper]  # Each wrapper is {its name: its arguments}.
    return [name.rpartition(":")[2] for name in names]
