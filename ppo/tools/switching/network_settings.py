"""Stable-Baselines3's `policy` and `policy_kwargs` as params: the networks' layers, and the exploration noise."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ppo.base import InputError
from ppo.base.activations import ACTIVATIONS
from ppo.config import values
from ppo.spaces import ActionLayout
from ppo.tools.switching.translation import Translation, read_setting

_POLICIES = ("MlpPolicy", "CnnPolicy", "MultiInputPolicy", "MlpLstmPolicy", "CnnLstmPolicy", "MultiInputLstmPolicy")

_NEAREST_ACTIVATIONS = {"leakyrelu": "relu", "prelu": "relu", "relu6": "relu", "sigmoid": "tanh"}
"""Our stand-ins for activations that we lack. For any other it is ELU."""

_NATURE_CNN = [[32, 8, 4], [64, 4, 2], [64, 3, 1]]
"""The filters, size and stride of each convolution in their `CnnPolicy`."""

_DEFAULT_HIDDEN_SIZES = [64, 64]
DEFAULT_LSTM_SIZE = 256

_SMOOTH_NOISE = {"LOG_STD": -0.7, "NOISE_BETA": 0.5}
"""The params that stand in for gSDE, their state-dependent noise. Its `log_std_init` is a weight's, not an action's."""

# The range that LOG_STD takes.
MIN_LOG_STD = -10
MAX_LOG_STD = 3


def translate_networks(policy: object, options: dict[str, Any], result: Translation) -> None:
    """Put the layers of the named `policy` into `result`. Removes from `options`, its `policy_kwargs`, what it uses."""
    lower_case_names = [name.lower() for name in _POLICIES]
    kind = read_setting("policy", values.choice(*lower_case_names), policy)
    has_convolutions = "cnn" in kind
    if "features_extractor_class" in options:
        raise InputError(
            "policy_kwargs.features_extractor_class is a torch network. Remove it, convert the rest, "
            "and write that network in Keras as ACTOR_BODY and CRITIC_BODY."
        )

    net_arch = options.pop("net_arch", None)
    if net_arch is None:
        net_arch = [] if has_convolutions else _DEFAULT_HIDDEN_SIZES
    _translate_net_arch(net_arch, result)
    _translate_activation(options.pop("activation_fn", "Tanh"), result)
    result.params["LAYER_NORM"] = False
    if not read_setting("ortho_init", values.flag, options.pop("ortho_init", True)):
        result.differences.append("ortho_init=False: first weights are always orthogonal.")

    if has_convolutions:
        result.params["CONV_LAYERS"] = _NATURE_CNN
        result.differences.append(f"{policy}: the same convolutions, but padded, narrower after them, and not shared.")
    if "lstm" in kind:
        result.params["RECURRENT"] = "lstm"
        result.put("RECURRENT_UNITS", options.pop("lstm_hidden_size", DEFAULT_LSTM_SIZE), setting="lstm_hidden_size")
        result.differences.append(
            f"{policy}: the LSTM follows the first hidden layer, and learns over SEQUENCE_LENGTH."
        )


def translate_noise(uses_sde: bool, options: dict[str, Any], actions: ActionLayout, result: Translation) -> None:
    """Put the noise of continuous actions into `result`. Removes from `options`, the `policy_kwargs`, what it uses."""
    their_log_std = read_setting("log_std_init", values.number(), options.pop("log_std_init", 0))
    if not actions.has_box:
        return
    # They have no penalty on mean actions beyond the bounds.
    result.params["BOUND_LOSS_COEF"] = 0.0
    if uses_sde:
        result.params |= _SMOOTH_NOISE
        result.differences.append(
            "use_sde, with sde_sample_freq and log_std_init: NOISE_BETA's smooth noise stands in."
        )
        return

    # Their deviation is in the action's own units, and ours in units of its radius, which is half its range.
    radii = np.concatenate([part.radius for part in actions.parts if part.is_box])
    # An action whose bounds are equal has a radius of 0, which has no logarithm.
    log_radii = np.log(radii[radii > 0]) if radii.any() else np.zeros(1)
    log_std = their_log_std - float(log_radii.mean())
    log_std = min(max(log_std, MIN_LOG_STD), MAX_LOG_STD)
    result.put("LOG_STD", round(log_std, 4), setting="log_std_init")
    result.params["NOISE_BETA"] = 0.0  # Their noise is drawn anew at each step.
    if not math.isclose(log_radii.min(), log_radii.max(), abs_tol=1e-6):
        result.differences.append(
            "log_std_init: the actions' ranges differ, and here each one's noise follows its range."
        )


def _translate_net_arch(net_arch: object, result: Translation) -> None:
    """Put the sizes of the hidden layers into `result`. In `net_arch`, "pi" is the actor and "vf" the critic."""
    if isinstance(net_arch, Mapping):
        sizes = dict(net_arch)
    elif isinstance(net_arch, list) and net_arch and isinstance(net_arch[-1], Mapping):
        # The form before version 1.8: the sizes of shared layers, and then a dict of each network's own.
        shared = net_arch[:-1]
        sizes = {"pi": shared, "vf": shared}
        for network, own in net_arch[-1].items():
            sizes[network] = shared + read_setting("net_arch", values.layer_sizes, own)
        if shared:
            result.differences.append("net_arch's shared layers: each network gets its own copy.")
    else:
        sizes = {"pi": net_arch, "vf": net_arch}

    if set(sizes) - {"pi", "vf"}:
        raise InputError(f"net_arch has {', '.join(sizes)}, where PPO takes pi and vf.")
    result.put("ACTOR_HU", sizes.get("pi", []), setting="net_arch")
    result.put("CRITIC_HU", sizes.get("vf", []), setting="net_arch")


def _translate_activation(activation_fn: object, result: Translation) -> None:
    """Put into `result` the activation that a name such as `nn.ReLU` gives, or the nearest that we have."""
    class_name = read_setting("activation_fn", values.text, activation_fn).rpartition(".")[2]
    activation = class_name.lower()
    if activation not in ACTIVATIONS:
        activation = _NEAREST_ACTIVATIONS.get(activation, "elu")
        result.differences.append(f"activation_fn {class_name}: {activation} is the nearest.")
    result.params["ACTIVATION"] = activation
