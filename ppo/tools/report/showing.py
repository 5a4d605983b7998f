"""Play a run's policy for its page: beside its baseline for the traces, and into a video if the task can render."""

import math
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from ppo.base import InputError, RunError
from ppo.config import FROM_PYTHON
from ppo.envs import EnvSource, Facts
from ppo.playing import Entrant, Onlookers, Viewing, play_round
from ppo.playing.entrants import RANDOM
from ppo.playing.staging import Stager
from ppo.playing.tracing.picture import draw_traces, typical_and_worst
from ppo.playing.watching import episode_count, probe_for_playing
from ppo.reporting.verdict import short_name
from ppo.storage.verdict import Verdict
from ppo.tools.evaluate import Subject
from ppo.tools.lineup import Lineup
from ppo.tools.ranking import Contest, play_all

EPISODES = 10
VIDEO_SECONDS = 10
"""The longest video, which keeps the page small enough for an email."""


class Note(NamedTuple):
    """A sentence for the page, and its cause for standard error alone. An error may quote the user's secrets."""

    text: str
    cause: str = ""


class Showing(NamedTuple):
    """What playing the policy has given."""

    pictures: dict[str, bytes]
    """The PNG of each episode that is shown, by its heading."""
    video: bytes | None
    verdict: Verdict | None
    """The comparison on these episodes, if one was asked for."""
    notes: list[Note]


def show(subject: Subject, changes: Mapping[str, Any], steps: int, needs_verdict: bool) -> Showing:
    """Play the run's task, with these `changes` to it. `steps` are those that the policy has trained for."""
    subject.warn_if_files_changed()
    source = subject.source(changes)
    facts = probe_for_playing(source)
    policy = Entrant("policy", policy=subject.policy)
    policy.check_fit(facts, source.name)
    video = _film(policy, source, facts)

    notes: list[Note] = []
    baseline = _baseline(subject, notes)
    with ExitStack() as stack:
        try:
            played, traces = _play(policy, baseline, source, facts, stack, needs_verdict)
        except (InputError, RunError) as error:
            if baseline is None:
                raise
            baseline = None
            played, traces = _play(policy, baseline, source, facts, stack, needs_verdict)
            notes.append(Note("The baseline is not drawn, since it failed.", str(error)))
        drawn = traces if baseline else traces[:1]  # Random play would only hide the policy's lines.
        episodes = typical_and_worst(played[0].results["scores"])
        pictures = {shown.heading: draw_traces(drawn, [shown]) for shown in episodes}

    verdict = None
    if needs_verdict:
        verdict = Verdict(
            steps=steps,
            baseline=baseline.name if baseline else None,
            seeds=list(range(0, len(played[0].scores_by_world), facts.shape.worlds)),
            scores=played[0].scores_by_world,
            baseline_scores=played[1].scores_by_world,
        )
    return Showing(pictures, video, verdict, notes)


def _play(
    policy: Entrant, baseline: Entrant | None, source: EnvSource, facts: Facts, stack: ExitStack, needs_verdict: bool
) -> Contest:
    """Trace the policy, and then the baseline. Random play takes that one's place only if a verdict needs it."""
    rival = baseline or (Entrant(RANDOM) if needs_verdict else None)
    entrants = [policy, rival] if rival else [policy]
    viewing = Viewing(episode_count(Viewing(), facts, EPISODES), render=False)
    return play_all(Lineup(entrants, source), facts, viewing, stack, is_traced=True)


def _baseline(subject: Subject, notes: list[Note]) -> Entrant | None:
    """The run's baseline, from the run's copy of its file if that is gone. If it cannot be had, a note says so."""
    assert subject.run is not None
    config = subject.run.config
    name = config.changed(subject.run.files.place().enter(config).params).baseline
    if not name or name.lower() == RANDOM:
        return None
    if name == FROM_PYTHON:
        notes.append(Note("The baseline is not drawn, since it was passed in Python."))
        return None
    try:
        found = Entrant.find(name, "BASELINE")
    except InputError as error:
        notes.append(Note("The baseline is not drawn, since it could not be loaded.", str(error)))
        return None
    return Entrant(short_name(name), policy=found.policy, rule=found.rule)


def _film(policy: Entrant, source: EnvSource, facts: Facts) -> bytes | None:
    """An .mp4 of the start of the first episode, or None if the task cannot be filmed here."""
    player = policy.player(facts.spaces)
    with tempfile.TemporaryDirectory() as scratch:
        video = Path(scratch, "video.mp4")
        with ExitStack() as stack:
            try:
                stage = Stager(source, facts, player.spaces, stack, print).stage(Viewing(video=video), None)
            except InputError:
                return None
            steps = math.ceil(VIDEO_SECONDS * stage.batch.steps_per_second)
            play_round(stage.batch, player, 0, worlds=1, onlookers=Onlookers(on_frame=stage.on_frame), max_steps=steps)
        return video.read_bytes()
