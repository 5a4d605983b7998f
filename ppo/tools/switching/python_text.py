"""Read the Python source that the Zoo's files hold as text. It is parsed, and never run."""

import ast
import math
import operator
from collections.abc import Callable

MAX_LENGTH = 10_000
"""The most characters that are parsed."""

MAX_REPEATED_ITEMS = 32
"""The most items that an expression such as `[64] * 2` may make."""

MAX_SHOWN = 60
"""The most characters of an expression that an error quotes."""

_ARITHMETIC: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}


def read_python(text: str) -> object:
    """The value of an expression made of literals, arithmetic, infinity and `dict(...)`. A name comes back as text.

    For anything else it raises `ValueError`, with a clause that can follow the name of the setting.
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is over {MAX_LENGTH:,} characters long. Shorten it")
    try:
        tree = ast.parse(text.strip(), mode="eval")
        return _value_of(tree.body)
    except SyntaxError as error:
        raise ValueError(f"is not Python: {error.msg}. Mend it") from None
    except (RecursionError, MemoryError):
        raise ValueError("is nested too deeply. Simplify it") from None


def _value_of(node: ast.expr) -> object:
    """The value of a parsed expression. Raises `ValueError` if it could be found only by running code."""
    match node:
        case ast.Constant(value=bool() | int() | float() | str() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            number = _value_of(operand)
            if isinstance(number, int | float):
                return -number
        case ast.Attribute(value=ast.Name("np" | "numpy" | "math" | "th" | "torch"), attr="inf"):
            return math.inf
        case ast.Call(func=ast.Name("float"), args=[ast.Constant("inf" | "-inf" as text)], keywords=[]):
            return float(text)
        case ast.BinOp(left=left, op=operation, right=right) if type(operation) in _ARITHMETIC:
            result = _calculate(_value_of(left), operation, _value_of(right))
            if result is not None:
                return result
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value_of(item) for item in items]
        case ast.Dict(keys=keys, values=items):
            literal_keys = [key for key in keys if isinstance(key, ast.Constant)]
            if len(literal_keys) == len(items):
                return {str(_value_of(key)): _value_of(item) for key, item in zip(literal_keys, items, strict=True)}
        case ast.Call(func=ast.Name("dict"), args=[], keywords=keywords):
            if all(keyword.arg for keyword in keywords):  # That of `**more` has no name.
                return {keyword.arg: _value_of(keyword.value) for keyword in keywords}
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name() | ast.Attribute() as owner, attr=name):
            return f"{_value_of(owner)}.{name}"
    shown = ast.unparse(node)[:MAX_SHOWN]
    raise ValueError(f"has {shown}, which would have to be run. Write its value instead")


def _calculate(left: object, operation: ast.operator, right: object) -> object:
    """The result of arithmetic on two numbers, or of multiplying a short list. None for anything else."""
    if isinstance(left, int | float) and isinstance(right, int | float):
        try:
            return _ARITHMETIC[type(operation)](left, right)
        except (ArithmeticError, ValueError):
            return None
    if not isinstance(operation, ast.Mult):
        return None
    if isinstance(left, list) and isinstance(right, int):
        return _repeated(left, times=right)
    if isinstance(left, int) and isinstance(right, list):
        return _repeated(right, times=left)
    return None


def _repeated(items: list[object], times: int) -> list[object] | None:
    """A list of numbers, repeated. None if it holds anything else, or if the result would be long."""
    are_numbers = all(isinstance(item, int | float) for item in items)
    most_times = MAX_REPEATED_ITEMS // max(len(items), 1)
    if are_numbers and 0 <= times <= most_times:
        return items * times
    return None
