"""`ppo rehearse`: drive a robot's controller on its own file, and say whether its policy is fit for hardware.

The controller turns sensors' readings into motors' targets, around the network, and the stage is its simulated world. A
contract is what a policy recorded of its task in training, such as the robot's joints. A source is the recipe for an
environment. A subject is a policy with its run, if it has one.
"""

from dataclasses import replace
from pathlib import Path

from ppo.base import InputError
from ppo.envs import EnvSource, own_stage
from ppo.policy import Contract
from ppo.tools.evaluate import Subject
from ppo.tools.export.controller import check_inputs_are_described
from ppo.tools.export.task import find_contract
from ppo.tools.export.wrapping import hold_of, with_rescaling
from ppo.tools.hardware.design import Design, NoControllerError, design_of
from ppo.tools.hardware.rehearsal import FlatPolicy, rehearse_on
from ppo.tools.hardware.report import Report
from ppo.tools.hardware.stage import Stage


def rehearse(run: Path, episodes: int, checkpoint: str | None = None) -> Report:
    """Rehearse the policy of a robot's run, or of a policy's file. Any other is refused.

    Each of the conditions gets `episodes` of random goals.
    """
    stage, design, network = set_up(run, checkpoint)
    return rehearse_on(stage, design, network, episodes)


def set_up(run: Path, checkpoint: str | None) -> tuple[Stage, Design, FlatPolicy]:
    """A robot's stage, and the two halves of its controller. Raises `InputError` if a policy can have none."""
    subject = Subject.find(run, checkpoint)
    policy = subject.policy
    contract = find_contract(subject, source=None, without_wrappers=False)
    if not contract.is_of_a_robot:
        raise InputError(f"{run} is not a robot's policy. Name a run of a task in ppo.robots, such as Walk-v0.")

    source = _task_of(subject, contract)
    check_inputs_are_described(policy, contract)
    # For how many steps the run's wrappers held each action.
    hold = hold_of(policy, contract.wrapping, source)
    try:
        design = design_of(policy, contract, source, hold)
    except NoControllerError as error:
        raise InputError(f"{run} has no whole controller to rehearse: {error}") from None

    network = FlatPolicy(with_rescaling(policy, contract.wrapping.rescaling))
    return Stage(**own_stage(source)), design, network


def _task_of(subject: Subject, contract: Contract) -> EnvSource:
    """The task, made of the files that a run trained on, or of those that a policy alone names.

    It is not isolated in a process of its own, since the stage is taken from the environment object.
    """
    if subject.run is None:
        # The file may be a stranger's. This passes on only those of its arguments that name no code.
        return replace(subject.source({}), is_isolated=False)
    source = replace(subject.run.as_trained(contract), is_isolated=False)
    return source.with_fixed_kwargs(contract.arguments)
