"""Policies and rollouts made by hand, with no TensorFlow."""

from contextlib import closing

import numpy as np

from ppo.acting.episodes import Ongoing
from ppo.acting.runner import Runner
from ppo.policy.policy import Policy
from ppo.run.planning import make_plan


def fixed_policy(spaces, output=0.0, log_std=0.0, frames=1):
    size = spaces.actions.outputs
    layer = {
        "kind": "dense",
        "kernel": np.zeros((frames * spaces.observations.size, size), "f"),
        "bias": np.full(size, output, "f"),
    }
    return Policy(spaces, [layer], np.full(size, log_std, "f"), frames)


def collected(plan, policy, steps):
    with closing(Runner(plan.task, range(plan.config.num_envs))) as runner:
        runner.start([Ongoing() for _ in range(plan.config.num_envs)])
        return runner.collect(policy, steps, 0)


def roll_out(steps, env=None, output=0.0, **params):
    plan = make_plan({"ENV_ID": "mine", "SEED": 1, "NUM_ENVS": 2, "ISOLATE_ENVS": False} | params, env)
    return collected(plan, fixed_policy(plan.spaces, output, frames=plan.config.frame_stack), steps)
