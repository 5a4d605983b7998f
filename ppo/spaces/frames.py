"""A task's two spaces, and their form in a file."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ppo.base import Array, InputError, Snapshot
from ppo.spaces.actions import ActionLayout
from ppo.spaces.masks import MaskLayout
from ppo.spaces.observations import ObservationError, ObservationLayout


class Spaces:
    def __init__(self, observation_space: Space[Any], action_space: Space[Any], has_masks: bool = False) -> None:
        self.observations = ObservationLayout(observation_space)
        self.actions = ActionLayout(action_space)
        self.masks, self.has_masks = MaskLayout(self.actions), has_masks
        fields = self.fields()
        self.frame = np.dtype(fields if len(fields) > 1 else fields[0][1:])
        """What an environment shows at one step: a row of numbers or, with images or a mask, a record."""

    def fields(self, frames: int = 1) -> list[Any]:
        """The fields of a record that holds this many frames, and the last one's mask."""
        fields: list[Any] = [("numbers", "f4", (frames * self.observations.size,))]
        for name, image in self.observations.images.items():
            fields.append((name, "u1", (*image.shape[:2], frames * image.shape[2])))
        return fields + [("mask", "i1", (self.actions.outputs,))] * self.has_masks

    def frames(self, observations: Sequence[Any], masks: Iterable[Any] = ()) -> Array:
        """Where a mask is None, or there are none, every action is allowed."""
        frames = np.zeros(len(observations), self.frame)
        numbers = numbers_of(frames)
        for row, observation in enumerate(observations):
            self.observations.write(observation, numbers[row])
        for name, image in self.observations.images.items():
            frames[name] = [image.read(observation) for observation in observations]
        for row, mask in enumerate(masks):
            if mask is not None:
                if not self.has_masks:
                    raise ObservationError("there is an action mask, and was none at first. Give one from the reset on")
                frames["mask"][row] = self.masks.verdicts(self.masks.read(mask))
        return frames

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
            ("obs_dim", obs_dim, spaces.flatdim(self.observations.space)),
            ("act_dim", act_dim, self.actions.outputs),
        ):
            if given is not None and np.prod(given) != size:
                raise InputError(f"{name} is {given}, but the environment has {self}. Pass {size}, or leave it out.")

    def snapshot(self) -> Snapshot:
        described = {"observation": describe(self.observations.space), "action": describe(self.actions.space)}
        return described | {"has_masks": self.has_masks}

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Spaces":
        return cls(rebuild(snapshot["observation"]), rebuild(snapshot["action"]), snapshot.get("has_masks", False))


def numbers_of(frames: Array) -> Array:
    """The float32 rows of frames, or of the states that are made of them."""
    return frames["numbers"] if frames.dtype.names else frames


def describe(space: Any) -> Snapshot:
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


def rebuild(snapshot: Snapshot) -> Space[Any]:
    match snapshot["kind"]:
        case "Box":
            return spaces.Box(snapshot["low"], snapshot["high"], dtype=snapshot["low"].dtype)
        case "Discrete":
            return spaces.Discrete(snapshot["n"], start=snapshot["start"], dtype=snapshot["dtype"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(snapshot["nvec"], snapshot["nvec"].dtype, start=snapshot["start"])
        case "MultiBinary":
            return spaces.MultiBinary(snapshot["n"])
        case "Dict":
            return spaces.Dict(OrderedDict((key, rebuild(child)) for key, child in snapshot["items"]))
        case "Tuple":
            return spaces.Tuple(map(rebuild, snapshot["items"]))
    raise ValueError(f"unknown space {snapshot['kind']}")


def _summary(space: Space[Any]) -> str:
    if isinstance(space, spaces.Box):
        return f"Box({', '.join(map(str, space.shape))})"
    if isinstance(space, spaces.Dict):
        return f"Dict({', '.join(f'{key}: {_summary(child)}' for key, child in space.items())})"
    if isinstance(space, spaces.Tuple):
        return f"Tuple({', '.join(map(_summary, space.spaces))})"
    return str(space)
