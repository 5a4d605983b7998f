"""Read the Python source that the Zoo's files hold as text. It is parsed, and never run."""

import ast
from typing import Any

MAX_LENGTH = 10_000


def read_python(text: str) -> Any:
    """Literals, `dict(...)` and dotted names, which come back as text. Raises `ValueError` with a clause otherwise."""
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
        case ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float() as number)):
            return -number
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
