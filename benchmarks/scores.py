"""Final scores of the params that ship, and of the defaults. Stop it at any time; run it again to go on.

Runs go under runs/scores/, and each seed's figure into benchmarks/results/scores.json as it arrives.
"""

import argparse
import json
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import filelock
import numpy as np
from matplotlib.figure import Figure

from benchmarks.measuring import ROOT, load, save, table
from ppo import Agent
from ppo.base.machine import available_cores
from ppo.base.processes import Process, side_by_side
from ppo.envs import open_batch
from ppo.playing import Player, play
from ppo.run.planning import Plan, make_plan
from ppo.storage.log_reader import read_log
from ppo.storage.run_folder import RunFolder, load_policy
from ppo.tools.evaluate import Subject

SEEDS = (101, 102, 103)
"""Kept out of all tuning."""
FIRST_EPISODE_SEED = 10_000
RUNS = ROOT / "runs" / "scores"
CURVE_POINTS = 25


class Row(NamedTuple):
    params: str | dict[str, Any]
    zoo: float | None = None
    """The RL Zoo's PPO, from benchmark.md in DLR-RM/rl-baselines3-zoo."""
    episodes: int = 100
    changes: dict[str, Any] | None = None


TABLES = {
    "tuned": {
        "cartpole": Row("configs/cartpole.json", 500),
        "pendulum": Row("configs/pendulum.json", -172),
        "acrobot": Row("configs/acrobot.json", -73.5),
        "mountaincarcontinuous": Row("configs/mountaincarcontinuous.json", 88.3),
        "reacher": Row("configs/reacher.json", 17.1),
        # Its evaluations along the way are for `benchmarks.race`.
        "hopper": Row("configs/hopper.json", 2575, 20, {"EVAL_EVERY": 25}),
        "walker2d": Row("configs/walker2d.json", 2110, 20),
        "halfcheetah": Row("configs/halfcheetah.json", 2925, 20),
        "ant": Row("configs/ant.json", 2866, 20),
    },
    "defaults": {
        f"{body.lower()}-mujoco-defaults": Row({"ENV_ID": f"{body}-v5", "TOTAL_STEPS": steps}, episodes=20)
        for body, steps in {
            "Hopper": 1_000_000,
            "Walker2d": 1_000_000,
            "HalfCheetah": 1_000_000,
            "Ant": 1_000_000,
            "Swimmer": 1_000_000,
            "Humanoid": 2_000_000,
        }.items()
    },
    "mujoco": {
        f"{body}-mujoco": Row(f"configs/{body}-mujoco.json", zoo, 20)
        for body, zoo in {
            "hopper": 2410,
            "walker2d": 3479,
            "halfcheetah": 5819,
            "ant": 1327,
            "swimmer": 282,
            "humanoid": None,
        }.items()
    },
    "clock": {
        # More steps, to pass SAC's score within 15 minutes. The files of Walker2d and Humanoid do that as they are.
        "hopper-clock": Row(
            "configs/hopper-mujoco.json",
            episodes=20,
            changes={"TOTAL_STEPS": 7_000_000, "NUM_ENVS": 64, "EPISODE_STEPS": 8192, "MINIBATCH_SIZE": 512}
            | {"ACTIVATION": "elu", "LAYER_NORM": True, "LOG_STD": [0, -2], "NOISE_BETA": 0, "ACTOR_LR": [1e-3, 0]}
            | {"GAMMA": 0.995, "LAMBDA": 0.95, "RECOMPUTE_ADVANTAGES": True, "TRAIN_TIME_LIMIT": 400},
        ),
        "halfcheetah-clock": Row(
            "configs/halfcheetah-mujoco.json",
            episodes=20,
            changes={"TOTAL_STEPS": 6_500_000, "LOG_STD": [-0.9, -1.9], "NOISE_BETA": 0}
            | {"ACTOR_LR": [5e-4, 0], "LAMBDA": 0.85},
        ),
        "ant-clock": Row(
            "configs/ant-mujoco.json",
            episodes=20,
            changes={"TOTAL_STEPS": 3_300_000, "EPISODE_STEPS": 4096, "MINIBATCH_SIZE": 512, "GAMMA": [0.985, 0.995]}
            | {"ACTOR_HU": [128, 128], "CRITIC_HU": [128, 128], "LOG_STD": [-1.3, -2.5]},
        ),
    },
    "pendulums": {
        "inverteddoublependulum": Row("configs/inverteddoublependulum.json", episodes=20),
        "invertedpendulumswingup": Row("configs/invertedpendulumswingup.json", episodes=20),
    },
    "more": {
        "lunarlander": Row("configs/lunarlander.json", 242, 20),
        "bipedalwalker": Row("configs/bipedalwalker.json", 288, 20),
        "humanoid": Row("configs/humanoid.json", 1286, 20),
    },
    "harder": {
        "taxi": Row("configs/taxi.json"),
        "hidden-velocity": Row("examples/hidden-velocity.yaml"),
        "hidden-velocity-feed-forward": Row("examples/hidden-velocity.yaml", changes={"RECURRENT": None}),
        "rover-camera": Row("examples/rover-camera.yaml", episodes=20),
    },
}
ROWS = {name: row for rows in TABLES.values() for name, row in rows.items()}


def plan_of(name: str, seed: int) -> Plan:
    row = ROWS[name]
    changes = {"SEED": seed, "EXP_NAME": f"{name}-seed{seed}", "NUM_WORKERS": 0, "EVAL_EVERY": 0} | (row.changes or {})
    return make_plan(ROOT / row.params if isinstance(row.params, str) else row.params, changes=changes)


def params_of(plan: Plan) -> str:
    """All that the seeds of a row have in common, wherever the checkout is."""
    params = {key: value for key, value in plan.config.as_params().items() if key not in ("SEED", "EXP_NAME")}
    return json.dumps(params).replace(f"{(ROOT / 'examples').resolve()}/", "examples/")


def score(name: str, seed: int) -> dict[str, Any]:
    plan = plan_of(name, seed)
    run = RunFolder.of(RUNS, plan.config)
    if not run.config_path.exists():
        Agent(plan, train_history_path=RUNS, quiet=True).train()
    elif run.read_config().as_params() == plan.config.as_params():
        Agent.resume(run.path, quiet=True).train()
    else:
        raise SystemExit(f"{run.path} was trained with other params. Remove it.")
    log = read_log(run.path / "loss_logs.csv", ["steps", "seconds", "score"])
    has_score = np.isfinite(log["score"])
    curve = np.interp(curve_steps(plan.config.planned_steps), log["steps"][has_score], log["score"][has_score])
    result = {"score": final_score(run.path, ROWS[name].episodes), "minutes": round(log["seconds"][-1] / 60, 1)}
    result |= {"curve": as_text(curve)}
    if plan.config.eval_every:
        evaluations = read_log(run.path / "eval_logs.csv", ["seconds", "mean"])
        result |= {f"evaluation {column}": as_text(values) for column, values in evaluations.items()}
    return result


def final_score(run: Path, episodes: int) -> float:
    policy, seeds = load_policy(run), range(FIRST_EPISODE_SEED, FIRST_EPISODE_SEED + episodes)
    with open_batch(Subject.find(run, None).source({}), policy.spaces) as batch:
        player = Player(policy.spaces, policy)
        return round(fmean(episode.score for seed in seeds for episode in play(batch, player, seed)), 2)


def curve_steps(steps: int) -> Any:
    return np.linspace(0, steps, CURVE_POINTS + 1)[1:]


def as_text(values: Any) -> str:
    return " ".join(f"{value:.1f}" for value in values)


def keep(name: str, seed: int, result: dict[str, Any]) -> None:
    with filelock.FileLock(RUNS / "results.lock"):
        results, params = load("scores"), params_of(plan_of(name, seed))
        seeds = results[name]["seeds"] if is_current(results, name) else {}
        results[name] = {"params": params, "seeds": dict(sorted((seeds | {str(seed): result}).items()))}
        save("scores", {name: results[name] for name in ROWS if name in results})
    print(name, seed, result["score"], flush=True)


def is_current(results: dict[str, Any], name: str) -> bool:
    """A key that is newer than the results does not outdate them."""
    if name not in results:
        return False
    return json.loads(results[name]["params"]).items() <= json.loads(params_of(plan_of(name, 0))).items()


def run(names: list[str], seeds: list[int], jobs: int) -> None:
    results = load("scores")
    done = {name: results[name]["seeds"] if is_current(results, name) else {} for name in names}
    wanted = [(name, seed) for seed in seeds for name in names if str(seed) not in done[name]]
    with closing(side_by_side(lambda _: Process(lambda: score_and_keep), wanted, jobs, calls_each=1)) as futures:
        for future in futures:
            future.result()


def score_and_keep(job: tuple[str, int]) -> None:
    keep(*job, score(*job))


def report() -> None:
    results = load("scores")
    chart = Figure(figsize=(12, 2.1 * (panel_rows := -(-len(results) // 4))), dpi=80, layout="constrained")
    for title, names in TABLES.items():
        rows = []
        for name in filter(results.__contains__, names):
            seeds, steps = results[name]["seeds"].values(), json.loads(results[name]["params"])["TOTAL_STEPS"]
            form = ",.0f" if max(abs(one["score"]) for one in seeds) >= 1000 else ".1f"
            mean = format(fmean(one["score"] for one in seeds), form)
            mean += {1: " (one seed only)", 2: " (two seeds only)"}.get(len(seeds), "")
            each = "; ".join(format(one["score"], form) for one in seeds)
            zoo = "" if names[name].zoo is None else f"{names[name].zoo:,}"
            rows.append([name, f"{steps:,}", mean, each, zoo, "; ".join(str(one["minutes"]) for one in seeds)])
            panel = chart.add_subplot(panel_rows, 4, len(chart.axes) + 1, title=name)
            for one in seeds:
                panel.plot(curve_steps(steps) / 1000, np.array(one["curve"].split(), float))
        if rows:
            print(table([title.capitalize(), "Steps", "Mean", "Each seed", "The Zoo's PPO", "Minutes"], rows))
    chart.supxlabel("Thousand steps")
    chart.supylabel("Mean of the last 100 training episodes, with exploration noise")
    chart.savefig(ROOT / "docs" / "images" / "scores.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"rows, or whole tables: {', '.join(TABLES)}")
    parser.add_argument("--seeds", nargs="*", type=int, default=SEEDS, help="with none, only report")
    parser.add_argument("--jobs", type=int, default=available_cores())
    arguments = parser.parse_args()
    names = [name for given in arguments.names or TABLES for name in TABLES.get(given, [given])]
    if unknown := set(names) - set(ROWS):
        parser.error(f"unknown: {', '.join(unknown)}. The rows are {', '.join(ROWS)}.")
    if arguments.seeds:
        run(names, arguments.seeds, arguments.jobs)
    report()
