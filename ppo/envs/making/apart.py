"""What a child process needs in order to make and use a task's environment.

A source is the recipe for a task's environments. "Apart" means in a child process.
"""

import numbers
import os
import pickle
import random
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ppo.base.processes import pack
from ppo.envs.bullet.connecting import Windows
from ppo.envs.source import EnvSource


def apart(work: Callable[..., Any], source: EnvSource, *arguments: Any) -> Callable[[], Any]:
    """A function for a child process to run, which calls `work(source, *arguments)` and lets no window open."""
    return partial(_work_apart, work, packed_for_child(source), arguments)


def packed_for_child(source: EnvSource) -> bytes:
    """The source as bytes. The child is already apart, so it will make its environments in its own process."""
    return pack(replace(source, is_isolated=False))


def unpacked_in_child(packed: bytes, may_open_window: bool) -> EnvSource:
    """The source from `packed_for_child`. The rule on windows holds for the rest of the process.

    It is set first, since unpacking may import the user's code, which may open a window.
    """
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    if not may_open_window:
        # So that pygame and Matplotlib draw off the screen, and play no sound.
        os.environ |= {"SDL_VIDEODRIVER": "offscreen", "SDL_AUDIODRIVER": "dummy", "MPLBACKEND": "agg"}
    Windows(is_allowed=may_open_window).__enter__()  # PyBullet's windows. The block is never left.
    return pickle.loads(packed)


def shows_window() -> bool:
    """Whether pygame has opened a window in this process, or believes that it has."""
    display = sys.modules.get("pygame.display")
    return display is not None and display.get_surface() is not None


def seed_globals(seed: int) -> None:
    """Seed the global generators of Python and NumPy, for environments that draw from those."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002


def without_own_classes(value: Any) -> Any:
    """The value without the user's own classes, which another process may be unable to load.

    Containers, numbers and arrays become the standard ones. Any other object becomes text.
    """
    if type(value) is np.ndarray and value.dtype == object and value.ndim == 1:
        return np.fromiter(map(without_own_classes, value), object, len(value))
    if value is None or type(value) in (np.ndarray, float, bool, int, str) or isinstance(value, np.generic):
        return value
    if isinstance(value, Mapping):
        return {without_own_classes(key): without_own_classes(part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(map(without_own_classes, value))
    if isinstance(value, list):
        return list(map(without_own_classes, value))
    if isinstance(value, numbers.Real):
        return float(value)
    return np.asarray(value) if hasattr(value, "__array__") else repr(value)


def _work_apart(work: Callable[..., Any], packed: bytes, arguments: tuple[Any, ...]) -> Any:
    """The child's side of `apart`: unpack the source, and do the work."""
    return work(unpacked_in_child(packed, may_open_window=False), *arguments)
