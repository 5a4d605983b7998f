"""Put a controller through every trial, and judge it.

The controller is made of a `Design`, which has its numbers, and a network. A `Stage` is the simulated robot and ground.
"""

import gymnasium

from ppo.base import Array
from ppo.policy import Policy
from ppo.tools.hardware.controller import Network
from ppo.tools.hardware.design import Design
from ppo.tools.hardware.measuring import measure
from ppo.tools.hardware.report import Report, report_of
from ppo.tools.hardware.stage import Stage
from ppo.tools.hardware.trials import trials_of
from ppo.tools.hardware.verdict import find_faults


class FlatPolicy:
    """A policy that takes its observation flat, as the exported network does."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def reset(self) -> None:
        """Forget the episode so far."""
        self._policy.reset()

    def act(self, observation: Array) -> Array:
        """The policy's likeliest action."""
        return self._policy.act(gymnasium.spaces.unflatten(self._policy.observation_space, observation))


def rehearse_on(stage: Stage, design: Design, network: Network, episodes: int) -> Report:
    """The results of all the trials, with `episodes` of random goals under each of the conditions."""
    trials = trials_of(design, stage, episodes)
    all_measures = [measure(trial, stage, design, network) for trial in trials]
    return report_of(all_measures, find_faults(all_measures, design, stage), stage)
