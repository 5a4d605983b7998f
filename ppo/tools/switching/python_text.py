"""Read the Python source that the Zoo's files hold as text. It is parsed, and never run."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

MAX_LENGTH = 10_000
MAX_REPEATS = 32
"""The most items that an expression such as `[64] * 2` may make."""

_ARITHMETIC: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}


def read_python(text: str) -> Any:
    """The value of literals, arithmetic, infinity and `dict(...)`. Other dotted names come back as text.

    Raises `ValueError` with a clause for anything else.
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is over {MAX_LENGTH:,} characters long. Shorten it")
    try:
        return _value(ast.parse(text.strip(), mode="eval").body)
    except SyntaxError as error:
        raise ValueError(f"is not Python: {error.msg}. Mend it") from None
    except (RecursionError, MemoryError):
        raise ValueError("is nested too deeply. Simplify it") from None


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=bool() | int() | float() | str() | None as value):
            return value
        case ast.UnaryOp(ast.USub(), operand):
            number = _value(operand)
            if isinstance(number, int | float):
                return -number
        case ast.Attribute(ast.Name("np" | "numpy" | "math" | "th" | "torch"), "inf"):
            return math.inf
        case ast.Call(ast.Name("float"), [ast.Constant("inf" | "-inf" as text)], []):
            return float(text)
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            result = _worked_out(_value(left), sign, _value(right))
            if result is not None:
                return result
        case ast.List(items) | ast.Tuple(items):
            return list(map(_value, items))
        case ast.Dict(keys, items) if all(isinstance(key, ast.Constant) for key in keys):
            return {str(_value(key)): _value(item) for key, item in zip(keys, items, strict=True)}
        case ast.Call(ast.Name("dict"), [], keywords) if all(keyword.arg for keyword in keywords):
            return {keyword.arg: _value(keyword.value) for keyword in keywords}
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name() | ast.Attribute() as owner, name):
            return f"{_value(owner)}.{name}"
    shown = ast.unparse(node)[:60] if node else "**"
    raise ValueError(f"has {shown}, which would have to be run. Write its value instead")


def _worked_out(left: object, sign: ast.operator, right: object) -> object:
    """Arithmetic on two numbers, or a short list of sizes repeated. None for anything else."""
    if isinstance(left, int | float) and isinstance(right, int | float):
        try:
            return _ARITHMETIC[type(sign)](left, right)
        except (ArithmeticError, ValueError):
            return None
    sizes = right if isinstance(right, list) else left
    times = left if isinstance(right, list) else right
    if isinstance(sign, ast.Mult) and isinstance(sizes, list) and isinstance(times, int):
        is_flat = all(isinstance(size, int | float) for size in sizes)
        if is_flat and 0 <= times <= MAX_REPEATS // max(len(sizes), 1):
            return sizes * times
    return None
