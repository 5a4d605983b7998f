"""The task that a stored run trained on, as its record and its copies give it.

The record is its run_config.json, and the copies are those of the task's files, in its `source/` folder. An `EnvSource`
is the recipe for a task's environments. A contract is what a policy depends on beside its spaces, such as a robot's
joints and their order.
"""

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
from ppo.policy.contract import needs_old_defaults
from ppo.storage import RunFolder
from ppo.storage.source_copies import StoredFiles


class StoredTask:
    """A stored run's record and params, and the files that its task is made of."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.record = folder.read_run_config()
        self.config = folder.read_config()
        self.files = StoredFiles(folder.path, self.record, self.config)
        self.is_from_python = bool(self.record.get("environment from python"))
        self.had_evaluation_env = bool(self.record.get("evaluation environment from python"))

    def as_trained(self, contract: Contract | None) -> EnvSource:
        """The task, made of the files that it trained on, with the defaults that a policy of this `contract` knows."""
        place = self.files.place(prefers_copies=True)
        config = self.config.changed(place.enter(self.config).params)
        source = source_of(config, config.env_kwargs, place.working_folder)
        source = source.with_old_defaults(needs_old_defaults(contract))
        return replace(source, attributes=config.final_attributes)

    def contract_of_old_policy(self) -> Contract:
        """The contract of a policy from before format version 3, which has none, worked out from the run's copies."""
        # Such a run kept no meshes. They are looked for in the folders above the model's original, by way of
        # ROS_PACKAGE_PATH, which lists where a URDF's package:// names lead.
        originals = [Path(text) for text in texts_in(self.config.env_kwargs) if os.path.isabs(text)]
        folders = [str(folder) for path in originals for folder in path.parents]
        search_path = os.pathsep.join([os.environ.get("ROS_PACKAGE_PATH", ""), *folders])
        with mock.patch.dict(os.environ, {"ROS_PACKAGE_PATH": search_path}):
            return contract_of(self.as_trained(contract=None))

    def check_without_contract(self, remedy: str) -> str:
        """Judge a run whose environment came from Python, and whose policy does not say what that was made of.

        An old run gets the warning that is returned. A later one was converted from another trainer's model, whose
        environment could not be followed: it is refused, with the `remedy`.
        """
        env_id = self.config.env_id
        if "params layers" in self.record:
            raise InputError(f"this run's model was trained on an environment that {env_id} may not be. {remedy}.")
        return f"Warning: this run was given its environment in Python, and did not record which. Using {env_id}."

    def contract_to_keep(self, own: Contract | None) -> Contract | None:
        """The contract that a stored policy is to go on under: its `own`, if it recorded one.

        An old policy has none. If its robot's files have changed since, one is worked out from the run's copies, so
        that the change does not alter what its actions mean. Otherwise it is None.
        """
        if own is None and self.files.changed and self.config.env_id.startswith("ppo.robots:"):
            with suppress(InputError):  # An old run kept no copies of the files that its model includes.
                return self.contract_of_old_policy()
        return own


def source_of(config: Config, kwargs: dict[str, object], working_folder: Path | None = None) -> EnvSource:
    """The task of stored params, made with these arguments."""
    source = EnvSource.find(
        config.env_id, kwargs, config.max_episode_steps, wrappers=config.wrappers, working_folder=working_folder
    )
    return replace(source, is_isolated=bool(config.isolate_envs))


def refuse_if_made_otherwise(trained: Contract, today: Contract, env_id: str, remedy: str) -> None:
    """Refuse a task that is not made as the trained one was. A run from Python has an `ENV_ID` that may not make it.

    `made_of` has the environment's class or id, its wrappers and its arguments, as far as the object showed them.
    """
    for aspect, then in trained.made_of.items():
        now = today.made_of.get(aspect)
        is_unknown_limit = aspect == "time limit" and None in (then, now)
        if then != now and not is_unknown_limit:
            raise InputError(
                f"this run was given its environment in Python, and {env_id} is another: "
                f"its {aspect} would be {now}, not {then}. {remedy}."
            )
