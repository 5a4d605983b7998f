"""Which layers the actor and the critic have, and in what order."""

from collections.abc import Mapping, Sequence

import numpy as np

from ppo.policy.layers.encoder import Encoder
from ppo.policy.layers.layer import HIDDEN_GAIN, Layer
from ppo.policy.layers.plain import Activation, Dense, LayerNorm, Standardise
from ppo.policy.layers.recurrent import Recurrent

OBSERVATION_LIMIT = 10.0
"""Normalised observations are clipped at this many standard deviations."""
NO_LIMIT = float(np.finfo(np.float32).max)
"""The limit for observations that are not normalised: the largest float32, which clips nothing."""
BIAS_SPREAD = 0.25
"""The first hidden biases of the critic, and of an actor with layer norm, lie between this and its negative.

A constant observation is normalised to 0. With biases of 0 too, no ReLU unit would ever get a gradient. And layer
norm after biases of 0 would keep only the direction of an observation, and lose its size.
"""
ACTOR_OUTPUT_GAIN = 0.01
"""The scale of the actor's first output weights. Small ones give nearly the same, central distribution everywhere."""
CRITIC_OUTPUT_GAIN = 1.0
"""The scale of the critic's first output weights."""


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
    """The layers of the network whose `role` is "actor" or "critic", from `inputs` numbers to `outputs`.

    First the numbers are standardised. Then comes the user's `body`, or else an encoder for each of the `images`, which
    are given as shapes by name. The hidden layers follow, with the `recurrent` one, "gru" or "lstm", after the first.
    """
    limit = OBSERVATION_LIMIT if normalize_observations else NO_LIMIT
    layers: list[Layer] = [Standardise("standardise", inputs, limit=limit)]

    def width() -> int:
        """The number of outputs of the last layer so far, and so of the next one's inputs."""
        return layers[-1].sizes().outputs

    if body:
        layers.append(body)
    elif images:
        for name, shape in images.items():
            layers.append(Encoder(name, width(), shape=shape, convolutions=conv_layers))

    bias_spread = BIAS_SPREAD if role == "critic" or layer_norm else 0.0
    # A network without hidden layers gets one turn of this loop too, for its recurrent layer.
    for index, units in enumerate(hidden_units or [0]):
        if units:
            layers.append(Dense(f"hidden_{index}", width(), units=units, gain=HIDDEN_GAIN, bias_spread=bias_spread))
            if layer_norm:
                layers.append(LayerNorm(f"norm_{index}", width()))
            layers.append(Activation(f"activation_{index}", width(), kind=activation))
        if recurrent and index == 0:
            layers.append(
                Recurrent("recurrent", width(), kind=recurrent, units=recurrent_units, field=f"{role}_memory")
            )

    output_gain = ACTOR_OUTPUT_GAIN if role == "actor" else CRITIC_OUTPUT_GAIN
    layers.append(Dense("output", width(), units=outputs, gain=output_gain))
    return layers
