"""Make an export give the actions that the environment itself got, at the rate at which it got them."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.utils.env_checker import data_equivalence

from ppo.base import InputError
from ppo.envs import EnvSource, RealBatch, open_batch, watching_actions
from ppo.playing import Onlookers, Outcome, Player, Turn, play
from ppo.policy import Contract, Policy
from ppo.policy.contract import Rescaling, Wrapping
from ppo.spaces import Spaces

TRIAL_STEPS = 100
"""For how long wrappers that step the environment themselves are watched."""
CONTROLLER_VERSION = 1


def hold_of(policy: Policy, wrapping: Wrapping, source: EnvSource | None) -> int:
    """For how many steps the environment gets each action. Raises `InputError` if it gets other actions."""
    if wrapping.converters:
        raise _refusal(wrapping.converters, "changes the actions")
    if not wrapping.unknown:
        return wrapping.hold
    if source:
        with open_batch(source, policy.spaces) as batch, watching_actions(batch) as inner_actions:
            if inner_actions is not None:
                return _tried_hold(policy, wrapping, batch, inner_actions)
    raise _refusal(wrapping.unknown, "may change the actions, which only its own run on a single environment can show")


def with_rescaling(policy: Policy, rescaling: Rescaling | None) -> Policy:
    """A policy whose actions are this one's, rescaled. Only its last layer and its action space differ."""
    if rescaling is None:
        return policy
    (part,) = policy.spaces.actions.parts
    low = rescaling.of(part.space.low.astype(float))
    high = rescaling.of(part.space.high.astype(float))
    snapshot = policy.snapshot()
    spaces = policy.task_spaces
    inner = Box(low.astype(part.space.dtype), high.astype(part.space.dtype), dtype=part.space.dtype)
    spaces = Spaces(spaces.observations.space, inner, spaces.has_masks, spaces.scaling, spaces.critic_only)

    # An action is centre + radius * output, clipped. The new outputs must give the rescaled action by the new two.
    (new,) = spaces.actions.parts
    radius = np.where(new.radius > 0, new.radius, 1)
    gain = rescaling.scale.ravel() * part.radius / radius
    shift = (rescaling.scale.ravel() * part.centre + rescaling.offset.ravel() - new.centre) / radius
    *earlier, last = snapshot["layers"]
    last = last | {"kernel": (last["kernel"] * gain).astype("f"), "bias": (last["bias"] * gain + shift).astype("f")}
    return Policy.from_snapshot(snapshot | {"spaces": spaces.snapshot(), "layers": [*earlier, last]})


def controller_of(contract: Contract, hold: int) -> dict[str, Any] | None:
    """What goes beside the model, if anything."""
    if contract.controller is None:
        return {"format version": CONTROLLER_VERSION, "hold": hold} if hold > 1 else None
    controller = dict(contract.controller)
    if hold > 1:
        controller["hold"] = hold
        if isinstance(controller.get("rate"), int | float):
            controller["rate"] /= hold
        if isinstance(controller.get("dt"), int | float):
            controller["dt"] *= hold
    return controller


def check_inputs_are_described(policy: Policy, contract: Contract) -> None:
    """Refuse a controller's list of observations that is not what the model takes."""
    entries = (contract.controller or {}).get("observation")
    if not (isinstance(entries, list) and all(isinstance(entry, dict) and "size" in entry for entry in entries)):
        return
    wrapping = contract.wrapping
    is_covered = sum(entry["size"] for entry in entries) == policy.spaces.observations.size
    suspects = wrapping.observers or ([] if is_covered else wrapping.unknown)
    if suspects:
        raise _refusal(suspects, "changes the observation that the controller's file describes")


def _tried_hold(policy: Policy, wrapping: Wrapping, batch: RealBatch, inner_actions: list[Any]) -> int:
    """Play, and compare each action that goes into the wrappers with the `inner_actions` that reach the environment."""
    chosen: list[Any] = []
    holds: list[int] = []

    def note_choice(turn: Turn) -> None:
        chosen.append(copy.deepcopy(turn.action))
        inner_actions.clear()  # A wrapper's reset may take steps of its own.

    def compare(_: Outcome) -> None:
        expected = wrapping.rescaling.of(chosen[-1]) if wrapping.rescaling else chosen[-1]
        if not all(_are_same(expected, action) for action in inner_actions):
            raise _refusal(wrapping.unknown, "changes the actions")
        holds.append(len(inner_actions))

    player = Player(policy.spaces, policy, stochastic=True)
    onlookers = Onlookers(on_turn=note_choice, on_outcome=compare)
    while len(holds) < TRIAL_STEPS:
        play(batch, player, seed=len(holds), onlookers=onlookers, max_steps=TRIAL_STEPS - len(holds))
    if not any(holds):
        raise _refusal(wrapping.unknown, "does not pass the actions on to the environment's step")
    return max(holds)


def _are_same(expected: Any, got: Any) -> bool:
    if isinstance(expected, dict | tuple):
        return bool(data_equivalence(expected, got))
    return np.size(expected) == np.size(got) and np.allclose(np.ravel(expected), np.ravel(got), rtol=1e-5, atol=1e-6)


def _refusal(wrappers: Sequence[str], fault: str) -> InputError:
    return InputError(
        f"the wrapper {' or '.join(wrappers)} {fault}, and an export cannot hold it. "
        "If your program does that wrapper's work itself, add --without-wrappers."
    )
