"""Train a robot with the whole command, as a user would, and score its policy on the one-robot environment.

python -m benchmarks.robots PARAMS [--seeds S...] [--engines mujoco pybullet] [--set KEY=VALUE]... [--name NAME]
python -m benchmarks.robots PARAMS --peers PYTHON

The second form measures Stable-Baselines3's rate on the one-robot environment. Runs are kept under --runs-dir, and one
that is there already is only scored.
"""

import argparse
import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.measuring import ROOT, load, measure, save
from ppo import load_policy
from ppo.storage import RunFolder
from ppo.storage.log_reader import read_log

EPISODES, SECONDS, COMMANDS = 100, 10, np.array([1, 0.5, 1])


def walking(policy, env, episodes=EPISODES):
    """Errors are read from the simulation's state at every step after the first second, not from the task's `info`."""
    errors, falls, data, rng = [], 0, env.unwrapped.data, np.random.default_rng(0)
    for episode in range(episodes):
        command, states = COMMANDS * rng.uniform(-1, 1, 3), []
        observation, _ = env.reset(seed=episode, options={"command": command})
        policy.reset()
        for _ in range(round(SECONDS / env.unwrapped.dt)):
            observation, _, has_fallen, *_ = env.step(policy.act(observation))
            states.append([*data.qpos[3:7], *data.qvel[:6]])
            if has_fallen:
                break
        if len(states := np.array(states)[round(1 / env.unwrapped.dt) :]):
            velocity = Rotation.from_quat(states[:, :4], scalar_first=True).apply(states[:, 4:7], inverse=True)
            errors += zip(np.hypot(*(velocity[:, :2] - command[:2]).T), abs(states[:, 9] - command[2]), strict=True)
        falls += has_fallen
    speed, turning = np.mean(errors, axis=0).round(3).tolist() if errors else (None, None)
    return {"speed error": speed, "turning error": turning, "falls": falls}


def reaching(policy, env, episodes=4 * EPISODES):
    distances, task = [], env.unwrapped.task
    for episode in range(episodes):
        (observation, _), is_over = env.reset(seed=episode), False
        policy.reset()
        while not is_over:
            observation, _, _, is_over, _ = env.step(policy.act(observation))
        distances.append(np.linalg.norm(env.unwrapped.data.body(task.hand_name).xpos - task.target[0]))
    return {"within 3 cm": float(np.mean(np.less(distances, 0.03))), "median cm": round(100 * np.median(distances), 2)}


def scores(run, engines):
    config, results = RunFolder(run).read_config(), {}
    for engine in engines:
        with gymnasium.make(config.env_id, **config.env_kwargs | {"engine": engine}) as env:
            results[engine] = (walking if "Walk" in config.env_id else reaching)(load_policy(run), env)
    return results


def peers_rate(python, params):
    """With ppo's networks and update. It tries one and two threads, and few or many copies, and keeps the fastest."""
    rates = {}
    for copies, flags in ((8, []), (8, ["--subprocesses"]), (2, ["--subprocesses"]), (64, []), (64, ["--threads", 2])):
        output = measure("env", f"PYTHONPATH={ROOT}", python, "benchmarks/robot_peer.py", params, copies, *flags).output
        rates[" ".join(map(str, [copies, *flags]))] = int(output.split()[-1])
    return rates


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("params", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--engines", nargs="*", default=["mujoco"])
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--name")
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--runs-dir", type=Path, default=ROOT / "runs")
    given = parser.parse_args()
    name = given.name or given.params.stem
    if given.peers:
        print(rates := peers_rate(given.peers, given.params))
        save("robots", load("robots") | {f"{name}, Stable-Baselines3": rates})
    for seed in [] if given.peers else given.seeds:
        own, row = f"{name}-{seed}", {}
        if not any(given.runs_dir.glob(f"*/{own}")):
            changes = [part for one in (*given.set, f"SEED={seed}", f"EXP_NAME={own}") for part in ("--set", one)]
            training = measure(sys.executable, "train.py", given.params, "--runs-dir", given.runs_dir, *changes)
            row["seconds"] = round(training.seconds)
        (run,) = given.runs_dir.glob(f"*/{own}")
        row |= {"steps": int(read_log(run / "loss_logs.csv", ["steps"])["steps"][-1])} | scores(run, given.engines)
        print(own, json.dumps(row := load("robots").get(own, {}) | row), flush=True)
        save("robots", load("robots") | {own: row})
