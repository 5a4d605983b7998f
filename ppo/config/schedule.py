"""A value that moves in a straight line over the run, and the forms in which params give one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from ppo.config.limits import Number, read
from ppo.config.spelling import shown
from ppo.config.values import CountOrZero, OrNull

_NEEDED_PARTS = ("start", "end")
_ALL_PARTS = ("start", "end", "start_step", "end_step")
_EndStep = OrNull[CountOrZero]


@dataclass(frozen=True)
class Schedule:
    """A value that is `start` until `start_step`, is `end` from `end_step` on, and moves evenly in between."""

    start: float
    end: float
    start_step: int = 0
    end_step: int | None = None
    """None stands for the run's last step."""

    def at(self, step: int, total_steps: float) -> float:
        """The value at this step of a run that takes `total_steps` in all."""
        end_step = total_steps if self.end_step is None else self.end_step
        if step <= self.start_step:
            return self.start
        if step >= end_step:
            return self.end
        return self.start + (self.end - self.start) * (step - self.start_step) / (end_step - self.start_step)


@dataclass(frozen=True)
class Scheduled:
    """Metadata for `float | Schedule`. The number, or both ends of the schedule, must be within `limits`."""

    limits: Number

    def read(self, value: Any) -> float | Schedule:
        """A number, or a schedule given as `[start, end]`, `[start, end, start_step, end_step]` or those by name."""
        if isinstance(value, Schedule):
            return value
        if not isinstance(value, Mapping | list | tuple):
            return read(self._number_type, value)

        parts = _parts_by_name(value)
        start_step = read(CountOrZero, parts.get("start_step", 0))
        end_step = read(_EndStep, parts.get("end_step"))
        if end_step is not None and end_step <= start_step:
            raise ValueError(f"must end after it starts, not at step {end_step:,}")
        start = read(self._number_type, parts["start"])
        end = read(self._number_type, parts["end"])
        return Schedule(start=start, end=end, start_step=start_step, end_step=end_step)

    @property
    def _number_type(self) -> Any:
        """The `Annotated` type of a constant, and of each end of a schedule."""
        return Annotated[float, self.limits]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        """Have pydantic validate the annotated field with `read` alone."""
        return core_schema.no_info_plain_validator_function(self.read)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        """The JSON Schema of a number and of the three forms of a schedule."""
        number = TypeAdapter(self._number_type).core_schema
        start_step = TypeAdapter(CountOrZero).core_schema
        end_step = TypeAdapter(_EndStep).core_schema
        named_parts = {
            "start": core_schema.typed_dict_field(number, required=True),
            "end": core_schema.typed_dict_field(number, required=True),
            "start_step": core_schema.typed_dict_field(start_step, required=False),
            "end_step": core_schema.typed_dict_field(end_step, required=False),
        }
        forms = [
            handler(core_schema.tuple_schema([number, number])),
            handler(core_schema.tuple_schema([number, number, start_step, end_step])),
            handler(core_schema.typed_dict_schema(named_parts)) | {"additionalProperties": False},
        ]
        return {"anyOf": [handler(number), {"title": "a schedule", "anyOf": forms}]}


def _parts_by_name(value: Mapping[Any, Any] | list[Any] | tuple[Any, ...]) -> dict[str, Any]:
    """The parts of a schedule, not yet checked, under the names of `Schedule`'s fields."""
    if isinstance(value, Mapping):
        parts = {str(name).lower().replace(" ", "_"): part for name, part in value.items()}
        has_repeats = len(parts) < len(value)
        is_schedule = not has_repeats and set(_NEEDED_PARTS) <= set(parts) <= set(_ALL_PARTS)
    else:
        parts = dict(zip(_ALL_PARTS, value, strict=False))
        is_schedule = len(value) in (len(_NEEDED_PARTS), len(_ALL_PARTS))
    if not is_schedule:
        raise ValueError(
            f"must be a number, [start, end], [start, end, start_step, end_step] or those by name, not {shown(value)}"
        )
    return parts
