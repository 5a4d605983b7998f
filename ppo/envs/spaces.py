"""A task's two spaces, and their form in a file."""

from collections import OrderedDict
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ppo.arrays import State
from ppo.envs.actions import ActionLayout
from ppo.envs.observations import ObservationLayout
from ppo.errors import InputError


class Spaces:
    def __init__(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        self.observations = ObservationLayout(observation_space)
        self.actions = ActionLayout(action_space)

    def __str__(self) -> str:
        return f"observations {_summary(self.observations.space)}, actions {_summary(self.actions.space)}"

    def check_fits(self, other: "Spaces", name: str) -> None:
        """Refuse an environment in which a policy for these spaces cannot act. Observations' bounds may differ."""
        if str(self) != str(other):
            raise InputError(f"{name} has {other}, not the stored {self}. Check the environment and its arguments.")
        if self.actions.space != other.actions.space:
            raise InputError(f"{name} has actions {other.actions.space}, not the stored {self.actions.space}.")

    def check_sizes(self, obs_dim: int | None, act_dim: int | None) -> None:
        """Refuse sizes that the caller expected and the spaces do not have."""
        for name, given, size in (
            ("obs_dim", obs_dim, self.observations.size),
            ("act_dim", act_dim, self.actions.outputs),
        ):
            if given is not None and np.prod(given) != size:
                raise InputError(f"{name} is {given}, but the environment has {self}. Pass {size}, or leave it out.")

    def get_state(self) -> State:
        return {"observation": describe(self.observations.space), "action": describe(self.actions.space)}

    @classmethod
    def from_state(cls, state: State) -> "Spaces":
        return cls(rebuild(state["observation"]), rebuild(state["action"]))


def describe(space: Any) -> State:
    """A space as data. It goes by class names, so the old Gym's spaces work too."""
    kinds = {cls.__name__ for cls in type(space).__mro__}
    if "Box" in kinds:
        dtype = getattr(space, "dtype", np.float32)
        return {"kind": "Box", "low": np.asarray(space.low, dtype), "high": np.asarray(space.high, dtype)}
    if "Discrete" in kinds:
        dtype = np.dtype(getattr(space, "dtype", np.int64)).name
        return {"kind": "Discrete", "n": int(space.n), "start": int(getattr(space, "start", 0)), "dtype": dtype}
    if "MultiDiscrete" in kinds:
        nvec = np.asarray(space.nvec)
        return {"kind": "MultiDiscrete", "nvec": nvec, "start": getattr(space, "start", 0 * nvec)}
    if "MultiBinary" in kinds:
        return {"kind": "MultiBinary", "n": np.asarray(space.n).tolist()}
    if "Dict" in kinds:
        return {"kind": "Dict", "items": [[key, describe(child)] for key, child in space.spaces.items()]}
    if "Tuple" in kinds:
        return {"kind": "Tuple", "items": [describe(child) for child in space.spaces]}
    raise InputError(f"{type(space).__name__} is not a space that ppo knows. Use those of gymnasium.spaces.")


def rebuild(state: State) -> Space[Any]:
    match state["kind"]:
        case "Box":
            return spaces.Box(state["low"], state["high"], dtype=state["low"].dtype)
        case "Discrete":
            return spaces.Discrete(state["n"], start=state["start"], dtype=state["dtype"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(state["nvec"], state["nvec"].dtype, start=state["start"])
        case "MultiBinary":
            return spaces.MultiBinary(state["n"])
        case "Dict":
            return spaces.Dict(OrderedDict((key, rebuild(child)) for key, child in state["items"]))
        case "Tuple":
            return spaces.Tuple(map(rebuild, state["items"]))
    raise ValueError(f"unknown space {state['kind']}")


def _summary(space: Space[Any]) -> str:
    if isinstance(space, spaces.Box):
        return f"Box({', '.join(map(str, space.shape))})"
    if isinstance(space, spaces.Dict):
        return f"Dict({', '.join(f'{key}: {_summary(child)}' for key, child in space.items())})"
    if isinstance(space, spaces.Tuple):
        return f"Tuple({', '.join(map(_summary, space.spaces))})"
    return str(space)
