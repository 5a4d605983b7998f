"""Models of Stable-Baselines3 as data, so that tests need no torch. `benchmarks/switching.py` records real ones."""

from types import SimpleNamespace

import numpy as np
from gymnasium import Space

from ppo.spaces import describe, rebuild
from ppo.storage import load_archive
from tests.runs import ROOT

RECORDS = ROOT / "tests" / "data" / "sb3-models.npz"
NAMES = """
policy observation_space action_space _last_original_obs _total_timesteps lr_schedule clip_range n_envs n_steps
batch_size n_epochs gamma gae_lambda ent_coef vf_coef max_grad_norm normalize_advantage target_kl use_sde
pi_features_extractor mlp_extractor policy_net value_net action_net log_std log_std_init squash_output weight bias alpha
norm_obs norm_reward clip_obs epsilon obs_rms ret_rms mean var count
"""


def recorded(thing):
    kind = type(thing)
    if hasattr(thing, "detach"):
        return {"tensor": thing.detach().numpy()}
    if isinstance(thing, Space):
        return {"space": describe(thing)}
    if kind.__name__ == "Sequential":
        return list(map(recorded, thing))
    if isinstance(thing, dict):
        return {"items": {key: recorded(part) for key, part in thing.items()}}
    if kind.__name__.endswith("Schedule"):
        return {"ends": [thing(1), thing(0)]}
    if kind.__module__ in ("builtins", "numpy"):
        return thing
    names = [name for name in NAMES.split() if name in dir(thing)]
    return {"kind": kind.__name__, "module": kind.__module__} | {name: recorded(getattr(thing, name)) for name in names}


def stand_in(record):
    match record:
        case {"tensor": array}:
            return SimpleNamespace(detach=lambda: SimpleNamespace(cpu=lambda: SimpleNamespace(numpy=lambda: array)))
        case {"space": space}:
            return rebuild(space)
        case {"items": items}:
            return {key: stand_in(part) for key, part in items.items()}
        case {"ends": [start, end]}:
            return lambda left: end + left * (start - end)
        case {"kind": kind, "module": module, **parts}:
            return like(kind, module, env=None, **{name: stand_in(part) for name, part in parts.items()})
        case list():
            return list(map(stand_in, record))
    return record.item() if isinstance(record, np.ndarray) and not record.shape else record


def like(kind, module="stable_baselines3.common", /, **attributes):
    return type(kind, (SimpleNamespace,), {"__module__": module})(**attributes)


def case(name):
    """The model, its VecNormalize or None, and what the real one gave for some `observations`."""
    record = load_archive(RECORDS, "checkpoint")[name]
    return stand_in(record["model"]), stand_in(record["normaliser"]), record
