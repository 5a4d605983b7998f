"""A policy as one C99 file and its header."""

import ctypes
import re
import shutil
import subprocess
import zlib
from pathlib import Path

import numpy as np
from gymnasium import spaces

from ppo.base import Array, InputError, RunError
from ppo.playing import Turn
from ppo.policy import Policy
from ppo.policy.layers import KINDS
from ppo.policy.layers.c_program import Floats, Program, literal
from ppo.spaces import CERTAINTY, Keys, Part, name_of


def c_files(policy: Policy, out: Path) -> dict[str, str]:
    """Each file's name and text."""
    if not re.fullmatch(r"[\w .+-]+", out.stem):
        raise InputError(f"--out {out}: C must include this name. Use letters, digits, spaces and . + - _ in it.")
    prefix = prefix_of(out.stem)
    program, size, fields = Program(), policy.spaces.observations.size, _memory(policy)
    x, reset = Floats("observation", policy.states.size), ""
    if "frames" in fields:
        program.each(x.size - size, f"memory->frames[i] = memory->frames[{size} + i]")
        program.each(size, f"memory->frames[{x.size - size} + i] = observation[i]")
        x = x._replace(name="memory->frames")
    for layer in policy.snapshot()["layers"]:
        x = KINDS[layer["kind"]].in_c(layer, x, program)
    masks = policy.spaces.masks
    for at, pair in enumerate(zip(masks.positive, masks.negative, strict=True) if policy.spaces.has_masks else ()):
        high, low = (f"mask[{flag}]" if 0 <= flag < masks.size else "1.0f" for flag in pair)
        program.lines += [f"{x}[{at}] += ({high} - {low}) * {literal(CERTAINTY)};"] * (high != low)
    first = 0
    for part in policy.spaces.actions.parts:
        _choose(part, x, first, program)
        first += int(np.prod(part.space.shape))
    arguments = ["const float *observation", *["const float *mask"] * policy.spaces.has_masks, "float *action"]
    if fields:
        arguments.append(f"{prefix}_memory *memory")
    act = f"void {prefix}_act({', '.join(arguments)})"
    if fields:
        zeros = "".join(f"    for (i = 0; i < {n}; i++) memory->{name}[i] = 0.0f;\n" for name, n in fields.items())
        reset = f"\nvoid {prefix}_reset({prefix}_memory *memory) {{\n    int i;\n{zeros}}}\n"
    source = f'/* Written by ppo export. */\n#include "{out.stem}.h"\n\n{program.source(act, prefix)}{reset}'
    header = _header(policy, prefix, act, actions=first, on_stack=sum(array.size for array in program.arrays))
    return {out.name: source, f"{out.stem}.h": header}


def prefix_of(stem: str) -> str:
    """What the C names of the file with this stem start with. Macros have it in capitals.

    A stem such as `left_leg` is its own prefix. Any other is made valid, and gets a checksum to keep it apart.
    """
    if re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", stem):
        return stem
    words = re.findall(r"[a-z0-9]+", stem.lower())
    if not words or words[0][0].isdigit():
        words.insert(0, "policy")
    return "_".join([*words, f"{zlib.crc32(stem.encode()):08x}"])


def run_compiled(policy: Policy, source: Path, episodes: list[list[Turn]]) -> list[Array] | None:
    """An array of actions for each part of the action space. None where there is no compiler."""
    if not (compiler := next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)):
        return None
    command = [compiler, "-std=c99", "-O1", "-shared", "-fPIC", "-o", library := source.with_suffix(".so"), source]
    if (done := subprocess.run(list(map(str, command)), capture_output=True, text=True)).returncode:
        raise RunError(f"{compiler} could not compile the policy: {done.stderr[:400]}")
    act = ctypes.CDLL(str(library))[f"{prefix_of(source.stem)}_act"]
    parts = policy.spaces.actions.parts
    actions = []
    sizes, memory_size = [int(np.prod(part.space.shape)) for part in parts], sum(_memory(policy).values())
    for episode in episodes:
        memory = [np.zeros(memory_size, np.float32)] * bool(memory_size)
        for turn in episode:
            frame, action = policy.spaces.frames([turn.observation]), np.zeros(sum(sizes), np.float32)
            given = [frame["numbers"], turn.flags.astype(np.float32)] if policy.spaces.has_masks else [frame]
            arrays = [*map(np.ascontiguousarray, given), action, *memory]
            act(*(array.ctypes.data_as(ctypes.c_void_p) for array in arrays))
            actions.append(action)
    columns = np.split(np.array(actions), np.cumsum(sizes)[:-1], axis=1)
    return [own.reshape(-1, *part.space.shape) for own, part in zip(columns, parts, strict=True)]


def _memory(policy: Policy) -> dict[str, int]:
    states = policy.states
    sizes = {"frames": states.size * (states.frames > 1), "cell": states.memories.get("actor_memory", 0)}
    return {name: size for name, size in sizes.items() if size}


def _choose(part: Part, x: Floats, first: int, program: Program) -> None:
    space, at = part.space, part.outputs.start
    if part.is_box:
        centre, radius, low, high = map(program.constant, (part.centre, part.radius, space.low, space.high))
        action = f"clip({centre}[i] + {radius}[i] * {x}[{at} + i], {low}[i], {high}[i])"
        program.each(
            centre.size, f"action[{first} + i] = {action if space.dtype.kind == 'f' else f'nearest({action})'}"
        )
    elif isinstance(space, spaces.MultiBinary):
        program.each(part.outputs.stop - at, f"action[{first} + i] = {x}[{at} + i] > 0.0f ? 1.0f : 0.0f")
    else:
        for column, (head, start) in enumerate(zip(part.heads, np.ravel(space.start), strict=True), first):
            program.lines.append(f"action[{column}] = largest({x} + {at}, {head.size}) + {literal(start)};")
            at += head.size


def _in_comment(keys: Keys) -> str:
    """A part's name as Python spells it, with escapes for what would end a C comment, start one, or be a trigraph."""
    risky = r"(?<=\*)/|(?<=/)\*|(?<=\?)\?"
    return re.sub(risky, lambda sign: f"\\x{ord(sign[0]):02x}", name_of("observation", keys))


def _header(policy: Policy, prefix: str, act: str, actions: int, on_stack: int) -> str:
    macro = prefix.upper()
    layout = "".join(
        f" *   {columns.start} to {columns.stop - 1}: {_in_comment(keys)}"
        f"{', one-hot' * isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete)}\n"
        for keys, leaf, columns in policy.spaces.observations.leaves
    )
    sizes = {"OBSERVATION": policy.spaces.observations.size, "ACTION": actions}
    sizes |= {"MASK": policy.spaces.masks.size} if policy.spaces.has_masks else {}
    fields = "".join(f"    float {name}[{size}];\n" for name, size in _memory(policy).items())
    memory = f"typedef struct {{\n{fields}}} {prefix}_memory;\n\n/* Call this before each episode. */\n"
    memory += f"void {prefix}_reset({prefix}_memory *memory);\n\n"
    return (
        f"/* Written by ppo export. */\n#ifndef {macro}_H\n#define {macro}_H\n\n"
        + "".join(f"#define {macro}_{name}_SIZE {size}\n" for name, size in sizes.items())
        + '\n#ifdef __cplusplus\nextern "C" {\n#endif\n\n'
        + memory * bool(fields)
        + f"/* From a raw observation to the most likely action, with about {4 * on_stack} bytes of stack.\n"
        + f"{layout} */\n{act};\n\n#ifdef __cplusplus\n}}\n#endif\n#endif\n"
    )
