"""The types of value that params take, read as people type them.

Each is an `Annotated` type, whose validators run from the last to the first before pydantic's own check. A `title` is
what the manual gives as the allowed values. A function that reads a value returns it clean, or raises `ValueError` with
a clause to follow the key's name.
"""

import json
import numbers
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from ppo.config.adapting import PARTS
from ppo.config.limits import Number, OneOf, Whole, as_word, read, refused_as
from ppo.config.spelling import shown, spelling

T = TypeVar("T")

MAX_LAYERS = 32
MAX_LAYER_SIZE = 8192
MAX_FILTERS = 1024
MAX_FILTER_SIDE = 32
MAX_WRAPPERS = 32
MAX_FOLDER_NAME_BYTES = 200
"""File systems allow 255, and some commands add to a run's name."""


# Numbers, flags and null

Count = Annotated[int, Whole(ge=1)]
CountOrZero = Annotated[int, Whole(ge=0)]
AnyNumber = Annotated[float, Number()]
Positive = Annotated[float, Number(gt=0)]
NotNegative = Annotated[float, Number(ge=0)]
Fraction = Annotated[float, Number(ge=0, le=1)]


def flag(value: Any) -> bool:
    """A value that says yes or no, such as `true`, `"Off"` or `1`, as a bool."""
    word = as_word(value)
    if word in ("true", "yes", "on", "1"):
        return True
    if word in ("false", "no", "off", "0"):
        return False
    raise ValueError(f"must be true or false, not {shown(value)}")


def _none_if_named(value: Any) -> Any:
    """None for the words "none" and "null". Any other value is returned as it is."""
    if isinstance(value, str) and as_word(value) in ("none", "null"):
        return None
    return value


Flag = Annotated[bool, BeforeValidator(flag)]
OrNull = Annotated[T | None, BeforeValidator(_none_if_named)]


# Text. Its validators are plain, since pydantic's own `str` refuses a path whose bytes are not UTF-8.


def text(value: Any) -> str:
    """The value as text, without spaces around it. A number is spelled as it was typed, and a path is its name."""
    if value is None or isinstance(value, bool | dict | list | tuple) or not spelling(value).strip():
        raise ValueError(f"must be text, not {shown(value)}. Put it in quotes")
    return spelling(value).strip()


def _folder_name(value: Any) -> str:
    """Text that can name one folder on Linux, macOS and Windows."""
    name = text(value)
    has_bad_character = re.search(r'[/\\:*?"<>|]', name) or not name.isprintable()
    has_dot_at_an_end = name.startswith(".") or name.endswith(".")
    if has_bad_character or has_dot_at_an_end or len(name.encode()) > MAX_FOLDER_NAME_BYTES:
        raise ValueError(
            f"must be one folder's name, not {shown(value)}. Use at most {MAX_FOLDER_NAME_BYTES} bytes, none of "
            '/ \\ : * ? " < > |, and no dot at either end'
        )
    return name


def _pattern(value: Any) -> str:
    """Text that compiles as a regular expression."""
    pattern = text(value)
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"has {shown(pattern)}, which is not a regular expression: {error}") from None
    return pattern


def _ray_address(value: Any) -> str:
    """An address as it was typed, or `local` in lower case."""
    address = text(value)
    return "local" if address.lower() == "local" else address


Text = Annotated[str, PlainValidator(text, json_schema_input_type=str)]
RayAddress = Annotated[str, PlainValidator(_ray_address, json_schema_input_type=str)]
_Name = Annotated[str, PlainValidator(text, json_schema_input_type=str | float)]
_Pattern = Annotated[str, PlainValidator(_pattern, json_schema_input_type=str | float)]
FolderName = Annotated[
    str,
    PlainValidator(_folder_name, json_schema_input_type=str | float),
    Field(title="a folder's name"),
]
Device = Annotated[
    str,
    Field(pattern=r"^(auto|[cg]pu(:[0-9]{1,3})?)$", title="auto, cpu, gpu, gpu:1, ..."),
    BeforeValidator(as_word),
    refused_as("must be auto, cpu, gpu or a numbered one such as gpu:1"),
]


# Lists of words


def _as_items(value: Any) -> tuple[Any, ...]:
    """The items of a list. A value on its own is one item, and null is none."""
    if isinstance(value, list | tuple):
        return tuple(value)
    if value is None:
        return ()
    return (value,)


def _alone_or_listed(item_type: Any, max_length: int | None = None) -> BeforeValidator:
    """Metadata for a tuple that may also be given as one item on its own, or as null."""
    listed = Annotated[list[item_type], Field(max_length=max_length)]
    return BeforeValidator(_as_items, json_schema_input_type=listed | item_type | None)


def _without_repeats(items: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))


Names = Annotated[
    tuple[_Name, ...],
    _alone_or_listed(_Name),
    AfterValidator(_without_repeats),
    Field(title="a list of names"),
]
Patterns = Annotated[tuple[_Pattern, ...], _alone_or_listed(_Pattern), Field(title="regular expressions")]

_TRACKERS = ("wandb", "mlflow")
_Tracker = Annotated[str, OneOf(*_TRACKERS)]
Trackers = Annotated[
    tuple[_Tracker, ...],
    _alone_or_listed(_Tracker),
    AfterValidator(_without_repeats),
    Field(title=f"any of {', '.join(_TRACKERS)}"),
]

_AdaptedPart = Annotated[str, OneOf(*PARTS)]
AdaptedParts = Annotated[
    tuple[_AdaptedPart, ...],
    _alone_or_listed(_AdaptedPart),
    AfterValidator(_without_repeats),
    Field(title=f"any of {', '.join(PARTS)}"),
]


def _flag_or_names(value: Any) -> bool | tuple[str, ...]:
    """A list as names, and any other value as a flag."""
    if isinstance(value, list | tuple):
        return read(Names, value)
    try:
        return flag(value)
    except ValueError:
        raise ValueError(f"must be true, false or a list of names in brackets, not {shown(value)}") from None


FlagOrNames = Annotated[
    bool | tuple[str, ...],
    PlainValidator(_flag_or_names, json_schema_input_type=bool | list[_Name]),
    Field(title="true, false or a list of names"),
]


# Arguments and wrappers


def arguments(value: Any) -> dict[str, Any]:
    """A copy of some keyword arguments, as JSON would give them back. Null stands for no arguments."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise ValueError(f'must be names with values, such as {{"g": 9.81}}, not {shown(value)}')
    try:
        return json.loads(json.dumps(dict(value), allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"must hold only what JSON can record ({error})") from None


Arguments = Annotated[
    dict[str, Any],
    PlainValidator(arguments, json_schema_input_type=dict[str, Any] | None),
    Field(title="names with values that JSON can hold"),
]

_WRAPPERS_CLAUSE = (
    f"must be a list of at most {MAX_WRAPPERS} names, each alone or with its arguments, "
    'such as ["ClipAction", {"ActionRepeat": {"steps": 4}}]'
)


def _wrapper(value: Any) -> dict[str, Any]:
    """One wrapper as `{name: arguments}`. It may also be given as its name alone."""
    if not isinstance(value, Mapping):
        return {text(value): {}}
    if len(value) != 1:
        raise ValueError(_WRAPPERS_CLAUSE)
    return {text(name): arguments(given) for name, given in value.items()}


_OneEntry = Annotated[dict[str, Any], Field(min_length=1, max_length=1)]
_Wrapper = Annotated[dict[str, Any], PlainValidator(_wrapper, json_schema_input_type=str | _OneEntry)]
Wrappers = Annotated[
    tuple[_Wrapper, ...],
    Field(max_length=MAX_WRAPPERS),
    _alone_or_listed(_Wrapper, max_length=MAX_WRAPPERS),
    refused_as(_WRAPPERS_CLAUSE),
    Field(title=f"up to {MAX_WRAPPERS} names, each alone or with its arguments"),
]


# The shapes of networks. Their tuples are strict, since pydantic would otherwise take a set, which has no order.


def _list_as_tuple(value: Any) -> Any:
    """A list as a tuple. Any other value is returned as it is."""
    return tuple(value) if isinstance(value, list) else value


def _sizes_as_tuple(value: Any) -> Any:
    """A list of sizes, or one size on its own, as a tuple. Any other value is returned as it is."""
    return (value,) if isinstance(value, numbers.Real) else _list_as_tuple(value)


_LayerSize = Annotated[int, Whole(ge=1, le=MAX_LAYER_SIZE)]
_SizeList = Annotated[tuple[_LayerSize, ...], Field(strict=True, max_length=MAX_LAYERS)]
LayerSizes = Annotated[
    _SizeList,
    BeforeValidator(_sizes_as_tuple, json_schema_input_type=_SizeList | _LayerSize),
    refused_as(f"must be a list of at most {MAX_LAYERS} sizes, such as [64, 64]"),
    Field(title=f"up to {MAX_LAYERS} sizes, each up to {MAX_LAYER_SIZE:,}"),
]

_Filters = Annotated[int, Whole(ge=1, le=MAX_FILTERS)]
_Pixels = Annotated[int, Whole(ge=1, le=MAX_FILTER_SIDE)]
_Convolution = Annotated[tuple[_Filters, _Pixels, _Pixels], Field(strict=True), BeforeValidator(_list_as_tuple)]
Convolutions = Annotated[
    tuple[_Convolution, ...],
    Field(strict=True, min_length=1, max_length=MAX_LAYERS),
    BeforeValidator(_list_as_tuple),
    refused_as(f"must list [filters, size, stride] for 1 to {MAX_LAYERS} layers, such as [[16, 8, 4]]"),
    Field(title=f"up to {MAX_LAYERS} of [filters, size, stride]"),
]


# The same types as functions, for a value that belongs to no key, such as a setting of another trainer

Reader = Callable[[Any], T]
"""A function that returns a value clean, or raises `ValueError` with a clause to follow the value's name."""


def number() -> Reader[float]:
    """A reader of any finite number."""
    return partial(read, AnyNumber)


def whole(low: int) -> Reader[int]:
    """A reader of whole numbers from `low` up."""
    return partial(read, Annotated[int, Whole(ge=low)])


def choice(*words: str) -> Reader[str]:
    """A reader of one of these words, in any letter case."""
    return partial(read, Annotated[str, OneOf(*words)])


def optional(reader: Reader[T]) -> Reader[T | None]:
    """A reader that takes null, and whatever `reader` takes."""

    def read_or_none(value: Any) -> T | None:
        if _none_if_named(value) is None:
            return None
        return reader(value)

    return read_or_none


def layer_sizes(value: Any) -> tuple[int, ...]:
    """The sizes of a network's hidden layers, from a list or from one number."""
    return read(LayerSizes, value)


def wrapper_list(value: Any) -> tuple[dict[str, Any], ...]:
    """Some wrappers, each as `{name: arguments}`."""
    return read(Wrappers, value)
