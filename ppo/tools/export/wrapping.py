"""Make an export give the actions that the environment itself got, at the rate at which it got them.

A `Wrapping` says what a run's wrappers do to actions: they may hold each for several steps, and rescale it. Its
`converters` name the wrappers that change actions in another way, and `unknown` those that step the environment
themselves, which only playing can judge. A `source` is the recipe for the environment.
"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.utils.env_checker import data_equivalence

from ppo.base import InputError
from ppo.envs import EnvSource, RealBatch, open_batch, watching_actions
from ppo.playing import Onlookers, Outcome, Player, Turn, play
from ppo.policy import Policy
from ppo.policy.contract import Rescaling, Wrapping
from ppo.spaces import Spaces

TRIAL_STEPS = 100
"""For how many steps wrappers are watched, if only that can show what they do to actions."""


def hold_of(policy: Policy, wrapping: Wrapping, source: EnvSource | None) -> int:
    """For how many steps the environment gets each of the policy's actions, rescaled or not.

    Raises `InputError` if the wrappers may give it other actions. `source` is None if the task cannot be made.
    """
    if wrapping.converters:
        raise wrapper_error(wrapping.converters, "changes the actions")
    if not wrapping.unknown:
        return wrapping.hold
    if source:
        with open_batch(source, policy.spaces) as batch, watching_actions(batch) as inner_actions:
            if inner_actions is not None:  # It is None for a vector, or a world of several agents.
                return _watched_hold(policy, wrapping, batch, inner_actions)
    fault = "may change the actions, which only its own run on a single environment can show"
    raise wrapper_error(wrapping.unknown, fault)


def with_rescaling(policy: Policy, rescaling: Rescaling | None) -> Policy:
    """A policy whose actions are this one's, rescaled. Only its last layer and its action space differ."""
    if rescaling is None:
        return policy
    spaces = _rescaled_spaces(policy, rescaling)
    (old,) = policy.spaces.actions.parts
    (new,) = spaces.actions.parts

    # An action is centre + radius * output, clipped. So we solve this for new_output = gain * old_output + shift:
    #     new.centre + new.radius * new_output = scale * (old.centre + old.radius * old_output) + offset
    scale = rescaling.scale.ravel()
    offset = rescaling.offset.ravel()
    new_radius = np.where(new.radius > 0, new.radius, 1)  # An action whose bounds are equal has a radius of 0.
    gain = scale * old.radius / new_radius
    shift = (scale * old.centre + offset - new.centre) / new_radius

    snapshot = policy.snapshot()
    *hidden_layers, output_layer = snapshot["layers"]
    kernel = output_layer["kernel"] * gain
    bias = output_layer["bias"] * gain + shift
    output_layer = output_layer | {"kernel": kernel.astype(np.float32), "bias": bias.astype(np.float32)}
    return Policy.from_snapshot(snapshot | {"spaces": spaces.snapshot(), "layers": [*hidden_layers, output_layer]})


def wrapper_error(wrappers: Sequence[str], fault: str) -> InputError:
    """The error for wrappers of which one does what an export cannot. `fault` says what, as "changes the actions"."""
    return InputError(
        f"the wrapper {' or '.join(wrappers)} {fault}, and an export cannot hold it. "
        "If your program does that wrapper's work itself, add --without-wrappers."
    )


def _rescaled_spaces(policy: Policy, rescaling: Rescaling) -> Spaces:
    """The spaces of the policy's task, with the bounds of its one Box of actions rescaled."""
    (part,) = policy.spaces.actions.parts
    dtype = part.space.dtype
    low = rescaling.of(part.space.low.astype(float)).astype(dtype)
    high = rescaling.of(part.space.high.astype(float)).astype(dtype)
    old = policy.task_spaces
    return Spaces(old.observations.space, Box(low, high, dtype=dtype), old.has_masks, old.scaling, old.critic_only)


def _watched_hold(policy: Policy, wrapping: Wrapping, batch: RealBatch, inner_actions: list[Any]) -> int:
    """Play, and return the most steps that the environment took for one action. Refuses wrappers that change actions.

    `inner_actions` is a list to which each action is added that gets through the wrappers to the environment.
    """
    chosen: list[Any] = []
    holds: list[int] = []

    def note_choice(turn: Turn) -> None:
        chosen.append(copy.deepcopy(turn.action))
        inner_actions.clear()  # A wrapper's reset may take steps of its own.

    def compare(_: Outcome) -> None:
        expected = wrapping.rescaling.of(chosen[-1]) if wrapping.rescaling else chosen[-1]
        if not all(_are_same(expected, action) for action in inner_actions):
            raise wrapper_error(wrapping.unknown, "changes the actions")
        holds.append(len(inner_actions))

    player = Player(policy.spaces, policy, stochastic=True)
    onlookers = Onlookers(on_turn=note_choice, on_outcome=compare)
    while len(holds) < TRIAL_STEPS:
        steps_so_far = len(holds)
        play(batch, player, seed=steps_so_far, onlookers=onlookers, max_steps=TRIAL_STEPS - steps_so_far)
    if not any(holds):
        raise wrapper_error(wrapping.unknown, "does not pass the actions on to the environment's step")
    return max(holds)  # An episode's end may cut a hold short.


def _are_same(expected: Any, actual: Any) -> bool:
    """Whether two actions are equal, but for their arrays' shapes and for float32's rounding."""
    if isinstance(expected, dict | tuple):
        return bool(data_equivalence(expected, actual))
    if np.size(expected) != np.size(actual):
        return False
    return np.allclose(np.ravel(expected), np.ravel(actual), rtol=1e-5, atol=1e-6)
