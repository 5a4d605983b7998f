"""Watch a policy in the environment that its params name, or under other conditions."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ppo.base import InputError, expanded
from ppo.config import Config, Is, by_field, fields_that, key_of
from ppo.envs import EnvSource
from ppo.playing import Results, Viewing, watch
from ppo.policy import Policy
from ppo.reporting.console import Lines
from ppo.storage import RunFolder, load_archive, load_policy


@dataclass(frozen=True)
class Subject:
    """A policy, and what is known of its task."""

    policy: Policy
    params: dict[str, Any]
    path: Path
    folder: RunFolder | None
    """None for a policy's file that is not in a run's folder."""

    @classmethod
    def find(cls, run: Path, checkpoint: str | None) -> "Subject":
        path = expanded(run)
        if path.is_dir() and not (path / "run_config.json").exists() and (path / "policy.npz").is_file():
            path = path / "policy.npz"
        if path.suffix.lower() == ".npz" and path.is_file() and not (path.parent / "run_config.json").exists():
            if checkpoint:
                raise InputError(f"{run} is a policy alone, with no checkpoints. Leave --checkpoint out.")
            return cls(load_policy(path), json.loads(load_archive(path, "policy").get("task", "{}")), path, None)
        folder = RunFolder.find(run)
        if folder.read_record().get("environment from python"):
            print(
                f"This run was given its environment in Python. Using {folder.read_config().env_id}, which may differ."
            )
        return cls(load_policy(run, checkpoint), folder.read_config().given(), path, folder)

    def source(self, changes: Mapping[str, Any]) -> EnvSource:
        """As in training's evaluations, but for the `changes`."""
        changes, allowed = by_field(changes), [*fields_that(Is.TASK), "isolate_envs"]
        if idle := [key_of(name) for name in changes if name.partition(".")[0] not in allowed]:
            keys = ", ".join(map(key_of, allowed))
            raise InputError(f"{idle[0]} has no effect on an evaluation. These have: {keys}.")
        if not (self.params or "env_id" in changes):
            raise InputError(f"{self.path} does not record its task. Name it, as in --set ENV_ID=Pendulum-v1.")
        stored = Config(**self.params or {"env_id": changes["env_id"]})
        # What the user sets now goes over what the params set for evaluations.
        shifted = {"env_kwargs": stored.evaluation_kwargs, "eval_env_kwargs": {}}
        config = stored.changed(shifted).changed(changes)
        arguments = {name.split(".")[1] for name in changes if name.startswith("env_kwargs.")}
        arguments |= {*(changes.get("env_kwargs") or ()), *stored.eval_env_kwargs}
        named = {name.split(".")[1] for name in changes if name.startswith("curriculum.")}
        attributes = {name: one for name, one in config.evaluation_attributes.items() if name not in arguments - named}
        beside = self.folder.path if self.folder else self.path.parent
        limit, wrappers = config.max_episode_steps, config.wrappers
        source = EnvSource.find(config.env_id, config.evaluation_kwargs, limit, beside=beside, wrappers=wrappers)
        return replace(source, is_isolated=bool(config.isolate_envs), attributes=attributes, is_for_evaluation=True)


def evaluate_run(run: Path, viewing: Viewing, checkpoint: str | None, changes: Mapping[str, Any]) -> Results:
    subject = Subject.find(run, checkpoint)
    folder = subject.folder.path if subject.folder else None
    return watch(subject.policy, subject.source(changes), viewing, folder, Lines().say)
