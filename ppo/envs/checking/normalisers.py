"""Find wrappers that normalise with running statistics, which a saved policy would not include.

A layer is one wrapper, or the environment itself. A row is one environment of a vector.
"""

from typing import Any

from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from ppo.envs.adapting.layers import layers_of

_PARAM_OF_STATISTICS = {"obs_rms": "NORMALIZE_OBSERVATIONS", "return_rms": "SCALE_REWARDS"}
"""Where Gymnasium's wrappers, the old Gym's and copies of them keep their statistics, and our param for each job."""


def normaliser_in(env: Any) -> str | None:
    """The param that does the job of a wrapper with running statistics, if there is such a wrapper at any depth."""
    for layer in layers_of(env):
        for attribute, param in _PARAM_OF_STATISTICS.items():
            if _updates(layer, attribute):
                return param
            if isinstance(layer, AsyncVectorEnv) and _some_row_updates(layer, attribute):
                return param
        if isinstance(layer, SyncVectorEnv):
            return _normaliser_in_rows(layer)
    return None


def _updates(layer: Any, attribute: str) -> bool:
    """Whether this very layer holds statistics under that attribute, and has not frozen them."""
    return attribute in getattr(layer, "__dict__", ()) and getattr(layer, "update_running_mean", True)


def _some_row_updates(vector: AsyncVectorEnv, attribute: str) -> bool:
    """Whether a row in another process holds statistics under that attribute, which are not known to be frozen."""
    if not any(vector.call("has_wrapper_attr", attribute)):
        return False
    all_can_freeze = all(vector.call("has_wrapper_attr", "update_running_mean"))
    return not all_can_freeze or any(vector.call("update_running_mean"))


def _normaliser_in_rows(vector: SyncVectorEnv) -> str | None:
    """What `normaliser_in` says of the first row that has such a wrapper."""
    for env in vector.envs:
        param = normaliser_in(env)
        if param:
            return param
    return None
