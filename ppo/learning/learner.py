"""All that learning keeps from one update to the next, and what is done to it before and after each.

The statistics are the running ones that normalise the observations and the returns. `variety.is_waiting` while every
reward so far has been the same, as before a sparse reward is first found: there is then nothing to learn from. A
snapshot is an object's contents as nested dicts of arrays, as a checkpoint stores them.
"""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from ppo.base import Array, Snapshot
from ppo.base.backend import read, write
from ppo.config import Config, Schedule
from ppo.learning import divergence, off_policy
from ppo.learning.adapting.adapter import Adapter
from ppo.learning.adapting.decisions import as_decisions
from ppo.learning.building import GivenBody, build_networks, first_log_std
from ppo.learning.compiling import mode_for
from ppo.learning.input_units import InputUnits
from ppo.learning.optimiser import Optimiser
from ppo.learning.renewal import CriticRenewal
from ppo.learning.reuse import EarlierRollouts
from ppo.learning.searching import SearchingPolicy
from ppo.learning.shapes import Shapes
from ppo.learning.value_units import ValueUnits
from ppo.learning.values import ValueFunction
from ppo.learning.variety import RewardVariety
from ppo.memory import Rollout
from ppo.policy import Policy, StateLayout
from ppo.spaces import Spaces

WIDEST_LOG_STD = 0.5
"""How far the entropy bonus may widen the noise while no reward opposes it. Over half the samples are then clipped."""


class _StoredPart(Protocol):
    """A part of the learner that has an entry of its own in a checkpoint."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...


class Learner:
    """The two networks and the parts that train them. It calls those in order, and saves and restores them."""

    def __init__(
        self, config: Config, spaces: Spaces, states: StateLayout, eager: bool, bodies: Mapping[str, GivenBody]
    ) -> None:
        """`bodies` are the networks that the user passed from Python, under "actor" and "critic"."""
        self.config = config
        self._spaces = spaces
        self._states = states

        networks = build_networks(config, spaces, states, bodies)
        self.actor = networks.actor
        self.critic = networks.critic
        self.networks = {"actor": self.actor, "critic": self.critic}
        self.variables = networks.named_variables()
        """Every variable of both networks, under a name such as "actor/output/bias"."""

        self.shapes = Shapes.of(config, states)
        mode = mode_for(states, networks.device, eager)
        self.optimiser = Optimiser(config, networks, self.shapes, is_bounded=spaces.actions.bounded, mode=mode)
        self.values = ValueFunction(networks, self.shapes.states_at_once, mode)
        self.value_units = ValueUnits(self.critic, config.num_envs, self.values)
        self.critic_renewal = CriticRenewal(config, self.critic, self.optimiser.critic_adam)
        self._input_units = InputUnits(config, spaces, states, networks)
        self.adapter = Adapter(config, spaces, self._input_units)
        self._earlier = EarlierRollouts(most=config.reuse_rollouts)
        # Networks from elsewhere have learned from rewards. The entropy bonus alone would wipe that out.
        self.variety = RewardVariety(has_differed=bool(config.init_from or config.pretrain_from))
        self._is_first_rollout = False
        """Whether the update under way is of a rollout that was played without statistics of the observations."""
        self.newest_share = 1.0
        """The weight of the update under way in statistics that forget."""
        self._policy_before_update: Policy | None = None

    def policy(self) -> Policy:
        """A frozen NumPy copy of the actor as it is now.

        While all rewards are alike, it holds each draw of its noise for several steps, to search further. It carries a
        recurrent critic's first layers too, so that acting keeps the critic's memory current.
        """
        policy_class = SearchingPolicy if self.variety.is_waiting else Policy
        return policy_class(
            self._spaces,
            layers=self.actor.stored_layers(),
            log_std=read(self.actor.log_std),
            frames=self._states.frames,
            critic=self.critic.stored_layers(up_to_memory=True),
        )

    @property
    def policy_before_update(self) -> Policy:
        """The policy that the update under way starts from. It must first be read before any gradient step."""
        if self._policy_before_update is None:
            self._policy_before_update = self.policy()
        return self._policy_before_update

    def before_update(self, rollout: Rollout, gamma: float) -> off_policy.WeightedSteps:
        """Bring the statistics up to date. Returns the steps to learn from: the rollout's, and any that are reused.

        The observations are counted only after the update, so that it starts from the very policy that acted. The
        first rollout's are counted here, or its update would have no statistics at all.

        The steps that are returned are choices of an action, and `gamma` is the discount from one to the next.
        """
        self._is_first_rollout = self._input_units.lacks_statistics
        self._policy_before_update = None
        self.newest_share = self._input_units.share_of(rollout)
        decisions = as_decisions(rollout)
        all_steps = self._earlier.beside(decisions)
        if self._is_first_rollout:  # It is not kept, since the statistics turn its policy into quite another.
            self._input_units.follow(rollout)
        else:
            self._earlier.add(decisions)

        # The policy that acted is not the present one if the statistics have just changed it, or if some steps are from
        # earlier updates. This replaces `log_probs`, so the rollout had to be kept first.
        if self._is_first_rollout or all_steps.lags.any():
            weighted_steps = off_policy.corrected(all_steps, self.policy_before_update)
        else:
            weighted_steps = off_policy.on_policy(all_steps)
        if self.config.adapts("reuse"):
            self._earlier.drop_stale(weighted_steps, newest_columns=len(decisions.env_ids))
        self._follow_rewards(rollout, decisions, gamma)
        self.adapter.follow_rollout(rollout, decisions, self.variety.is_waiting)
        return weighted_steps

    def _follow_rewards(self, rollout: Rollout, decisions: Rollout, gamma: float) -> None:
        """Note whether a reward has differed yet, and fit the critic's scale and offset to the rewards."""
        was_waiting = self.variety.is_waiting
        self.variety.add(rollout)
        is_first_difference = was_waiting and self.variety.has_differed
        if is_first_difference:
            # Adam has seen next to no gradient, so its first steps on real ones would be several times too long.
            self.optimiser.forget_gradients()

        if not self.config.scale_rewards:
            return
        if self.variety.is_waiting:
            self.value_units.hold_constant(decisions, gamma)
        elif is_first_difference or (self.follows_targets and self.value_units.is_untrained):
            self.value_units.start_flat(decisions, gamma)
        elif not self.follows_targets:
            self.value_units.follow(decisions, gamma)

    @property
    def follows_targets(self) -> bool:
        """Whether the critic's scale and offset follow its targets, which only an update knows."""
        return self.config.adapts("statistics") and self.config.scale_rewards and not self.variety.is_waiting

    def shift_log_std(self, change: Array) -> None:
        """Add to the log standard deviations of the actor's noise. `after_update` brings them within their limits."""
        write(self.actor.log_std, read(self.actor.log_std) + change)

    def after_update(self, rollout: Rollout, steps: int, iterations: int = 0) -> None:
        """Get ready for the next rollout. Raises `RunError` if the update diverged.

        `steps` and `iterations` are the run's counts, with this rollout included.
        """
        if not self._is_first_rollout:
            self._input_units.follow(rollout)
        if self.variety.is_waiting:
            # With no reward to oppose it, the entropy bonus would widen the noise without end.
            widest = max(WIDEST_LOG_STD, first_log_std(self.config))
            write(self.actor.log_std, np.minimum(read(self.actor.log_std), widest))
        self.follow_log_std(steps, iterations)
        with np.errstate(all="ignore"):  # NumPy would warn of the very overflow that is looked for.
            divergence.check_actor(self.policy(), rollout)
        divergence.check_critic(self.optimiser.critic_adam.variables)

    def follow_log_std(self, steps: int, iterations: int) -> None:
        """If `LOG_STD` is a schedule, bring the actor's noise to it, or under it, at these steps and iterations."""
        if isinstance(self.config.log_std, Schedule):
            log_std = self.adapter.log_std_within_limits(read(self.actor.log_std), steps, iterations)
            write(self.actor.log_std, log_std)

    def apply_statistics(self) -> None:
        """Write the statistics of the observations into the networks. `restore` alone does not."""
        self._input_units.apply()

    def snapshot(self) -> Snapshot:
        """The networks' `variables`, and an entry for each of the other parts."""
        snapshot: Snapshot = {"variables": {name: read(variable) for name, variable in self.variables.items()}}
        for name, part in self._stored_parts().items():
            snapshot[name] = part.snapshot()
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a `snapshot()`, or to a part of one. What it leaves out stays as it is."""
        self.optimiser.wait()
        is_whole = "actor_adam" in snapshot  # A part, as from INIT_FROM or pretraining, has no optimisers.
        if is_whole and "variety" not in snapshot:  # Checkpoints of earlier releases have no such entry.
            self.variety.has_differed = _has_had_rewards(snapshot)
        for name, value in snapshot["variables"].items():
            self.variables[name].assign(value)
        for name, part in self._stored_parts().items():
            if name in snapshot:
                part.restore(snapshot[name])

    def _stored_parts(self) -> dict[str, _StoredPart]:
        """The parts that a checkpoint holds beside the networks' variables, under their keys there."""
        return {
            "actor_adam": self.optimiser.actor_adam,
            "critic_adam": self.optimiser.critic_adam,
            "observations": self._input_units.statistics.moments,
            "activity": self._input_units.statistics.activity,
            "returns": self.value_units,
            "variety": self.variety,
            "earlier": self._earlier,
            "adapter": self.adapter,
        }


def _has_had_rewards(snapshot: Snapshot) -> bool:
    """Whether a learner's snapshot may have seen a reward other than 0.

    Without `SCALE_REWARDS` the returns were never measured. Their variance is then still its first 1, which gives True.
    """
    moments = snapshot["returns"]["moments"]
    return bool(moments["variance"] or moments["mean"])
