"""The time, size and memory of `ppo evaluate --trace`, on tasks whose own steps cost next to nothing. For Linux.

python -m benchmarks.traces
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from benchmarks.measuring import table


class Still(gymnasium.Env):
    """Shows the same random observation for ever. One with several axes is an image."""

    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, shape: list[int]) -> None:
        is_image = len(shape) > 1
        self.observation_space = gymnasium.spaces.Box(0, 255, tuple(shape), np.uint8 if is_image else np.float32)
        self._observation = self.observation_space.sample()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        return self._observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        return self._observation, float(action[0]), False, False, {"cost": float(action[0])}


def rule(observation: Any) -> list[float]:
    return [0.123456]


class Case(NamedTuple):
    shape: list[int]
    steps: int


CASES = {
    "4 numbers": Case([4], 1_000_000),
    "100,000 numbers": Case([100_000], 10_000),
    "An image of 84 by 84 by 3": Case([84, 84, 3], 10_000),
}


def measure(case: Case) -> list[str]:
    """The steps, the seconds of processor time, the CSV's size and the peak memory, as a table's cells."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.csv")
        command = [sys.executable, "-m", "ppo", "evaluate", f"{__file__}:rule", "--episodes", "1", "--trace", trace]
        command += ["--set", f"ENV_ID={__file__}:Still", "--set", f"ENV_KWARGS.shape={json.dumps(case.shape)}"]
        command += ["--max-episode-steps", str(case.steps), "--no-render"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, _, usage = os.wait4(process.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime
        size = trace.stat().st_size
    return [f"{case.steps:,}", f"{seconds:.0f}", f"{size / 1e6:.1f} MB", f"{usage.ru_maxrss / 1e3:.0f} MB"]


if __name__ == "__main__":
    rows = [[name, *measure(case)] for name, case in CASES.items()]
    print(table(["Observation", "Steps", "Seconds of one core", "CSV", "Memory"], rows))
