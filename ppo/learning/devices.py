"""Where the learner runs."""

from ppo.base import InputError
from ppo.base.backend import tf
from ppo.config import Config

LARGE_LAYER = 512


def choose_device(config: Config) -> str:
    """TensorFlow's name for `DEVICE`. On a small perceptron, starting a GPU's kernels costs more than they save."""
    seen = [device.name.removeprefix("/device:").lower() for device in tf.config.list_logical_devices()]
    if config.device == "auto":
        is_wide = max((*config.actor_hu, *config.critic_hu, 0)) >= LARGE_LAYER
        is_large = is_wide or config.conv_layers or config.actor_body or config.critic_body
        return "GPU:0" if is_large and "gpu:0" in seen else "CPU:0"
    name = config.device if ":" in config.device else f"{config.device}:0"
    if name not in seen:
        raise InputError(f"DEVICE is {config.device}, but TensorFlow sees only {', '.join(seen)}. Choose among those.")
    return name.upper()
