"""How well ppo learns the tasks of `suite.py` when it is given only ENV_ID and TOTAL_STEPS.

python -m benchmarks.unseen [NAME or GROUP]... --seeds SEED... [--steps N]

Each run's result is saved as it arrives, and a run that has one is skipped. To start over, delete
results/unseen.json. Several copies of the command may run at once, and then share out the runs. The tables show only
the tasks and seeds that were asked for, so asking for `tuning` gives nothing away about the other half.
"""

import argparse
import time
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean
from typing import NotRequired, TypedDict

from filelock import FileLock, Timeout

from benchmarks import measuring
from benchmarks.suite import APPLIED, APPLIED_STEPS, CONTROL, CONTROL_STEPS, EPISODE_SEEDS, GROUPS, TASKS
from ppo import Agent


class Result(TypedDict):
    score: float
    """The final policy's mean return."""
    rule_score: NotRequired[float]
    """For an applied task, its rule's mean return on the same episodes."""
    steps: int
    """As trained, which is the budget rounded to whole iterations."""
    seconds: float
    """Of planning and training. A process's first run also loads TensorFlow."""


def train_and_score(name: str, seed: int, steps: int | None) -> Result:
    """Train on one task, for `steps` or else for its usual budget, and play the final policy."""
    usual_steps = APPLIED_STEPS if name in APPLIED else CONTROL_STEPS
    params = {
        "ENV_ID": TASKS[name].env_id,
        "TOTAL_STEPS": steps or usual_steps,
        "SEED": seed,
        "NUM_WORKERS": 0,
        "EVAL_EVERY": 0,
    }
    began = time.perf_counter()
    agent = Agent(params, train_history_path=False, quiet=True)
    agent.train()
    seconds = round(time.perf_counter() - began, 1)
    trained_steps = agent.statistics["steps"]

    if name in CONTROL:
        score = agent.test(len(EPISODE_SEEDS), render=False)["mean"]  # Its seeds always count from 0.
        return Result(score=score, steps=trained_steps, seconds=seconds)
    task = APPLIED[name]
    score = task.score(agent._run.policy())
    return Result(score=score, rule_score=task.score(task.make_rule()), steps=trained_steps, seconds=seconds)


def results_name(steps: int | None) -> str:
    """Runs with another budget have a file of their own, so that they never pass for the usual ones."""
    return f"unseen-{steps}" if steps else "unseen"


def lock(name: str) -> FileLock:
    """A lock between the copies of this command. It is freed however its holder ends."""
    folder = measuring.RESULTS / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / name)


def run_if_missing(name: str, seed: int, steps: int | None) -> None:
    """Train and save one run, unless it has a result or another copy of the command is at work on it."""
    file_name = results_name(steps)
    with suppress(Timeout), lock(f"{file_name}-{name}-{seed}").acquire(blocking=False):
        if str(seed) in measuring.load(file_name).get(name, {}):
            return
        result = train_and_score(name, seed, steps)
        with lock(file_name):
            results = measuring.load(file_name)
            results.setdefault(name, {})[str(seed)] = result
            measuring.save(file_name, results)


def cost_ratio(result: Result) -> float:
    """The policy's cost as a multiple of the rule's."""
    return result["score"] / result["rule_score"]


def effort_cells(runs: Sequence[Result]) -> list[str]:
    """A run's mean steps and seconds."""
    steps = fmean(run["steps"] for run in runs)
    seconds = fmean(run["seconds"] for run in runs)
    return [f"{steps:,.0f}", f"{seconds:,.0f}"]


def applied_table(runs_by_task: dict[str, list[Result]]) -> str:
    rows = []
    mean_ratios = []
    for name, runs in runs_by_task.items():
        cost = -fmean(run["score"] for run in runs)
        rule_cost = -fmean(run["rule_score"] for run in runs)
        ratios = [cost_ratio(run) for run in runs]
        mean_ratios.append(fmean(ratios))
        by_seed = ", ".join(f"{ratio:.3f}" for ratio in ratios)
        rows.append([name, f"{cost:,.2f}", f"{rule_cost:,.2f}", f"{fmean(ratios):.3f}", by_seed, *effort_cells(runs)])
    rows.append(["**Mean**", "", "", f"**{fmean(mean_ratios):.3f}**", "", "", ""])
    return measuring.table(["Task", "Cost", "Rule's cost", "Cost / rule's", "By seed", "Steps", "Seconds"], rows)


def control_table(runs_by_task: dict[str, list[Result]]) -> str:
    rows = []
    mean_scores = []
    for name, runs in runs_by_task.items():
        scores = [run["score"] for run in runs]
        mean_scores.append(fmean(scores))
        by_seed = ", ".join(f"{score:.0f}" for score in scores)
        rows.append([name, f"{fmean(scores):.0f}", by_seed, *effort_cells(runs)])
    rows.append(["**Mean**", f"**{fmean(mean_scores):.0f}**", "", "", ""])
    return measuring.table(["Task", "Score", "By seed", "Steps", "Seconds"], rows)


SECTIONS = [
    ("Applied tasks, tuning half", "applied-tuning", applied_table),
    ("Applied tasks, set-aside half", "applied-set-aside", applied_table),
    ("DeepMind Control, tuning half", "control-tuning", control_table),
    ("DeepMind Control, set-aside half", "control-set-aside", control_table),
]


def summary(names: Sequence[str], seeds: Sequence[int], steps: int | None) -> str:
    """A Markdown table for each half of each kind, and a line that names the runs which have no result yet."""
    results = measuring.load(results_name(steps))
    runs_by_task: dict[str, list[Result]] = {}
    missing = []
    for name in names:
        for seed in seeds:
            if str(seed) in results.get(name, {}):
                runs_by_task.setdefault(name, []).append(results[name][str(seed)])
            else:
                missing.append(f"{name} (seed {seed})")

    parts = []
    for title, group, make_table in SECTIONS:
        in_section = {name: runs_by_task[name] for name in GROUPS[group] if name in runs_by_task}
        if in_section:
            parts.append(f"### {title}\n\n{make_table(in_section)}")
    if missing:
        parts.append(f"Not finished, and left out of the means: {', '.join(missing)}.")
    return "\n".join(parts)


def main(command_line: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"A task, or one of {', '.join(GROUPS)}.")
    parser.add_argument("--seeds", nargs="+", type=int, required=True, help="For figures to publish, take fresh ones.")
    parser.add_argument("--steps", type=int, help="Another budget for every task. Results go to unseen-STEPS.json.")
    arguments = parser.parse_args(command_line)
    if arguments.steps is not None and arguments.steps < 1:
        parser.error("--steps must be 1 or more.")
    if min(arguments.seeds) < 0:
        parser.error("--seeds must be 0 or more.")

    asked_for = []
    for word in arguments.names or TASKS:
        if word not in TASKS and word not in GROUPS:
            parser.error(f'unknown task or group "{word}". Choose from {", ".join([*GROUPS, *TASKS])}.')
        asked_for.extend(GROUPS.get(word, [word]))
    names = list(dict.fromkeys(asked_for))
    seeds = list(dict.fromkeys(arguments.seeds))

    for seed in seeds:
        for name in names:
            run_if_missing(name, seed, arguments.steps)
    print(summary(names, seeds, arguments.steps))


if __name__ == "__main__":
    main()
