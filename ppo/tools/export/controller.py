"""The `.controller.json` beside an exported model, which tells a program how to feed the model and how often.

A policy's contract is what it depends on beside its spaces, as recorded in training. Its `controller` is the dict that
the task's `ppo_controller` hook gave, such as a robot's joints, observations and rate, or None without that hook.
"""

from typing import Any

from ppo.policy import Contract, Policy
from ppo.tools.export.wrapping import wrapper_error

FORMAT_VERSION = 1


def controller_of(contract: Contract, hold: int) -> dict[str, Any] | None:
    """The file's content, for a policy whose wrappers held each action for `hold` steps. None if it needs no file."""
    if contract.controller is None:
        return {"format version": FORMAT_VERSION, "hold": hold} if hold > 1 else None
    controller = dict(contract.controller)
    if hold > 1:
        # The task gave the rate and the period of its own steps. The policy's are `hold` times as slow.
        controller["hold"] = hold
        if isinstance(controller.get("rate"), int | float):
            controller["rate"] /= hold
        if isinstance(controller.get("dt"), int | float):
            controller["dt"] *= hold
    return controller


def check_inputs_are_described(policy: Policy, contract: Contract) -> None:
    """Raise `InputError` if the controller lists the observation's parts, and a wrapper has made that list untrue.

    `wrapping.observers` names the wrappers that are known to change observations. Those in `wrapping.unknown` may or
    may not, so they are refused only if the sizes no longer add up.
    """
    parts = contract.controller.get("observation") if contract.controller else None
    lists_sizes = isinstance(parts, list) and all(isinstance(part, dict) and "size" in part for part in parts)
    if parts is None or not lists_sizes:
        return
    fault = "changes the observation that the controller's file describes"
    wrapping = contract.wrapping
    if wrapping.observers:
        raise wrapper_error(wrapping.observers, fault)
    described_size = sum(part["size"] for part in parts)
    if wrapping.unknown and described_size != policy.spaces.observations.size:
        raise wrapper_error(wrapping.unknown, fault)
