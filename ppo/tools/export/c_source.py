"""A policy as one C99 file.

A frame is one observation as flat numbers. A part is one space within the action's Dicts and Tuples, and a head is one
of the choices in a discrete part. `clip`, `nearest` and `largest` (an argmax) are C helpers that `Program` adds.
"""

import re
from pathlib import Path

import numpy as np
from gymnasium import spaces

from ppo.base import InputError
from ppo.policy import Policy
from ppo.policy.layers import KINDS
from ppo.policy.layers.c_program import Floats, Program, literal
from ppo.spaces import CERTAINTY, MaskLayout, Part
from ppo.tools.export.c_header import (
    act_signature,
    action_sizes,
    header_text,
    memory_fields,
    prefix_of,
    reset_signature,
)


def c_files(policy: Policy, out: Path) -> dict[str, str]:
    """The texts of the C file `out` and of its header, by file name."""
    if not re.fullmatch(r"[\w .+-]+", out.stem):
        raise InputError(f"--out {out}: C must include this name. Use letters, digits, spaces and . + - _ in it.")
    prefix = prefix_of(out.stem)
    header_name = f"{out.stem}.h"
    program = _act_program(policy)

    source = f'/* Written by ppo export. */\n#include "{header_name}"\n\n'
    source += program.source(act_signature(policy, prefix), prefix)
    if memory_fields(policy):
        source += "\n" + _reset_function(policy, prefix)

    floats_on_stack = sum(array.size for array in program.arrays)
    return {out.name: source, header_name: header_text(policy, prefix, floats_on_stack)}


def _act_program(policy: Policy) -> Program:
    """The body of the function that reads `observation`, and any `mask` and `memory`, and fills `action`."""
    program = Program()
    x = _stack_frames(program, policy)
    for layer in policy.snapshot()["layers"]:
        x = KINDS[layer["kind"]].in_c(layer, x, program)
    if policy.spaces.has_masks:
        _apply_mask(program, x, policy.spaces.masks)

    first_column = 0
    for part, size in zip(policy.spaces.actions.parts, action_sizes(policy), strict=True):
        _choose_action(program, x, part, first_column)
        first_column += size
    return program


def _stack_frames(program: Program, policy: Policy) -> Floats:
    """Add the lines that push the observation onto any stack of frames. Returns the first layer's input."""
    if policy.states.frames == 1:
        return Floats("observation", policy.states.size)
    frame_size = policy.spaces.observations.size
    earlier_size = policy.states.size - frame_size
    program.each(earlier_size, f"memory->frames[i] = memory->frames[{frame_size} + i]")
    program.each(frame_size, f"memory->frames[{earlier_size} + i] = observation[i]")
    return Floats("memory->frames", policy.states.size)


def _apply_mask(program: Program, outputs: Floats, masks: MaskLayout) -> None:
    """Add the lines that push one of the actor's `outputs` far down if the mask rules it out, and far up if forced.

    For each output, `masks.positive` has the index of the flag that lets it be high, and `masks.negative` of the one
    that lets it be low. `CERTAINTY` is a number so large that it decides the choice.
    """

    def flag(index: int) -> str:
        """A flag of the mask, in C. The layout's index -1 stands for one that is always set."""
        return f"mask[{index}]" if 0 <= index < masks.size else "1.0f"

    for output in range(len(masks.positive)):
        may_be_high = flag(masks.positive[output])
        may_be_low = flag(masks.negative[output])
        if may_be_high != may_be_low:  # They are the same text for an output that no flag governs.
            program.lines.append(f"{outputs}[{output}] += ({may_be_high} - {may_be_low}) * {literal(CERTAINTY)};")


def _choose_action(program: Program, outputs: Floats, part: Part, first_column: int) -> None:
    """Add the lines that write one part's likeliest action, from the actor's `outputs`, into `action`.

    The part starts at `action[first_column]`.
    """
    first_output = part.outputs.start
    size = part.outputs.stop - first_output
    if part.is_box:
        centre = program.constant(part.centre)
        radius = program.constant(part.radius)
        low = program.constant(part.space.low)
        high = program.constant(part.space.high)
        value = f"clip({centre}[i] + {radius}[i] * {outputs}[{first_output} + i], {low}[i], {high}[i])"
        if part.space.dtype.kind != "f":
            value = f"nearest({value})"
        program.each(size, f"action[{first_column} + i] = {value}")
    elif isinstance(part.space, spaces.MultiBinary):
        program.each(size, f"action[{first_column} + i] = {outputs}[{first_output} + i] > 0.0f ? 1.0f : 0.0f")
    else:
        first_choices = np.ravel(part.space.start)
        for index, head in enumerate(part.heads):
            pick = f"largest({outputs} + {first_output}, {head.size})"
            program.lines.append(f"action[{first_column + index}] = {pick} + {literal(first_choices[index])};")
            first_output += head.size


def _reset_function(policy: Policy, prefix: str) -> str:
    """The C function that sets every float of the memory to zero."""
    lines = [f"{reset_signature(prefix)} {{", "    int i;"]
    for name, size in memory_fields(policy).items():
        lines.append(f"    for (i = 0; i < {size}; i++) memory->{name}[i] = 0.0f;")
    lines.append("}")
    return "\n".join(lines) + "\n"
