"""Start a new run from another's weights and statistics: `INIT_FROM` and `INIT_EXCLUDE`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import flatdim

from ppo.base import Array, InputError, Snapshot
from ppo.base.activations import ACTIVATIONS
from ppo.config import Config
from ppo.config.layers import Kind, Layer, Merged
from ppo.config.resolving import Resolved
from ppo.learning.normalisers import ObservationScale
from ppo.policy import Contract, StateLayout
from ppo.policy.layers import OBSERVATION_LIMIT
from ppo.run.examining import Examined
from ppo.run.stored_task import StoredTask
from ppo.spaces import Keys, Spaces, leaves_of, name_of
from ppo.storage import RunFolder, load_archive, load_policy

SHAPE_BY_BODY = ("activation", "layer_norm", "actor_hu", "critic_hu")
"""The keys that shape the networks, and whose defaults follow the size of the body."""


def read_donor(config: Config, states: StateLayout, shapes: Mapping[str, tuple[int, ...]]) -> Snapshot:
    """The part of a learner's snapshot that the new run takes over, checked against the new networks' shapes."""
    assert config.init_from
    variables, learner, policy = _donor(config.init_from)
    for pattern in config.init_exclude:
        if not any(re.search(pattern, name) for name in (*variables, *shapes)):
            raise InputError(f'INIT_EXCLUDE: "{pattern}" matches no variable. They are: {", ".join(variables)}.')

    def is_kept(name: str) -> bool:
        return not _is_excluded(name, config)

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


class Donor:
    """The run or policy that `INIT_FROM` names, as far as planning needs it."""

    def __init__(self, init_from: str) -> None:
        self._path = Path(init_from)
        self._variables, _, self._policy = _donor(init_from)
        self._spaces = Spaces.from_snapshot(self._policy["spaces"])
        stored = self._policy.get("contract")
        self._contract = Contract.from_snapshot(stored) if stored else None

    def orders_for(self, examined: Examined) -> dict[str, Any]:
        """The arguments that give the task the donor's order of joints, where it has the same ones in another."""
        today = examined.facts.contract
        if today.controller is None:
            return {}
        self._contract = self._contract or self._contract_of_old_run(examined.source.name)
        orders = {}
        for name, names in (self._contract.orders if self._contract else {}).items():
            met = today.orders.get(name, [])
            if met != names and sorted(met) == sorted(names) and name not in examined.source.kwargs:
                orders[name] = names
        return orders

    def networks_to_fit(self, resolved: Resolved) -> Layer:
        """Where the task's size chose a default that the donor did not have, the donor's value stands."""
        config = resolved.config
        by_size = Merged(resolved.layers).fields_from([Kind.SPACES])
        theirs: dict[str, Any] = {"activation": _activation_of(self._policy)}
        theirs["layer_norm"] = any("/norm_0/" in name for name in self._variables)
        for role in ("actor", "critic"):
            biases = (self._variables.get(f"{role}/hidden_{index}/bias") for index in range(len(self._variables)))
            theirs[f"{role}_hu"] = [len(bias) for bias in biases if bias is not None] or None
        chosen = [name for name in SHAPE_BY_BODY if name in by_size and getattr(config, name)]
        params = {name: theirs[name] for name in chosen if theirs[name] is not None}
        return Layer(Kind.KEPT, "the networks of INIT_FROM", params)

    def spaces_to_fit(self, spaces: Spaces) -> Spaces:
        """Its weights expect each part of an observation and an action in the same place, and scaled alike."""
        spaces = spaces.ordered_as(self._spaces)
        is_scaled = spaces.depends_on_scaling and self._spaces.depends_on_scaling
        return spaces.scaled_as(self._spaces) if is_scaled else spaces

    def check_names(self, spaces: Spaces, today: Contract, config: Config) -> None:
        """Refuse weights that would meet other parts than they learned, though the shapes may be the same."""
        first_layer = "actor/hidden_0/kernel" if config.actor_hu else "actor/output/kernel"
        takes_inputs = not _is_excluded(first_layer, config) or not _is_excluded("actor/standardise/mean", config)
        takes_outputs = not _is_excluded("actor/output/kernel", config)
        hidden = {*spaces.critic_only, *self._spaces.critic_only}
        theirs = self._spaces.without(hidden)
        ours = spaces.without(hidden)
        inputs_way = 'INIT_EXCLUDE: [standardise, "hidden_0/kernel"]'
        outputs_way = 'INIT_EXCLUDE: ["actor/output", log_std]'
        try:
            if takes_inputs:
                way = inputs_way
                _check_parts("observation", theirs.observations.space, ours.observations.space)
            if takes_outputs:
                way = outputs_way
                _check_parts("action", theirs.actions.space, ours.actions.space)
            if self._contract and (takes_inputs or takes_outputs):
                way = 'INIT_EXCLUDE: [standardise, "hidden_0/kernel", "actor/output", log_std]'
                entries = ["joints", *(["observation"] if takes_inputs else [])]
                self._contract.seen_by(self._spaces).check_names(today.seen_by(spaces), "this task", entries)
        except InputError as error:
            raise InputError(f"INIT_FROM: {error} Match the names, or leave those weights out with {way}") from None

    def _contract_of_old_run(self, env_id: str) -> Contract | None:
        """Only of a run on the same task, so that no other code is run for it."""
        folder = self._path if self._path.is_dir() else self._path.parent
        folder = folder.parent if folder.name == "checkpoints" else folder
        with suppress(InputError):
            stored = StoredTask(RunFolder.find(folder))
            return stored.contract_of_old_policy() if stored.config.env_id == env_id else None
        return None


def _check_parts(whole: str, theirs: Space[Any], ours: Space[Any]) -> None:
    """A space without a Dict has no names to go by. Its size is checked with the variables'."""
    there = {name_of(whole, keys): flatdim(leaf) for keys, leaf in leaves_of(theirs) if _is_named(keys)}
    here = {name_of(whole, keys): flatdim(leaf) for keys, leaf in leaves_of(ours) if _is_named(keys)}
    if not (there and here) or list(there.items()) == list(here.items()):
        return
    faults = [
        f"{name} is {there.get(name, 'missing')} there and {here.get(name, 'missing')} here"
        for name in there | here
        if there.get(name) != here.get(name)
    ]
    if not faults:
        faults = [f"the order there is {', '.join(there)}"]
    raise InputError(f"{'; '.join(faults)}.")


def _is_named(keys: Keys) -> bool:
    return any(isinstance(key, str) for key in keys)


def _is_excluded(variable: str, config: Config) -> bool:
    return any(re.search(pattern, variable) for pattern in config.init_exclude)


def _donor(init_from: str) -> tuple[dict[str, Array], Snapshot | None, Snapshot]:
    try:
        return _read(Path(init_from))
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
