"""Get a collection's folder ready for more episodes, whether it is new, whole, or left by a killed collector.

A collection is a folder of shards, which are TFRecord files of episodes. Its catalogue is the file `NAME`, which lists
them and says which environment they come from.
"""

import json
from pathlib import Path

from ppo.base import InputError, Snapshot
from ppo.envs import EnvSource
from ppo.storage import PARTIAL, holds_anything, move
from ppo.tools.collect.recording import Job
from ppo.trajectories.catalogue import NAME, Catalogue
from ppo.trajectories.schema import fields_of


def make_folder(out: Path) -> None:
    """Make the folder if it is missing. Raises `InputError` if it holds something other than a collection."""
    is_collection = (out / NAME).exists()
    if not is_collection and holds_anything(out):
        raise InputError(f"--out {out} holds other files. Name a new folder, or an earlier collection.")
    out.mkdir(parents=True, exist_ok=True)


def open_catalogue(out: Path, job: Job) -> Catalogue:
    """The catalogue in `out`, or a new one. Raises `InputError` if it lists episodes of another environment."""
    environment = _environment_record(job.source)
    catalogue = Catalogue.read(out) if (out / NAME).exists() else None
    if catalogue is None or not catalogue.shards:  # With no episodes yet, it may change its environment.
        catalogue = Catalogue(out, environment, job.spaces)
    if catalogue.environment != environment or fields_of(catalogue.spaces) != fields_of(job.spaces):
        raise InputError(
            f"{out} holds episodes of {json.dumps(catalogue.environment)} with {catalogue.spaces}, "
            f"not of {json.dumps(environment)} with {job.spaces}. Choose another --out."
        )
    _recover_from_kill(catalogue)
    catalogue.write()
    catalogue.write_for_tfds()  # The files by which TensorFlow Datasets reads the folder.
    return catalogue


def next_seed(catalogue: Catalogue) -> int:
    """The lowest seed above all that a collection has played. Seeds only rise, so no episode is played twice."""
    return max((shard["seed"] + shard["episodes"] for shard in catalogue.shards), default=0)


def _environment_record(source: EnvSource) -> Snapshot:
    """What a catalogue records of the environment that its episodes come from."""
    record: Snapshot = {
        "id": source.name,
        "kwargs": source.kwargs,
        # `cut_at` is a limit that the user has put in place of the task's own.
        "max_episode_steps": source.cut_at or source.max_episode_steps,
    }
    if source.wrappers:
        record["wrappers"] = source.recorded_wrappers
    if source.attributes:
        record["attributes"] = source.attributes
    return record


def _recover_from_kill(catalogue: Catalogue) -> None:
    """Put in place a shard that was listed just before a kill, and delete the files that were half written.

    A shard is written under a hidden, partial name, then listed in the catalogue, and only then given its real name.
    """
    last = len(catalogue.shards) - 1
    if catalogue.partial_path(last).exists():
        move(catalogue.partial_path(last), catalogue.path(last))
    unlisted = catalogue.path(last + 1)
    if unlisted.exists():
        raise InputError(f"{unlisted} is not listed in {NAME}. Move it away, or choose another --out.")
    for leftover in catalogue.folder.glob(f"{PARTIAL}*"):
        leftover.unlink()
