"""The subjects that `ppo evaluate` was given, and the one task that they all play.

A subject is a run, a policy's file, `random`, or a rule. A source is the recipe for a task's environments.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ppo.base import InputError
from ppo.config import Config
from ppo.envs import EnvSource
from ppo.playing import Entrant
from ppo.playing.entrants import is_stored
from ppo.run.planning import source_of
from ppo.tools.evaluate import Subject, task_changes

MAX_SUBJECTS = 200


class Lineup(NamedTuple):
    entrants: list[Entrant]
    source: EnvSource


def line_up(names: Sequence[str], checkpoint: str | None, changes: Mapping[str, Any]) -> Lineup:
    """Find the subjects. Their task is the first stored policy's, with the `changes` to its params."""
    if len(names) > MAX_SUBJECTS:
        raise InputError(f"{len(names):,} subjects are too many to rank. The limit is {MAX_SUBJECTS}.")
    stored = {name: Subject.find(Path(name), checkpoint) for name in names if is_stored(name)}
    if stored:
        first = next(iter(stored.values()))
        first.warn_if_files_changed()
        source = first.source(changes)
    elif checkpoint:
        raise InputError("--checkpoint chooses among a run's policies, and no subject is a run. Leave it out.")
    else:
        source = _source_of_changes(changes)

    entrants = [_entrant(name, stored[name]) if name in stored else Entrant.find(name, "the rule") for name in names]
    first_entrant = next((entrant for entrant in entrants if entrant.policy), None)
    if first_entrant and first_entrant.policy:
        for entrant in entrants:
            entrant.check_same_task(first_entrant.policy.contract, first_entrant.wrappers, first_entrant.name)
    return Lineup(entrants, source)


def _entrant(name: str, subject: Subject) -> Entrant:
    """A stored policy with what it learned under. An old robot's policy gets the contract that it did not record."""
    policy = subject.policy
    if policy.contract is None and subject.run and subject.run.config.env_id.startswith("ppo.robots:"):
        with suppress(InputError):  # An old run kept no copies of the files that its model includes.
            policy.contract = subject.run.contract_of_old_policy()
    return Entrant(name, policy=policy, wrappers=subject.params.get("wrappers", ()) if subject.params else None)


def _source_of_changes(changes: Mapping[str, Any]) -> EnvSource:
    """The task that `--set` alone describes."""
    params = task_changes(changes)
    if "env_id" not in params:
        raise InputError("no subject is a run, so the task is unknown. Name it, as in --set ENV_ID=Pendulum-v1.")
    config = Config(env_id=params["env_id"]).changed(params)
    source = source_of(config, config.evaluation_kwargs)
    return replace(source, attributes=config.evaluation_attributes, is_for_evaluation=True)
