"""Policies and rollouts made by hand, with no TensorFlow."""

from contextlib import closing

import numpy as np

from ppo.acting.episodes import Ongoing
from ppo.acting.policy import Policy
from ppo.acting.runner import Runner
from ppo.plan import make_plan


def fixed_policy(spaces, output=0.0, log_std=0.0):
    size = spaces.actions.outputs
    layer = {
        "kind": "dense",
        "kernel": np.zeros((spaces.observations.size, size), "f"),
        "bias": np.full(size, output, "f"),
    }
    return Policy(spaces, [layer], np.full(size, log_std, "f"))


def rollout(steps, env=None, output=0.0, **params):
    plan = make_plan({"ENV_ID": "mine", "SEED": 1, "NUM_ENVS": 2} | params, env)
    with closing(Runner(plan.task, range(plan.config.num_envs))) as runner:
        runner.start([Ongoing() for _ in range(plan.config.num_envs)])
        return runner.collect(fixed_policy(plan.spaces, output), steps, 0)
