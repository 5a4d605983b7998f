"""Check the ways over from Stable-Baselines3 against the real thing.

python -m benchmarks.switching models          needs stable-baselines3 beside ppo; also records the tests' models
python -m benchmarks.switching zoo PPO_YML     converts every entry, and plans a run of each
python -m benchmarks.switching scores PPO_YML  trains three of them
"""

import argparse
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

import ppo
from benchmarks.measuring import load, save
from ppo.config.files import read_params
from ppo.run.planning import make_plan
from ppo.storage.archive import save_archive
from ppo.tools.switching.zoo import convert
from tests.sb3_models import RECORDS, recorded

KEPT = 50


class Odd(gymnasium.Env):
    """Parts of several kinds and sizes."""

    def __init__(self, action_space):
        box = spaces.Box(-50, 90, (2, 2))
        self.observation_space = spaces.Dict(b=box, a=spaces.Discrete(3), c=spaces.MultiDiscrete([2, 3]))
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        observation = self.observation_space.sample()
        return observation, float(np.sum(action) * observation["a"]), observation["a"] == 2, False, {}


def cases():
    from torch import nn

    uneven = spaces.Box(np.array([0, -3, 5], "f"), np.array([0.4, 1, 9], "f"))
    own = {"policy_kwargs": {"activation_fn": nn.ReLU, "net_arch": {"pi": [16], "vf": [8, 12]}}}
    return {
        "CartPole-v1": ("CartPole-v1", None, {}),
        "CartPole-v1, normalised": ("CartPole-v1", {}, {}),
        "Pendulum-v1": ("Pendulum-v1", None, {}),
        "Pendulum-v1, normalised": ("Pendulum-v1", {}, {}),
        "gSDE": ("Pendulum-v1", {"norm_obs": False}, own | {"use_sde": True}),
        "another clip": ("Pendulum-v1", {"clip_obs": 1.5, "epsilon": 0.01, "norm_reward": False}, own),
        "uneven bounds": (lambda: Odd(uneven), {"norm_obs_keys": ["b"]}, own),
        "many choices": (lambda: Odd(spaces.MultiDiscrete([3, 2])), None, {"policy_kwargs": {"net_arch": []}}),
        "switches": (lambda: Odd(spaces.MultiBinary(3)), None, {"policy_kwargs": {"activation_fn": nn.ELU}}),
    }


def models(scratch):
    """Each is trained, saved, and loaded again with no environment. Values are in the environment's own reward."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    results, records = {}, {}
    for index, (name, (task, normalising, options)) in enumerate(cases().items()):
        env = make_vec_env(task, 4, seed=1)
        normaliser = None if normalising is None else VecNormalize(env, **normalising)
        kind = "MultiInputPolicy" if callable(task) else "MlpPolicy"
        PPO(kind, normaliser or env, 1e-3, n_steps=256, seed=1, **options).learn(2048).save(scratch / "model")
        model = PPO.load(scratch / "model.zip")
        env.reset()
        steps = [env.step(np.array([env.action_space.sample() for _ in range(4)]))[0] for _ in range(250)]
        observations = joined(steps)
        seen = normaliser.normalize_obs(observations) if normaliser else observations
        actions = model.predict(seen, deterministic=True)[0]
        values = model.policy.predict_values(model.policy.obs_to_tensor(seen)[0]).detach().numpy()[:, 0]
        values = normaliser.unnormalize_reward(values) if normaliser else values

        run = ppo.from_sb3(model, scratch / ("Odd" if callable(task) else task) / str(index), normaliser)
        policy = ppo.load_policy(run)
        critic = ppo.Agent.resume(run, task if callable(task) else None, quiet=True).critic
        ours = np.array(critic(policy.spaces.frames_of_batch(observations, 1000)))[:, 0]
        results[name] = {
            "action": float(np.abs(policy.act_batch(observations) - actions).max()),
            "value": float(np.abs(ours - values).max()),
            "largest value": float(np.abs(values).max()),
        }
        print(name, results[name], flush=True)
        kept = {"observations": joined(steps[::20][: KEPT // 4]), "model": recorded(model)}
        rows = np.arange(1000).reshape(250, 4)[::20][: KEPT // 4].ravel()
        records[name] = kept | {"normaliser": recorded(normaliser), "actions": actions[rows], "values": values[rows]}
    save_archive(RECORDS, "checkpoint", records)
    return results


def joined(steps):
    is_dict = isinstance(steps[0], dict)
    return {key: joined([step[key] for step in steps]) for key in steps[0]} if is_dict else np.concatenate(steps)


def zoo(file):
    results = {}
    for name in read_params(file):
        try:
            params, _ = convert(file, {"atari": "ALE/Pong-v5", "default": "Taxi-v4"}.get(name, name))
            results[name] = " ".join(make_plan(params).notes) or "ready"
        except ppo.InputError as error:
            results[name] = f"refused: {str(error).splitlines()[0][:80]}"
        print(name, results[name], flush=True)
    return results


def scores(file):
    """The final policy's deterministic return, over 100 episodes."""
    results = {}
    for task in ("CartPole-v1", "Pendulum-v1", "LunarLander-v3"):
        for seed in (101, 102, 103):
            params = convert(file, task)[0] | {"SEED": seed, "EVAL_EVERY": 0}
            agent = ppo.Agent(params, train_history_path=False, quiet=True)
            agent.train()
            results.setdefault(task, []).append(round(agent.test(100, render=False)["mean"], 1))
            print(task, results[task], flush=True)
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["models", "zoo", "scores"])
    parser.add_argument("file", type=Path, nargs="?")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        result = {"models": models, "zoo": zoo, "scores": scores}[given.what](given.file or Path(folder))
    save("switching", load("switching") | {given.what: result})
