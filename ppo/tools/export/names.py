"""The names of an exported model's inputs and outputs. `docs/export.md` gives the rules."""

import re
from collections import Counter
from typing import Any, NamedTuple

from gymnasium import Space

from ppo.spaces import MASK_KEY, Keys, leaves_of

MEMORY_INPUT = "memory"
MEMORY_OUTPUT = "next_memory"


class Leaf(NamedTuple):
    """One space within the Dicts and Tuples of an observation or an action."""

    keys: Keys
    """The keys that lead to it."""
    space: Any
    """A Box, Discrete, MultiDiscrete or MultiBinary."""


def names_of(space: Space[Any], whole: str) -> dict[str, Leaf]:
    """Each leaf of the space, in order, under its name. `whole` is "observation" or "action", and starts each name.

    Converters take only a-z, 0-9 and _, so `observation["Left Arm"]` is `observation_left_arm`. Where that would give
    several leaves one name, other characters are written as their code points, and names still alike are numbered.
    """
    leaves = [Leaf(keys, leaf_space) for keys, leaf_space in leaves_of(space)]
    full_names = ["_".join([whole, *map(str, leaf.keys)]) for leaf in leaves]
    simple_names = [re.sub(r"[^a-z0-9]", "_", name.lower()) for name in full_names]
    uses = Counter(simple_names)
    has_rival = [uses[name] > 1 for name in simple_names]

    # Leaves with no rival choose first, and then those that are least deeply nested.
    order_of_choice = sorted(range(len(leaves)), key=lambda index: (has_rival[index], len(leaves[index].keys)))
    names: dict[int, str] = {}
    for index in order_of_choice:
        stem = _with_code_points(full_names[index]) if has_rival[index] else simple_names[index]
        # `action["mask"]` must not take the name of the mask's input, which is `action_mask`.
        names[index] = _free_name(stem, taken={MASK_KEY, *names.values()}, first_number=index)
    return {names[index]: leaf for index, leaf in enumerate(leaves)}


def _with_code_points(name: str) -> str:
    """The name with each character other than a-z, 0-9 and _ as its code point, such as `u0041` for "A"."""
    return re.sub(r"[^a-z0-9_]", lambda match: f"u{ord(match[0]):04x}", name)


def _free_name(stem: str, taken: set[str], first_number: int) -> str:
    """The stem or, if that is taken, the stem with the lowest number from `first_number` on that makes it free."""
    name = stem
    number = first_number
    while name in taken:
        name = f"{stem}_{number}"
        number += 1
    return name
