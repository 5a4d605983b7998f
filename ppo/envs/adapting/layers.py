"""Look through an environment's layers: its wrappers, from the outermost inwards, and then the environment itself.

A layer may be of Gymnasium, of the old Gym, of PettingZoo, or of no library at all.
"""

import inspect
from collections.abc import Iterator
from typing import Any

MAX_LAYERS = 1000
"""Where a walk through the layers stops. An attribute `env` need not be a wrapper's, and might lead in a circle."""
_ABSENT = object()


def layers_of(env: Any) -> Iterator[Any]:
    """The environment's wrappers from the outermost inwards, and last the environment itself."""
    for _ in range(MAX_LAYERS):
        if env is None:
            return
        yield env
        env = getattr(env, "env", None)


def is_a(layer: object, *class_names: str) -> bool:
    """Like `isinstance`, but by the classes' names, so that no library has to be imported to ask."""
    return any(cls.__name__ in class_names for cls in type(layer).__mro__)


def holder_of(env: Any, name: str) -> Any:
    """The layer that holds the attribute `name`, or None if none does.

    That is the outermost layer with the attribute as its own, since the old Gym's wrappers pass on those of inner
    layers. Failing that, it is the innermost one whose `__getattr__` answers.
    """
    layers = list(layers_of(env))
    for layer in layers:
        if inspect.getattr_static(layer, name, _ABSENT) is not _ABSENT:
            return layer
    for layer in reversed(layers):
        if hasattr(layer, name):
            return layer
    return None


def time_limit_of(env: Any) -> int | None:
    """The step at which its episodes are cut: by the outermost `TimeLimit`, Gymnasium's or the old Gym's, or by ppo.

    `Cut` is ppo's wrapper that overrides the limits within it. The result is None if no layer states a limit.
    """
    for layer in layers_of(env):
        is_ours = type(layer).__module__.startswith("ppo.envs.")
        if is_ours and is_a(layer, "Cut"):
            return layer.cut_at
        if is_a(layer, "TimeLimit") or (is_ours and "_max_episode_steps" in vars(layer)):
            return layer._max_episode_steps
    return None


def metadata_of(env: Any) -> dict[str, Any]:
    """An environment's `metadata`, with its render modes and frame rate under Gymnasium's names, not the old Gym's."""
    metadata = getattr(env, "metadata", None)
    if not isinstance(metadata, dict):
        metadata = {}
    modes = metadata.get("render_modes") or metadata.get("render.modes", [])
    rate = metadata.get("render_fps") or metadata.get("video.frames_per_second")
    return metadata | {"render_modes": list(modes), "render_fps": rate}
