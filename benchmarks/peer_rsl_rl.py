"""rsl_rl on ppo's own batch of A1s. Runs in the peers' environment, and prints JSON.

python -m benchmarks.peer_rsl_rl rate ITERATIONS            steps a second with ppo's networks and update
python -m benchmarks.peer_rsl_rl RECIPE SEED MOST_STEPS     train until the policy walks as `docs/robots.md` says
"""

import json
import os
import sys
import time
from contextlib import redirect_stdout

import numpy as np
import torch
from rsl_rl.env import VecEnv
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

from benchmarks.robot_scores import is_a_good_a1, walk_episodes
from ppo.robots import Walk

A1 = {"model": "a1/a1.urdf"}
ROBOTS = 256
ROLLOUT_LENGTH = 24
ITERATIONS_A_LOOK = 20
FIRST_LOOK = 1_000_000
LIKE_OURS = {"entropy_coef": 0.0, "gamma": 0.98, "lam": 0.9, "num_learning_epochs": 8, "num_mini_batches": 8}
RECIPES = {
    # Isaac Lab's for the A1 on a floor. Its actions are not clipped at 1 as these are, so the noise starts at half.
    "its-own": {"units": [128, 128, 128], "noise": {"init_std": 0.5}, "algorithm": {"entropy_coef": 0.01}},
    "like-ours": {"units": [128, 128], "noise": {"init_std": 0.5}, "algorithm": LIKE_OURS},
    # rsl_rl has no schedules. Here `follow_schedules` gives it ppo's.
    "scheduled": {
        "units": [128, 128],
        "noise": {"learn_std": False},
        "algorithm": LIKE_OURS | {"schedule": "fixed", "max_grad_norm": 0.5},
    },
}


def as_tensors(observations):
    tensors = {key: torch.from_numpy(np.array(values, np.float32)) for key, values in observations.items()}
    return TensorDict(tensors, batch_size=[len(tensors["sensors"])])


class A1s(VecEnv):
    def __init__(self, seed):
        self.walk = Walk(ROBOTS, max_episode_steps=Walk.episode_steps, **A1)
        self.num_envs = ROBOTS
        self.num_actions = len(self.walk.joints)
        self.device = "cpu"
        self.cfg = {}
        self.walk.ppo_stagger()
        self.observations = as_tensors(self.walk.reset(seed=seed)[0])
        self.is_resetting = np.zeros(ROBOTS, bool)

    def get_observations(self):
        return self.observations

    def step(self, actions):
        observations, rewards, terminated, truncated, _ = self.walk.step(actions.numpy())
        # A step that only resets a robot counts as a time-out of its own, so that it joins no two episodes.
        is_cut = (truncated & ~terminated) | self.is_resetting
        self.is_resetting = terminated | truncated
        self.observations = as_tensors(observations)
        dones = torch.from_numpy(terminated | is_cut)
        scaled = torch.from_numpy(rewards * self.walk.dt).float()  # As in Isaac Lab. Its critic expects that size.
        return self.observations, scaled, dones, {"time_outs": torch.from_numpy(is_cut)}


class AsPolicy:
    def __init__(self, runner):
        self.actor = runner.get_inference_policy()

    def act_batch(self, observations, is_start):
        with torch.inference_mode():
            return self.actor(as_tensors(observations)).numpy()


def configuration(recipe):
    network = {"class_name": "MLPModel", "hidden_dims": recipe["units"], "activation": "elu", "obs_normalization": True}
    noise = {"class_name": "GaussianDistribution", **recipe["noise"]}
    return {
        "num_steps_per_env": ROLLOUT_LENGTH,
        "save_interval": 10**9,
        "check_for_nan": False,
        "obs_groups": {"actor": ["sensors"], "critic": ["sensors", "truth"]},
        "algorithm": {"class_name": "PPO", **recipe["algorithm"]},
        "actor": network | {"distribution_cfg": noise},
        "critic": dict(network),
    }


def started(name, seed):
    torch.manual_seed(seed)
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
        return OnPolicyRunner(A1s(seed), configuration(RECIPES[name]))


def follow_schedules(runner, progress):
    runner.alg.actor.distribution.std_param.data.fill_(np.exp(-0.7 - 1.5 * progress))
    for group in runner.alg.optimizer.param_groups:
        group["lr"] = 7e-4 * (1 - progress)  # Between ppo's two rates, since one optimiser has both networks.


def rate(iterations):
    runner = started("like-ours", seed=1)
    runner.learn(2)
    began = time.perf_counter()
    runner.learn(iterations - 2)
    return round(ROBOTS * ROLLOUT_LENGTH * (iterations - 2) / (time.perf_counter() - began))


def to_a_score(name, seed, most_steps):
    runner = started(name, seed)
    looking = 0.0
    for iteration in range(1, most_steps // (ROBOTS * ROLLOUT_LENGTH) + 1):
        steps = iteration * ROBOTS * ROLLOUT_LENGTH
        if name == "scheduled":
            follow_schedules(runner, steps / most_steps)
        runner.learn(1)
        if iteration % ITERATIONS_A_LOOK or steps < FIRST_LOOK:
            continue
        began = time.perf_counter()
        figures = walk_episodes(AsPolicy(runner), A1, randomise=True)
        looking += time.perf_counter() - began
        result = {"steps": steps, "looking": looking, "reached": is_a_good_a1(figures), "score": figures["speed error"]}
        print(json.dumps(result), flush=True)
        if result["reached"]:
            return


if __name__ == "__main__":
    if sys.argv[1] == "rate":
        print(rate(int(sys.argv[2])))
    else:
        to_a_score(sys.argv[1], seed=int(sys.argv[2]), most_steps=int(sys.argv[3]))
