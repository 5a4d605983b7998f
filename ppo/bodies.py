"""Make the user's own networks: `ACTOR_BODY` and `CRITIC_BODY`."""

import random
from collections.abc import Mapping
from typing import Any

from ppo.acting.states import StateLayout
from ppo.backend import keras
from ppo.config import Config
from ppo.config.keys import FROM_PYTHON
from ppo.envs.lookup import loaded, look_up_callable
from ppo.envs.source import as_bad_input
from ppo.errors import InputError
from ppo.keras_layers import Body
from ppo.seeds import Stream, derive


def make_bodies(config: Config, states: StateLayout, from_python: Mapping[str, Any]) -> dict[str, Body]:
    """Under "actor" and "critic", for each network that has one."""
    bodies = {}
    for index, (role, name) in enumerate({"actor": config.actor_body, "critic": config.critic_body}.items()):
        if not name:
            continue
        assert config.seed is not None
        key, generator = f"{role.upper()}_BODY", random.getstate()
        random.seed(derive(config.seed, Stream.WEIGHTS, index))  # Keras seeds its initializers from there.
        try:
            with as_bad_input(name, key):
                maker = from_python[role] if name == FROM_PYTHON else loaded(look_up_callable(name, None, key)[1])
                if not isinstance(network := maker if isinstance(maker, keras.Layer) else maker(), keras.Layer):
                    raise InputError(f"{key} gave a {type(network).__name__}. Return a Keras 3 layer or model.")
                bodies[role] = Body(network, states.size, states.images)
        finally:
            random.setstate(generator)
    weights = [{id(weight) for weight in body.weights} for body in bodies.values()]
    if len(weights) == 2 and weights[0] & weights[1]:
        raise InputError("ACTOR_BODY and CRITIC_BODY share weights, but each has its own optimiser. Make two networks.")
    return bodies
