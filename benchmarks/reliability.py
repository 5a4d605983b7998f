"""How many seeds fail on cheap tasks under the default params. Run it after every change to how ppo learns.

python -m benchmarks.reliability [TASK...]

Each run's score is saved as it arrives, and a run that has one is skipped. To start over, delete
results/reliability.json.
"""

import sys
from statistics import median
from typing import Any, NamedTuple

from benchmarks.measuring import ROOT, load, save, table
from ppo import Agent

SEEDS = range(201, 221)
"""Nothing was tuned on these."""
EPISODES = 20
PRIZE_STEPS = 20
"""The length of an episode of `LatePrize`."""


class Trial(NamedTuple):
    params: dict[str, Any]
    pass_mark: float
    """A seed fails unless its final evaluation is above this."""
    seeds: range = SEEDS
    floor: float = 0.0
    unit: float = 1.0
    """Scores are given as (score - floor) / unit."""


def late_prize(prize: float, wage: float) -> Trial:
    """The prize starts after three iterations. The score is the share of steps that win it."""
    params = {
        "ENV_ID": f"{ROOT / 'tests' / 'sparse_toys.py'}:LatePrize",
        "ENV_KWARGS": {"prize": prize, "wage": wage, "delay": 3 * 128},
        "EVAL_ENV_KWARGS": {"delay": 0},
        "MAX_EPISODE_STEPS": PRIZE_STEPS,
        "TOTAL_STEPS": 24_000,
        "ISOLATE_ENVS": False,
    }
    return Trial(params, pass_mark=0.95, floor=wage * PRIZE_STEPS, unit=prize * PRIZE_STEPS)


ACROBOT = {"ENV_ID": "Acrobot-v1", "TOTAL_STEPS": 300_000}
TRIALS = {
    "Acrobot": Trial(ACROBOT, pass_mark=-110),
    "Acrobot-lag": Trial(ACROBOT | {"NUM_WORKERS": 2, "MAX_POLICY_LAG": 3}, pass_mark=-110, seeds=SEEDS[:10]),
    "CartPole": Trial({"ENV_ID": "CartPole-v1", "TOTAL_STEPS": 50_000}, pass_mark=475),
    "Pendulum": Trial({"ENV_ID": "Pendulum-v1", "TOTAL_STEPS": 100_000}, pass_mark=-250),
    "prize-1e-6": late_prize(prize=1e-6, wage=0),
    "prize-1e-6-on-wage": late_prize(prize=1e-6, wage=-1),
    "prize-1e6": late_prize(prize=1e6, wage=0),
    "MountainCarContinuous": Trial({"ENV_ID": "MountainCarContinuous-v0", "TOTAL_STEPS": 50_000}, pass_mark=90),
}


def final_score(trial: Trial, seed: int) -> float:
    params = {"SEED": seed, "NUM_WORKERS": 0, "EVAL_EVERY": 0} | trial.params
    agent = Agent(params, train_history_path=False, quiet=True)
    agent.train()
    score = agent.test(EPISODES, render=False)["mean"]
    return (score - trial.floor) / trial.unit


def run_missing_seeds(name: str) -> None:
    for seed in TRIALS[name].seeds:
        if str(seed) in load("reliability").get(name, {}):
            continue
        score = final_score(TRIALS[name], seed)
        results = load("reliability")
        results.setdefault(name, {})[str(seed)] = round(score, 3)
        save("reliability", results)


def summary() -> str:
    rows = []
    for name, by_seed in load("reliability").items():
        trial = TRIALS[name]
        scores = list(by_seed.values())
        failures = sum(not score > trial.pass_mark for score in scores)
        steps = f"{trial.params['TOTAL_STEPS']:,}"
        failed = f"{failures} of {len(scores)}"
        rows.append([name, steps, trial.pass_mark, failed, f"{median(scores):.4g}", f"{min(scores):.4g}"])
    return table(["Task", "Steps", "Pass mark", "Seeds that fail", "Median", "Worst"], rows)


if __name__ == "__main__":
    for task_name in sys.argv[1:] or TRIALS:
        run_missing_seeds(task_name)
    print(summary())
