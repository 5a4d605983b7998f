"""Watch a policy in the environment that its params name, or under other conditions."""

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
from ppo.playing import Results, Viewing, watch
from ppo.policy import Policy
from ppo.reporting.console import Lines
from ppo.run.stored_task import StoredTask, refuse_if_made_otherwise, source_of
from ppo.storage import RunFolder, load_policy
from ppo.storage.source_copies import Place
from ppo.tools import shared_policy


@dataclass(frozen=True)
class Subject:
    """A policy, and what is known of its task."""

    policy: Policy
    path: Path
    run: StoredTask | None
    """None for a policy's file that is not in a run's folder."""
    params: dict[str, Any]
    """Those of the run, or those that the file records, by field."""

    @classmethod
    def find(cls, run: Path, checkpoint: str | None) -> "Subject":
        path = expanded(run)
        if path.is_dir() and not (path / "run_config.json").exists() and (path / "policy.npz").is_file():
            path = path / "policy.npz"
        if path.suffix.lower() == ".npz" and path.is_file() and not (path.parent / "run_config.json").exists():
            if checkpoint:
                raise InputError(f"{run} is a policy alone, with no checkpoints. Leave --checkpoint out.")
            return cls(load_policy(path), path, None, shared_policy.recorded_task(path))
        stored = StoredTask(RunFolder.find(run))
        policy = load_policy(run, checkpoint)
        policy.contract = stored.contract_to_keep(policy.contract)
        return cls(policy, path, stored, stored.config.given())

    @property
    def folder(self) -> RunFolder | None:
        return self.run.folder if self.run else None

    def tell_of_its_files(self) -> str | None:
        """Say, on standard error, if the task's files are not as they were. Returns that line."""
        news = self.run.files.news() if self.run else None
        if self.run and news:
            news += (
                "" if self.run.files.needs_copies else f" The files that it trained on are in {self.run.files.folder}."
            )
            print(news, file=sys.stderr, flush=True)
        return news

    def source(self, changes: Mapping[str, Any]) -> EnvSource:
        """As in training's evaluations, but for the `changes`."""
        changes = self._checked(changes)
        place = self.run.files.place() if self.run else Place()
        stored = self._stored_config(place, changes)
        cut_at = changes.pop("max_episode_steps") if changes.get("max_episode_steps") else None
        # What the user sets now goes over what the params set for evaluations.
        shifted = stored.changed({"env_kwargs": stored.evaluation_kwargs, "eval_env_kwargs": {}})
        config = shifted.changed(changes)
        chosen = {*_entries_set("env_kwargs", changes), *config.eval_env_kwargs, *stored.eval_env_kwargs}
        undone = chosen - _entries_set("curriculum", changes)
        attributes = {name: one for name, one in config.evaluation_attributes.items() if name not in undone}

        source = source_of(config, config.evaluation_kwargs, place.working_folder)
        source = replace(source, attributes=attributes, cut_at=cut_at, is_for_evaluation=True)
        if config.task_name == stored.task_name:
            source = source.with_fixed_kwargs(self._fixed_kwargs(but=chosen))
        if "env_id" not in changes:
            self._check_same_task(source, is_changed=bool(changes or stored.eval_env_kwargs))
        return source

    def _checked(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """By field, with the full paths of the files that they name."""
        allowed = [*fields_that(Is.TASK), "isolate_envs"]
        for name in by_field(changes):
            if name.partition(".")[0] not in allowed:
                keys = ", ".join(map(key_of, allowed))
                raise InputError(f"{key_of(name)} has no effect on an evaluation. These have: {keys}.")
        typed = Layer.of(Kind.GIVEN, "--set", changes)
        if not (self.params or "env_id" in typed.params):
            raise InputError(f"{self.path} does not record its task. Name it, as in --set ENV_ID=Pendulum-v1.")
        return typed.params | from_working_folder(typed).params

    def _stored_config(self, place: Place, changes: dict[str, Any]) -> Config:
        stored = Config(**self.params or {"env_id": changes["env_id"]})
        if self.run:
            return stored.changed(place.entered(stored).params)
        as_played = stored.changed({"env_id": changes.get("env_id", stored.env_id)})
        doubted = shared_policy.unvouched(as_played, typed=changes)
        if doubted:
            raise shared_policy.refusal(self.path, stored, doubted)
        return stored.changed({"env_kwargs": with_texts(stored.env_kwargs, self._beside_the_policy)})

    def _beside_the_policy(self, text: str) -> str:
        """A robot's file, which came along with the policy's from another machine."""
        recorded = PureWindowsPath(text)  # It reads both kinds of slash.
        beside = self.path.parent / recorded.name
        is_sent_along = recorded.root and not os.path.exists(text) and os.path.isfile(beside)
        return str(beside.resolve()) if is_sent_along else text

    def _fixed_kwargs(self, but: set[str]) -> dict[str, Any]:
        arguments = self.policy.contract.arguments if self.policy.contract else {}
        if self.run is None and arguments:
            is_known = shared_policy.is_harmless_id(self.params.get("env_id", ""))
            arguments = {key: one for key, one in arguments.items() if shared_policy.are_harmless({key: one}, is_known)}
        return {name: value for name, value in arguments.items() if name not in but}

    def _check_same_task(self, source: EnvSource, is_changed: bool) -> None:
        """Refuse a task that is not the one that the policy learned, unless the user has asked for just that."""
        contract = self.policy.contract
        if self.run is None:
            return
        way = "Use agent.test(), or name the task with --set ENV_ID=..."
        if self.run.is_from_python and contract is None:
            print(self.run.check_without_contract(way), file=sys.stderr)
        elif self.run.is_from_python and contract:
            refuse_if_made_otherwise(contract, contract_of(self.run.as_trained()), source.name, way)
        if contract and contract.controller and self.run.files.changed and not is_changed:
            changed = contract.changed_settings(contract_of(source))
            if changed:
                raise InputError(
                    f"{source.name} now has another {', '.join(changed)} than the policy learned with. Put back the "
                    f"files from {self.run.files.folder}, or name the new task with --set ENV_ID=..."
                )


def evaluate_run(run: Path, viewing: Viewing, checkpoint: str | None, changes: Mapping[str, Any]) -> Results:
    subject = Subject.find(run, checkpoint)
    news = subject.tell_of_its_files()
    folder = subject.folder.path if subject.folder else None
    return watch(subject.policy, subject.source(changes), viewing, folder, Lines().say, news)


def _entries_set(field: str, changes: Mapping[str, Any]) -> set[str]:
    """The names within a key, such as `ENV_KWARGS`, that the changes give."""
    dotted = {name.split(".")[1] for name in changes if name.startswith(f"{field}.")}
    return dotted | set(changes.get(field) or ())
