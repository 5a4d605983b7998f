"""How fast ppo collects on a vector that does nothing. It uses only the public interface, so any release can run it.

python benchmarks/idle.py ROWS
"""

import csv
import sys
import tempfile
from statistics import median

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

STEPS = 24


class Idle(VectorEnv):
    """Its rows reach their time limits in turn, as they do in a long run."""

    def __init__(self, rows):
        self.num_envs, self.metadata = rows, {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space, self.single_action_space = Box(-1, 1, (48,)), Box(-1, 1, (12,))
        self.observation_space = batch_space(self.single_observation_space, rows)
        self.action_space = batch_space(self.single_action_space, rows)
        self.shown, self.ages = np.random.default_rng(0).uniform(-1, 1, (rows, 48)).astype("f"), np.arange(rows)

    def reset(self, *, seed=None, options=None):
        return self.shown, {}

    def step(self, actions):
        self.ages += 1
        return self.shown, np.ones(self.num_envs), np.zeros(self.num_envs, bool), self.ages % 1000 == 0, {}


if __name__ == "__main__":
    from ppo import Agent

    rows = int(sys.argv[1])
    params = {"ENV_ID": "idle", "SEED": 1, "ACTOR_HU": [128, 128], "CRITIC_HU": [128, 128], "NUM_ITERATIONS": 9}
    params |= {"EPISODE_STEPS": STEPS * rows, "MINIBATCH_SIZE": 2048, "NUM_TRAIN_EPOCHS": 1}
    with tempfile.TemporaryDirectory() as runs:
        (agent := Agent(params, Idle(rows), train_history_path=runs, quiet=True)).train()
        with (agent.run_dir / "loss_logs.csv").open() as log:
            print(round(STEPS * rows / median(float(row["collect_seconds"]) for row in list(csv.DictReader(log))[2:])))
