"""Start a new run from another's weights and statistics: `INIT_FROM` and `INIT_EXCLUDE`."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from ppo.base import Array, InputError, Snapshot
from ppo.base.activations import ACTIVATIONS
from ppo.config import Config
from ppo.learning.normalisers import ObservationScale
from ppo.policy import StateLayout
from ppo.policy.layers import OBSERVATION_LIMIT
from ppo.spaces import Spaces
from ppo.storage import RunFolder, load_archive, load_policy

SHAPE_BY_BODY = ("activation", "layer_norm", "actor_hu", "critic_hu")
"""The keys that shape the networks, and whose defaults follow the size of the body."""


def read_donor(config: Config, states: StateLayout, shapes: Mapping[str, tuple[int, ...]]) -> Snapshot:
    """The part of a learner's snapshot that the new run takes over, checked against the new networks' shapes."""
    variables, learner, policy = _donor(config)
    for pattern in config.init_exclude:
        if not any(re.search(pattern, name) for name in (*variables, *shapes)):
            raise InputError(f'INIT_EXCLUDE: "{pattern}" matches no variable. They are: {", ".join(variables)}.')

    def is_kept(name: str) -> bool:
        return not any(re.search(pattern, name) for pattern in config.init_exclude)

    kept = {name: value for name, value in variables.items() if is_kept(name)}
    has_layers = any("/hidden_" in name for name in kept)
    if misfit := misfit_of(policy, config, has_layers, has_statistics="actor/standardise/mean" in kept):
        raise InputError(f"INIT_FROM: {misfit}")
    faults = [
        f"{name} is {kept[name].shape if name in kept else 'missing'} there and {shapes.get(name, 'missing')} here"
        for name in {**kept, **shapes}
        if is_kept(name) and (name not in kept or kept[name].shape != shapes.get(name))
        if name in kept or learner or name.startswith("actor/")  # A bare policy has no critic to give.
    ]
    if faults:
        raise InputError(f"INIT_FROM: {'; '.join(faults)}. Match the networks, or leave those out with INIT_EXCLUDE.")
    donor: Snapshot = {"variables": kept}
    if "actor/standardise/mean" in kept:
        donor |= _statistics(config, states, kept, learner, policy)
    if learner and "critic/scale" in kept and config.scale_rewards:
        donor["returns"] = {"moments": learner["returns"]["moments"]}
    return donor


def _statistics(
    config: Config, states: StateLayout, kept: Mapping[str, Array], learner: Snapshot | None, policy: Snapshot
) -> Snapshot:
    """Under which the networks' inputs start as the donor's were, and change only as fast as statistics do."""
    is_alike = set(policy["spaces"].get("critic_only", ())) == set(config.critic_only)
    if learner and is_alike and len(learner["observations"]["mean"]) == states.size:
        if not policy["config"].get("DAMP_SPARSE_OBSERVATIONS"):
            return ObservationScale.known(**learner["observations"])
        if config.damp_sparse_observations:
            return {name: learner[name] for name in ("observations", "activity")}
    # Otherwise they are worked out from the actor, with any damping in the variance. It does not keep their count.
    mean, inverse_std = (kept[f"actor/standardise/{name}"].astype(float) for name in ("mean", "inverse_std"))
    guess: Snapshot = {"count": 1_000_000, "mean": mean, "variance": inverse_std**-2}
    if states.actor_columns is not None:  # The critic's own columns start from nothing.
        for name, known in guess.items():
            guess[name] = np.zeros(states.size)
            guess[name][states.actor_columns] = known
    return ObservationScale.known(**guess)


def misfit_of(policy: Snapshot, config: Config, has_layers: bool = True, has_statistics: bool = True) -> str | None:
    """Why weights of the right shapes would still compute something else under these params, if they would."""
    if has_layers and (activation := _activation_of(policy)) not in (None, config.activation):
        return f"that run's ACTIVATION is {activation}, not {config.activation}. Set it to {activation}."
    hidden, space = policy["spaces"].get("critic_only", []), policy["spaces"]["observation"]
    seen_there = {str(key) for key, _ in space["items"]} - set(hidden) if space["kind"] == "Dict" else set()
    if has_layers and (lost := seen_there & set(config.critic_only)):
        return f"that run's actor sees {', '.join(sorted(lost))}. Set CRITIC_ONLY to {hidden}."
    was_on = any(layer.get("limit") == OBSERVATION_LIMIT for layer in policy["layers"])
    if has_statistics and was_on != config.normalize_observations:
        return f"that run had NORMALIZE_OBSERVATIONS {'on' if was_on else 'off'}. Set it to {str(was_on).lower()}."
    return None


def _activation_of(policy: Snapshot) -> str | None:
    kinds = [layer["kind"] for layer in policy["layers"]]
    return policy["config"]["ACTIVATION"] if "config" in policy else next(filter(ACTIVATIONS.get, kinds), None)


def with_networks_to_fit(config: Config, given: Collection[str]) -> Config:
    """Where the task's size chose a default that the other run did not have, that run's value stands."""
    if not (chosen := [name for name in SHAPE_BY_BODY if name not in given and not config.is_default(name)]):
        return config
    variables, _, policy = _donor(config)
    theirs: dict[str, object] = {"activation": _activation_of(policy)}
    theirs["layer_norm"] = any("/norm_0/" in name for name in variables)
    for role in ("actor", "critic"):
        biases = (variables.get(f"{role}/hidden_{index}/bias") for index in range(len(variables)))
        theirs[f"{role}_hu"] = tuple(len(bias) for bias in biases if bias is not None) or None
    return config.changed({name: theirs[name] for name in chosen if getattr(config, name) and theirs[name] is not None})


def _donor(config: Config) -> tuple[dict[str, Array], Snapshot | None, Snapshot]:
    assert config.init_from
    try:
        return _read(Path(config.init_from))
    except InputError as error:
        raise InputError(f"INIT_FROM: {error}") from None


def _read(path: Path) -> tuple[dict[str, Array], Snapshot | None, Snapshot]:
    """From a run's latest checkpoint, a checkpoint's file, or else a bare policy."""
    if path.is_file() and path.name.startswith("iteration-"):
        snapshot = load_archive(path, "checkpoint")
    elif path.is_dir() and (checkpoints := RunFolder.find(path).checkpoints).iterations():
        snapshot = checkpoints.load("latest", print)
    else:
        return _of_policy(policy := load_policy(path).snapshot()), None, policy
    return snapshot["learner"]["variables"], snapshot["learner"], snapshot["policy"] | {"config": snapshot["config"]}


def _of_policy(policy: Snapshot) -> dict[str, Array]:
    named = {f"actor/{layer['name']}/{key}": value for layer in policy["layers"] for key, value in layer.items()}
    return {"actor/log_std": policy["log_std"]} | {key: one for key, one in named.items() if type(one) is np.ndarray}


def donor_spaces(init_from: str) -> Spaces:
    """Its weights expect observations and actions to be scaled as they were there."""
    path = Path(init_from)
    try:
        if path.is_file() and path.name.startswith("iteration-"):
            return Spaces.from_snapshot(load_archive(path, "checkpoint")["policy"]["spaces"])
        return load_policy(path).spaces
    except InputError as error:
        raise InputError(f"INIT_FROM: {error}") from None
