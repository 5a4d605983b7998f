"""Read the networks of a loaded model of Stable-Baselines3 as ppo's variables."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ppo.base import Array, InputError, Snapshot
from ppo.base.activations import ACTIVATIONS
from ppo.spaces import Part, Spaces
from ppo.tools.switching.normalising import input_scaling, read_moments
from ppo.tools.switching.supported import class_name, unsupported


@dataclass
class Networks:
    """A model's actor and critic, in our terms."""

    learner: Snapshot
    """The part of a learner's snapshot that the model gives: the variables, and any running statistics."""
    actor_sizes: list[int]
    """The sizes of the actor's hidden layers."""
    critic_sizes: list[int]
    """The sizes of the critic's hidden layers."""
    activation: str
    """The name of torch's class, such as "Tanh"."""


class _Network(NamedTuple):
    """One network, as it was read."""

    variables: dict[str, Array]
    """Its kernels and biases, under the names that a checkpoint gives them."""
    hidden_sizes: list[int]
    activations: set[str]
    """The names of the activations between its layers."""


def networks_of(policy: Any, spaces: Spaces, normaliser: Any, frames: int) -> Networks:
    """Read a model's `policy`, which was trained on stacks of `frames` observations under a `VecNormalize` or None.

    Their `mlp_extractor` holds the hidden layers of both networks, and `action_net` and `value_net` are the outputs.
    """
    scaling = input_scaling(normaliser, spaces, frames)
    actor = _read_network("actor", policy.mlp_extractor.policy_net, policy.action_net, scaling.gain)
    critic = _read_network("critic", policy.mlp_extractor.value_net, policy.value_net, scaling.gain)
    activation = _only_activation(actor.activations | critic.activations)

    variables = actor.variables | critic.variables
    if spaces.actions.has_box:
        (box,) = spaces.actions.parts
        # Under gSDE, their state-dependent noise, `log_std` belongs to weights and not to the actions.
        log_std = None if policy.use_sde else _as_array(policy.log_std)
        _rescale_actions(variables, box, log_std)

    learner: Snapshot = {"variables": variables}
    arrays = list(variables.values())
    if scaling.moments:
        learner["observations"] = scaling.moments
        arrays += [scaling.moments["mean"], scaling.moments["variance"]]
    if not all(np.isfinite(array).all() for array in arrays):
        raise InputError("the model holds NaN or infinity. Load one that was saved before it diverged.")

    if normaliser and normaliser.norm_reward:  # Its critic is in units of the returns' deviation, as ours is.
        returns = read_moments(normaliser.ret_rms, normaliser.epsilon)  # The returns' running statistics.
        variables["critic/scale"] = np.sqrt(returns["variance"])
        learner["returns"] = {"moments": returns}
    return Networks(learner, actor_sizes=actor.hidden_sizes, critic_sizes=critic.hidden_sizes, activation=activation)


def _read_network(role: str, hidden: Any, output: Any, input_gain: Array) -> _Network:
    """Read the "actor" or the "critic", and multiply its first layer's weights by the [inputs] `input_gain`.

    `hidden` is a torch `Sequential` in which linear layers and activations take turns. `output` is the last layer.
    """
    hidden_layers = list(hidden)[0::2]
    activations = list(hidden)[1::2]
    layers = {f"hidden_{index}": layer for index, layer in enumerate(hidden_layers)}
    layers["output"] = output

    variables = {}
    for depth, (name, layer) in enumerate(layers.items()):
        if class_name(layer) != "Linear":
            raise unsupported(f"its {class_name(layer)} layer")
        kernel = _as_array(layer.weight).T  # torch keeps it as [outputs, inputs].
        if depth == 0:
            kernel = kernel * input_gain[:, None]
        variables[f"{role}/{name}/kernel"] = kernel
        variables[f"{role}/{name}/bias"] = _as_array(layer.bias)

    return _Network(
        variables=variables,
        hidden_sizes=[len(_as_array(layer.bias)) for layer in hidden_layers],
        activations={_activation_name(activation) for activation in activations},
    )


def _activation_name(activation: Any) -> str:
    """The name of a torch activation's class. An ELU with another `alpha` than ours gets a name that is refused."""
    return class_name(activation) if getattr(activation, "alpha", 1) == 1 else "ELU with alpha"


def _only_activation(names: set[str]) -> str:
    """The one activation that all hidden layers use. Raises `InputError` if there are several, or if we lack it."""
    if not names:
        return "Tanh"  # With no hidden layers, any will do.
    name, *others = sorted(names)
    if others or name.lower() not in ACTIVATIONS:
        raise unsupported(f"the activation {' with '.join(sorted(names))}; it has {', '.join(ACTIVATIONS)}")
    return name


def _rescale_actions(variables: dict[str, Array], box: Part, log_std: Array | None) -> None:
    """Change the actor's `variables` from outputs in the action's own units to ours, with its bounds at -1 and 1.

    `log_std` is the model's own, as [actions], or None if it has none that we can use.
    """
    radius = np.where(box.radius, box.radius, 1)  # An action whose bounds are equal has a radius of 0.
    variables["actor/output/kernel"] /= radius
    variables["actor/output/bias"] = (variables["actor/output/bias"] - box.centre) / radius
    if log_std is not None:
        variables["actor/log_std"] = log_std - np.log(radius)


def _as_array(tensor: Any) -> Array:
    """A copy of a torch tensor, in float64."""
    return np.array(tensor.detach().cpu().numpy(), float)
