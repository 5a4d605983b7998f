"""Train one set of params on several seeds, side by side over the cores."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ppo.base import InputError, Interrupts, RunError, command
from ppo.base.processes import Process, side_by_side
from ppo.config import Config
from ppo.config.defaults import available_cores
from ppo.run.plan import Params, load_config, make_plan
from ppo.storage import RunFolder, refuse_if_taken

SAVE_SECONDS = 60.0
"""How long an interrupted seed may take to save."""


def train_seeds(
    params: Params, changes: Mapping[str, Any], seeds: Sequence[int], runs_dir: Path, eager: bool, quiet: bool
) -> None:
    """Each seed is a run of its own, named `EXP_NAME-seedN`, which can be resumed like any other."""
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

    def start(one: Config) -> Process:
        return Process(lambda: partial(_train, runs_dir, eager, quiet), grace=SAVE_SECONDS, label=f"seed {one.seed}")

    failed = []
    with Interrupts(), closing(side_by_side(start, configs, at_once, calls_each=1)) as runs:
        for seed, run in zip(seeds, runs, strict=True):
            if error := run.exception():
                print(f"[seed {seed}] error: {error}", flush=True)
                failed.append(f"seed {seed}")
    if failed:
        raise RunError(f"{', '.join(failed)} failed; the cause is above.")
    if not quiet:
        print(f"Compare them with: {command('compare', *(folder.path for folder in folders))}")


def _train(runs_dir: Path, eager: bool, quiet: bool, config: Config) -> None:
    from ppo.agent import Agent

    Agent(config, train_history_path=runs_dir, eager=eager, quiet=quiet).train()
