"""The steps of collecting: check the flags, open the folder, and write episodes until there are enough.

A collection is a folder of shards, which are TFRecord files of episodes. Its catalogue is the file that lists them.
"""

import json
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ppo.base import InputError, Interrupts, Snapshot
from ppo.playing import has_display
from ppo.reporting.console import Console, Status, open_console
from ppo.reporting.pace import Pace
from ppo.storage import lock
from ppo.tools.collect.folder import make_folder, next_seed, open_catalogue
from ppo.tools.collect.recording import Job, RecordedEpisode, episodes_from
from ppo.tools.collect.resolving import resolve
from ppo.tools.collect_options import Options
from ppo.trajectories.catalogue import Catalogue
from ppo.trajectories.schema import fields_of


@dataclass
class _Progress:
    """How far one command has come. Its goal is a number of steps or a number of episodes, and the other is None."""

    wanted_steps: int | None
    wanted_episodes: int | None
    pace: Pace
    steps: int = 0
    episodes: int = 0
    score_sum: float = 0.0

    def add(self, episode: RecordedEpisode) -> None:
        """Count an episode that has been written."""
        length = len(episode["steps/reward"]) - 1  # The last row holds only the final observation.
        self.pace.add(length)
        self.steps += length
        self.episodes += 1
        self.score_sum += float(episode["score"])

    @property
    def is_done(self) -> bool:
        if self.wanted_steps:
            return self.steps >= self.wanted_steps
        return self.episodes == self.wanted_episodes

    def status(self) -> Status:
        """The line of progress. With a goal in episodes, the steps to come are judged by the episodes so far."""
        if self.wanted_episodes:
            expected_steps = self.steps * self.wanted_episodes // self.episodes
        else:
            expected_steps = self.wanted_steps or 0
        return Status(
            steps=self.steps,
            total_steps=max(expected_steps, self.steps),
            score=self.score_sum / self.episodes,
            success_rate=None,
            steps_per_second=self.pace.rate,
        )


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
    """Add that many `episodes` to the collection in `out`, or whole episodes until it has that many more `steps`.

    `workers` processes play them, or this one if that is 0. `debug` prints the settings, and plays in a window.
    """
    if (steps is None) == (episodes is None):
        raise InputError("give either --steps or --episodes.")
    job, policy_record = resolve(options)
    fields_of(job.spaces)  # It refuses spaces that cannot be stored, before anything is written.
    console = open_console(quiet=False)
    make_folder(out)

    with lock(out, "another collector", "--out"), Interrupts() as interrupts:
        catalogue = open_catalogue(out, job)
        first_seed = max(seed, next_seed(catalogue))
        if debug:
            job = replace(job, in_window=has_display())
            workers = 0
            _show_settings(console, job, catalogue, policy_record, first_seed)
        console.say(f"Collecting {job.source.name} into {out}, from seed {first_seed}.")

        from ppo.trajectories.shards import ShardWriter  # It imports TensorFlow, which takes seconds.

        first_id = catalogue.total("episodes")
        progress = _Progress(wanted_steps=steps, wanted_episodes=episodes, pace=Pace())
        writer = ShardWriter(catalogue, episodes_per_file, policy_record)
        try:
            with closing(episodes_from(job, first_seed, workers)) as played:
                for episode_id, episode in enumerate(played, first_id):
                    with interrupts.held():
                        writer.add(episode | {"episode_id": np.array(episode_id)})
                    progress.add(episode)
                    console.show_status(progress.status())
                    if progress.is_done:
                        break
        finally:
            # So that another Ctrl-C does not lose the shard that is being closed.
            interrupts.hold_from_now()
            writer.close()
            console.end_status()
            console.say(_contents(catalogue))


def _show_settings(console: Console, job: Job, catalogue: Catalogue, policy_record: Snapshot, first_seed: int) -> None:
    """Print what `--debug` shows: what the flags came to, and the spaces."""
    settings = {
        "environment": catalogue.environment,
        "policy": policy_record,
        "seed": first_seed,
        "assets": [str(folder) for folder in job.source.assets],
    }
    console.say(json.dumps(settings, indent=2))
    window_note = "" if job.in_window else "\nNo window can open here to show it."
    console.say(f"{job.spaces}{window_note}")


def _contents(catalogue: Catalogue) -> str:
    """A sentence on all that a collection holds."""
    totals = f"{catalogue.total('episodes'):,} episodes and {catalogue.total('steps'):,} steps"
    score = catalogue.score()
    if score is None:
        return f"{catalogue.folder} holds {totals}."
    return f"{catalogue.folder} holds {totals}, with a mean score of {score['mean']:,.2f}."
