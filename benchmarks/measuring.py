"""Time a whole process, and keep results as they arrive."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from ppo.storage.atomic import write_whole

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "benchmarks" / "results"


class Measured(NamedTuple):
    seconds: float
    peak_megabytes: float
    """Of the process and its children together, counting shared pages once."""
    output: str


def measure(*command: Any) -> Measured:
    with tempfile.TemporaryFile("w+") as output:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, cwd=ROOT)
        while True:
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.5)
                break
            with suppress(psutil.Error):
                sizes = [one.memory_full_info() for one in (process, *process.children(recursive=True))]
                peak = max(peak, sum(getattr(size, "pss", size.uss) for size in sizes))
        seconds = time.perf_counter() - began
        output.seek(0)
        if status:
            raise SystemExit(f"{command} failed:\n{output.read()}")
        return Measured(seconds, peak / 1e6, output.read())


def settings(**params: Any) -> list[str]:
    return [word for key, value in params.items() for word in ("--set", f"{key}={json.dumps(value)}")]


def load(name: str) -> dict[str, Any]:
    path = RESULTS / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def save(name: str, results: dict[str, Any]) -> None:
    RESULTS.mkdir(exist_ok=True)
    write_whole(RESULTS / f"{name}.json", (json.dumps(results, indent=1) + "\n").encode())


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)) + os.linesep
