"""Models of Stable-Baselines3 as data, so that tests need no torch. `benchmarks/switching.py` records real ones."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space

from ppo.spaces import space_from_snapshot, space_snapshot
from ppo.storage import load_archive
from tests.runs import ROOT

RECORDS = ROOT / "tests" / "data" / "sb3-models.npz"

ATTRIBUTES = """
policy observation_space action_space _last_original_obs _total_timesteps lr_schedule clip_range n_envs n_steps
batch_size n_epochs gamma gae_lambda ent_coef vf_coef max_grad_norm normalize_advantage target_kl use_sde
pi_features_extractor mlp_extractor policy_net value_net action_net log_std log_std_init squash_output weight bias alpha
norm_obs norm_reward clip_obs epsilon obs_rms ret_rms mean var count
"""
"""The attributes that `ppo.from_sb3` reads, of a model and of the objects within it."""


class Case(NamedTuple):
    """Stand-ins for one recorded model."""

    model: Any
    normaliser: Any
    """Its VecNormalize, or None."""
    record: dict[str, Any]
    """All that was recorded, with the `actions` and `values` that the real model gave for some `observations`."""


class StandInTensor:
    """An array behind the methods by which a torch tensor is read."""

    def __init__(self, array):
        self._array = array

    def detach(self):
        return self

    def cpu(self):
        return self

    def numpy(self):
        return self._array


def case(name):
    """The model that was recorded under this name."""
    record = load_archive(RECORDS, "checkpoint")[name]
    return Case(model=stand_in(record["model"]), normaliser=stand_in(record["normaliser"]), record=record)


def recorded(thing):
    """A real model, or an object within one, as nested dicts and lists that an archive can hold."""
    kind = type(thing)
    if hasattr(thing, "detach"):
        return {"tensor": thing.detach().numpy()}
    if isinstance(thing, Space):
        return {"space": space_snapshot(thing)}
    if kind.__name__ == "Sequential":
        return [recorded(layer) for layer in thing]
    if isinstance(thing, dict):
        return {"items": {key: recorded(part) for key, part in thing.items()}}
    if kind.__name__.endswith("Schedule"):
        return {"ends": [thing(1), thing(0)]}
    if kind.__module__ in ("builtins", "numpy"):
        return thing

    record = {"kind": kind.__name__, "module": kind.__module__}
    for name in ATTRIBUTES.split():
        if name in dir(thing):
            record[name] = recorded(getattr(thing, name))
    return record


def stand_in(record):
    """An object that reads like the one that `recorded` was given."""
    match record:
        case {"tensor": array}:
            return StandInTensor(array)
        case {"space": space}:
            return space_from_snapshot(space)
        case {"items": items}:
            return {key: stand_in(part) for key, part in items.items()}
        case {"ends": [start, end]}:
            return lambda share_left: end + share_left * (start - end)
        case {"kind": kind, "module": module, **parts}:
            attributes = {name: stand_in(part) for name, part in parts.items()}
            return like(kind, module, env=None, **attributes)
        case list():
            return [stand_in(item) for item in record]
        case np.ndarray(shape=()):
            return record.item()
    return record


def like(class_name, module="stable_baselines3.common", /, **attributes):
    """An object with these attributes, whose class has this name and seems to come from this module."""
    kind = type(class_name, (SimpleNamespace,), {"__module__": module})
    return kind(**attributes)
