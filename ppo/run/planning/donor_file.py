"""Read the run, checkpoint or policy that `INIT_FROM` names. That is called the donor.

A bare policy is a policy's file without a checkpoint: it has only the actor. A snapshot is an object's contents as
nested dicts of arrays, as a checkpoint stores them.
"""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ppo.base import Array, InputError, Snapshot
from ppo.base.activations import ACTIVATIONS
from ppo.config import Config
from ppo.policy.layers import OBSERVATION_LIMIT
from ppo.storage import RunFolder, load_archive, load_policy

SHAPE_KEYS = ("activation", "layer_norm", "actor_hu", "critic_hu", "share_convolutions")
"""The fields that shape the networks, and whose defaults follow the task and `ADAPT`."""


class DonorFile(NamedTuple):
    """What a donor has to give."""

    variables: dict[str, Array]
    """The weights, under names such as "actor/hidden_0/kernel"."""
    learner: Snapshot | None
    """The learner's snapshot. A bare policy has none."""
    policy: Snapshot
    """The policy's snapshot. That of a checkpoint also has the run's params, under "config"."""


def read_donor_file(init_from: str) -> DonorFile:
    """Read a run's latest checkpoint, a checkpoint's file, or else a bare policy."""
    path = Path(init_from)
    try:
        checkpoint = _checkpoint_at(path)
        if checkpoint is None:
            policy = load_policy(path).snapshot()
            return DonorFile(_variables_of(policy), learner=None, policy=policy)
    except InputError as error:
        raise InputError(f"INIT_FROM: {error}") from None
    learner = checkpoint["learner"]
    return DonorFile(learner["variables"], learner, policy=checkpoint["policy"] | {"config": checkpoint["config"]})


def is_excluded(variable: str, config: Config) -> bool:
    """Whether one of the patterns of `INIT_EXCLUDE` occurs in this variable's name."""
    return any(re.search(pattern, variable) for pattern in config.init_exclude)


def activation_of(policy: Snapshot) -> str | None:
    """The activation that a stored policy was trained with. None for a bare one without hidden layers."""
    if "config" in policy:
        return policy["config"]["ACTIVATION"]
    for layer in policy["layers"]:
        if layer["kind"] in ACTIVATIONS:
            return layer["kind"]
    return None


def misfit_of(policy: Snapshot, config: Config, has_layers: bool = True, has_statistics: bool = True) -> str | None:
    """Why a stored policy's weights would compute something else under these params, though their shapes may fit.

    The two flags say whether its hidden layers, and its statistics of the observations, are taken over.
    """
    activation = activation_of(policy)
    if has_layers and activation not in (None, config.activation):
        return f"that run's ACTIVATION is {activation}, not {config.activation}. Set it to {activation}."

    critic_only = policy["spaces"].get("critic_only", [])
    space = policy["spaces"]["observation"]
    keys = {str(key) for key, _ in space["items"]} if space["kind"] == "Dict" else set()
    lost = (keys - set(critic_only)) & set(config.critic_only)  # The stored actor saw these, and the new one would not.
    if has_layers and lost:
        return f"that run's actor sees {', '.join(sorted(lost))}. Set CRITIC_ONLY to {critic_only}."

    # The first layer clips at this limit only if it normalises.
    was_on = any(layer.get("limit") == OBSERVATION_LIMIT for layer in policy["layers"])
    if has_statistics and was_on != config.normalize_observations:
        return f"that run had NORMALIZE_OBSERVATIONS {'on' if was_on else 'off'}. Set it to {str(was_on).lower()}."
    return None


def _checkpoint_at(path: Path) -> Snapshot | None:
    """The checkpoint that is this file, or the latest in this run's folder. None if there is none."""
    if path.is_file() and path.name.startswith("iteration-"):
        return load_archive(path, "checkpoint")
    if path.is_dir():
        checkpoints = RunFolder.find(path).checkpoints
        if checkpoints.iterations():
            return checkpoints.load("latest", print)
    return None


def _variables_of(policy: Snapshot) -> dict[str, Array]:
    """A bare policy's weights, under the names that a learner has for them."""
    variables = {"actor/log_std": policy["log_std"]}
    for layer in policy["layers"]:
        for key, value in layer.items():
            if type(value) is np.ndarray:
                variables[f"actor/{layer['name']}/{key}"] = value
    return variables
