"""What a resume must give up when the task is no longer the one that the checkpoint was trained on.

The `snapshot` is the checkpoint's contents, as nested dicts. A contract is what a policy depends on beside its spaces,
such as a robot's joints and their order.
"""

import os
from typing import Any

from ppo.base import Snapshot
from ppo.base.texts import texts_in, without_folders
from ppo.config import Config, Is, fields_that
from ppo.config.keys import as_json_value
from ppo.policy import Contract
from ppo.run.planning.examining import Kept
from ppo.run.planning.plan import Plan
from ppo.run.planning.stored_task import StoredTask

_TRAINING_TASK = ("env_kwargs", "max_episode_steps", "wrappers")
"""The fields that make training's environments what they are."""


def arguments_to_keep(
    contract: Contract, old_kwargs: dict[str, Any], new_kwargs: dict[str, Any], have_files_changed: bool
) -> Kept:
    """Which of the environment's arguments in the policy's contract are to hold on, under the resume's `new_kwargs`.

    An argument whose entry in `ENV_KWARGS` the user has changed is always dropped. If the robot's files are as they
    were, such a change also drops every other argument but the `orders` (lists of names, such as the joints), so that
    the task works them out again: they may follow from the changed one. If the files differ, the other arguments are
    all kept, so that the new files do not change what the policy's actions mean.
    """
    old = without_folders(old_kwargs)
    new = without_folders(new_kwargs)
    set_now = {name for name in {*old, *new} if old.get(name) != new.get(name)}
    names_other_file = any(os.path.isfile(text) for text in texts_in([new_kwargs.get(name) for name in set_now]))
    has_same_files = not (names_other_file or have_files_changed)
    only = set(contract.orders) if set_now and has_same_files else None
    return Kept(contract.arguments, changed=set_now, only=only)


def forget_the_old_task(snapshot: Snapshot, before: Config, plan: Plan, stored: StoredTask) -> list[str]:
    """Mark in a checkpoint what held only for the task as it was: an environment's saved state, and the best score.

    Returns notes for the user.
    """
    changed = _changed_fields(before, plan.config)
    digest = snapshot["folder"].get("files digest")  # An old checkpoint has none.
    # The digest is a hash of the files that the task is made of.
    has_other_files = digest != plan.files.digest() if digest else bool(stored.files.changed)

    notes = []
    trains_on_other_task = has_other_files or changed.intersection(_TRAINING_TASK)
    # "saved" is the own state of a vector environment, which would not fit the new task. Ordinary episodes need no
    # mark: they are replayed, and start afresh if that comes out otherwise.
    if trains_on_other_task and snapshot["episodes"].get("saved"):
        snapshot["has_other_task"] = True
        notes.append("Starting fresh episodes, because the task has changed.")

    best = snapshot["best"]
    may_have_changed = has_other_files or stored.files.changed or _is_made_otherwise(snapshot, plan)
    # A new ENV_ID alone is the same task, moved or renamed: a resume refuses any other.
    if best and changed - {"env_id"}:
        snapshot["best"] = None
        snapshot["former_bests"] = [*snapshot.get("former_bests", ()), best["iteration"]]
        notes.append(former_best_note(best["iteration"]))
    elif best and may_have_changed:
        snapshot["best"] = best | {"is_in_doubt": True}  # The next evaluation plays it again, to find out.
    return notes


def former_best_note(iteration: int) -> str:
    """What the user is told when the best policy, that of this iteration, no longer counts."""
    return f"The task has changed, so its best policy is found anew. The old one is the checkpoint {iteration}."


def _changed_fields(before: Config, after: Config) -> set[str]:
    """The fields that make the evaluated task another one."""
    changed = set()
    for field in fields_that(Is.TASK):
        old = without_folders(as_json_value(getattr(before, field)))
        new = without_folders(as_json_value(getattr(after, field)))
        if old != new:
            changed.add(field)
    if before.final_attributes == after.final_attributes:  # Evaluations play only the curriculum's end.
        changed.discard("curriculum")
    return changed


def _is_made_otherwise(snapshot: Snapshot, plan: Plan) -> bool:
    """Whether an environment that came from Python has another class, wrappers or arguments than the checkpoint's."""
    stored_contract = snapshot["policy"].get("contract")
    if not (plan.env_from_python and stored_contract):
        return False
    return Contract.from_snapshot(stored_contract).made_of != plan.contract.made_of
