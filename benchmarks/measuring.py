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
    """Of the process and its children together, counting shared pages once. Within 3%."""
    output: str


def measure(*command: Any) -> Measured:
    with tempfile.TemporaryFile("w+") as output:
        began, peak, resident_at_peak = time.perf_counter(), 0, 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, cwd=ROOT)
        while True:
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.1)
                break
            with suppress(psutil.Error):
                # Sorting out shared pages stalls a process, so it is done only when memory has grown.
                family = (process, *process.children(recursive=True))
                if (resident := sum(one.memory_info().rss for one in family)) > 1.03 * resident_at_peak:
                    sizes = [one.memory_full_info() for one in family]
                    peak, resident_at_peak = max(peak, sum(getattr(s, "pss", s.uss) for s in sizes)), resident
        seconds = time.perf_counter() - began
        output.seek(0)
        if status:
            raise SystemExit(f"{command} failed:\n{output.read()}")
        return Measured(seconds, peak / 1e6, output.read())


def last_line(*command: Any) -> Any:
    """Run a command that ends by printing a line of JSON, and return what that holds."""
    return json.loads(measure(*command).output.splitlines()[-1])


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
