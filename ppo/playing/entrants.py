"""What can be named to play a task: a stored policy, a rule of the user's, or chance. The manual calls it a subject."""

import ast
import copy
import inspect
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ppo.base import Array, InFile, InputError, RunError, existing, expanded, loaded
from ppo.base.texts import without_folders
from ppo.base.user_code import is_users
from ppo.envs import Facts, as_bad_input, blame, look_up_callable
from ppo.playing.controller import Controller
from ppo.playing.player import Player
from ppo.policy import Contract, Policy
from ppo.policy.contract import needs_old_defaults
from ppo.spaces import Spaces
from ppo.storage import RunFolder, load_archive, load_policy

RANDOM = "random"


@dataclass(frozen=True)
class Entrant:
    """A policy or a rule, under the name that the user knows it by. With neither, it acts at random."""

    name: str
    policy: Policy | None = None
    rule: Any = None
    """A function of the observation, or a class or an object with the method `act`."""
    wrappers: Any = None
    """The `WRAPPERS` that a stored policy learned with, if they are known."""

    @classmethod
    def find(cls, name: str, what: str, beside: Path | None = None) -> "Entrant":
        """What the name stands for. Errors start with `what`.

        A rule's module is looked for in the working folder, and `beside` the params file.
        """
        if is_stored(name):
            try:
                return cls(name, policy=load_policy(name), wrappers=_recorded_wrappers(expanded(name)))
            except InputError as error:
                raise InputError(f"{what}: {error}") from None
        if name.lower() == RANDOM:
            return cls(RANDOM)
        with as_bad_input(name, what), _imported_last():
            maker = look_up_callable(name, beside, what).maker
            if isinstance(maker, InFile) and isinstance(maker.place, Path):
                _refuse_borrowed_modules(maker.place, what)
            return cls(name, rule=loaded(maker))

    @property
    def is_random(self) -> bool:
        return self.policy is None and self.rule is None

    def check_fit(self, facts: Facts, task: str) -> None:
        """Refuse a task that a policy cannot play. `facts` are what making that task has shown."""
        if self.policy:
            check_fit(self.policy, facts, task)

    def check_same_task(self, contract: Contract | None, wrappers: Any, task: str) -> None:
        """Refuse a policy whose actions would mean something else in a task with this `contract` and these `WRAPPERS`.

        Either is None if it is not known, as for a policy of ppo 0.1.
        """
        if self.policy is None:
            return
        own = self.policy.contract
        differences = own.changed_settings(contract) if own and contract else []
        is_a_robot = any(each.is_of_a_robot for each in (own, contract) if each)
        if is_a_robot and needs_old_defaults(own) != needs_old_defaults(contract):
            differences = ["defaults for robots"]
        acts_otherwise = own and contract and not own.wrapping.acts_like(contract.wrapping)
        are_both_known = self.wrappers is not None and wrappers is not None
        if acts_otherwise or (are_both_known and without_folders(self.wrappers) != without_folders(wrappers)):
            differences.append("WRAPPERS")
        if differences:
            raise InputError(
                f"{self.name} learned with other {', '.join(differences)} than {task} has here, so it would not play "
                "as it learned. Evaluate it on its own."
            )

    def player(self, task_spaces: Spaces, stochastic: bool = False, epsilon: float = 0.0) -> Player:
        """A new player, for a task with these spaces. A batch for it must be opened with the player's own `spaces`."""
        if self.policy:
            return Player(self.policy.spaces, self.policy, stochastic, epsilon)
        if self.is_random:
            return Player(task_spaces, None)
        with as_bad_input(self.name, "the arguments of the rule's class, which must all have defaults"):
            return Player(task_spaces, _Rule(self.name, self.rule, task_spaces), epsilon=epsilon)


class _Rule(Controller):
    """A rule of the user's. One that has no `reset` is made anew for each episode, so that none depends on the last."""

    def __init__(self, name: str, rule: Any, spaces: Spaces) -> None:
        self._name = name
        self._rule = rule
        maker = rule if inspect.isclass(rule) else partial(copy.deepcopy, rule)
        super().__init__(maker, {}, spaces, is_renewed=True)

    def another(self) -> "_Rule":
        return _Rule(self._name, self._rule, self._spaces)

    def reset(self, seed: int) -> None:
        try:
            super().reset(seed)
        except Exception as error:
            raise blame(self._name, "at the start of an episode", error, {}) from None

    def see(self, observation: Any, flags: Array | None) -> Any:
        """The rule's action. It gets a copy of the observation, which may be the environment's own state."""
        own_copy = observation.copy() if isinstance(observation, np.ndarray) else copy.deepcopy(observation)
        try:
            return super().see(own_copy, flags)
        except RunError as error:
            raise RunError(f"{self._name}: {error}") from None
        except Exception as error:
            raise blame(self._name, "while choosing an action", error, {}) from None


@contextmanager
def _imported_last() -> Iterator[None]:
    """Put the folders that a block adds to `sys.path` at its end, so that a rule's modules never hide the task's."""
    before = list(sys.path)
    try:
        yield
    finally:
        sys.path[:] = before + [folder for folder in sys.path if folder not in before]


def _refuse_borrowed_modules(file: Path, what: str) -> None:
    """Refuse a rule that imports a module beside it, if Python has given it another folder's module of that name."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        else:
            names = [node.module or ""] if isinstance(node, ast.ImportFrom) else []
        for name in (name.partition(".")[0] for name in names):
            own_files = [file.parent / f"{name}.py", file.parent / name / "__init__.py"]
            given = getattr(sys.modules.get(name), "__file__", None)
            if (
                given
                and is_users(given)
                and any(map(Path.exists, own_files))
                and Path(given).resolve() not in own_files
            ):
                raise InputError(f"{what}: {file} imports {name}, and would get {given}. Rename one of the two.")


def _recorded_wrappers(path: Path) -> Any:
    """The `WRAPPERS` that a policy's file records, or that of the run in this folder. None for one that is too old."""
    file = path if path.suffix.lower() == ".npz" else RunFolder.find(path, "policy.npz").policy_path
    task = load_archive(file, "policy").get("task")
    return json.loads(task).get("WRAPPERS", []) if task else None


def is_stored(name: str, beside: Path | None = None) -> bool:
    """Whether a subject's name is that of a run or a policy's file. Such a path may look like a rule, if it exists."""
    if name.lower() == RANDOM:
        return False
    if name.lower().endswith(".py"):
        raise InputError(f'{name}: name the rule in this file, as in "{name}:my_rule".')
    looks_like_a_rule = ":" in name and name.rpartition(":")[2].isidentifier()
    return not looks_like_a_rule or existing(expanded(name), beside) is not None


def check_fit(policy: Policy, facts: Facts, name: str) -> None:
    """Refuse a task whose spaces, joints or observations are not those that the policy learned.

    `facts` are what making the task `name` has shown. A contract names the joints and observations, and an old policy
    has none.
    """
    policy.spaces.check_fits(facts.spaces, name)
    if policy.contract:
        # Only what the actor reads is compared. `task_spaces` says which parts were for the critic alone.
        learned = policy.contract.seen_by(policy.task_spaces)
        learned.check_names(facts.contract.seen_by(policy.task_spaces), name)
