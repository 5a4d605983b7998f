"""From the params to the networks' arguments, with the user's own `ACTOR_BODY` and `CRITIC_BODY`."""

import random
from collections.abc import Mapping
from typing import Any

from ppo.base import InputError, Stream, derive, loaded
from ppo.base.backend import keras
from ppo.config import FROM_PYTHON, Config
from ppo.envs import as_bad_input, look_up_callable
from ppo.policy import StateLayout
from ppo.policy.layers import Body


def network_options(config: Config, states: StateLayout, from_python: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The keyword arguments of `Actor`, and those of `Critic`."""
    assert config.seed is not None
    options, weights = [], []
    for index, (role, name) in enumerate({"actor": config.actor_body, "critic": config.critic_body}.items()):
        seed, own = derive(config.seed, Stream.WEIGHTS, index), states.for_actor if role == "actor" else states
        body = _body(f"{role.upper()}_BODY", name, from_python.get(role), own, seed) if name else None
        options.append(config.layer_options | {"images": own.images, "body": body, "seed": seed})
        weights.append(set(map(id, body.network.weights if body else ())))
    if weights[0] & weights[1]:
        raise InputError("ACTOR_BODY and CRITIC_BODY share weights, but each has its own optimiser. Make two networks.")
    return options


def _body(key: str, name: str, given: Any, states: StateLayout, seed: int) -> Body:
    generator = random.getstate()
    random.seed(seed)  # Keras seeds its initializers from there.
    try:
        with as_bad_input(name, key):
            maker = given if name == FROM_PYTHON else loaded(look_up_callable(name, None, key)[1])
            if not isinstance(network := maker if isinstance(maker, keras.Layer) else maker(), keras.Layer):
                raise InputError(f"{key} gave a {type(network).__name__}. Return a Keras 3 layer or model.")
            return Body("body", states.size, network, states.images)
    finally:
        random.setstate(generator)
