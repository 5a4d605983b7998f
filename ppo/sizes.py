"""How large the networks will be, worked out without TensorFlow so that the too large is refused at once."""

import math
from collections.abc import Sequence

from ppo.acting.states import StateLayout
from ppo.config import Config

IMAGE_FEATURES = 128
"""What the encoder makes of each image."""


def count_weights(config: Config, states: StateLayout, hidden: Sequence[int], outputs: int, has_body: bool) -> int:
    count, size = 0, 1 if has_body else states.size
    for height, width, channels in () if has_body else states.images.values():
        for filters, side, stride in config.conv_layers or ():
            count += (side * side * channels + 1) * filters
            height, width, channels = math.ceil(height / stride), math.ceil(width / stride), filters
        count, size = count + (height * width * channels + 1) * IMAGE_FEATURES, size + IMAGE_FEATURES
    for index, units in enumerate(hidden or [0]):
        count, size = count + (size + 1 + 2 * config.layer_norm) * units, units or size
        if config.recurrent and index == 0:
            gates, biases = (3, 2) if config.recurrent == "gru" else (4, 1)
            count += gates * config.recurrent_units * (size + config.recurrent_units + biases)
            size += config.recurrent_units
    return count + (size + 1) * outputs
