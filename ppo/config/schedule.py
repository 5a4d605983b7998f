"""A value that moves in a straight line over the run."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ppo.config import values
from ppo.config.values import Reader


@dataclass(frozen=True)
class Schedule:
    start: float
    end: float
    start_step: int = 0
    end_step: int | None = None
    """By default, the run's last step."""

    def at(self, step: int, total_steps: float) -> float:
        end_step = total_steps if self.end_step is None else self.end_step
        if step <= self.start_step:
            return self.start
        if step >= end_step:
            return self.end
        return self.start + (self.end - self.start) * (step - self.start_step) / (end_step - self.start_step)


def scheduled(number: Reader[float]) -> Reader[float | Schedule]:
    """A number, `[start, end]`, `[start, end, start_step, end_step]`, or those by name."""
    names = [field.name for field in fields(Schedule)]
    one, step = values.schema_of(number), {"type": ["integer", "null"], "minimum": 0}
    parts = [one, one, step, step]
    listed = [{"type": "array", "items": parts[:count], "minItems": count, "maxItems": count} for count in (2, 4)]
    named = {"type": "object", "properties": dict(zip(names, parts, strict=True)), "required": names[:2]}

    @values.fitting(anyOf=[one, *listed, named | {"additionalProperties": False}])
    def read(value: Any) -> float | Schedule:
        if isinstance(value, Schedule):
            return value
        if isinstance(value, Mapping):
            parts = {str(name).lower().replace(" ", "_"): part for name, part in value.items()}
            is_whole = len(parts) == len(value) and {"start", "end"} <= set(parts) <= set(names)
        elif isinstance(value, list | tuple):
            parts, is_whole = dict(zip(names, value, strict=False)), len(value) in (2, 4)
        else:
            return number(value)
        if not is_whole:
            raise ValueError(
                "must be a number, [start, end], [start, end, start_step, end_step] "
                f"or those by name, not {values.shown(value)}"
            )
        start_step = values.whole(0)(parts.get("start_step", 0))
        end_step = values.optional(values.whole(0))(parts.get("end_step"))
        if end_step is not None and end_step <= start_step:
            raise ValueError(f"must end after it starts, not at step {end_step:,}")
        return Schedule(number(parts["start"]), number(parts["end"]), start_step, end_step)

    read.__doc__ = f"{number.__doc__}, or a schedule"
    return read
