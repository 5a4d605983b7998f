"""What each part buys: a least-squares fit to the stored runs of a balanced design. `docs/ablation.md` has the method.

It trains nothing, since the parts that lost are not in ppo.
"""

from typing import Any

import numpy as np

from benchmarks.measuring import load, table


def effects(runs: list[dict[str, Any]], measure: str) -> dict[str, tuple[float, float]]:
    """Of one task's runs: each part's effect and its standard error, in percent of their mean score."""
    parts = sorted({part for run in runs for part in run["with"]})
    design = np.array([[part in run["with"] for part in parts] + [True] for run in runs], float)
    scores = np.array([run[measure] for run in runs], float)
    fit, (residual,), *_ = np.linalg.lstsq(design, 100 * scores / scores.mean())
    errors = np.sqrt(residual / (len(runs) - len(fit)) * np.diag(np.linalg.inv(design.T @ design)))
    return {part: (fit[index], errors[index]) for index, part in enumerate(parts)}


def pooled(tasks: list[dict[str, tuple[float, float]]], part: str) -> str:
    sizes, errors = np.array([task[part] for task in tasks if part in task]).T
    return f"{sizes.mean():+.0f} ± {np.linalg.norm(errors) / len(errors):.0f}"


def report() -> None:
    runs = load("ablation")["runs"]
    tasks = {name: [run for run in runs if run["task"] == name] for name in sorted({run["task"] for run in runs})}
    final, training = ([effects(own, measure) for own in tasks.values()] for measure in ("final", "training"))
    rows = [
        [
            part,
            pooled(final, part),
            pooled(training, part),
            *(pooled([one], part) if part in one else "" for one in training),
        ]
        for part in sorted({part for task in final for part in task})
    ]
    print(table(["Part", "Final", "Training", *tasks], rows))


if __name__ == "__main__":
    report()
