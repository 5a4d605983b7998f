"""Show a policy at work, and report its scores.

A source is the recipe for a task's environments. A world is one simulation, with one agent or several, and a round is
one episode in each world of a batch.
"""

import itertools
import math
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from ppo.base import Episode, commands
from ppo.envs import EnvSource, Facts, probe
from ppo.playing.episodes import play_round
from ppo.playing.limits import cut_short_note
from ppo.playing.player import Player
from ppo.playing.results import Results, results_in_words, summarise
from ppo.playing.staging import Stage, Stager
from ppo.playing.video import check_video_path
from ppo.playing.viewing import USUAL_EPISODES, Viewing
from ppo.policy import Policy

MAX_LISTED = 16
"""A round of more episodes is reported in one line."""


def check_fit(policy: Policy, facts: Facts, name: str) -> None:
    """Refuse a task whose spaces, joints or observations are not those that the policy learned.

    `facts` are what making the task `name` has shown. A contract names the joints and observations, and an old policy
    has none.
    """
    policy.spaces.check_fits(facts.spaces, name)
    if policy.contract:
        # Only what the actor reads is compared. `task_spaces` says which parts were for the critic alone.
        learned = policy.contract.seen_by(policy.task_spaces)
        learned.check_names(facts.contract.seen_by(policy.task_spaces), name)


def watch(
    policy: Policy,
    source: EnvSource,
    viewing: Viewing,
    run: Path | None,
    say: Callable[[str], None],
    news: str | None = None,
) -> Results:
    """Play the episodes, and `say` how each went. The `run` folder gets a dated log, and the video if no window opens.

    `news` is a line about the task's files, for that log.
    """
    if viewing.video:
        check_video_path(viewing.video)
    # The user's environment is looked at in a child process, so that the copy that plays is the first in this one, and
    # starts clean. Gymnasium's, PyBullet's and our own tasks have no need, and one from Python may exist only here.
    facts = probe(source, is_apart=not (source.is_stock or source.is_from_python))
    check_fit(policy, facts, source.name)
    count = viewing.episodes
    if count is None:
        count = math.ceil(USUAL_EPISODES / facts.shape.worlds) * facts.shape.worlds
    viewing = replace(viewing, episodes=count)

    log = _Log(run, say)
    conditions = source.kwargs | source.attributes
    log.add(f"{source.name} with {conditions}: {viewing}" if conditions else f"{source.name}: {viewing}")
    if news:
        log.add(news)

    with log, tempfile.TemporaryDirectory() as scratch:
        spare_video = None  # Where to film if no window opens.
        if log.path:
            spare_video = log.path.with_suffix(".mp4")
        elif viewing.on_video:
            spare_video = Path(scratch, "video.mp4")
        with ExitStack() as stack:
            stage = Stager(source, facts, policy.spaces, stack, log.report).stage(viewing, spare_video)
            episodes = _play_and_report(stage, policy, viewing, count, log.report)
            warning = cut_short_note(episodes, stage.batch, policy, has_flags=commands.is_command)
        if warning:
            log.add(warning)
            print(warning, file=sys.stderr, flush=True)

        results = summarise(episodes)
        played = "1 episode" if count == 1 else f"{count} episodes"
        if stage.batch.rows_per_world > 1:
            played += f", {len(episodes)} agents' returns"
        log.report(f"{played}: {results_in_words(results)}")
        if stage.video and (log.path or viewing.video):
            log.report(f"Video: {stage.video}")
        if stage.video and viewing.on_video:
            viewing.on_video(stage.video)
    return results


def _play_and_report(
    stage: Stage, policy: Policy, viewing: Viewing, count: int, report: Callable[[str], None]
) -> list[Episode]:
    """Play `count` episodes, in rounds of one for each world of the batch. Returns one for each agent in each."""
    batch = stage.batch
    player = Player(policy.spaces, policy, viewing.stochastic, viewing.epsilon)
    episodes = []
    for done in range(0, count, batch.worlds):
        worlds = min(batch.worlds, count - done)
        played = play_round(batch, player, viewing.seed + done, worlds, stage.on_frame)
        episodes += played
        if batch.rows_per_world > 1:
            report(f"Episode {done + 1}: {'; '.join(map(_in_words, played))}")
        elif len(played) > MAX_LISTED:
            report(f"Episodes {done + 1} to {len(episodes)}: {results_in_words(summarise(played))}")
        else:
            for number, episode in enumerate(played, done + 1):
                report(f"Episode {number}: {_in_words(episode)}")
    return episodes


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
