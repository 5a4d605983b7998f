"""Give a new learner stored weights: those of `INIT_FROM`, or those of the run that is to be evaluated.

The donor is the run or policy that `INIT_FROM` names. A bare policy is one without a checkpoint, so it has only the
actor. The statistics are the running ones that normalise the observations and the returns. A snapshot is an object's
contents as nested dicts of arrays, as a checkpoint stores them.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ppo.base import Array, InputError, Snapshot
from ppo.config import Config
from ppo.config.layers import Kind, Layer
from ppo.learning.normalisers import ObservationScale, damping_power
from ppo.policy import StateLayout
from ppo.run.planning import Plan, fitted_to_policy
from ppo.run.planning.donor_file import SHAPE_KEYS, DonorFile, is_excluded, misfit_of, read_donor_file
from ppo.storage import RunFolder, load_policy

if TYPE_CHECKING:
    from ppo.learning.learner import Learner

ASSUMED_COUNT = 1_000_000
"""How many steps a bare policy's statistics count as. It does not record the true number."""
_MEAN = "actor/standardise/mean"
_INVERSE_STD = "actor/standardise/inverse_std"

Shapes = Mapping[str, tuple[int, ...]]


def start_from_donor(learner: "Learner", plan: Plan) -> None:
    """Give the learner the weights and statistics of `INIT_FROM`, but for those that `INIT_EXCLUDE` leaves out."""
    config = plan.config
    assert config.init_from
    donor = read_donor_file(config.init_from)
    shapes = {name: tuple(variable.shape) for name, variable in learner.variables.items()}
    taken = {name: value for name, value in donor.variables.items() if not is_excluded(name, config)}
    _check_donor(donor, taken, shapes, config)

    snapshot: Snapshot = {"variables": taken}
    # Statistics go with the weights that they set. Otherwise the first update would overwrite those.
    if _MEAN in taken:
        snapshot |= _observation_statistics(donor, config, plan.states)
    if donor.learner and "critic/scale" in taken and config.scale_rewards:
        snapshot["returns"] = {"moments": donor.learner["returns"]["moments"]}
    learner.restore(snapshot)


def fitted_to_stored_run(plan: Plan, folder: RunFolder) -> Plan:
    """The plan, with the networks, spaces and contract that the weights in this run's folder were trained with.

    The contract is what else a policy depends on, such as a robot's joints. Without a policy.npz, the plan keeps its
    own spaces and contract.
    """
    stored = folder.read_config().given()  # The run may have had other default networks.
    shape = {name: stored[name] for name in SHAPE_KEYS if name in stored and name not in plan.given}
    plan = plan.with_layer(Layer.of(Kind.KEPT, "the stored run's networks", shape))
    was_shared = stored["share_convolutions"]
    if plan.config.share_convolutions != was_shared:  # The weights would load all the same, over one another.
        raise InputError(f"{folder.path} has SHARE_CONVOLUTIONS: {str(was_shared).lower()}. Leave that key out.")
    if not folder.policy_path.exists():
        return plan
    policy = load_policy(folder.path)
    plan = fitted_to_policy(plan, policy.contract)
    misfit = misfit_of(policy.snapshot(), plan.config)
    if misfit:
        raise InputError(f"{folder.path}: {misfit}")
    spaces = plan.spaces.ordered_as(policy.task_spaces).scaled_as(policy.spaces)
    return replace(plan, spaces=spaces)


def load_weights(learner: "Learner", folder: RunFolder) -> None:
    """Load both networks from the Keras files in a run's folder."""
    for name, network in learner.networks.items():
        path = folder.path / f"{name}.weights.h5"
        try:
            network.load_weights(path)
        except OSError:
            raise InputError(f"{path} is missing or damaged. load_policy needs only policy.npz.") from None
        except ValueError:
            raise InputError(f"{path} does not fit these params. Use the run's run_config.json.") from None


def _check_donor(donor: DonorFile, taken: Mapping[str, Array], shapes: Shapes, config: Config) -> None:
    """Refuse the weights that are `taken`, if they do not fit the new networks, whose variables have these `shapes`."""
    for pattern in config.init_exclude:
        if not any(re.search(pattern, name) for name in (*donor.variables, *shapes)):
            raise InputError(f'INIT_EXCLUDE: "{pattern}" matches no variable. They are: {", ".join(donor.variables)}.')

    has_layers = any("/hidden_" in name for name in taken)
    misfit = misfit_of(donor.policy, config, has_layers, has_statistics=_MEAN in taken)
    if misfit:
        raise InputError(f"INIT_FROM: {misfit}")

    faults = []
    for name in {**taken, **shapes}:
        is_on_offer = donor.learner is not None or name.startswith("actor/")  # A bare policy has no critic to give.
        there = taken[name].shape if name in taken else "missing"
        here = shapes.get(name, "missing")
        if there != here and is_on_offer and not is_excluded(name, config):
            faults.append(f"{name} is {there} there and {here} here")
    if faults:
        raise InputError(f"INIT_FROM: {'; '.join(faults)}. Match the networks, or leave those out with INIT_EXCLUDE.")


def _observation_statistics(donor: DonorFile, config: Config, states: StateLayout) -> Snapshot:
    """Entries of a learner's snapshot, under which the networks' inputs start as the donor's were.

    The donor's own statistics are taken if they cover the same numbers, and give the same scaling here. They do not if
    it scaled down numbers that are mostly 0, and this run does that differently.
    """
    learner = donor.learner
    has_same_parts = set(donor.policy["spaces"].get("critic_only", ())) == set(config.critic_only)
    if learner and has_same_parts and len(learner["observations"]["mean"]) == states.size:
        donors_power = damping_power(Config.from_stored(donor.policy["config"]))
        if not donors_power:
            return ObservationScale.known(**learner["observations"])
        if donors_power == damping_power(config):
            return {"observations": learner["observations"], "activity": learner["activity"]}

    # Otherwise they are worked out from the actor's first layer, with any damping left in the variance.
    statistics: Snapshot = {
        "count": ASSUMED_COUNT,
        "mean": donor.variables[_MEAN].astype(float),
        "variance": donor.variables[_INVERSE_STD].astype(float) ** -2,
    }
    if states.actor_columns is not None:  # The critic's own columns start from nothing.
        for name, of_actor in statistics.items():
            statistics[name] = np.zeros(states.size)
            statistics[name][states.actor_columns] = of_actor
    return ObservationScale.known(**statistics)
