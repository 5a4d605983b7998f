"""Start-up, saving, and whether a run grows dearer as it grows longer. Arguments name the parts to repeat."""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np

from benchmarks.measuring import load, measure, save, settings, table
from ppo import Agent
from ppo.run.listeners.saves import Saves
from ppo.storage.log_reader import read_log


def start_up() -> dict[str, float]:
    evaluate = (sys.executable, "evaluate.py", "runs/Pendulum-v1/pretrained", "--no-render")
    pairs = [(measure(*evaluate).seconds, measure(sys.executable, "-c", "import tensorflow").seconds) for _ in range(3)]
    ours, tensorflow = map(median, zip(*pairs, strict=True))
    return {"evaluate.py --no-render, s": ours, "import tensorflow, s": tensorflow, "their ratio": ours / tensorflow}


def one_iteration() -> dict[str, float]:
    """Medians of five turns each."""
    with tempfile.TemporaryDirectory() as runs:
        (params := Path(runs, "params.json")).write_text('{"ENV_ID": "Pendulum-v1", "NUM_ITERATIONS": 1}')
        commands = ("-m", "ppo", "train", params, "--runs-dir", runs), ("-c", "import tensorflow, keras")
        turns = [[measure(sys.executable, *command)[:2] for command in commands] for _ in range(5)]
    ours, imports = np.median(turns, axis=0)
    rows = {"one iteration": ours, "import tensorflow, keras": imports, "one iteration / import": ours / imports}
    return {f"{name}, {unit}": row[at] for name, row in rows.items() for at, unit in enumerate(("s", "MB"))}


def growth() -> dict[str, float]:
    """CartPole cut at 10 steps, so that the score log grows as fast as any will."""
    figures = {}
    for iterations in (60, 600):
        with tempfile.TemporaryDirectory() as runs:
            params = {"NUM_ITERATIONS": iterations, "TOTAL_STEPS": None, "EPISODE_STEPS": 2048, "EXP_NAME": "run"}
            params |= {"MAX_EPISODE_STEPS": 10, "PLOT_INTERVAL": 20, "SAVE_EVERY": 20, "EVAL_EVERY": 20}
            measured = measure(sys.executable, "train.py", "cartpole", "--runs-dir", runs, *settings(**params))
            ends = read_log(Path(runs, "CartPole-v1", "run", "loss_logs.csv"), ["seconds"])["seconds"]
        figures[f"MB after {iterations} iterations"] = measured.peak_megabytes
        figures[f"ms for each of the last 40 of {iterations}"] = 1000 * np.diff(ends)[-40:].mean()
    return figures


def saving() -> dict[str, float]:
    """Every save of a default run, the first, the last and each new best included."""
    durations, original = [], Saves._save

    def timed(saves: Saves) -> None:
        began = time.perf_counter()
        original(saves)
        durations.append(time.perf_counter() - began)

    with tempfile.TemporaryDirectory() as runs, mock.patch.object(Saves, "_save", timed):
        began = time.perf_counter()
        Agent({"ENV_ID": "Pendulum-v1"}, train_history_path=runs, quiet=True).train()
        seconds = time.perf_counter() - began
    return {"ms a save": 1000 * median(durations), "saving, % of a default run": 100 * sum(durations) / seconds}


if __name__ == "__main__":
    results, parts = load("overheads"), {part.__name__: part for part in (start_up, one_iteration, growth, saving)}
    for part in sys.argv[1:] or parts:
        save("overheads", results := results | {name: round(float(value), 2) for name, value in parts[part]().items()})
    print(table(["Figure", "Value"], list(results.items())))
