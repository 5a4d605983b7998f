"""Final scores of the tuned params and of the defaults. Stop it at any time; run it again to go on.

Runs go under runs/scores/, and each seed's figure into benchmarks/results/scores.json as it arrives.
"""

import argparse
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks.measuring import ROOT, load, save, table
from ppo.defaults import available_cores
from ppo.plan import make_plan
from ppo.storage.log_reader import read_log

SEEDS = (101, 102, 103)
"""Kept out of all tuning."""


class Row(NamedTuple):
    params: dict[str, Any]
    zoo: float | None = None
    """The RL Zoo's PPO, from benchmark.md in DLR-RM/rl-baselines3-zoo."""
    episodes: int = 100


def tuned(name: str) -> dict[str, Any]:
    return json.loads((ROOT / "configs" / f"{name}.json").read_text())


ROWS = {
    "cartpole": Row(tuned("cartpole"), 500),
    "pendulum": Row(tuned("pendulum"), -172),
    "acrobot": Row(tuned("acrobot"), -73.5),
    "mountaincarcontinuous": Row(tuned("mountaincarcontinuous"), 88.3),
    "reacher": Row(tuned("reacher"), 17.1),
    "hopper": Row(tuned("hopper"), 2575, 20),
    "walker2d": Row(tuned("walker2d"), 2110, 20),
    "halfcheetah": Row(tuned("halfcheetah"), 2925, 20),
    "ant": Row(tuned("ant"), 2866, 20),
    "cartpole-defaults": Row({"ENV_ID": "CartPole-v1", "TOTAL_STEPS": 200_000}),
    "acrobot-defaults": Row({"ENV_ID": "Acrobot-v1", "TOTAL_STEPS": 200_000}),
    "pendulum-defaults": Row({"ENV_ID": "Pendulum-v1", "TOTAL_STEPS": 200_000}),
    "hopper-defaults": Row({"ENV_ID": "HopperBulletEnv-v0", "TOTAL_STEPS": 1_000_000}, episodes=20),
}


def resolved(name: str, seed: int) -> dict[str, Any]:
    changes = {"SEED": seed, "EXP_NAME": f"{name}-seed{seed}", "NUM_WORKERS": 0, "EVAL_EVERY": 0}
    return make_plan(ROWS[name].params, changes=changes).config.as_params()


def score(name: str, params: dict[str, Any]) -> dict[str, Any]:
    runs, ppo = ROOT / "runs" / "scores", [sys.executable, "-m", "ppo"]
    run = runs / params["ENV_ID"] / params["EXP_NAME"]
    runs.mkdir(parents=True, exist_ok=True)
    (path := runs / f"{run.name}.json").write_text(json.dumps(params))
    if (run / "run_config.json").exists():
        if make_plan(run / "run_config.json").config.as_params() != params:
            raise SystemExit(f"{run} was trained with other params. Remove it.")
        subprocess.run([*ppo, "train", run, "--resume", "--quiet"], check=True)
    else:
        subprocess.run([*ppo, "train", path, "--runs-dir", runs, "--quiet"], check=True)
    episodes = ["--episodes", str(ROWS[name].episodes), "--seed", "10000", "--no-render", "--json"]
    output = subprocess.run([*ppo, "evaluate", run, *episodes], check=True, capture_output=True).stdout
    log = read_log(run / "loss_logs.csv", ["steps", "seconds", "score"])
    curve = np.interp(np.linspace(0, log["steps"][-1], 21)[1:], log["steps"], np.nan_to_num(log["score"]))
    return {
        "score": round(json.loads(output)["mean"], 2),
        "minutes": round(log["seconds"][-1] / 60, 1),
        "curve": " ".join(f"{value:.1f}" for value in curve),
        "params": json.dumps(params),
    }


def report(results: dict[str, Any]) -> None:
    rows, names = [], [name for name in ROWS if results.get(name)]
    chart = Figure(figsize=(12, 2.3 * -(-len(names) // 4)), dpi=80, layout="constrained")
    for index, name in enumerate(names, 1):
        row, seeds = ROWS[name], [results[name][seed] for seed in sorted(results[name])]
        mean = f"{fmean(one['score'] for one in seeds):,.1f}" + (" (one seed only)" if len(seeds) == 1 else "")
        each, steps = ", ".join(f"{one['score']:,.1f}" for one in seeds), row.params["TOTAL_STEPS"]
        minutes = ", ".join(str(one["minutes"]) for one in seeds)
        rows.append([name, f"{steps:,}", mean, each, "" if row.zoo is None else f"{row.zoo:,}", minutes])
        panel = chart.add_subplot(-(-len(names) // 4), 4, index, title=name, xlabel="Million steps")
        for one in seeds:
            panel.plot(np.arange(1, 21) * steps / 2e7, np.array(one["curve"].split(), float))
    chart.savefig(ROOT / "docs" / "images" / "scores.png")
    print(table(["Params", "Steps", "Mean", "Each seed", "The Zoo's PPO", "Minutes"], rows))


def main(names: list[str], jobs: int) -> None:
    results, saving = load("scores"), threading.Lock()

    def run(name: str, params: dict[str, Any]) -> None:
        result = score(name, params)
        with saving:
            results.setdefault(name, {})[str(params["SEED"])] = result
            save("scores", results)
            print(params["EXP_NAME"], result["score"], flush=True)

    with ThreadPoolExecutor(jobs) as threads:
        futures = []
        for seed in SEEDS:
            for name in names:
                params, kept = resolved(name, seed), results.get(name, {}).get(str(seed))
                if not kept or not json.loads(kept["params"]).items() <= params.items():
                    futures.append(threads.submit(run, name, params))
        try:
            for future in futures:
                future.result()
        finally:
            threads.shutdown(cancel_futures=True)
    report(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ROW", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--jobs", type=int, default=available_cores())
    main(**vars(parser.parse_args()))
