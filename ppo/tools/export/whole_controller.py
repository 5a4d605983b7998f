"""The whole controller that goes beside a robot's network in C, or the reason why there is none.

A whole controller turns sensors' readings into motors' targets, around the network. A contract is what a policy
recorded of its task in training. A source is the recipe for that task's environment, or None if it cannot be made.
`hold` is the number of steps for which each action is held.
"""

from pathlib import Path
from typing import NamedTuple

from ppo.envs import EnvSource
from ppo.policy import Contract, Policy
from ppo.policy.contract import Wrapping
from ppo.tools.export.c_header import memory_fields, prefix_of
from ppo.tools.hardware.c_controller import controller_files
from ppo.tools.hardware.design import NoControllerError, design_of


class WholeController(NamedTuple):
    """What an export to C adds for a robot."""

    texts: dict[str, str]
    """The controller's files, by name."""
    notes: list[str]
    """Why there are none, if a robot gets none."""


def whole_controller(
    policy: Policy, contract: Contract, source: EnvSource | None, out: Path, *, hold: int, without_wrappers: bool
) -> WholeController:
    """The controller for the network that is written to `out`. Only a robot's policy gets one."""
    if not contract.is_of_a_robot:
        return WholeController({}, [])
    if without_wrappers and _has_effect(contract.wrapping):
        return _network_alone("--without-wrappers leaves the wrappers' work to your program.", out)
    try:
        design = design_of(policy, contract, source, hold)
    except NoControllerError as error:
        return _network_alone(str(error), out)

    has_memory = bool(memory_fields(policy))
    texts = controller_files(design, stem=out.stem, prefix=prefix_of(out.stem), has_memory=has_memory)
    return WholeController(texts, [])


def _has_effect(wrapping: Wrapping) -> bool:
    """Whether any wrapper holds or changes actions, or changes observations, or may do so."""
    changers = wrapping.converters + wrapping.unknown + wrapping.observers
    return wrapping.hold > 1 or wrapping.rescaling is not None or bool(changers)


def _network_alone(reason: str, out: Path) -> WholeController:
    """No controller's files, and a note of the reason. It also warns of an old controller beside `out`."""
    notes = [f"This is the network alone, with no whole controller in C: {reason}"]
    earlier = out.with_name(f"{out.stem}.controller.c")
    if earlier.exists():
        notes.append(f"Warning: {earlier} is from an earlier export. Do not build it with this network.")
    return WholeController({}, notes)
