"""Give layers to a run of format version 1, whose record holds only the merged values."""

from collections.abc import Sequence
from typing import Any

from ppo.base import InputError, Snapshot
from ppo.config.key import Is
from ppo.config.keys import Config, by_field, fields_that, plain
from ppo.config.layers import Kind, Layer
from ppo.config.resolving import resolve
from ppo.config.task_facts import TaskFacts

_SOURCE = "the run's params from before ppo 0.2"


def layers_of_old_run(config: Config, record: Snapshot, brought: Sequence[Layer], task: TaskFacts) -> list[Layer]:
    """Layers that merge into the run's `config`. `brought` are the task's own params, as they are today.

    A value goes to the defaults or to the task only where those give just that value, and the record does not list it
    among the "given params". That list also has what the task brought, and the oldest records have none.
    """
    values = {field: plain(value) for field, value in config} | _unstretched(config, record)
    listed = set(by_field(dict.fromkeys(record.get("given params", ()))))
    from_task = {field for layer in brought for field in layer.fields}
    to_keep = (listed - from_task) | {"env_id", *fields_that(Is.BUDGET)}

    def layers_with(params: dict[str, Any]) -> list[Layer]:
        return [*brought, Layer(Kind.GIVEN, _SOURCE, params)]

    wanted = resolve(layers_with(values), task).config.as_params()
    for field in [field for field in values if field not in to_keep]:
        others = {name: value for name, value in values.items() if name != field}
        try:
            is_default = resolve(layers_with(others), task).config.as_params() == wanted
        except InputError:
            is_default = False
        if is_default and field != "exp_name":  # A name made of the date may match by chance.
            values = others
    return list(resolve(layers_with(values), task).layers)


def _unstretched(config: Config, record: Snapshot) -> dict[str, Any]:
    """The schedules as they were before a resume made them go on from their last value, which was nearly 0."""
    schedules: dict[str, Any] = {}
    for change in reversed(record.get("changes", ())):
        for key, difference in change["params"].items():
            (field,) = by_field({key: None})
            old = difference["from"]
            new = difference["to"]
            if not (isinstance(old, dict) and isinstance(new, dict) and field not in fields_that(Is.TASK)):
                continue
            is_stretch = new["start_step"] == change["steps"] > 0 and new["end"] == old["end"]
            if is_stretch and new == schedules.get(field, plain(getattr(config, field))):
                schedules[field] = old
    return schedules
