"""What a C export offers to the program that includes it: its names, its functions' signatures, and its header.

The memory is a struct that the caller keeps from one step to the next. It holds the latest observations (frames) of a
policy that stacks them, and the state of any recurrent layer. A part is one space within Dicts and Tuples.
"""

import math
import re
import zlib

from gymnasium import spaces

from ppo.policy import Policy
from ppo.spaces import Keys, name_of

BYTES_PER_FLOAT = 4

_HEADER = """\
/* Written by ppo export. */
#ifndef {macro_prefix}_H
#define {macro_prefix}_H

{size_macros}
#ifdef __cplusplus
extern "C" {{
#endif

{memory}/* From a raw observation to the most likely action, with about {stack_bytes} bytes of stack.
{observation_layout} */
{act_signature};

#ifdef __cplusplus
}}
#endif
#endif
"""

_MEMORY = """\
typedef struct {{
{fields}}} {prefix}_memory;

/* Call this before each episode. */
{reset_signature};

"""


def header_text(policy: Policy, prefix: str, floats_on_stack: int) -> str:
    """The header of a policy whose C names start with `prefix`."""
    return _HEADER.format(
        macro_prefix=prefix.upper(),
        size_macros=_size_macros(policy, prefix.upper()),
        memory=_memory_declarations(policy, prefix),
        stack_bytes=BYTES_PER_FLOAT * floats_on_stack,
        observation_layout=_observation_layout(policy),
        act_signature=act_signature(policy, prefix),
    )


def prefix_of(stem: str) -> str:
    """What the C names of the file with this stem start with. Macros have it in capitals.

    A stem such as `left_leg` is its own prefix. Any other is made valid, and gets a checksum to keep it apart.
    """
    if re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", stem):
        return stem
    words = re.findall(r"[a-z0-9]+", stem.lower())
    if not words or words[0][0].isdigit():
        words.insert(0, "policy")
    checksum = zlib.crc32(stem.encode())
    return f"{'_'.join(words)}_{checksum:08x}"


def act_signature(policy: Policy, prefix: str) -> str:
    """The signature of the function that chooses an action. It takes a mask and a memory only if the policy does."""
    arguments = ["const float *observation"]
    if policy.spaces.has_masks:
        arguments.append("const float *mask")
    arguments.append("float *action")
    if memory_fields(policy):
        arguments.append(f"{prefix}_memory *memory")
    return f"void {prefix}_act({', '.join(arguments)})"


def reset_signature(prefix: str) -> str:
    """The signature of the function that clears the memory."""
    return f"void {prefix}_reset({prefix}_memory *memory)"


def memory_fields(policy: Policy) -> dict[str, int]:
    """How many floats each field of the memory's struct has: `frames` for a stack, and `cell` for a recurrent layer."""
    fields = {}
    if policy.states.frames > 1:
        fields["frames"] = policy.states.size
    if "actor_memory" in policy.states.memories:
        fields["cell"] = policy.states.memories["actor_memory"]
    return fields


def action_sizes(policy: Policy) -> list[int]:
    """How many floats of the `action` array each part of the action space takes."""
    return [math.prod(part.space.shape) for part in policy.spaces.actions.parts]


def _size_macros(policy: Policy, macro_prefix: str) -> str:
    """The `#define` lines for the sizes of the arrays that the caller passes."""
    sizes = {"OBSERVATION": policy.spaces.observations.size, "ACTION": sum(action_sizes(policy))}
    if policy.spaces.has_masks:
        sizes["MASK"] = policy.spaces.masks.size
    return "".join(f"#define {macro_prefix}_{name}_SIZE {size}\n" for name, size in sizes.items())


def _memory_declarations(policy: Policy, prefix: str) -> str:
    """The declarations of the memory's struct and of its reset. Empty if the policy has no memory."""
    fields = memory_fields(policy)
    if not fields:
        return ""
    lines = "".join(f"    float {name}[{size}];\n" for name, size in fields.items())
    return _MEMORY.format(fields=lines, prefix=prefix, reset_signature=reset_signature(prefix))


def _observation_layout(policy: Policy) -> str:
    """Lines of a C comment that say which floats of the `observation` array each of its parts takes."""
    lines = []
    for keys, leaf, columns in policy.spaces.observations.leaves:
        encoding = ", one-hot" if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete) else ""
        lines.append(f" *   {columns.start} to {columns.stop - 1}: {_name_for_comment(keys)}{encoding}\n")
    return "".join(lines)


def _name_for_comment(keys: Keys) -> str:
    """A part's name as Python spells it, with escapes for what would end a C comment, start one, or be a trigraph."""
    second_of_risky_pair = r"(?<=\*)/|(?<=/)\*|(?<=\?)\?"  # In */, /* and ??.
    return re.sub(second_of_risky_pair, lambda match: f"\\x{ord(match[0]):02x}", name_of("observation", keys))
