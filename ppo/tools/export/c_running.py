"""Compile a C export and run it, to see which actions it gives.

A turn is one choice of an action, with the observation and the action mask (`flags`) that it was chosen at.
"""

import ctypes
import shutil
import subprocess
from pathlib import Path

import numpy as np

from ppo.base import Array, RunError
from ppo.playing import Turn
from ppo.policy import Policy
from ppo.tools.export.c_header import action_sizes, memory_fields, prefix_of
from ppo.tools.export.episodes import Episodes

MAX_CAUSE_LENGTH = 400
"""The most characters of a compiler's errors that are shown."""


def run_compiled(policy: Policy, source: Path, episodes: Episodes) -> list[Array] | None:
    """Run the policy's C file at `source` on the episodes' observations. None if this machine has no compiler.

    Returns a [turns, ...] array for each part of the action space.
    """
    compiler = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
    if compiler is None:
        return None
    library = _compile(compiler, source)
    act = library[f"{prefix_of(source.stem)}_act"]

    sizes = action_sizes(policy)
    memory_size = sum(memory_fields(policy).values())
    actions = []
    for episode in episodes:
        # The memory's struct holds only floats, so an array can stand for it. Zeros are what its reset gives.
        memory = np.zeros(memory_size, np.float32)
        for turn in episode:
            action = np.zeros(sum(sizes), np.float32)
            # In the order of the C function's arguments.
            arrays = [*_inputs_for(policy, turn), action]
            if memory_size:
                arrays.append(memory)
            pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in arrays]
            act(*pointers)
            actions.append(action)

    columns_of_parts = np.split(np.array(actions), np.cumsum(sizes)[:-1], axis=1)
    parts = policy.spaces.actions.parts
    return [columns.reshape(-1, *part.space.shape) for columns, part in zip(columns_of_parts, parts, strict=True)]


def _compile(compiler: str, source: Path) -> ctypes.CDLL:
    """Build a shared library beside the C file, and load it."""
    library = source.with_suffix(".so")
    command = [compiler, "-std=c99", "-O1", "-shared", "-fPIC", "-o", str(library), str(source)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RunError(f"{compiler} could not compile the policy: {done.stderr[:MAX_CAUSE_LENGTH]}")
    return ctypes.CDLL(str(library))


def _inputs_for(policy: Policy, turn: Turn) -> list[Array]:
    """The float32 arrays that the C function reads at a turn: the flat observation, and then any action mask."""
    # With masks this is a NumPy record, whose field "numbers" is the flat observation.
    frame = policy.spaces.frames([turn.observation])
    if not policy.spaces.has_masks:
        return [np.ascontiguousarray(frame)]
    return [np.ascontiguousarray(frame["numbers"]), turn.flags.astype(np.float32)]
