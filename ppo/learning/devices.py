"""Choosing the device that the networks learn on."""

from ppo.base import InputError
from ppo.base.backend import tf
from ppo.config import Config

LARGE_LAYER = 512
"""The units of a layer from which `DEVICE: auto` takes a GPU. Below it, starting kernels costs more than they save."""


def choose_device(config: Config) -> str:
    """TensorFlow's name for the device that `DEVICE` asks for, such as "CPU:0"."""
    seen = [device.name.removeprefix("/device:").lower() for device in tf.config.list_logical_devices()]
    if config.device == "auto":
        return "GPU:0" if _has_large_networks(config) and "gpu:0" in seen else "CPU:0"
    name = config.device if ":" in config.device else f"{config.device}:0"
    if name not in seen:
        raise InputError(f"DEVICE is {config.device}, but TensorFlow sees only {', '.join(seen)}. Choose among those.")
    return name.upper()


def _has_large_networks(config: Config) -> bool:
    """Whether the networks may be more than small perceptrons."""
    is_wide = any(units >= LARGE_LAYER for units in (*config.actor_hu, *config.critic_hu))
    return bool(is_wide or config.conv_layers or config.actor_body or config.critic_body)
