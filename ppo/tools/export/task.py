"""What an export can learn of the policy's task, which need not exist on this machine."""

from dataclasses import replace

from ppo.base import InputError
from ppo.envs import EnvSource, contract_of, probe
from ppo.playing import check_fit
from ppo.policy import Contract
from ppo.policy.contract import Wrapping
from ppo.run.planning import refuse_if_made_otherwise
from ppo.tools.evaluate import Subject


def task_as_trained(subject: Subject) -> EnvSource | None:
    """A run's task, made of the files that it trained on. None if it cannot be made, or the policy does not fit it.

    An export needs only the policy and its contract, so the task gives no more than observations to try it on.
    """
    if subject.run is None:
        return None
    policy = subject.policy
    fixed_kwargs = policy.contract.arguments if policy.contract else {}
    try:
        source = replace(subject.run.as_trained(), is_isolated=False)
        source = source.with_fixed_kwargs(fixed_kwargs)
        facts = probe(source, is_apart=not source.is_stock)
        check_fit(policy, facts, source.name)
        if policy.contract and subject.run.is_from_python:
            refuse_if_made_otherwise(policy.contract, facts.contract, source.name, "")
    except InputError:
        return None
    return source


def find_contract(subject: Subject, source: EnvSource | None, without_wrappers: bool) -> Contract:
    """The policy's contract. A policy from before format version 3 has none, and gets that of its task.

    If that task cannot be made, all that is known of its wrappers is their names, or nothing if `without_wrappers`.
    """
    policy = subject.policy
    if policy.contract:
        return policy.contract
    if subject.run and not subject.run.is_from_python:
        return subject.run.contract_of_old_policy().seen_by(policy.task_spaces)
    try:
        return contract_of(source or subject.source({})).seen_by(policy.task_spaces)
    except InputError:
        unknown = [] if without_wrappers else _wrapper_names(subject)
        return Contract(Wrapping(unknown=unknown))


def _wrapper_names(subject: Subject) -> list[str]:
    """The names of the wrappers in the policy's params, without their modules or files."""
    names = []
    for wrapper in subject.params.get("wrappers", ()):
        (full_name,) = wrapper
        names.append(full_name.rpartition(":")[2])
    return names
