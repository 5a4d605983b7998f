"""Train one set of params on several seeds, side by side over the cores."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ppo.commands import command
from ppo.defaults import available_cores
from ppo.errors import InputError, RunError
from ppo.interrupts import Interrupts
from ppo.plan import Params, load_config, make_plan
from ppo.storage.locking import refuse_if_taken
from ppo.storage.run_folder import RunFolder


def train_seeds(
    params: Params, changes: Mapping[str, Any], seeds: Sequence[int], runs_dir: Path, flags: list[str]
) -> None:
    """Each seed is a `ppo train` of its own, named `EXP_NAME-seedN`, which can be resumed like any other."""
    if len(set(seeds)) < len(seeds):
        raise InputError("--seeds names a seed twice. Keep one.")
    config, given = make_plan(params, changes=changes).config, load_config(params, changes)[0].given()
    at_once = min(len(seeds), available_cores())
    if "num_workers" not in given and config.num_workers:
        share = min(config.num_workers, available_cores() // at_once)
        needs_workers = config.max_policy_lag or config.ray_address
        config = config if needs_workers else config.changed({"num_workers": share if share > 1 else 0})
    configs = [config.changed({"seed": seed, "exp_name": f"{config.exp_name}-seed{seed}"}) for seed in seeds]
    folders = [RunFolder.of(runs_dir, one) for one in configs]
    for folder in folders:
        refuse_if_taken(folder)

    with tempfile.TemporaryDirectory() as scratch:
        commands = {}
        for one in configs:
            (path := Path(scratch, f"{one.seed}.json")).write_text(json.dumps(one.as_params()))
            commands[f"seed {one.seed}"] = ["train", str(path), "--runs-dir", str(runs_dir), *flags]
        failed = [label for label, status in run_side_by_side(commands, at_once).items() if status]
    if failed:
        raise RunError(f"{', '.join(failed)} failed; the cause is above.")
    if "--quiet" not in flags:
        print(f"Compare them with: {command('compare', *(folder.path for folder in folders))}")


def run_side_by_side(commands: Mapping[str, Sequence[str]], at_once: int) -> dict[str, int]:
    """Run `ppo` commands, with each line of output under its label. Returns their exit statuses."""
    started: list[subprocess.Popen[str]] = []
    starting, is_stopping = threading.Lock(), False

    def run(label: str) -> int:
        with starting:
            if is_stopping:
                return 130
            process = subprocess.Popen(
                [sys.executable, "-m", "ppo", *commands[label]],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
            started.append(process)
        with process:
            for line in process.stdout or ():
                print(f"[{label}] {line}", end="", flush=True)
        return process.returncode

    with Interrupts(), ThreadPoolExecutor(at_once) as threads:
        try:
            return dict(zip(commands, threads.map(run, commands), strict=True))
        except KeyboardInterrupt:
            with starting:
                is_stopping = True
            for process in started:
                process.terminate()  # Each saves, and prints its own way back.
            raise
