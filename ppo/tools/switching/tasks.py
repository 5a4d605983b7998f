"""Work out which task a model of Stable-Baselines3 is for, from the environment that it holds."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ppo.config import values
from ppo.envs import normaliser_in
from ppo.tools.switching.weights import kind_of, refusal

IDLE_WRAPPERS = ("Monitor", "VecMonitor", "VecCheckNan", "VecVideoRecorder", "RecordEpisodeStatistics", "RecordVideo")
"""Wrappers that do not change the task."""


def vectors_of(vector: Any) -> Iterator[Any]:
    """Its wrappers, outermost first, and then the vector itself."""
    while vector is not None:
        yield vector
        vector = vars(vector).get("venv")


def frames_of(vectors: list[Any]) -> tuple[int, Any]:
    """How many observations are stacked, and the space of one, which is None if there is no stack."""
    kinds = list(map(kind_of, vectors))
    if "VecFrameStack" not in kinds:
        return 1, None
    stack = vectors[at := kinds.index("VecFrameStack")]
    if "VecNormalize" in kinds[at:] and vectors[kinds.index("VecNormalize", at)].norm_obs:
        raise refusal("VecFrameStack around VecNormalize, which pads with normalised zeros")
    if len((one := stack.venv.observation_space).shape or ()) != 1 or kinds.count("VecFrameStack") > 1:
        raise refusal("VecFrameStack on anything but a flat Box")
    return stack.observation_space.shape[0] // one.shape[0], one


def task_of(vectors: list[Any]) -> tuple[dict[str, Any], list[str]]:
    """The task's params as far as they are known, and the names of what they leave out."""
    known = (*IDLE_WRAPPERS, "VecNormalize", "VecFrameStack")
    lost = [kind for kind in map(kind_of, vectors[:-1]) if kind not in known]
    if not hasattr(vectors[-1], "get_attr"):  # A VecNormalize that was loaded on its own.
        return {}, lost
    if any(map(normaliser_in, getattr(vectors[-1], "envs", ()))):
        raise refusal("Gymnasium's own normalising wrappers, whose statistics are not the model's")
    spec = None
    with suppress(OSError, EOFError, AttributeError):  # Its subprocesses may have been closed.
        spec = vectors[-1].get_attr("spec", [0])[0]
    if not isinstance(spec, EnvSpec) or spec.id not in gymnasium.registry:
        return {}, lost
    usual = gymnasium.registry[spec.id]
    params: dict[str, Any] = {"ENV_ID": spec.id, "ENV_KWARGS": {}, "WRAPPERS": []}
    for name, value in spec.kwargs.items():
        if _is_json(value) and name != "render_mode" and (name not in usual.kwargs or usual.kwargs[name] != value):
            params["ENV_KWARGS"][name] = value
        lost += [f"the argument {name}"] * (not _is_json(value) and name not in usual.kwargs)
    if spec.max_episode_steps != usual.max_episode_steps:
        params["MAX_EPISODE_STEPS"] = spec.max_episode_steps
    for wrapper in spec.additional_wrappers:
        if wrapper.name not in IDLE_WRAPPERS:
            is_stock = wrapper.entry_point.startswith("gymnasium.") and wrapper.name in gymnasium.wrappers.__all__
            if is_stock and wrapper.kwargs is not None and _is_json(wrapper.kwargs):
                params["WRAPPERS"].append({wrapper.name: wrapper.kwargs})
            else:
                lost.append(wrapper.name)
    return params, lost


def _is_json(value: Any) -> bool:
    with suppress(ValueError):
        return bool(values.arguments({"": value}))
    return False
