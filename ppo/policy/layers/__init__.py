"""The networks' layers, and their order. Each class holds all the forms of one layer; `layer.py` lists those."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ppo.policy.layers.body import Body
from ppo.policy.layers.encoder import Encoder
from ppo.policy.layers.layer import KINDS, Context, Layer, joined
from ppo.policy.layers.plain import Activation, Dense, LayerNorm, Standardise
from ppo.policy.layers.recurrent import Recurrent, memory_size

OBSERVATION_LIMIT = 10.0
"""Normalised observations are clipped at this many standard deviations."""
CRITIC_BIAS_SPREAD = 0.25
"""A constant observation is normalised to 0. With biases of 0 too, no ReLU unit would ever get a gradient."""


def lay_out(
    role: str,
    inputs: int,
    outputs: int,
    hidden_units: Sequence[int],
    activation: str = "relu",
    layer_norm: bool = False,
    normalize_observations: bool = True,
    images: Mapping[str, Sequence[int]] | None = None,
    conv_layers: Sequence[Sequence[int]] = (),
    body: Layer | None = None,
    recurrent: str | None = None,
    recurrent_units: int = 64,
) -> list[Layer]:
    """The layers of the "actor" or the "critic". A recurrent layer follows the first hidden one."""
    limit = OBSERVATION_LIMIT if normalize_observations else float(np.finfo("f").max)
    layers: list[Layer] = [Standardise("standardise", inputs, limit)]

    layers += [body] if body else []

    def add(kind: type[Layer], name: str, *settings: Any) -> None:
        layers.append(kind(name, layers[-1].sizes()[0], *settings))

    for name, shape in images.items() if images and not body else ():
        add(Encoder, name, shape, conv_layers)
    for index, units in enumerate(hidden_units or [0]):
        if units:
            add(Dense, f"hidden_{index}", units, math.sqrt(2), CRITIC_BIAS_SPREAD if role == "critic" else 0.0)
            if layer_norm:
                add(LayerNorm, f"norm_{index}")
            add(Activation, f"activation_{index}", activation)
        if recurrent and index == 0:
            add(Recurrent, "recurrent", recurrent, recurrent_units, f"{role}_memory")
    # Small output weights start the actor with nearly the same, central distribution in every state.
    add(Dense, "output", outputs, 0.01 if role == "actor" else 1.0)
    return layers
