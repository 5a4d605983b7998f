"""Fill in the templates in `c/`, which are written for a network named `policy`.

Those names get the export's prefix before anything of the user's goes in, so that a joint's name is never taken for
code.
"""

import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from string import Template

from ppo.base import Array
from ppo.policy.layers.c_program import literal


def filled(template: str, prefix: str, values: Mapping[str, object]) -> str:
    """The text of a template in `c/`, with the prefix in its names, and the values in place of its `$` fields."""
    text = files("ppo.tools.hardware").joinpath("c", template).read_text(encoding="utf-8")
    return Template(prefixed(text, prefix)).substitute(values)


def prefixed(text: str, prefix: str) -> str:
    """Our own C, with the prefix in its names."""
    text = re.sub(r"\bpolicy_", f"{prefix}_", text)
    return re.sub(r"\bPOLICY_", f"{prefix.upper()}_", text)


def array(values: Iterable[float]) -> str:
    """The initialiser of an array of floats."""
    return "{" + ", ".join(literal(value) for value in values) + "}"


def rows_of(table: Array) -> str:
    """The lines that initialise an array of such arrays."""
    return "\n".join(f"    {array(row)}," for row in table)
