"""The task that a stored run trained on, as its record and its copies give it."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest import mock

from ppo.base import InputError
from ppo.base.texts import texts_in
from ppo.config import Config
from ppo.envs import EnvSource, contract_of
from ppo.policy import Contract
from ppo.storage import RunFolder
from ppo.storage.source_copies import StoredFiles


class StoredTask:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.record = folder.read_record()
        self.config = folder.read_config()
        self.files = StoredFiles(folder.path, self.record, self.config)
        self.is_from_python = bool(self.record.get("environment from python"))

    def as_trained(self, config: Config | None = None) -> EnvSource:
        """Made of the files that it trained on, under the run's params or those of one of its checkpoints."""
        config = config or self.config
        place = self.files.place(prefers_copies=True)
        config = config.changed(place.entered(config).params)
        source = source_of(config, config.env_kwargs, place.working_folder)
        return replace(source, attributes=config.final_attributes)

    def contract_of_old_policy(self, config: Config | None = None) -> Contract:
        """One from before format version 3 has none, so it is worked out, once, from the run's copies."""
        # Such a run kept no meshes. They are looked for beside the model's original.
        originals = [Path(text) for text in texts_in(self.config.env_kwargs) if os.path.isabs(text)]
        folders = [str(folder) for path in originals for folder in path.parents]
        search_path = os.pathsep.join([os.environ.get("ROS_PACKAGE_PATH", ""), *folders])
        with mock.patch.dict(os.environ, {"ROS_PACKAGE_PATH": search_path}):
            return contract_of(self.as_trained(config))

    def check_without_contract(self, remedy: str) -> str:
        """For a run from Python whose policy does not say what its task was made of. Returns a warning, for an old one.

        A later one was converted from another trainer's model, whose environment could not be followed.
        """
        env_id = self.config.env_id
        if "params layers" in self.record:
            raise InputError(f"this run's model was trained on an environment that {env_id} may not be. {remedy}.")
        return f"Warning: this run was given its environment in Python, and did not record which. Using {env_id}."

    def contract_to_keep(self, own: Contract | None) -> Contract | None:
        """A policy's own. For an old one, that of the copies, if the robot's file has changed since."""
        if own is None and self.files.changed and self.config.env_id.startswith("ppo.robots:"):
            with suppress(InputError):  # Its included files were not kept either.
                return self.contract_of_old_policy()
        return own


def source_of(config: Config, kwargs: dict[str, object], working_folder: Path | None = None) -> EnvSource:
    """The task of stored params, made with these arguments."""
    source = EnvSource.find(
        config.env_id, kwargs, config.max_episode_steps, wrappers=config.wrappers, working_folder=working_folder
    )
    return replace(source, is_isolated=bool(config.isolate_envs))


def refuse_if_made_otherwise(trained: Contract, today: Contract, env_id: str, remedy: str) -> None:
    """A run whose environment came from Python has an `ENV_ID` that may be only a name."""
    for aspect, value in trained.made_of.items():
        met = today.made_of.get(aspect)
        if value != met and not (aspect == "time limit" and None in (value, met)):
            raise InputError(
                f"this run was given its environment in Python, and {env_id} is another: "
                f"its {aspect} would be {met}, not {value}. {remedy}."
            )
