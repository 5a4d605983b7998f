"""Record episodes into a folder of TFRecord shards, adding to what it holds."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from ppo.base import InputError, Interrupts, Snapshot
from ppo.playing import has_display
from ppo.reporting.console import Status, open_console
from ppo.reporting.pace import Pace
from ppo.storage import PARTIAL, holds_anything, lock, move
from ppo.tools.collect_options import Options, resolve
from ppo.tools.recording import Job, episodes_from
from ppo.trajectories.catalogue import NAME, Catalogue
from ppo.trajectories.schema import fields_of


def collect(
    options: Options,
    out: Path,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    episodes_per_file: int = 500,
    workers: int = 0,
    debug: bool = False,
) -> None:
    """Add that many `episodes`, or whole episodes until there are that many more `steps`."""
    if (steps is None) == (episodes is None):
        raise InputError("give either --steps or --episodes.")
    job, behaviour = resolve(options)
    fields_of(job.spaces)
    console = open_console(quiet=False)
    if not (out / NAME).exists() and holds_anything(out):
        raise InputError(f"--out {out} holds other files. Name a new folder, or an earlier collection.")
    out.mkdir(parents=True, exist_ok=True)
    with lock(out, "another collector", "--out"), Interrupts() as interrupts:
        catalogue = _open(out, job)
        # Seeds only ever rise within a folder, so no episode is played twice.
        first_seed = max([seed, *(shard["seed"] + shard["episodes"] for shard in catalogue.shards)])
        if debug:
            job, workers = replace(job, in_window=has_display()), 0
            resolved = {"environment": catalogue.environment, "policy": behaviour, "seed": first_seed}
            console.say(json.dumps(resolved | {"assets": list(map(str, job.source.assets))}, indent=2))
            console.say(str(job.spaces) + ("" if job.in_window else "\nNo window can open here to show it."))
        console.say(f"Collecting {job.source.name} into {out}, from seed {first_seed}.")

        from ppo.trajectories.shards import ShardWriter

        first_id, done, score_sum, pace = catalogue.total("episodes"), 0, 0.0, Pace()
        writer = ShardWriter(catalogue, episodes_per_file, behaviour)
        try:
            with closing(episodes_from(job, first_seed, workers)) as played:
                for count, episode in enumerate(played, 1):
                    with interrupts.held():
                        writer.add(episode | {"episode_id": np.array(first_id + count - 1)})
                    pace.add(length := len(episode["steps/reward"]) - 1)
                    done, score_sum = done + length, score_sum + float(episode["score"])
                    expected = steps or done * (episodes or 0) // count
                    console.show_status(Status(done, max(expected, done), score_sum / count, None, pace.rate))
                    if count == episodes or done >= (steps or np.inf):
                        break
        finally:
            interrupts.stopping()
            writer.close()
            console.end_status()
            totals = f"{catalogue.total('episodes'):,} episodes and {catalogue.total('steps'):,} steps"
            score = catalogue.score()
            console.say(f"{out} holds {totals}" + (f", with a mean score of {score['mean']:,.2f}." if score else "."))


def _open(out: Path, job: Job) -> Catalogue:
    source = job.source
    limit = source.cut_at or source.max_episode_steps
    environment: Snapshot = {"id": source.name, "kwargs": source.kwargs, "max_episode_steps": limit}
    environment |= {"wrappers": source.recorded_wrappers} if source.wrappers else {}
    environment |= {"attributes": source.attributes} if source.attributes else {}
    catalogue = Catalogue.read(out) if (out / NAME).exists() else Catalogue(out, environment, job.spaces)
    if not catalogue.shards:
        catalogue = Catalogue(out, environment, job.spaces)
    if catalogue.environment != environment or fields_of(catalogue.spaces) != fields_of(job.spaces):
        raise InputError(
            f"{out} holds episodes of {json.dumps(catalogue.environment)} with {catalogue.spaces}, "
            f"not of {json.dumps(environment)} with {job.spaces}. Choose another --out."
        )
    last = len(catalogue.shards) - 1
    if catalogue.partial_path(last).exists():  # Killed between listing a shard and putting it in place.
        move(catalogue.partial_path(last), catalogue.path(last))
    if catalogue.path(last + 1).exists():
        raise InputError(f"{catalogue.path(last + 1)} is not listed in {NAME}. Move it away, or choose another --out.")
    for leftover in out.glob(f"{PARTIAL}*"):
        leftover.unlink()
    catalogue.write()
    catalogue.write_for_tfds()
    return catalogue
