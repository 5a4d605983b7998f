"""Train one set of params on several seeds, side by side over the cores."""

import json
import sys
import zlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ppo.base import InputError, Interrupts, RunError, command
from ppo.base.machine import available_cores
from ppo.base.processes import Process, side_by_side
from ppo.config import Config, Is, by_field, fields_that, key_of
from ppo.config.given import Params
from ppo.run.planning import load_config, make_plan
from ppo.storage import RunFolder, refuse_if_taken, write_whole

SAVE_SECONDS = 60.0
"""How long an interrupted seed may take to save."""


def train_seeds(
    params: Params, changes: Mapping[str, Any], seeds: Sequence[int], runs_dir: Path, eager: bool, quiet: bool
) -> None:
    """Each seed is a run of its own, named `EXP_NAME-seedN`, which is resumed if it exists with these params."""
    if len(set(seeds)) < len(seeds):
        raise InputError("--seeds names a seed twice. Keep one.")
    config = make_plan(params, changes=changes).config
    given = load_config(params, changes)[0].given()
    at_once = min(len(seeds), available_cores())
    shared = by_field(changes)
    if "num_workers" not in given and config.num_workers and not (config.max_policy_lag or config.ray_address):
        share = min(config.num_workers, available_cores() // at_once)
        shared["num_workers"] = share if share > 1 else 0
    # A name made of the date is remembered until every seed has finished, so that the same command finds it again.
    command_id = zlib.crc32(json.dumps([seeds, _essentials(config)]).encode())
    unfinished = RunFolder.of(runs_dir, config).path.with_name(f".seeds-{command_id:08x}")
    name = unfinished.read_text("utf-8") if "exp_name" not in given and unfinished.exists() else config.exp_name
    configs = [config.changed({"seed": seed, "exp_name": f"{name}-seed{seed}"}) for seed in seeds]
    folders = [RunFolder.of(runs_dir, one) for one in configs]
    for one, folder in zip(configs, folders, strict=True):
        if not (folder.config_path.exists() and _essentials(folder.read_config()) == _essentials(one)):
            refuse_if_taken(folder)
    unfinished.parent.mkdir(parents=True, exist_ok=True)
    if "exp_name" not in given:
        write_whole(unfinished, str(name).encode())

    def start(one: Config) -> Process:
        train = partial(_train, params, shared, runs_dir, eager, quiet)
        return Process(lambda: train, grace=SAVE_SECONDS, label=f"seed {one.seed}")

    failed = []
    try:
        with Interrupts() as interrupts, closing(side_by_side(start, configs, at_once, calls_each=1)) as runs:
            try:
                for seed, run in zip(seeds, runs, strict=True):
                    if error := run.exception():
                        print(f"[seed {seed}] error: {error}", flush=True)
                        failed.append(f"seed {seed}")
            finally:
                interrupts.stopping()
    except KeyboardInterrupt:
        waiting = [str(seed) for seed, folder in zip(seeds, folders, strict=True) if not folder.config_path.exists()]
        unstarted = f" Not started: seed {', '.join(waiting)}." if waiting else ""
        print(f"Interrupted.{unstarted} The same command finishes all the seeds.", file=sys.stderr)
        raise
    if failed:
        raise RunError(f"{', '.join(failed)} failed; the cause is above. The same command tries again.")
    unfinished.unlink(missing_ok=True)
    if not quiet:
        print(f"Compare them with: {command('compare', *(folder.path for folder in folders))}")


def _train(params: Params, changes: dict[str, Any], runs_dir: Path, eager: bool, quiet: bool, config: Config) -> None:
    from ppo.agent import Agent

    if (folder := RunFolder.of(runs_dir, config)).config_path.exists():
        Agent.resume(folder.path, eager=eager, quiet=quiet).train()
    else:
        plan = make_plan(params, changes=changes | {"seed": config.seed, "exp_name": config.exp_name})
        Agent(plan, train_history_path=runs_dir, eager=eager, quiet=quiet).train()


def _essentials(config: Config) -> dict[str, Any]:
    """The params that decide what is learned, but for the seed."""
    return config.as_params() | dict.fromkeys(map(key_of, fields_that(Is.INCIDENTAL)))
