"""The seconds of a whole process that trains to a score, each trainer with its own best settings.

python -m benchmarks.to_a_score --peers PYTHON [--cases CartPole-v1 Pendulum-v1 A1]

ppo runs `train.py` to the end of its params, and its saved policy is then scored. A peer stops as soon as its policy is
good enough, and is not charged for the looks that tell it so. `docs/performance.md` has the method.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.measuring import last_line, load, measure, save, settings, table
from benchmarks.robot_scores import is_a_good_a1, walk_episodes
from ppo import load_policy

EPISODES = 100
FIVE_SEEDS = (401, 402, 403, 404, 405)


class Case(NamedTuple):
    params: list[str]
    """The arguments of `train.py`."""
    target: float | None
    """The mean score to reach. A robot has its errors instead."""
    seeds: tuple[int, ...]
    peers: dict[str, list[str]]
    """Each peer's commands, after the interpreter. Where it has several recipes, the best on each seed counts."""


def small_task(params, steps, env_id, target, rejax_recipes):
    rltools = [f"benchmarks/peer_rltools.py like-ours {env_id} {{seed}} {target}"]
    peers = {
        "Rejax": [f"benchmarks/peer_rejax.py {recipe} {env_id} {{seed}} {target}" for recipe in rejax_recipes],
        "RLtools": rltools,
        "RLtools, compiled before": rltools,
    }
    return Case([params, *settings(TOTAL_STEPS=steps, EVAL_EVERY=0)], target, FIVE_SEEDS, peers)


RSL_RL = "-m benchmarks.peer_rsl_rl scheduled {seed} 2500000"
CASES = {
    "CartPole-v1": small_task("cartpole", 40_000, "CartPole-v1", 475, rejax_recipes=["its-own"]),
    "Pendulum-v1": small_task("pendulum", 50_000, "Pendulum-v1", -200, rejax_recipes=["its-own", "like-ours"]),
    "A1": Case(["examples/a1.yaml"], None, (401, 402), {"rsl_rl, with ppo's schedules": [RSL_RL]}),
}


def ours(case, seed, runs):
    name = f"{Path(case.params[0]).stem}-{seed}"
    changes = settings(SEED=seed, EXP_NAME=name)
    seconds = measure(sys.executable, "train.py", *case.params, "--runs-dir", runs, *changes).seconds
    (run,) = runs.glob(f"*/{name}")
    if case.target is None:
        figures = walk_episodes(load_policy(run), {"model": "a1/a1.urdf"}, randomise=True)
        score = figures["speed error"]
        has_reached = is_a_good_a1(figures)
    else:
        score = last_line(sys.executable, "evaluate.py", run, "--no-render", "--json", "--episodes", EPISODES)["mean"]
        has_reached = score >= case.target
    return {"seconds": round(seconds, 2), "reached": has_reached, "score": round(score, 4)}


def peers(python, name, command, seed):
    variables = ["RL_TOOLS_FORCE_RECOMPILE=1"] if name == "RLtools" else []
    measured = measure("env", *variables, python, *command.format(seed=seed).split())
    result = json.loads(measured.output.splitlines()[-1])
    return {"seconds": round(measured.seconds - result.pop("looking"), 2)} | result


def report(results):
    rows = []
    for case, trainers in results.items():
        for name, runs in trainers.items():
            seconds = [run["seconds"] for run in runs]
            reached = f"{sum(run['reached'] for run in runs)} of {len(runs)}"
            rows.append([case, name, f"{median(seconds):.1f}", f"{min(seconds):.1f} to {max(seconds):.1f}", reached])
    print(table(["Case", "Trainer", "Median seconds", "Range", "Reached"], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="the peers' interpreter; without it, report the last run")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--runs-dir", type=Path, help="a new folder, to keep ppo's runs in")
    given = parser.parse_args()
    scratch = tempfile.TemporaryDirectory()
    for case_name in given.cases if given.peers else []:
        case = CASES[case_name]
        runs = {name: [] for name in ("ppo", *case.peers)}
        for seed in case.seeds:
            runs["ppo"].append(ours(case, seed, given.runs_dir or Path(scratch.name)))
            for name, commands in case.peers.items():
                tried = [peers(given.peers, name, command, seed) for command in commands]
                runs[name].append(min(tried, key=lambda run: (not run["reached"], run["seconds"])))
            print(case_name, seed, {name: results[-1] for name, results in runs.items()}, flush=True)
            save("to_a_score", load("to_a_score") | {case_name: runs})
    report(load("to_a_score"))
