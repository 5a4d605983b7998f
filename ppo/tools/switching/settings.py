"""Stable-Baselines3's settings, as its Zoo writes them, turned into params of the same meaning."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ppo.base import InputError, did_you_mean
from ppo.base.activations import ACTIVATIONS
from ppo.config import KEYS, values
from ppo.config.keys import plain
from ppo.spaces import ActionLayout
from ppo.tools.switching.python_text import read_python
from ppo.tools.switching.tasks import IDLE_WRAPPERS

# Each name, with the value that Stable-Baselines3 2.9 takes without it, and our keys.
_DIRECT: dict[str, tuple[Any, ...]] = {
    "n_timesteps": (None, "TOTAL_STEPS"),
    "seed": (None, "SEED"),
    "frame_stack": (None, "FRAME_STACK"),
    "n_envs": (1, "NUM_ENVS"),
    "batch_size": (64, "MINIBATCH_SIZE"),
    "n_epochs": (10, "NUM_TRAIN_EPOCHS"),
    "learning_rate": (3e-4, "ACTOR_LR", "CRITIC_LR"),
    "gamma": (0.99, "GAMMA"),
    "gae_lambda": (0.95, "LAMBDA"),
    "clip_range": (0.2, "CLIP"),
    "ent_coef": (0.0, "ENTROPY_LOSS_COEF"),
    "vf_coef": (0.5, "VALUE_LOSS_COEF"),
    "max_grad_norm": (0.5, "MAX_GRAD_NORM"),
    "normalize_advantage": (True, "NORMALIZE_ADVANTAGES"),
    "target_kl": (None, "TARGET_KL"),
}
_NO_EQUAL = {
    "clip_range_vf": "the critic's loss is not clipped",
    "callback": "pass a function to Agent.train instead",
    "monitor_kwargs": "every number in `info` is logged",
    "rollout_buffer_class": "there is one kind of rollout",
    "rollout_buffer_kwargs": "there is one kind of rollout",
    "stats_window_size": "the score that is shown is of the last 100 episodes",
    "device": "the update runs on the CPU unless DEVICE says otherwise",
    "verbose": "--quiet prints less",
}
_READ_BELOW = (
    *("n_steps", "policy", "policy_kwargs", "normalize", "use_sde", "sde_sample_freq"),
    *("env_kwargs", "env_wrapper", "vec_env_wrapper"),
)
_RECURRENT_DEFAULTS = {"n_steps": 128, "batch_size": 128}
"""Where those of sb3-contrib's RecurrentPPO differ from PPO's."""
_LIMITS = ("max_grad_norm", "target_kl")
"""Settings that infinity turns off."""
_OF_OTHER_ALGORITHMS = (
    *("buffer_size", "learning_starts", "train_freq", "gradient_steps", "tau", "noise_type", "exploration_fraction"),
    *("target_update_interval", "use_rms_prop", "n_critic_updates", "cg_max_steps", "sub_sampling_factor", "n_delta"),
)
_POLICIES = [f"{inputs}{memory}Policy" for memory in ("", "Lstm") for inputs in ("Mlp", "Cnn", "MultiInput")]
_NEAREST_ACTIVATIONS = {"leakyrelu": "relu", "prelu": "relu", "relu6": "relu", "sigmoid": "tanh"}
_NORMALISERS = {"NormalizeObservation": "NORMALIZE_OBSERVATIONS", "NormalizeReward": "SCALE_REWARDS"}
_NATURE_CNN = [[32, 8, 4], [64, 4, 2], [64, 3, 1]]
SMOOTH_NOISE = {"LOG_STD": -0.7, "NOISE_BETA": 0.5}
"""What stands in for gSDE, whose own `log_std_init` is that of a weight and not of an action."""


@dataclass
class Translation:
    params: dict[str, Any] = field(default_factory=dict)
    unequal: list[str] = field(default_factory=list)
    """A sentence on each setting that has no equal here."""

    def put(self, name: str, value: Any, *keys: str) -> None:
        """A value that does not suit our key is refused under its own `name`."""
        for key in keys:
            self.params[key] = _read(name, KEYS["lambda_" if key == "LAMBDA" else key.lower()].read, value)


def translate(entry: Mapping[str, Any], actions: ActionLayout) -> Translation:
    """An entry, with its names in lower case, as params for a task with these `actions`."""
    result = Translation()
    _check_names(entry)
    entry = _without_vector_wrappers(entry)
    if "lstm" in str(entry.get("policy")).lower():
        entry = _RECURRENT_DEFAULTS | entry
    task = translate_task(entry)
    result.unequal += task.unequal
    for name, (default, *keys) in _DIRECT.items():
        value = entry.get(name, default)
        if name == "batch_size" and value is None:  # One minibatch of the whole rollout.
            continue
        if value is not None or default is not None:
            result.put(name, _as_the_zoo_reads(name, value), *keys)
    steps = _read("n_steps", values.whole(1), entry.get("n_steps", 2048))
    result.put("n_steps times n_envs", steps * result.params["NUM_ENVS"], "EPISODE_STEPS")
    rollout_size = result.params["EPISODE_STEPS"]
    result.params["MINIBATCH_SIZE"] = min(result.params.get("MINIBATCH_SIZE", rollout_size), rollout_size)
    if result.params.get("TARGET_KL"):  # Stable-Baselines3 stops at one and a half times its target.
        result.params["TARGET_KL"] = round(1.5 * result.params["TARGET_KL"], 12)
    result.params["REUSE_ROLLOUTS"] = 0
    _normalisation(entry.get("normalize"), result)
    options = _mapping("policy_kwargs", entry.get("policy_kwargs"))
    _networks(entry.get("policy", "MlpPolicy"), options, result)
    _noise(_read("use_sde", values.flag, entry.get("use_sde", False)), options, actions, result)
    result.unequal += [f"policy_kwargs.{name}: it is left out." for name in options]
    result.unequal += [f"{name}: {text}." for name, text in _NO_EQUAL.items() if not _is_off(entry.get(name))]
    result.params |= task.params
    return result


def translate_task(entry: Mapping[str, Any]) -> Translation:
    """The part of an entry that says how its environment is made."""
    result = Translation()
    kwargs, limit = split_env_kwargs("env_kwargs", entry.get("env_kwargs"))
    if kwargs:
        result.params["ENV_KWARGS"] = kwargs
    if limit:
        result.params["MAX_EPISODE_STEPS"] = limit
    wrappers: list[dict[str, Any]] = []
    for wrapper in _read("env_wrapper", values.wrapper_list, entry.get("env_wrapper")):
        ((path, arguments),) = wrapper.items()
        wrappers += _wrappers_for(path, arguments, result)
    if wrappers:  # One with no arguments is written as its name alone.
        result.params["WRAPPERS"] = [one if any(one.values()) else next(iter(one)) for one in wrappers]
    return result


def split_env_kwargs(name: str, given: Any) -> tuple[dict[str, Any], int | None]:
    """The environment's own arguments, and the time limit. In the Zoo, `gymnasium.make` keeps some for itself."""
    kwargs = _read(name, values.arguments, given)
    kwargs.pop("disable_env_checker", None)
    limit = _read(f"{name}.max_episode_steps", values.optional(values.whole(1)), kwargs.pop("max_episode_steps", None))
    return kwargs, limit


def _as_the_zoo_reads(name: str, value: Any) -> Any:
    """A setting's value in the form that our key takes."""
    if name in _LIMITS and value == math.inf:
        return None
    if name == "n_timesteps" and isinstance(value, float) and math.isfinite(value) and not value.is_integer():
        return int(value)
    schedule = re.fullmatch(r"([a-z]+)_([^_]+)", value.strip().lower()) if isinstance(value, str) else None
    if schedule is None:
        return value
    shape, start = schedule.groups()
    if not shape.startswith("lin"):
        raise InputError(
            f"{name} must be a number or a linear schedule, not {values.shown(value)}. "
            f'The Zoo ignores "{shape}", and lets it fall in a straight line. For that, write lin_{start}.'
        )
    return [start, 0]


def _without_vector_wrappers(entry: Mapping[str, Any]) -> dict[str, Any]:
    """The entry with each `vec_env_wrapper` as the setting that does the same."""
    settings = dict(entry)
    for wrapper in _read("vec_env_wrapper", values.wrapper_list, settings.pop("vec_env_wrapper", None)):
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


def _is_off(value: object) -> bool:
    """Whether a setting is left out, or is a limit that the Zoo ignores or that is never reached."""
    return value is None or (isinstance(value, int | float) and not 0 <= value < math.inf)


def _read(name: str, reader: values.Reader[Any], value: Any) -> Any:
    try:
        return plain(reader(value), is_brief=True)
    except ValueError as error:
        raise InputError(f"{name} {error}.") from None


def lower_case(entry: Mapping[str, Any]) -> dict[str, Any]:
    if len(lowered := {name.lower(): value for name, value in entry.items()}) < len(entry):
        raise InputError("a key is given twice, in different letter cases. Keep one.")
    return lowered


def _check_names(entry: Mapping[str, Any]) -> None:
    if foreign := [name for name in _OF_OTHER_ALGORITHMS if name in entry]:
        raise InputError(f"{foreign[0]} belongs to another algorithm. Give the params of PPO.")
    known = [*_DIRECT, *_NO_EQUAL, *_READ_BELOW]
    for name in entry:
        if name not in known:
            near = did_you_mean(name, known, 0.8) or " Remove it."
            raise InputError(f"{values.shown(name)} is not a setting of Stable-Baselines3's PPO.{near}")


def _mapping(name: str, value: Any) -> dict[str, Any]:
    value = _read(name, read_python, value) if isinstance(value, str) else value
    if not isinstance(value, Mapping | None):
        raise InputError(f'{name} must be names with values, as in "dict(a=1)", not {values.shown(value)}.')
    return dict(value or {})


def _normalisation(given: Any, result: Translation) -> None:
    has_options = isinstance(given, Mapping) or any(bracket in str(given) for bracket in "({")
    options = _mapping("normalize", given) if has_options else {}
    is_on = has_options or _read("normalize", values.flag, given or False)
    result.put("normalize.norm_obs", options.pop("norm_obs", is_on), "NORMALIZE_OBSERVATIONS")
    result.put("normalize.norm_reward", options.pop("norm_reward", is_on), "SCALE_REWARDS")
    usual = {"clip_obs": 10, "clip_reward": 10, "epsilon": 1e-8, "gamma": result.params["GAMMA"], "training": True}
    result.unequal += [f"normalize.{name}: it is left out." for name in options if options[name] != usual.get(name)]


def _networks(policy: Any, options: dict[str, Any], result: Translation) -> None:
    """Takes what it has used out of `options`."""
    kind = _read("policy", values.choice(*map(str.lower, _POLICIES)), policy)
    if "features_extractor_class" in options:
        raise InputError(
            "policy_kwargs.features_extractor_class is a torch network. Remove it, convert the rest, "
            "and write that network in Keras as ACTOR_BODY and CRITIC_BODY."
        )
    sizes = options.pop("net_arch", None)
    sizes = ([] if "cnn" in kind else [64, 64]) if sizes is None else sizes
    if isinstance(sizes, list) and sizes and isinstance(sizes[-1], Mapping):  # The form before version 1.8.
        *shared, own = sizes
        sizes = {role: [*shared, *_read("net_arch", values.layer_sizes, part)] for role, part in own.items()}
        sizes = {"pi": shared, "vf": shared} | sizes
        result.unequal += ["net_arch's shared layers: each network gets its own copy."] * bool(shared)
    sizes = sizes if isinstance(sizes, Mapping) else {"pi": sizes, "vf": sizes}
    if set(sizes) - {"pi", "vf"}:
        raise InputError(f"net_arch has {', '.join(sizes)}, where PPO takes pi and vf.")
    result.put("net_arch", sizes.get("pi", []), "ACTOR_HU")
    result.put("net_arch", sizes.get("vf", []), "CRITIC_HU")
    name = _read("activation_fn", values.text, options.pop("activation_fn", "Tanh")).rpartition(".")[2]
    if (activation := name.lower()) not in ACTIVATIONS:
        activation = _NEAREST_ACTIVATIONS.get(activation, "elu")
        result.unequal.append(f"activation_fn {name}: {activation} is the nearest.")
    result.params |= {"ACTIVATION": activation, "LAYER_NORM": False}
    if not _read("ortho_init", values.flag, options.pop("ortho_init", True)):
        result.unequal.append("ortho_init=False: first weights are always orthogonal.")
    if "cnn" in kind:
        result.params["CONV_LAYERS"] = _NATURE_CNN
        result.unequal.append(f"{policy}: the same convolutions, but padded, narrower after them, and not shared.")
    if "lstm" in kind:
        result.params["RECURRENT"] = "lstm"
        result.put("lstm_hidden_size", options.pop("lstm_hidden_size", 256), "RECURRENT_UNITS")
        result.unequal.append(f"{policy}: the LSTM follows the first hidden layer, and learns over SEQUENCE_LENGTH.")


def _noise(has_sde: bool, options: dict[str, Any], actions: ActionLayout, result: Translation) -> None:
    log_std = _read("log_std_init", values.number(), options.pop("log_std_init", 0))
    if not actions.has_box:
        return
    result.params["BOUND_LOSS_COEF"] = 0.0
    if has_sde:
        result.params |= SMOOTH_NOISE
        result.unequal.append("use_sde, with sde_sample_freq and log_std_init: NOISE_BETA's smooth noise stands in.")
        return
    # Theirs is in the action's own units, and ours in units of half its range.
    radii = np.concatenate([part.radius for part in actions.parts if part.is_box])
    logs = np.log(radii[radii > 0]) if radii.any() else np.zeros(1)
    result.put("log_std_init", round(min(max(log_std - float(logs.mean()), -10), 3), 4), "LOG_STD")
    result.params["NOISE_BETA"] = 0.0
    if not math.isclose(logs.min(), logs.max(), abs_tol=1e-6):
        result.unequal.append("log_std_init: the actions' ranges differ, and here each one's noise follows its range.")


def _wrappers_for(path: str, arguments: dict[str, Any], result: Translation) -> list[dict[str, Any]]:
    """What stands in for one `env_wrapper`. If a param does its job, that goes into the `result`."""
    module, _, name = path.rpartition(".")
    package = module.partition(".")[0]
    if package in ("gymnasium", "gym"):
        if name in _NORMALISERS:
            result.params[_NORMALISERS[name]] = True
            result.unequal.append(f"{name}: {_NORMALISERS[name]} stands in, with statistics over all environments.")
            return []
        return [{name: arguments}]
    if package not in ("stable_baselines3", "sb3_contrib", "rl_zoo3", "utils"):
        return [{f"{module}:{name}".lstrip(":"): arguments}]
    if name == "Monitor":
        return []
    if name == "FrameSkip":
        return [{"ActionRepeat": {"steps": arguments.get("skip", 4)}}]
    if name == "YAMLCompatResizeObservation":
        return [{"ResizeObservation": arguments}]
    if name == "TimeFeatureWrapper":
        result.unequal.append(f"{name}: TimeAwareObservation gives the time gone, where that gives the time left.")
        return [{"TimeAwareObservation": {"normalize_time": True}}]
    if name == "AtariWrapper":
        return _atari_wrappers(arguments, result)
    result.unequal.append(f"{name}: it is kept, and needs {package} to be installed.")
    return [{f"{module}:{name}": arguments}]


def _atari_wrappers(arguments: dict[str, Any], result: Translation) -> list[dict[str, Any]]:
    """No wrapper clips rewards or ends an episode with a life, because a score must be the game's, as in the Zoo."""
    wrappers: list[dict[str, Any]] = []
    stickiness = arguments.get("action_repeat_probability")
    if stickiness:
        wrappers.append({"StickyAction": {"repeat_action_probability": stickiness}})
    shared = {name: arguments[name] for name in ("noop_max", "frame_skip", "screen_size") if name in arguments}
    wrappers.append({"AtariPreprocessing": shared})
    unequal = "AtariWrapper: Gymnasium's AtariPreprocessing neither presses FIRE nor ends an episode with each life."
    if arguments.get("clip_reward", True):
        result.params["SCALE_REWARDS"] = True
        unequal += " Rewards are scaled, not clipped."
    result.unequal.append(unequal)
    return wrappers
