"""Training speed beside Stable-Baselines3 and SBX. `make benchmark` runs it; `docs/performance.md` has the method."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measuring import Measured, load, measure, save, settings, table
from ppo.storage.log_reader import read_log

TASKS = ("CartPole-v1", "Pendulum-v1", "Hopper-v5", "HalfCheetah-v5", "HopperBulletEnv-v0", "AntBulletEnv-v0")
PEERS = {"Stable-Baselines3": "stable_baselines3", "SBX": "sbx"}
COLUMNS = ("ppo", *PEERS, "ppo --eager")
RECURRENT = "Pendulum-v1, LSTM"
STEPS, ITERATIONS, ROUNDS = 2048, 8, 3
PARAMS = {
    **{"NUM_ENVS": 8, "EPISODE_STEPS": STEPS, "MINIBATCH_SIZE": 64, "NUM_TRAIN_EPOCHS": 10, "SEED": 1},
    **{"ACTOR_HU": [64, 64], "CRITIC_HU": [64, 64], "ACTIVATION": "tanh", "LAYER_NORM": False, "REUSE_ROLLOUTS": 0},
    **{"RECOMPUTE_ADVANTAGES": False, "EVAL_EVERY": 0, "ACTOR_LR": 3e-4, "CRITIC_LR": 3e-4},
    "STAGGER_EPISODES": False,
    "ADAPT": False,
}


def figures(measured: Measured, ends: list[float]) -> dict[str, float]:
    """`ends` are the times at which iterations ended. The first two, or the first of only two, are warm-up."""
    ends = ends[1:] if len(ends) > 2 else ends
    rate = STEPS * (len(ends) - 1) / (ends[-1] - ends[0])
    return {"rate": round(rate), "seconds": round(measured.seconds, 1), "megabytes": round(measured.peak_megabytes)}


def train_with(params: dict[str, Any], *flags: str) -> tuple[Measured, dict[str, Any]]:
    """Run `train.py` on these params. Returns its measures, and the times in its loss log."""
    with tempfile.TemporaryDirectory() as runs:
        (file := Path(runs) / "params.json").write_text(json.dumps(params))
        measured = measure(sys.executable, "train.py", file, "--runs-dir", runs, *flags)
        (log,) = Path(runs).glob("*/*/loss_logs.csv")
        return measured, read_log(log, ["steps", "seconds", "collect_seconds", "update_seconds"])


def run_ours(task: str, iterations: int, *flags: str) -> dict[str, float]:
    measured, log = train_with(PARAMS | {"ENV_ID": task, "NUM_ITERATIONS": iterations}, *flags)
    shares = {name: round(median(log[name][-6:]), 4) for name in ("collect_seconds", "update_seconds")}
    return figures(measured, log["seconds"].tolist() if iterations > 1 else [0, sum(shares.values())]) | shares


def run_peer(python: str, peer: str, task: str, iterations: int, flags: list[str]) -> dict[str, float]:
    measured = measure(python, "benchmarks/peer.py", PEERS.get(peer, peer), task, "--iterations", iterations, *flags)
    (line,) = (line for line in measured.output.splitlines() if line.startswith('{"times"'))
    return figures(measured, json.loads(line)["times"][1:])


def prepare(python: str, task: str) -> dict[str, Any]:
    """Try each peer's arrangements. `--eager` is run here, once: it has no warm-up, and takes long."""
    arrangements = {"Stable-Baselines3": ("", "--threads 2", "--subprocesses"), "SBX": ("", "--subprocesses")}
    trials = {
        peer: {flags: run_peer(python, peer, task, 2, flags.split())["rate"] for flags in arrangements[peer]}
        for peer in PEERS
    }
    return {"arrangements": trials, "ppo --eager": [run_ours(task, 1, "--eager")]}


def run_recurrent(python: str) -> dict[str, Any]:
    """RecurrentPPO's minibatch is one stretch of 64 steps, so ours is too."""
    flags = settings(RECURRENT="lstm", RECURRENT_UNITS=64, SEQUENCE_LENGTH=64)
    results: dict[str, Any] = {"ppo": [], "RecurrentPPO": []}
    for _ in range(ROUNDS):
        results["ppo"].append(run_ours("Pendulum-v1", ITERATIONS, *flags))
        results["RecurrentPPO"].append(run_peer(python, "sb3_contrib", "Pendulum-v1", 2, []))
    return results


def run(python: str, again: list[str] | None) -> dict[str, Any]:
    results = load("speed") if again else {}
    for task in again or (*TASKS, RECURRENT):
        if task == RECURRENT:
            save("speed", results := results | {task: run_recurrent(python)})
            continue
        own = results[task] = (results.get(task) or prepare(python, task)) | {column: [] for column in COLUMNS[:3]}
        for _ in range(ROUNDS):
            own["ppo"].append(run_ours(task, ITERATIONS))
            for peer, rates in own["arrangements"].items():
                own[peer].append(run_peer(python, peer, task, ITERATIONS, max(rates, key=rates.get).split()))
            print(task, {column: own[column][-1]["rate"] for column in COLUMNS}, flush=True)
            save("speed", results)
    return results


def report(results: dict[str, Any]) -> None:
    if recurrent := results.pop(RECURRENT, None):
        ours, theirs = (median(one["rate"] for one in rounds) for rounds in recurrent.values())
        print(table(["Steps a second", *recurrent, "Ratio"], [[RECURRENT, ours, theirs, f"{ours / theirs:.1f}"]]))

    def middle(task: str, column: str, figure: str = "rate") -> float:
        return median(one[figure] for one in results[task][column])

    for title, figure, columns in (
        ("Steps a second", "rate", COLUMNS),
        (f"Whole process, {ITERATIONS} iterations, seconds", "seconds", COLUMNS[:3]),
        ("Peak memory, MB", "megabytes", COLUMNS),
    ):
        rows = [
            [
                task,
                *(f"{middle(task, column, figure):,.0f}" for column in columns),
                *(f"{middle(task, 'ppo', figure) / middle(task, peer, figure):.2f}" for peer in PEERS),
            ]
            for task in results
        ]
        print(table([title, *columns, *(f"ppo / {peer}" for peer in PEERS)], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="the peers' interpreter; without it, report the last run")
    parser.add_argument("--again", nargs="+", choices=(*TASKS, RECURRENT), help="repeat only the rounds of these tasks")
    arguments = parser.parse_args()
    report(run(arguments.peers, arguments.again) if arguments.peers else load("speed"))
