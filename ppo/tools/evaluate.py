"""`ppo evaluate`: watch a policy in the environment that its params name, or under other conditions.

A source is the recipe for an environment. A policy's contract is what it depends on beside its spaces, as recorded in
training: its wrappers, its `controller` (a robot's joints, observations and rate), and the `arguments` that give the
task that controller again. A policy alone is a policy's file outside a run's folder, which anyone may have written.
A field is a key's name in `Config`, such as `env_kwargs`.
"""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from ppo.base import InputError, expanded
from ppo.base.texts import with_texts
from ppo.config import Config, Is, by_field, fields_that, key_of
from ppo.config.given import from_working_folder
from ppo.config.layers import Kind, Layer
from ppo.envs import EnvSource, contract_of
from ppo.playing import Entrant, Results, Viewing, watch
from ppo.policy import Policy
from ppo.policy.contract import needs_old_defaults
from ppo.reporting.console import Lines
from ppo.run.planning import StoredTask, refuse_if_made_otherwise, source_of
from ppo.storage import RunFolder, load_policy
from ppo.storage.source_copies import Place
from ppo.tools import shared_policy


def evaluate_run(run: Path, viewing: Viewing, checkpoint: str | None, changes: Mapping[str, Any]) -> Results:
    """Play the policy of a run, or of a policy's file, in its own task with these `changes` to the task's params."""
    subject = Subject.find(run, checkpoint)
    files_warning = subject.warn_if_files_changed()  # It is printed now, and `watch` adds it to its log.
    source = subject.source(changes)
    folder = subject.folder.path if subject.folder else None
    return watch(Entrant(str(run), policy=subject.policy), source, viewing, folder, Lines().say, files_warning)


@dataclass(frozen=True)
class Subject:
    """A policy to evaluate or export, and what is known of its task."""

    policy: Policy
    path: Path
    """The run's folder or the policy's file, as the user named it."""
    run: StoredTask | None
    """What the run's folder says of the task. None for a policy's file that is not in a run's folder."""
    params: dict[str, Any]
    """The run's params, or those that the policy's file records, by field."""

    @classmethod
    def find(cls, run: Path, checkpoint: str | None) -> "Subject":
        """Load a run's policy, at any `checkpoint`, or a policy's file, which may also be named by its folder."""
        path = expanded(run)
        if path.is_dir() and not _is_run(path) and (path / "policy.npz").is_file():
            path = path / "policy.npz"

        is_policy_alone = path.suffix.lower() == ".npz" and path.is_file() and not _is_run(path.parent)
        if is_policy_alone:
            if checkpoint:
                raise InputError(f"{run} is a policy alone, with no checkpoints. Leave --checkpoint out.")
            return cls(policy=load_policy(path), path=path, run=None, params=shared_policy.recorded_task(path))

        stored = StoredTask(RunFolder.find(run))
        policy = load_policy(run, checkpoint)
        # An old policy has no contract, and may get one that is worked out from the run's copies of its files.
        policy.contract = stored.contract_to_keep(policy.contract)
        return cls(policy=policy, path=path, run=stored, params=stored.config.given())

    @property
    def folder(self) -> RunFolder | None:
        """The run's folder. None for a policy alone."""
        return self.run.folder if self.run else None

    def warn_if_files_changed(self) -> str | None:
        """If the task's files are not as they were in training, say so on standard error, and return that line."""
        if self.run is None:
            return None
        files = self.run.files
        news = files.describe_changes()
        if not news:
            return None
        if not files.needs_copies:  # Otherwise the line names the folder of the run's copies already.
            news += f" The files that it trained on are in {files.folder}."
        print(news, file=sys.stderr, flush=True)
        return news

    def source(self, changes: Mapping[str, Any]) -> EnvSource:
        """The task as training's evaluations made it, but for the user's `changes` to its params."""
        changes = self._checked_changes(changes)
        # The task's files are taken from where they were or, if those are gone, from the run's copies of them.
        place = self.run.files.place() if self.run else Place()
        stored = self._stored_config(place, changes)

        # A new limit only cuts episodes short. The task keeps its own, as the policy may see the time as a share of it.
        cut_at = changes.pop("max_episode_steps") if changes.get("max_episode_steps") else None

        # What the user sets now goes over what the params set for evaluations.
        as_evaluated = stored.changed({"env_kwargs": stored.evaluation_kwargs, "eval_env_kwargs": {}})
        config = as_evaluated.changed(changes)

        # An argument that was set on purpose, now or for evaluations, wins over the contract's and the curriculum's.
        set_on_purpose = (
            _names_set_in("env_kwargs", changes) | set(config.eval_env_kwargs) | set(stored.eval_env_kwargs)
        )
        # A curriculum sets attributes of the environment. One that the user's `changes` give is kept in any case.
        overridden = set_on_purpose - _names_set_in("curriculum", changes)
        attributes = {name: value for name, value in config.evaluation_attributes.items() if name not in overridden}

        source = self._source_of(config, place, is_named_now="env_id" in changes)
        source = replace(source, attributes=attributes, cut_at=cut_at, is_for_evaluation=True)
        source = source.with_old_defaults(needs_old_defaults(self.policy.contract))
        # The contract's arguments mean nothing to another task.
        if config.task_name == stored.task_name:
            source = source.with_fixed_kwargs(self._contract_arguments(), changed=set_on_purpose)

        if self.run and "env_id" not in changes:
            self._check_made_as_in_python(self.run, source)
            # Only a task with training's very params has to match the contract.
            if not changes and not stored.eval_env_kwargs:
                self._check_files_give_same_task(self.run, source)
        return source

    def _source_of(self, config: Config, place: Place, is_named_now: bool) -> EnvSource:
        """The task that `config` names. A run that was given its environment in Python may have only a label for it."""
        is_runs_own = self.run is not None and not is_named_now
        try:
            source = source_of(config, config.evaluation_kwargs, place.working_folder)
        except InputError:
            if not (is_runs_own and self.run and self.run.is_from_python):
                raise
            raise InputError(
                f"this run was given its environment in Python, and {config.env_id} cannot be made here. "
                "Use agent.test(), or name the task with --set ENV_ID=file.py:function"
            ) from None
        if is_runs_own and self.run and self.run.had_evaluation_env:
            note = "This plays the environment that the run trained on, and not the eval_env that it was given."
            print(note, file=sys.stderr)
        return source

    def _checked_changes(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The `task_changes`, which must name the task if the policy does not record it."""
        checked = task_changes(changes)
        if not self.params and "env_id" not in checked:
            raise InputError(f"{self.path} does not record its task. Name it, as in --set ENV_ID=Pendulum-v1.")
        return checked

    def _stored_config(self, place: Place, changes: dict[str, Any]) -> Config:
        """The stored params, with paths that lead to the task's files on this machine.

        The params of a policy alone are refused if they may run code, unless the user's `changes` repeat them.
        """
        stored = Config(**self.params) if self.params else Config(env_id=changes["env_id"])
        if self.run:
            return stored.changed(place.enter(stored).params)

        # The files are found first, since it matters what is in them.
        stored = stored.changed({"env_kwargs": with_texts(stored.env_kwargs, self._beside_the_policy)})
        as_played = stored.changed({"env_id": changes.get("env_id", stored.env_id)})
        untrusted = shared_policy.untrusted_fields(as_played, typed=changes)
        if untrusted:
            raise shared_policy.untrusted_error(self.path, stored, untrusted)
        return stored

    def _beside_the_policy(self, text: str) -> str:
        """For a full path that does not exist here, the file of that name beside the policy's. Else the text itself."""
        recorded = PureWindowsPath(text)  # It reads both kinds of slash.
        beside = self.path.parent / recorded.name
        is_sent_along = recorded.root and not os.path.exists(text) and os.path.isfile(beside)
        return str(beside.resolve()) if is_sent_along else text

    def _contract_arguments(self) -> dict[str, Any]:
        """The task's arguments that the policy's contract fixes. A policy alone is trusted with only harmless ones."""
        arguments = self.policy.contract.arguments if self.policy.contract else {}
        if self.run or not arguments:
            return arguments
        is_known_task = shared_policy.is_harmless_id(self.params.get("env_id", ""))
        harmless = {}
        for name, value in arguments.items():
            if shared_policy.are_harmless({name: value}, is_known_task):
                harmless[name] = value
        return harmless

    def _check_made_as_in_python(self, run: StoredTask, source: EnvSource) -> None:
        """If the run was given its environment as an object, refuse params that make another one.

        A policy with no contract cannot be compared: an old run gets a warning, and an imported model is refused.
        """
        if not run.is_from_python:
            return
        remedy = "Use agent.test(), or name the task with --set ENV_ID=..."
        contract = self.policy.contract
        if contract is None:
            print(run.check_without_contract(remedy), file=sys.stderr)
        else:
            refuse_if_made_otherwise(contract, contract_of(run.as_trained(contract)), source.name, remedy)

    def _check_files_give_same_task(self, run: StoredTask, source: EnvSource) -> None:
        """Refuse a task whose files have changed so that it has other settings than the policy's contract."""
        contract = self.policy.contract
        if not (contract and contract.controller and run.files.changed):
            return
        changed = contract.changed_settings(contract_of(source))
        if changed:
            raise InputError(
                f"{source.name} now has another {', '.join(changed)} than the policy learned with. Put back the "
                f"files from {run.files.folder}, or name the new task with --set ENV_ID=..."
            )


def task_changes(changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes by field, with the full paths of the files that they name. Refuses any that would do nothing."""
    allowed = [*fields_that(Is.TASK), "isolate_envs"]
    for field in by_field(changes):
        if field.partition(".")[0] not in allowed:
            keys = ", ".join(map(key_of, allowed))
            raise InputError(f"{key_of(field)} has no effect on an evaluation. These have: {keys}.")
    typed = Layer.of(Kind.GIVEN, "--set", changes)
    return typed.params | from_working_folder(typed).params


def _is_run(folder: Path) -> bool:
    return (folder / "run_config.json").exists()


def _names_set_in(field: str, changes: Mapping[str, Any]) -> set[str]:
    """The names within one field that the changes set: `g` for both `env_kwargs.g=5` and `env_kwargs={g: 5}`."""
    by_dotted_name = {name.split(".")[1] for name in changes if name.startswith(f"{field}.")}
    in_whole_value = set(changes.get(field) or ())
    return by_dotted_name | in_whole_value
