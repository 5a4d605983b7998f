"""Show a policy at work: in a window, in a video, or as numbers alone."""

import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from ppo.base import Episode, InputError, commands
from ppo.envs import EnvSource, Facts, RealBatch, as_bad_input, blame, open_batch, probe
from ppo.playing import mujoco_graphics
from ppo.playing.episodes import play_round
from ppo.playing.limits import cut_short_note
from ppo.playing.player import Player
from ppo.playing.results import Results, describe, summarise
from ppo.playing.video import check_video_path, filming
from ppo.playing.window import has_display, pacer
from ppo.policy import Policy
from ppo.spaces import Spaces

USUAL_EPISODES, MAX_LISTED = 5, 16


@dataclass(frozen=True)
class Viewing:
    episodes: int | None = None
    """By default `USUAL_EPISODES`, rounded up to fill a vector's rows."""
    seed: int = 0
    """Episode i, counted from 0, has the seed `seed + i`. So has a vector's round that starts with it."""
    stochastic: bool = False
    epsilon: float = 0.0
    render: bool = True
    video: Path | None = None
    on_video: Callable[[Path], None] | None = None
    """Shows a finished video. With it, no window opens."""

    def __str__(self) -> str:
        return f"{self.episodes} episodes from seed {self.seed}, stochastic {self.stochastic}, epsilon {self.epsilon:g}"


def check_fit(policy: Policy, facts: Facts, name: str) -> None:
    """Refuse a task whose spaces, joints or observations are not those that the policy learned."""
    policy.spaces.check_fits(facts.spaces, name)
    if policy.contract:
        policy.contract.seen_by(policy.task_spaces).check_names(facts.contract.seen_by(policy.task_spaces), name)


def watch(
    policy: Policy,
    source: EnvSource,
    viewing: Viewing,
    run: Path | None,
    say: Callable[[str], None],
    news: str | None = None,
) -> Results:
    """Play and report the episodes. The `run` folder gets a dated log, and the video if there is no display.

    `news` is a line about the task's files, for that log.
    """
    if viewing.video:
        check_video_path(viewing.video)
    # Apart, so that the copy that plays is the first in this process, and starts from a clean world.
    facts = probe(source, is_apart=not (source.is_stock or source.is_from_python))
    check_fit(policy, facts, source.name)
    rows = facts.shape.worlds
    has_agents = facts.shape.rows_per_world > 1
    count = USUAL_EPISODES + -USUAL_EPISODES % rows if viewing.episodes is None else viewing.episodes
    log, viewing = _new_log(run), replace(viewing, episodes=count)
    conditions = source.kwargs | source.attributes
    lines = [f"{source.name}{f' with {conditions}' if conditions else ''}: {viewing}"]
    lines += [news] if news else []
    scratch = tempfile.TemporaryDirectory()
    spare_video = log.with_suffix(".mp4") if log else Path(scratch.name, "video.mp4") if viewing.on_video else None

    def report(line: str) -> None:
        lines.append(line)
        say(line)

    try:
        with ExitStack() as stack:
            batch, on_frame, video = _stage(source, facts, policy.spaces, viewing, spare_video, stack, report)
            episodes, player = [], Player(policy.spaces, policy, viewing.stochastic, viewing.epsilon)
            for index in range(0, count, rows):
                played = play_round(batch, player, viewing.seed + index, min(rows, count - index), on_frame)
                episodes += played
                outcomes = [_outcome(episode) for episode in played]
                if len(played) > MAX_LISTED and not has_agents:
                    report(f"Episodes {index + 1} to {len(episodes)}: {describe(summarise(played))}")
                else:
                    for number, text in enumerate(["; ".join(outcomes)] if has_agents else outcomes, index + 1):
                        report(f"Episode {number}: {text}")
            cut = cut_short_note(episodes, batch, policy, has_flags=commands.is_command)
        if cut:
            lines.append(cut)
            print(cut, file=sys.stderr, flush=True)
        results = summarise(episodes)
        each = f", {len(episodes)} agents' returns" if has_agents else ""
        report(f"{count} episode{'s' * (count > 1)}{each}: {describe(results)}")
        if video and (log or viewing.video):
            report(f"Video: {video}")
        if video and viewing.on_video:
            viewing.on_video(video)
        return results
    finally:
        scratch.cleanup()
        if log:
            log.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _stage(
    source: EnvSource,
    facts: Facts,
    spaces: Spaces,
    viewing: Viewing,
    spare: Path | None,
    stack: ExitStack,
    report: Callable[[str], None],
) -> tuple[RealBatch, Callable[[], None], Path | None]:
    """The environment, what to do at each of its steps, and its video: the one asked for, or else at `spare`."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    video = viewing.video

    def made(mode: str | None) -> RealBatch:
        with as_bad_input(source.name, kwargs=source.kwargs):
            return open_batch(source, spaces, mode)

    if viewing.render and not video:
        # An environment that the caller made cannot be given a window afterwards.
        is_windowed = getattr(source.lent, "render_mode", None) == "human"
        can_open = facts.asks_for_window or "human" in facts.render_modes
        if is_windowed or (source.lent is None and can_open and has_display() and not viewing.on_video):
            with suppress(InputError):  # Some wrappers need pictures, and refuse a window. Those are filmed.
                batch = made("human")
                if batch.render_mode == "human" or facts.asks_for_window:
                    return stack.enter_context(batch), pacer(batch.steps_per_second), None
                batch.close()
        video = spare
        if not video:
            report("Not rendering: there is no window, and no run folder to take a video.")
    obstacle = f'{source.name} does not list "rgb_array" in metadata["render_modes"].'
    if facts.asks_for_window and not has_display():
        obstacle = f"no window can open here, and {obstacle}"
    if video and "rgb_array" in facts.render_modes:
        if not has_display():  # Not "dummy", under which highway-env draws nothing.
            os.environ.setdefault("SDL_VIDEODRIVER", "offscreen")
        if facts.uses_mujoco and sys.platform == "linux" and not has_display():
            if not mujoco_graphics.choose_backend():
                report(f"Not rendering: {mujoco_graphics.REMEDY}")
                return stack.enter_context(made(None)), lambda: None, None
            # The user's code may have imported MuJoCo before the choice, and OSMesa crashes beside TensorFlow.
            if not source.is_from_python and (not source.is_stock or "tensorflow" in sys.modules):
                source = replace(source, is_isolated=True)
        batch = made("rgb_array")
        if batch.render_mode == "rgb_array":
            stack.enter_context(batch)
            if not (viewing.video or viewing.on_video):
                report("No window can show it here, so this goes to a video.")
            return (
                batch,
                stack.enter_context(filming(video, partial(_picture, source, batch), batch.steps_per_second)),
                video,
            )
        batch.close()
    if viewing.video:
        raise InputError(f"--video: {obstacle}")
    if video:
        report(f"Not rendering: {obstacle}")
    return stack.enter_context(made(None)), lambda: None, None


def _picture(source: EnvSource, batch: RealBatch) -> Any:
    try:
        return batch.render()
    except Exception as error:
        raise blame(source.name, "in render()", error, source.kwargs) from None


def _outcome(episode: Episode) -> str:
    text = f"score {episode.score:.2f}, {episode.length} steps"
    if episode.success is not None:
        text += {1.0: ", success", 0.0: ", failure"}.get(episode.success, f", success {episode.success:.0%}")
    return text


def _new_log(run: Path | None) -> Path | None:
    stamp = f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
    with suppress(OSError):  # A read-only run can still be watched.
        for suffix in ("", *(f"_{number}" for number in range(2, 1000))) if run else ():
            with suppress(FileExistsError):
                assert run
                (path := run / f"evaluation_{stamp}{suffix}.log").touch(exist_ok=False)
                return path
    return None
