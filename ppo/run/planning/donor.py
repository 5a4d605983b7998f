"""Make a new run's plan fit the weights that `INIT_FROM` names, or refuse them by name.

The run or policy that has those weights is the donor. A contract is what a policy depends on beside its spaces, such as
a robot's joints and their order. Its `controller` is None for a task that describes no such things.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gymnasium import Space
from gymnasium.spaces import flatdim

from ppo.base import InputError
from ppo.config import Config
from ppo.config.layers import DEFAULT_KINDS, Kind, Layer, Merged
from ppo.config.resolving import Resolved
from ppo.policy import Contract
from ppo.policy.contract import needs_old_defaults
from ppo.run.planning.donor_file import SHAPE_KEYS, activation_of, is_excluded, read_donor_file
from ppo.run.planning.examining import Examined, Kept
from ppo.run.planning.stored_task import StoredTask
from ppo.spaces import Spaces, leaves_of, name_of
from ppo.storage import RunFolder

_INPUT_WEIGHTS = 'standardise, "hidden_0/kernel"'
_OUTPUT_WEIGHTS = '"actor/output", log_std'
"""The patterns of `INIT_EXCLUDE` for the weights that depend on the observation's parts, and on the action's."""


class Donor:
    """The run or policy that `INIT_FROM` names, as far as planning needs it."""

    def __init__(self, init_from: str) -> None:
        self._path = Path(init_from)
        self._file = read_donor_file(init_from)
        self._spaces = Spaces.from_snapshot(self._file.policy["spaces"])
        stored_contract = self._file.policy.get("contract")
        self._contract = Contract.from_snapshot(stored_contract) if stored_contract else None

    def passes_on_old_defaults(self, config: Config) -> bool:
        """Whether its actions mean what they did in ppo 0.1, and the run of these params takes them over."""
        return needs_old_defaults(self._contract) and not is_excluded("actor/output/kernel", config)

    def orders_for(self, examined: Examined) -> Kept | None:
        """Arguments for the environment that put its joints, or other named parts, in the donor's order, if any.

        There is one for each list of names that the task has too, but in another order, unless the user gave it.
        """
        today = examined.facts.contract
        if today.controller is None:
            return None
        self._contract = self._contract or self._contract_of_old_run(examined.source.name)
        if self._contract is None:
            return None
        reordered = []
        for argument, donors_names in self._contract.orders.items():
            todays_names = today.orders.get(argument, [])
            is_reordered = todays_names != donors_names and sorted(todays_names) == sorted(donors_names)
            if is_reordered and argument not in examined.source.kwargs:
                reordered.append(argument)
        return Kept(self._contract.arguments, only=reordered) if reordered else None

    def networks_to_fit(self, resolved: Resolved) -> Layer:
        """A layer of params that makes the new networks like the donor's, so that its weights fit.

        It replaces only those of the `SHAPE_KEYS` whose value is a default, and is not the empty list that goes with
        the user's own network. A value that the donor does not show, such as a bare policy's `CRITIC_HU`, stays.
        """
        donors_values = {
            "activation": activation_of(self._file.policy),
            "layer_norm": any("/norm_0/" in name for name in self._file.variables),
            "actor_hu": self._hidden_units("actor"),
            "critic_hu": self._hidden_units("critic"),
            "share_convolutions": self._shares_convolutions(),
        }
        defaults = Merged(resolved.layers).fields_given_by(DEFAULT_KINDS)
        params = {}
        for name in SHAPE_KEYS:
            if name in defaults and getattr(resolved.config, name) != () and donors_values[name] is not None:
                params[name] = donors_values[name]
        return Layer(Kind.KEPT, "the networks of INIT_FROM", params)

    def spaces_to_fit(self, spaces: Spaces) -> Spaces:
        """The task's spaces, with each part in the place and at the scale that the donor's weights expect.

        The rules for scaling images and actions have changed between releases. The donor's are taken if that matters to
        both tasks.
        """
        spaces = spaces.ordered_as(self._spaces)
        if spaces.depends_on_scaling and self._spaces.depends_on_scaling:
            return spaces.scaled_as(self._spaces)
        return spaces

    def check_names(self, spaces: Spaces, today: Contract, config: Config) -> None:
        """Refuse weights that learned on other named observations or actions, though the shapes may be the same.

        `spaces` and `today` are the new task's. The inputs or the outputs are not checked if `INIT_EXCLUDE` leaves out
        their weights, and nor are the parts that only a critic sees.
        """
        first_kernel = "actor/hidden_0/kernel" if config.actor_hu else "actor/output/kernel"
        takes_inputs = not (is_excluded(first_kernel, config) and is_excluded("actor/standardise/mean", config))
        takes_outputs = not is_excluded("actor/output/kernel", config)
        critic_only = {*spaces.critic_only, *self._spaces.critic_only}
        theirs = self._spaces.without(critic_only)
        ours = spaces.without(critic_only)
        if takes_inputs:
            with _offering_to_exclude(_INPUT_WEIGHTS):
                _check_parts("observation", theirs.observations.space, ours.observations.space)
        if takes_outputs:
            with _offering_to_exclude(_OUTPUT_WEIGHTS):
                _check_parts("action", theirs.actions.space, ours.actions.space)
        if self._contract and (takes_inputs or takes_outputs):
            entries = ["joints", "observation"] if takes_inputs else ["joints"]
            with _offering_to_exclude(f"{_INPUT_WEIGHTS}, {_OUTPUT_WEIGHTS}"):
                self._contract.seen_by(self._spaces).check_names(today.seen_by(spaces), "this task", entries)

    def _hidden_units(self, role: str) -> list[int] | None:
        """The widths of the hidden layers of the donor's "actor" or "critic". None if it has none."""
        variables = self._file.variables
        # There cannot be more layers than variables.
        names = [f"{role}/hidden_{index}/bias" for index in range(len(variables))]
        return [len(variables[name]) for name in names if name in variables] or None

    def _shares_convolutions(self) -> bool | None:
        """Whether the donor's critic used its actor's convolutions. None if it has no critic, or no convolutions."""
        if self._file.learner is None:
            return None
        config = Config.from_stored(self._file.policy["config"])
        return config.share_convolutions if config.conv_layers else None

    def _contract_of_old_run(self, env_id: str) -> Contract | None:
        """The contract of a donor that recorded none. Only a run on the same task gets one, so no other code is run."""
        folder = self._path if self._path.is_dir() else self._path.parent
        if folder.name == "checkpoints":
            folder = folder.parent
        with suppress(InputError):
            stored = StoredTask(RunFolder.find(folder))
            if stored.config.env_id == env_id:
                return stored.contract_of_old_policy()
        return None


@contextmanager
def _offering_to_exclude(patterns: str) -> Iterator[None]:
    """Add to a refusal that these patterns of `INIT_EXCLUDE` would avoid it."""
    try:
        yield
    except InputError as error:
        remedy = f"Match the names, or leave those weights out with INIT_EXCLUDE: [{patterns}]"
        raise InputError(f"INIT_FROM: {error} {remedy}") from None


def _check_parts(whole: str, theirs: Space[Any], ours: Space[Any]) -> None:
    """Refuse two spaces whose named parts differ in name, size or order. `whole` is "observation" or "action"."""
    there = _named_sizes(whole, theirs)
    here = _named_sizes(whole, ours)
    if not (there and here):  # A space without a Dict has no names to go by. Its size is checked with the weights'.
        return
    if list(there.items()) == list(here.items()):
        return
    faults = [
        f"{name} is {there.get(name, 'missing')} there and {here.get(name, 'missing')} here"
        for name in there | here
        if there.get(name) != here.get(name)
    ]
    if not faults:
        faults = [f"the order there is {', '.join(there)}"]
    raise InputError(f"{'; '.join(faults)}.")


def _named_sizes(whole: str, space: Space[Any]) -> dict[str, int]:
    """The size of each part that lies under a Dict's key, by a name such as `observation["speed"]`."""
    sizes = {}
    for keys, leaf in leaves_of(space):
        if any(isinstance(key, str) for key in keys):
            sizes[name_of(whole, keys)] = flatdim(leaf)
    return sizes
