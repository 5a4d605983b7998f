"""Collecting on an environment in Python that takes 20 µs a step, as a share of a bare loop's rate on one copy.

python -m benchmarks.python_env
"""

import tempfile
import time
from statistics import median

import gymnasium
import numpy as np

from benchmarks.measuring import save

STEP_SECONDS = 20e-6
EPISODE_STEPS = 200
BARE_STEPS = 20_000


class Busy(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (8,))
    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return np.zeros(8, np.float32), {}

    def step(self, action):
        end = time.perf_counter() + STEP_SECONDS
        self.age += 1
        observation = self.np_random.random(8, np.float32)
        reward = -abs(float(action[0]))
        while time.perf_counter() < end:
            pass
        return observation, reward, False, self.age == EPISODE_STEPS, {}


def bare_rate():
    env = Busy()
    env.reset(seed=0)
    action = np.zeros(2, np.float32)
    began = time.perf_counter()
    for _ in range(BARE_STEPS):
        *_, is_over, _ = env.step(action)
        if is_over:
            env.reset()
    return BARE_STEPS / (time.perf_counter() - began)


def collecting_rate(**params):
    from ppo import Agent
    from ppo.storage.log_reader import read_log

    params |= {"ENV_ID": f"{__file__}:Busy", "SEED": 1, "NUM_ITERATIONS": 12, "EVAL_EVERY": 0}
    with tempfile.TemporaryDirectory() as runs:
        agent = Agent(params, train_history_path=runs, quiet=True)
        agent.train()
        log = read_log(agent.run_dir / "loss_logs.csv", ["steps", "collect_seconds"])
    return median(np.diff(log["steps"]) / log["collect_seconds"][1:])


if __name__ == "__main__":
    rates = {"bare": bare_rate(), "defaults": collecting_rate(), "no workers": collecting_rate(NUM_WORKERS=0)}
    save("python_env", {name: round(rate) for name, rate in rates.items()})
    for name, rate in rates.items():
        print(f"{name}: {rate:,.0f} steps a second, {rate / rates['bare']:.0%}")
