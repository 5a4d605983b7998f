"""Time real collecting, with the run's own copies and workers, and a policy that is all noise."""

import time
from contextlib import closing
from dataclasses import replace

import numpy as np

from ppo.acting.collectors import start_collector
from ppo.acting.episodes import EpisodeTracker
from ppo.policy import Policy, StateLayout
from ppo.reporting.console import Console
from ppo.run.planning import Plan

TIMING_SECONDS = 1.5
"""The least time for which collecting is timed."""

LOG_STD = -0.7
"""The noise of continuous actions: a deviation of about half their radius, as at the start of a run."""


def seconds_per_step(plan: Plan) -> float:
    """How long this machine takes for one step of one environment, when it collects as the plan says."""
    policy = _noise_policy(plan)
    task = replace(plan.task, states=StateLayout(plan.spaces, plan.config.frame_stack))  # No recurrent memory.
    # Time this machine alone, with workers that wait for each request and do not run ahead.
    config = plan.config.changed({"ray_address": None, "queue_size": None})
    episodes = EpisodeTracker(config.num_envs)

    with closing(start_collector(task, config, episodes, Console().warn)) as collector:
        collector.collect(policy, 1, 0)  # The first rollout waits for everything to start.
        start = time.perf_counter()
        seconds = 0.0
        steps = 0
        rollout_length = 1
        while seconds < TIMING_SECONDS:
            # Rollouts start short, so that a slow environment does not go far over the time.
            rollout_length = min(2 * rollout_length, plan.config.rollout_length)
            # The last argument numbers the rollout, which only seeds its noise.
            steps += len(collector.collect(policy, rollout_length, steps))
            seconds = time.perf_counter() - start
    return seconds / steps


def _noise_policy(plan: Plan) -> Policy:
    """A policy for the plan's task whose outputs are all 0, so that only its noise moves it."""
    inputs = plan.states.for_actor.size
    outputs = plan.spaces.actions.outputs
    layer = {"kind": "dense", "kernel": np.zeros((inputs, outputs), np.float32), "bias": np.zeros(outputs, np.float32)}
    log_std = np.full(outputs, LOG_STD, np.float32)
    return Policy(plan.spaces, [layer], log_std, plan.config.frame_stack)
