"""The kinds of value that params take, read as people type them.

Each function returns the clean value, or raises `ValueError` with a clause to follow the key's name. Its docstring
is what the manual gives as the key's allowed values.
"""

import json
import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
Reader = Callable[[Any], T]


def fitting(**schema: Any) -> Callable[[Reader[T]], Reader[T]]:
    """Give a reader the JSON Schema of its values, as they are usually written."""

    def marked(reader: Reader[T]) -> Reader[T]:
        vars(reader)["schema"] = schema
        return reader

    return marked


def schema_of(reader: Reader[Any]) -> dict[str, Any]:
    return vars(reader)["schema"]


def _alone_or_listed(item: dict[str, Any], **limits: int) -> list[dict[str, Any]]:
    return [{"type": "array", "items": item, **limits}, item, {"type": "null"}]


_TEXT = {"type": ["string", "number"]}
_SIZE = {"type": "integer", "minimum": 1, "maximum": 8192}


class Typed:
    """A number that remembers its spelling: `100.000` may not be 100, and a run named `007` is not 7."""

    text: str

    @staticmethod
    def keep(value: Any, text: str) -> Any:
        if type(value) not in (int, float):
            return value
        typed = _TypedInt(value) if type(value) is int else _TypedFloat(value)
        typed.text = text
        return typed

    @staticmethod
    def decimal(text: str) -> Any:
        return Typed.keep(float(text), text)


class _TypedInt(int, Typed):
    pass


class _TypedFloat(float, Typed):
    pass


def spelling(value: Any) -> str:
    return value.text if isinstance(value, Typed) else str(value)


def shown(value: Any) -> str:
    text = spelling(value) if isinstance(value, Typed) else json.dumps(value, default=str, ensure_ascii=False)
    return text if len(text) <= 60 else text[:57] + "..."


def number(low: float = -math.inf, high: float = math.inf, *, above: bool = False) -> Reader[float]:
    """A finite number from `low` (or strictly `above` it) to `high`."""

    def read(value: Any) -> float:
        if isinstance(value, str) and re.fullmatch(r"\s*-?[\d.]+,[\d.,eE-]+\s*", value):
            raise ValueError(
                f"is {shown(value)}, and a comma in a number is ambiguous. "
                "Write a decimal point and no thousands separator"
            )
        try:
            if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
                raise ValueError
            result = float(value)
        except (ValueError, OverflowError):
            raise ValueError(f"must be a number, not {shown(value)}") from None
        if not math.isfinite(result):
            raise ValueError(f"must be a finite number, not {shown(value)}")
        if above and result <= low:
            raise ValueError(f"must be above {low:,}, not {shown(value)}")
        if not low <= result <= high:
            span = f"lie between {low:,} and {high:,}" if high < math.inf else f"be {low:,} or more"
            raise ValueError(f"must {span}, not {shown(value)}")
        return result

    bound = f"above {low:,}" if above else f"{low:,} or more" if low > -math.inf else "a number"
    read.__doc__ = f"{low:,} to {high:,}" if high < math.inf else bound
    limits = {"exclusiveMinimum" if above else "minimum": low, "maximum": high}
    return fitting(type="number", **{name: limit for name, limit in limits.items() if math.isfinite(limit)})(read)


def whole(low: int, high: int = 10**15) -> Reader[int]:
    @fitting(type="integer", minimum=low, maximum=high)
    def read(value: Any) -> int:
        if isinstance(value, str | Typed) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", spelling(value).strip()):
            raise ValueError(f"is {shown(value)}, which is ambiguous. Write it with no separator")
        if (result := number(low)(value)) > high:
            raise ValueError(f"must be at most {high:,}, not {shown(value)}")
        if not result.is_integer():
            raise ValueError(f"must be a whole number, not {shown(value)}")
        return int(result)

    read.__doc__ = f"{low:,} to {high:,}" if high < 10**15 else f"{low:,} or more"
    return read


def optional(reader: Reader[T]) -> Reader[T | None]:
    @fitting(anyOf=[schema_of(reader), {"type": "null"}])
    def read(value: Any) -> T | None:
        if value is None or (isinstance(value, str) and value.strip().lower() in ("none", "null")):
            return None
        return reader(value)

    read.__doc__ = f"{reader.__doc__}, or null"
    return read


@fitting(type="boolean")
def flag(value: Any) -> bool:
    """true or false"""
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"must be true or false, not {shown(value)}")
    return word in ("true", "yes", "on", "1")


def choice(*choices: str) -> Reader[str]:
    @fitting(enum=list(choices))
    def read(value: Any) -> str:
        if (word := str(value).strip().lower()) not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}, not {shown(value)}")
        return word

    read.__doc__ = ", ".join(choices)
    return read


@fitting(type="string")
def text(value: Any) -> str:
    """text"""
    if value is None or isinstance(value, bool | dict | list | tuple) or not spelling(value).strip():
        raise ValueError(f"must be text, not {shown(value)}. Put it in quotes")
    return spelling(value).strip()


@fitting(**_TEXT)
def folder_name(value: Any) -> str:
    """a folder's name"""
    name = text(value)
    if re.search(r'[/\\:*?"<>|]|^\.|\.$', name) or not name.isprintable() or len(name.encode()) > 200:
        raise ValueError(
            f"must be one folder's name, not {shown(value)}. Use at most 200 bytes, none of "
            '/ \\ : * ? " < > |, and no dot at either end'
        )
    return name


@fitting(anyOf=[{"type": "array", "items": _SIZE, "maxItems": 32}, _SIZE])
def layer_sizes(value: Any) -> tuple[int, ...]:
    """up to 32 sizes, each up to 8,192"""
    sizes = [value] if isinstance(value, numbers.Real) else value
    if not isinstance(sizes, list | tuple) or len(sizes) > 32:
        raise ValueError(f"must be a list of at most 32 sizes, such as [64, 64], not {shown(value)}")
    return tuple(whole(1, 8192)(size) for size in sizes)


def _one_or_many(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else () if value is None else [value]


@fitting(anyOf=_alone_or_listed(_TEXT))
def patterns(value: Any) -> tuple[str, ...]:
    """regular expressions"""
    texts = tuple(map(text, _one_or_many(value)))
    for pattern in texts:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"has {shown(pattern)}, which is not a regular expression: {error}") from None
    return texts


@fitting(anyOf=_alone_or_listed(_TEXT))
def names(value: Any) -> tuple[str, ...]:
    """a list of names"""
    return tuple(dict.fromkeys(map(text, _one_or_many(value))))


@fitting(type=["boolean", "array"], items=_TEXT)
def flag_or_names(value: Any) -> bool | tuple[str, ...]:
    """true, false or a list of names"""
    if isinstance(value, list | tuple):
        return names(value)
    try:
        return flag(value)
    except ValueError:
        raise ValueError(f"must be true, false or a list of names in brackets, not {shown(value)}") from None


def some_of(*choices: str) -> Reader[tuple[str, ...]]:
    @fitting(anyOf=_alone_or_listed({"enum": list(choices)}))
    def read(value: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(choice(*choices), _one_or_many(value))))

    read.__doc__ = f"any of {', '.join(choices)}"
    return read


@fitting(type=["object", "null"])
def arguments(value: Any) -> dict[str, Any]:
    """names with values that JSON can hold"""
    if value is not None and not isinstance(value, Mapping):
        raise ValueError(f'must be names with values, such as {{"g": 9.81}}, not {shown(value)}')
    try:
        plain: dict[str, Any] = json.loads(json.dumps(dict(value or {}), allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"must hold only what JSON can record ({error})") from None
    return plain


@fitting(anyOf=_alone_or_listed({"type": ["string", "object"], "minProperties": 1, "maxProperties": 1}, maxItems=32))
def wrapper_list(value: Any) -> tuple[dict[str, Any], ...]:
    """up to 32 names, each alone or with its arguments"""
    entries = _one_or_many(value)
    if len(entries) > 32 or any(isinstance(entry, Mapping) and len(entry) != 1 for entry in entries):
        example = '["ClipAction", {"ActionRepeat": {"steps": 4}}]'
        raise ValueError(f"must be a list of at most 32 names, each alone or with its arguments, such as {example}")
    named = (entry if isinstance(entry, Mapping) else {text(entry): None} for entry in entries)
    return tuple({text(name): arguments(given)} for entry in named for name, given in entry.items())


@fitting(type="array", minItems=1, maxItems=32, items={"type": "array", "items": _SIZE, "minItems": 3, "maxItems": 3})
def convolutions(value: Any) -> tuple[tuple[int, ...], ...]:
    """up to 32 of [filters, size, stride]"""
    is_list = isinstance(value, list | tuple) and 0 < len(value) <= 32
    if not is_list or not all(isinstance(layer, list | tuple) and len(layer) == 3 for layer in value):
        raise ValueError(
            f"must list [filters, size, stride] for 1 to 32 layers, such as [[16, 8, 4]], not {shown(value)}"
        )
    return tuple((whole(1, 1024)(filters), whole(1, 32)(size), whole(1, 32)(stride)) for filters, size, stride in value)


@fitting(type="string", pattern=r"^(auto|[cg]pu(:\d{1,3})?)$")
def device_name(value: Any) -> str:
    """auto, cpu, gpu, gpu:1, ..."""
    if not re.fullmatch(r"auto|[cg]pu(:\d{1,3})?", word := str(value).strip().lower()):
        raise ValueError(f"must be auto, cpu, gpu or a numbered one such as gpu:1, not {shown(value)}")
    return word


@fitting(type="string")
def ray_address(value: Any) -> str:
    """text"""
    address = text(value)
    return "local" if address.lower() == "local" else address
