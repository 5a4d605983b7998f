"""Refuse a plan that would not fit into memory, or whose other inputs do not fit its task."""

from pathlib import Path

from ppo.base import InputError
from ppo.base.machine import available_bytes
from ppo.envs import probe
from ppo.run.planning.plan import Plan
from ppo.trajectories.catalogue import Catalogue

GIB = 2**30
BYTES_PER_OUTPUT = 4
"""A rollout keeps about one float32 for each of the actor's outputs, at each step."""
MAX_ROLLOUT_BYTES = 4 * GIB
ROLLOUT_COPIES = 2.5
BASE_BYTES = GIB
"""A run's memory is about `ROLLOUT_COPIES` times a rollout's size, and this much for TensorFlow."""
MAX_WEIGHTS = 2**28
"""The most weights of one network."""


def check_size(plan: Plan) -> None:
    """Refuse rollouts or networks that are past the limits, or that this machine has no room for."""
    bytes_per_step = plan.states.dtype.itemsize + BYTES_PER_OUTPUT * plan.spaces.actions.outputs
    rollout_bytes = plan.config.pooled_steps * bytes_per_step  # With the rollouts that are reused.
    remedy = "Lower EPISODE_STEPS or REUSE_ROLLOUTS" if plan.config.reuse_rollouts else "Lower EPISODE_STEPS"
    if rollout_bytes > MAX_ROLLOUT_BYTES:
        raise InputError(
            f"a rollout would take {rollout_bytes / GIB:,.1f} GiB; the limit is {MAX_ROLLOUT_BYTES // GIB}. {remedy}."
        )

    needed = ROLLOUT_COPIES * rollout_bytes + BASE_BYTES
    room = available_bytes()
    if needed > room > BASE_BYTES:  # With even less room, smaller rollouts would be no remedy.
        raise InputError(
            f"training on rollouts of {rollout_bytes / GIB:,.1f} GiB needs about {needed / GIB:,.1f} GiB of memory, "
            f"and there is room for {room / GIB:,.1f}. {remedy}."
        )

    for key, count in zip(("ACTOR_HU", "CRITIC_HU"), plan.weight_counts, strict=True):
        if count > MAX_WEIGHTS:
            raise InputError(
                f"the network of {key} has {count:,} weights; the limit is {MAX_WEIGHTS:,}. Make it smaller."
            )


def check_evaluation(plan: Plan) -> None:
    """Refuse a task for the evaluations that cannot be made, or in which the policy could not act."""
    has_own_env = plan.eval_env is not None
    if not (plan.config.eval_env_kwargs or has_own_env):
        return
    if plan.source.is_lent and plan.eval_env is plan.source.lent:
        raise InputError("eval_env is the very object that trains, whose episodes it would cut short. Pass another.")
    try:
        plan.spaces.for_actor.check_fits(probe(plan.evaluation_source).spaces, plan.source.name)
    except InputError as error:
        raise InputError(f"with {'eval_env' if has_own_env else 'EVAL_ENV_KWARGS'}, {error}") from None


def check_collection(folder: Path, plan: Plan) -> None:
    """Refuse a `PRETRAIN_FROM` that is empty, or was recorded on other spaces."""
    try:
        catalogue = Catalogue.read(folder)
        catalogue.spaces.check_fits(plan.spaces, plan.source.name)
        if not catalogue.shards:
            raise InputError(f"{folder} holds no episodes yet.")
    except InputError as error:
        raise InputError(f"PRETRAIN_FROM: {error}") from None
