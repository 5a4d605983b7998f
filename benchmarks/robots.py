"""Train a robot with the whole command, as a user would, and then score and rehearse its policy.

python -m benchmarks.robots PARAMS [--seeds S...] [--engines mujoco pybullet] [--set KEY=VALUE]... [--name NAME]
python -m benchmarks.robots PARAMS --peers PYTHON

The second form measures Stable-Baselines3's rate on the one-robot environment. Runs are kept under --runs-dir, and one
that is there already is only scored.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.measuring import ROOT, load, measure, save
from benchmarks.robot_scores import climbing, falls_as_built, following, getting_up, lifting, reaching, walking
from ppo import load_policy
from ppo.storage import RunFolder
from ppo.storage.log_reader import read_log
from ppo.tools.hardware.command import rehearse

REHEARSED_EPISODES = 20
SCORES = {
    "ppo.robots:Walk-v0": walking,
    "ppo.robots:GetUp-v0": getting_up,
    "ppo.robots:Reach-v0": reaching,
    "ppo.robots:Lift-v0": lifting,
}


def scores(run, engines):
    config = RunFolder(run).read_config()
    score = SCORES[config.env_id]
    if "wheels" in load_policy(run).contract.controller:
        score = following
    elif "terrain" in config.env_kwargs:
        score = climbing
    results = {engine: score(load_policy(run), config.env_kwargs | {"engine": engine}) for engine in engines}
    if score is walking:
        results["falls with nothing else varied"] = falls_as_built(load_policy(run), config.env_kwargs)
    results["rehearsal's faults"] = [fault["what"] for fault in rehearse(run, REHEARSED_EPISODES)["faults"]]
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
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102])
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
            command = [sys.executable, "train.py", given.params, "--runs-dir", given.runs_dir, *changes]
            began = time.perf_counter()
            subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
            row["seconds"] = round(time.perf_counter() - began)
            row["cores"] = len(os.sched_getaffinity(0))
        (run,) = given.runs_dir.glob(f"*/{own}")
        row |= {"steps": int(read_log(run / "loss_logs.csv", ["steps"])["steps"][-1])} | scores(run, given.engines)
        print(own, json.dumps(row := load("robots").get(own, {}) | row), flush=True)
        save("robots", load("robots") | {own: row})
