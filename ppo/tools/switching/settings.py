"""Stable-Baselines3's settings, as its Zoo writes them, turned into params of the same meaning.

An entry is the settings for one task, by name in lower case.
"""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ppo.base import InputError, did_you_mean
from ppo.config import values
from ppo.spaces import ActionLayout
from ppo.tools.switching.network_settings import translate_networks, translate_noise
from ppo.tools.switching.task_settings import IDLE_WRAPPERS, translate_task
from ppo.tools.switching.translation import Translation, read_options, read_setting


class Equivalent(NamedTuple):
    """How a setting that means the same as some of our keys is carried over."""

    keys: list[str]
    default: float | None = None
    """What Stable-Baselines3 2.9 takes when the setting is left out."""


_EQUIVALENTS = {
    "n_timesteps": Equivalent(["TOTAL_STEPS"]),
    "seed": Equivalent(["SEED"]),
    "frame_stack": Equivalent(["FRAME_STACK"]),
    "n_envs": Equivalent(["NUM_ENVS"], default=1),
    "batch_size": Equivalent(["MINIBATCH_SIZE"], default=64),
    "n_epochs": Equivalent(["NUM_TRAIN_EPOCHS"], default=10),
    "learning_rate": Equivalent(["ACTOR_LR", "CRITIC_LR"], default=3e-4),
    "gamma": Equivalent(["GAMMA"], default=0.99),
    "gae_lambda": Equivalent(["LAMBDA"], default=0.95),
    "clip_range": Equivalent(["CLIP"], default=0.2),
    "ent_coef": Equivalent(["ENTROPY_LOSS_COEF"], default=0.0),
    "vf_coef": Equivalent(["VALUE_LOSS_COEF"], default=0.5),
    "max_grad_norm": Equivalent(["MAX_GRAD_NORM"], default=0.5),
    "normalize_advantage": Equivalent(["NORMALIZE_ADVANTAGES"], default=True),
    "target_kl": Equivalent(["TARGET_KL"]),
}

_NO_EQUIVALENT = {
    "clip_range_vf": "the critic's loss is not clipped",
    "callback": "pass a function to Agent.train instead",
    "monitor_kwargs": "every number in `info` is logged",
    "rollout_buffer_class": "there is one kind of rollout",
    "rollout_buffer_kwargs": "there is one kind of rollout",
    "stats_window_size": "the score that is shown is of the last 100 episodes",
    "device": "the update runs on the CPU unless DEVICE says otherwise",
    "verbose": "--quiet prints less",
}
"""The settings that are left out, each with what to tell the user."""

_WITH_OWN_RULES = (
    "n_steps",
    "policy",
    "policy_kwargs",
    "normalize",
    "use_sde",
    "sde_sample_freq",
    "env_kwargs",
    "env_wrapper",
    "vec_env_wrapper",
)
"""The other settings of PPO. Each takes more than a change of name to carry over."""

_OF_OTHER_ALGORITHMS = (
    "buffer_size",
    "learning_starts",
    "train_freq",
    "gradient_steps",
    "tau",
    "noise_type",
    "exploration_fraction",
    "target_update_interval",
    "use_rms_prop",
    "n_critic_updates",
    "cg_max_steps",
    "sub_sampling_factor",
    "n_delta",
)
"""Settings that show an entry to be for another algorithm, such as SAC or DQN."""

DEFAULT_N_STEPS = 2048
"""The steps that each environment takes in one of their rollouts, unless `n_steps` is given."""

_RECURRENT_DEFAULTS = {"n_steps": 128, "batch_size": 128}
"""The defaults of sb3-contrib's RecurrentPPO, where they differ from PPO's."""

KL_MARGIN = 1.5
"""Stable-Baselines3 stops an update once the KL divergence is this many times `target_kl`. We stop at the target."""


def translate(entry: Mapping[str, Any], actions: ActionLayout) -> Translation:
    """The params that mean the same as an entry, on a task with these `actions`."""
    _check_names(entry)
    entry = _without_vector_wrappers(entry)
    if "lstm" in str(entry.get("policy")).lower():
        entry = _RECURRENT_DEFAULTS | entry
    task = translate_task(entry)

    result = Translation(differences=list(task.differences))
    _translate_equivalents(entry, result)
    _translate_rollout(entry, result)
    _translate_normalize(entry.get("normalize"), result)

    # These two take the options that they use out of the dict.
    policy_options = read_options("policy_kwargs", entry.get("policy_kwargs"))
    translate_networks(entry.get("policy", "MlpPolicy"), policy_options, result)
    uses_sde = read_setting("use_sde", values.flag, entry.get("use_sde", False))
    translate_noise(uses_sde, policy_options, actions, result)

    for name in policy_options:
        result.differences.append(f"policy_kwargs.{name}: it is left out.")
    for name, advice in _NO_EQUIVALENT.items():
        if not _is_off(entry.get(name)):
            result.differences.append(f"{name}: {advice}.")
    result.params |= task.params
    return result


def _check_names(entry: Mapping[str, Any]) -> None:
    """Raise `InputError` if the entry has a setting that PPO does not take."""
    for name in _OF_OTHER_ALGORITHMS:
        if name in entry:
            raise InputError(f"{name} belongs to another algorithm. Give the params of PPO.")
    known = [*_EQUIVALENTS, *_NO_EQUIVALENT, *_WITH_OWN_RULES]
    for name in entry:
        if name not in known:
            remedy = did_you_mean(name, known, likeness=0.8) or " Remove it."
            raise InputError(f"{values.shown(name)} is not a setting of Stable-Baselines3's PPO.{remedy}")


def _without_vector_wrappers(entry: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the entry, in which each `vec_env_wrapper` has become the setting that does the same."""
    settings = dict(entry)
    wrappers = read_setting("vec_env_wrapper", values.wrapper_list, settings.pop("vec_env_wrapper", None))
    for wrapper in wrappers:
        ((path, arguments),) = wrapper.items()
        name = path.rpartition(".")[2]
        if name == "VecFrameStack" and not settings.get("frame_stack") and "n_stack" in arguments:
            settings["frame_stack"] = arguments["n_stack"]
        elif name == "VecNormalize" and not settings.get("normalize"):
            settings["normalize"] = arguments
        elif name not in IDLE_WRAPPERS:
            raise InputError(
                f"vec_env_wrapper has {name}, which cannot be carried over, and may change the task. "
                "Remove it, convert the rest, and add a wrapper of one environment to WRAPPERS."
            )
    return settings


def _translate_equivalents(entry: Mapping[str, Any], result: Translation) -> None:
    """Put each of `_EQUIVALENTS` into `result`, with Stable-Baselines3's default where the entry leaves it out."""
    for name, equivalent in _EQUIVALENTS.items():
        value = entry.get(name, equivalent.default)
        # A batch_size of None is left to `_translate_rollout`.
        may_be_unset = equivalent.default is None or name == "batch_size"
        if value is None and may_be_unset:
            continue
        for key in equivalent.keys:
            result.put(key, _in_our_form(name, value), setting=name)

    if result.params.get("TARGET_KL"):
        # Rounding keeps 1.5 * 0.1 from being written as 0.15000000000000002.
        result.params["TARGET_KL"] = round(KL_MARGIN * result.params["TARGET_KL"], 12)


def _in_our_form(name: str, value: object) -> object:
    """A setting's value as our key takes it: None for no limit, a whole number of steps, a schedule as a list."""
    if name in ("max_grad_norm", "target_kl") and value == math.inf:
        return None
    if name == "n_timesteps" and isinstance(value, float) and math.isfinite(value) and not value.is_integer():
        return int(value)
    if not isinstance(value, str):
        return value

    schedule = re.fullmatch(r"([a-z]+)_([^_]+)", value.strip().lower())  # Such as lin_3e-4.
    if schedule is None:
        return value
    shape, start = schedule.groups()
    if not shape.startswith("lin"):
        raise InputError(
            f"{name} must be a number or a linear schedule, not {values.shown(value)}. "
            f'The Zoo ignores "{shape}", and lets it fall in a straight line. For that, write lin_{start}.'
        )
    return [start, 0]


def _translate_rollout(entry: Mapping[str, Any], result: Translation) -> None:
    """Put the rollout's size into `result`, which has `NUM_ENVS` already. Theirs counts steps for each environment."""
    steps_per_env = read_setting("n_steps", values.whole(1), entry.get("n_steps", DEFAULT_N_STEPS))
    result.put("EPISODE_STEPS", steps_per_env * result.params["NUM_ENVS"], setting="n_steps times n_envs")
    rollout_size = result.params["EPISODE_STEPS"]
    # A batch_size of None means one minibatch of the whole rollout.
    minibatch_size = result.params.get("MINIBATCH_SIZE", rollout_size)
    result.params["MINIBATCH_SIZE"] = min(minibatch_size, rollout_size)
    result.params["REUSE_ROLLOUTS"] = 0  # They learn from the newest rollout alone.
    result.params["ADAPT"] = False  # Their settings stay as they are given.
    result.params["STAGGER_EPISODES"] = False  # They cut no episode short.


def _translate_normalize(given: object, result: Translation) -> None:
    """Put the `normalize` setting into `result`. It is true, false, or the arguments of `VecNormalize`."""
    # The arguments may come as Python text, such as "dict(norm_obs=True)" or "{'norm_obs': True}".
    has_options = isinstance(given, Mapping) or "(" in str(given) or "{" in str(given)
    if has_options:
        options = read_options("normalize", given)
        is_on = True
    else:
        options = {}
        is_on = read_setting("normalize", values.flag, given or False)
    result.put("NORMALIZE_OBSERVATIONS", options.pop("norm_obs", is_on), setting="normalize.norm_obs")
    result.put("SCALE_REWARDS", options.pop("norm_reward", is_on), setting="normalize.norm_reward")

    # With these values an argument asks for what ppo does anyway, and needs no note.
    as_ours = {"clip_obs": 10, "clip_reward": 10, "epsilon": 1e-8, "gamma": result.params["GAMMA"], "training": True}
    for name, value in options.items():
        if value != as_ours.get(name):
            result.differences.append(f"normalize.{name}: it is left out.")


def _is_off(value: object) -> bool:
    """Whether a setting does nothing: it is None, negative (the Zoo then ignores it), or an infinite limit."""
    if isinstance(value, int | float):
        return not 0 <= value < math.inf
    return value is None
