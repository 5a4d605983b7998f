"""Show a policy at work, and report its scores.

A source is the recipe for a task's environments. A world is one simulation, with one agent or several, and a round is
one episode in each world of a batch.
"""

import itertools
import math
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ppo.base import Episode, commands
from ppo.envs import EnvSource, Facts, probe
from ppo.playing.entrants import Entrant
from ppo.playing.episodes import Onlookers, play_round, scores_by_world
from ppo.playing.limits import cut_short_note
from ppo.playing.player import Player
from ppo.playing.results import InfoMeans, Results, results_in_words, summarise
from ppo.playing.staging import Stage, Stager
from ppo.playing.tracing import Trace, check_trace_path, save_traces
from ppo.playing.video import check_video_path
from ppo.playing.viewing import USUAL_EPISODES, Viewing
from ppo.policy import Policy

MAX_LISTED = 16
"""A round of more episodes is reported in one line."""


class Played(NamedTuple):
    """What one subject's episodes came to."""

    results: Results
    scores_by_world: list[float]
    """One score for each seed, even where a world has several agents."""


def watch(
    subject: Policy | Entrant,
    source: EnvSource,
    viewing: Viewing,
    run: Path | None,
    say: Callable[[str], None],
    news: str | None = None,
) -> Results:
    """Play the episodes, and `say` how each went. The `run` folder gets a dated log, and the video if no window opens.

    A task that cannot be rendered gets the picture of its trace instead. `news` is a line about the task's files, for
    that log.
    """
    entrant = subject if isinstance(subject, Entrant) else Entrant("policy", policy=subject)
    if viewing.video:
        check_video_path(viewing.video)
    if viewing.trace:
        check_trace_path(viewing.trace)
    facts = probe_for_playing(source)
    entrant.check_fit(facts, source.name)
    viewing = replace(viewing, episodes=episode_count(viewing, facts, USUAL_EPISODES))
    player = entrant.player(facts.spaces, viewing.stochastic, viewing.epsilon)

    log = _Log(run, say)
    conditions = source.kwargs | source.attributes
    log.add(f"{source.name} with {conditions}: {viewing}" if conditions else f"{source.name}: {viewing}")
    if news:
        log.add(news)

    with log, tempfile.TemporaryDirectory() as scratch, ExitStack() as until_shown:
        spare_video = None  # Where to film if no window opens.
        if log.path:
            spare_video = log.path.with_suffix(".mp4")
        elif viewing.on_video:
            spare_video = Path(scratch, "video.mp4")
        with ExitStack() as stack:
            stage = Stager(source, facts, player.spaces, stack, log.report).stage(viewing, spare_video)
            is_unseen = viewing.render and stage.on_frame is None
            needs_picture = is_unseen and bool(log.path or viewing.on_picture)
            traces = []
            if viewing.trace or needs_picture:
                traces.append(until_shown.enter_context(closing(Trace(entrant.name, facts))))
            results = play_episodes(stage, player, viewing, traces, log.report, log.warn).results

        played = "1 episode" if viewing.episodes == 1 else f"{viewing.episodes} episodes"
        if stage.batch.rows_per_world > 1:
            played += f", {len(results['scores'])} agents' returns"
        log.report(f"{played}: {results_in_words(results)}")
        if stage.video and (log.path or viewing.video):
            log.report(f"Video: {stage.video}")
        if stage.video and viewing.on_video:
            viewing.on_video(stage.video)
        if traces:
            spare_picture = log.path.with_suffix(".png") if log.path else None
            picture = save_traces(traces, results["scores"], viewing.trace, spare_picture, log.report)
            if is_unseen and viewing.on_picture:
                viewing.on_picture(picture)
    return results


def probe_for_playing(source: EnvSource) -> Facts:
    """The facts about a task whose episodes are to be played.

    The user's environment is looked at in a child process, so that the copy that plays is the first in this one, and
    starts clean. Gymnasium's, PyBullet's and our own tasks have no need, and one from Python may exist only here.
    """
    return probe(source, is_apart=not (source.is_stock or source.is_from_python))


def episode_count(viewing: Viewing, facts: Facts, usual: int) -> int:
    """The episodes that were asked for, or else the `usual` number, rounded up to whole rounds."""
    return viewing.episodes or math.ceil(usual / facts.shape.worlds) * facts.shape.worlds


def play_episodes(
    stage: Stage,
    player: Player,
    viewing: Viewing,
    traces: Sequence[Trace],
    report: Callable[[str], None],
    warn: Callable[[str], None],
) -> Played:
    """Play the episodes, in rounds of one for each world of the batch, and `report` each round."""
    assert viewing.episodes is not None
    batch = stage.batch
    info = InfoMeans(batch.size)
    onlookers = Onlookers(on_frame=stage.on_frame, recorders=[info, *traces])
    episodes = []
    scores = []
    for done in range(0, viewing.episodes, batch.worlds):
        worlds = min(batch.worlds, viewing.episodes - done)
        played = play_round(batch, player, viewing.seed + done, worlds, onlookers)
        episodes += played
        scores += scores_by_world(batch, played)
        if batch.rows_per_world > 1:
            report(f"Episode {done + 1}: {'; '.join(map(_in_words, played))}")
        elif len(played) > MAX_LISTED:
            report(f"Episodes {done + 1} to {len(episodes)}: {results_in_words(summarise(played))}")
        else:
            for number, episode in enumerate(played, done + 1):
                report(f"Episode {number}: {_in_words(episode)}")
    warning = cut_short_note(episodes, batch, player, has_flags=commands.is_command)
    if warning:
        warn(warning)
    return Played(summarise(episodes, info.means()), scores)


def _in_words(episode: Episode) -> str:
    """Such as "score 3.50, 20 steps, success"."""
    text = f"score {episode.score:.2f}, {episode.length} steps"
    if episode.success is None:
        return text
    if episode.success in (0, 1):
        return f"{text}, {'success' if episode.success else 'failure'}"
    return f"{text}, success {episode.success:.0%}"


class _Log:
    """The lines of one evaluation. They are written into the run's folder when the `with` block ends."""

    def __init__(self, run: Path | None, say: Callable[[str], None]) -> None:
        self.path = _new_log_file(run) if run else None
        self._say = say
        self._lines: list[str] = []

    def add(self, line: str) -> None:
        self._lines.append(line)

    def report(self, line: str) -> None:
        """Add a line, and tell the user too."""
        self.add(line)
        self._say(line)

    def warn(self, line: str) -> None:
        """Add a line, and print it on standard error."""
        self.add(line)
        print(line, file=sys.stderr, flush=True)

    def __enter__(self) -> None:
        return

    def __exit__(self, *_: object) -> None:
        if self.path:
            self.path.write_text("\n".join(self._lines) + "\n", encoding="utf-8")


def _new_log_file(run: Path) -> Path | None:
    """Make an empty file with a name of its own, by the date and time. None in a run that is read-only."""
    stamp = f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
    for number in itertools.count(1):
        suffix = f"_{number}" if number > 1 else ""
        path = run / f"evaluation_{stamp}{suffix}.log"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        except OSError:
            break
        return path
    return None
