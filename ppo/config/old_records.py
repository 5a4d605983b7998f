"""Give layers to a run of format version 1, whose run_config.json holds only the merged values.

A layer is some params and where they came from. A record is the contents of a run_config.json. A task may bring params
of its own, as `ppo_params`.
"""

from collections.abc import Sequence
from typing import Any

from ppo.base import InputError, Snapshot
from ppo.config.config import Config
from ppo.config.key import Is
from ppo.config.keys import as_json_value, fields_that
from ppo.config.layers import Kind, Layer
from ppo.config.names import by_field
from ppo.config.resolving import Resolved, resolve
from ppo.config.task_facts import TaskFacts

_SOURCE = "the run's params from before ppo 0.2"


def layers_of_old_run(config: Config, record: Snapshot, brought: Sequence[Layer], task: TaskFacts) -> list[Layer]:
    """Layers that merge into the run's `config`. `record` is its run_config.json, and `brought` the task's own params.

    Every value starts as one that the user gave. It is then handed to the defaults or to the task, if leaving it out
    changes nothing.
    """

    def resolved_with(params: dict[str, Any]) -> Resolved:
        return resolve([*brought, Layer(Kind.GIVEN, _SOURCE, params)], task)

    given = {field: as_json_value(value) for field, value in config}
    given |= _schedules_before_stretching(config, record)
    wanted = resolved_with(given).config.as_params()

    surely_given = _surely_given(record, brought)
    doubtful = [field for field in given if field not in surely_given]
    for field in doubtful:
        others = {name: value for name, value in given.items() if name != field}
        try:
            changes_nothing = resolved_with(others).config.as_params() == wanted
        except InputError:
            changes_nothing = False
        if changes_nothing:
            given = others
    return list(resolved_with(given).layers)


def _surely_given(record: Snapshot, brought: Sequence[Layer]) -> set[str]:
    """The fields that stay the user's own, even where a default has the same value.

    A record's "given params" also list what the task brought, and the oldest records have no such list.
    """
    listed_keys = record.get("given params", ())
    fields = set(by_field(dict.fromkeys(listed_keys)))
    for layer in brought:
        fields -= layer.fields
    fields.add("env_id")
    fields.add("exp_name")  # Its default is the date and time, which could match by chance.
    fields.update(fields_that(Is.BUDGET))
    return fields


def _schedules_before_stretching(config: Config, record: Snapshot) -> dict[str, Any]:
    """The schedules that resumes have stretched, by field, as they were before that.

    A resume that lengthened a run made each schedule go on from its last value, which was nearly 0. The record's
    "changes" list each resume that changed params, oldest first, with its step and each key's "from" and "to". They are
    undone from the newest back.
    """
    schedules: dict[str, Any] = {}
    for resume in reversed(record.get("changes", ())):
        for key, difference in resume["params"].items():
            (field,) = by_field({key: None})
            before = difference["from"]
            after = difference["to"]
            # Other than the task's keys, only schedules are recorded as dicts.
            are_schedules = isinstance(before, dict) and isinstance(after, dict) and field not in fields_that(Is.TASK)
            if not are_schedules:
                continue
            starts_at_the_resume = resume["steps"] > 0 and after["start_step"] == resume["steps"]
            is_stretch = starts_at_the_resume and after["end"] == before["end"]
            current = schedules.get(field, as_json_value(getattr(config, field)))
            if is_stretch and after == current:
                schedules[field] = before
    return schedules
