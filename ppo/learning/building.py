"""Making the actor and the critic from the params, with the user's own `ACTOR_BODY` and `CRITIC_BODY`.

A body is a user's own Keras network, which becomes the first part of the actor or the critic. `states` is the layout of
all that the networks read at one step.
"""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from ppo.base import InputError, Stream, derive, loaded
from ppo.base.backend import keras, tf
from ppo.config import FROM_PYTHON, Config, Schedule
from ppo.envs import as_bad_input, look_up_callable
from ppo.learning.devices import choose_device
from ppo.networks import Actor, Critic
from ppo.policy import StateLayout
from ppo.policy.layers import Body
from ppo.spaces import Spaces

GivenBody: TypeAlias = keras.Layer | Callable[[], keras.Layer]
"""A user's own network as it is passed from Python: a Keras layer or model, or a function that makes one."""


@dataclass(frozen=True)
class Networks:
    """A run's two networks, and where their weights are."""

    actor: Actor
    critic: Critic
    device: str
    """TensorFlow's name for it, such as "CPU:0"."""

    @property
    def critics_own_weights(self) -> list[keras.Variable]:
        """The critic's trained variables, but for those that are the actor's."""
        actors = {id(variable) for variable in self.actor.trainable_variables}
        return [variable for variable in self.critic.trainable_variables if id(variable) not in actors]

    def named_variables(self) -> dict[str, keras.Variable]:
        """Every variable once, under a name such as "actor/output/bias". A shared one is the actor's."""
        named = {f"actor/{path}": variable for path, variable in self.actor.named_variables().items()}
        actors = {id(variable) for variable in named.values()}
        for path, variable in self.critic.named_variables().items():
            if id(variable) not in actors:
                named[f"critic/{path}"] = variable
        return named


def build_networks(config: Config, spaces: Spaces, states: StateLayout, bodies: Mapping[str, GivenBody]) -> Networks:
    """New networks with seeded weights. `bodies` are those passed from Python, under "actor" and "critic"."""
    assert config.seed is not None
    actor_seed = derive(config.seed, Stream.WEIGHTS, 0)
    critic_seed = derive(config.seed, Stream.WEIGHTS, 1)
    device = choose_device(config)
    with tf.device(device):
        actor_body = _body("ACTOR_BODY", config.actor_body, bodies.get("actor"), states.for_actor, actor_seed)
        critic_body = _body("CRITIC_BODY", config.critic_body, bodies.get("critic"), states, critic_seed)
        if actor_body and critic_body:
            _refuse_shared_weights(actor_body, critic_body)
        actor = Actor(
            input_dim=states.for_actor.size,
            output_dim=spaces.actions.outputs,
            hidden_units=config.actor_hu,
            heads=spaces.actions.heads,
            log_std=first_log_std(config),
            learn_std=not isinstance(config.log_std, Schedule),
            columns=states.actor_columns,
            seed=actor_seed,
            images=states.for_actor.images,
            body=actor_body,
            **config.layer_options,
        )
        borrowed = actor.convolutions() if config.share_convolutions else None
        critic = Critic(
            input_dim=states.size,
            hidden_units=config.critic_hu,
            seed=critic_seed,
            images=states.images,
            body=critic_body,
            borrowed=borrowed,
            **config.layer_options,
        )
    return Networks(actor, critic, device)


def first_log_std(config: Config) -> float:
    """The log of the Gaussian noise's standard deviation at the start of a run."""
    return config.at(config.log_std or 0.0, 0)


def _body(key: str, name: str | None, given: GivenBody | None, states: StateLayout, seed: int) -> Body | None:
    """The user's own network as a layer of ours, or None if the params `key` is not set.

    `name` is that key's value: `file.py:function`, or `FROM_PYTHON` if the network is the one `given`.
    """
    if not name:
        return None
    with _seeded_initializers(seed), as_bad_input(name, key):
        source = given if name == FROM_PYTHON else _function_named(name, key)
        assert source is not None
        network = source if isinstance(source, keras.Layer) else source()
        if not isinstance(network, keras.Layer):
            raise InputError(f"{key} gave a {type(network).__name__}. Return a Keras 3 layer or model.")
        return Body("body", states.size, network, states.images)


def _function_named(name: str, key: str) -> GivenBody:
    """Import what `name`, the value of the params `key`, points to."""
    _, reference = look_up_callable(name, None, key)
    return loaded(reference)


@contextmanager
def _seeded_initializers(seed: int) -> Iterator[None]:
    """Seed Python's global generator for a while, since Keras's initializers take their seeds from it."""
    state_before = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state_before)


def _refuse_shared_weights(actor_body: Body, critic_body: Body) -> None:
    actor_weights = {id(weight) for weight in actor_body.network.weights}
    if any(id(weight) in actor_weights for weight in critic_body.network.weights):
        raise InputError("ACTOR_BODY and CRITIC_BODY share weights, but each has its own optimiser. Make two networks.")
