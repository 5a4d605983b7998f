"""Show a policy at work: in a window, in a video, or as numbers alone."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ppo.base import InputError
from ppo.envs import Env, EnvSource, time_limit_of
from ppo.playing.episodes import FALLBACK_TIME_LIMIT, Results, describe, play, summarise
from ppo.playing.player import Player
from ppo.playing.video import check_video_path, filming
from ppo.playing.window import has_display, pacer, step_rate_of
from ppo.policy import Policy


@dataclass(frozen=True)
class Viewing:
    episodes: int = 5
    seed: int = 0
    """Episode i, counted from 0, has the seed `seed + i`."""
    stochastic: bool = False
    epsilon: float = 0.0
    render: bool = True
    video: Path | None = None


def watch(policy: Policy, source: EnvSource, viewing: Viewing, run: Path | None, say: Callable[[str], None]) -> Results:
    """Play and report the episodes. The `run` folder gets a dated log, and the video if there is no display."""
    if viewing.video:
        check_video_path(viewing.video)
    policy.spaces.check_fits(source.probe()[0], source.name)
    log = _new_log(run)
    lines = [f"{source.name}: {viewing}"]

    def report(line: str) -> None:
        lines.append(line)
        say(line)

    try:
        with ExitStack() as stack:
            env, on_frame, video = _stage(source, viewing, log, stack, report)
            episodes, player = [], Player(policy.spaces, policy, viewing.stochastic, viewing.epsilon)
            for index in range(viewing.episodes):
                episodes.append(episode := play(env, player, viewing.seed + index, lambda _: on_frame()))
                outcome = {None: "", True: ", success", False: ", failure"}[episode.success]
                if episode.length == FALLBACK_TIME_LIMIT and not time_limit_of(env):
                    outcome += " (cut short; --max-episode-steps allows more)"
                report(f"Episode {index + 1}: score {episode.score:.2f}, {episode.length} steps{outcome}")
        results = summarise(episodes)
        report(f"{len(episodes)} episode{'s' * (len(episodes) > 1)}: {describe(results)}")
        if video:
            report(f"Video: {video}")
        return results
    finally:
        if log:
            log.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _stage(
    source: EnvSource, viewing: Viewing, log: Path | None, stack: ExitStack, report: Callable[[str], None]
) -> tuple[Env, Callable[[], None], Path | None]:
    """The environment, what to do at each of its steps, and the video that will come of it."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    video = viewing.video
    if viewing.render and not video:
        # An environment that the caller made cannot be given a window afterwards.
        is_windowed = getattr(source.lent, "render_mode", None) == "human"
        if is_windowed or (source.lent is None and has_display()):
            env = source.make("human")
            if env.render_mode == "human":
                return stack.enter_context(env), pacer(env), None
            env.close()
        video = log and log.with_suffix(".mp4")
        if not video:
            report("Not rendering: there is no window, and no run folder to take a video.")
    if video:
        if not has_display():
            os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        env = source.make("rgb_array")
        if env.render_mode == "rgb_array":
            stack.enter_context(env)
            if not viewing.video:
                report("No window can open here, so this goes to a video.")
            return env, stack.enter_context(filming(video, env.render, step_rate_of(env))), video
        env.close()
        remedy = f'{source.name} does not list "rgb_array" in metadata["render_modes"].'
        if viewing.video:
            raise InputError(f"--video: {remedy}")
        report(f"Not rendering: {remedy}")
    return stack.enter_context(closing(source.make())), lambda: None, None


def _new_log(run: Path | None) -> Path | None:
    stamp = f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
    with suppress(OSError):  # A read-only run can still be watched.
        for suffix in ("", *(f"_{number}" for number in range(2, 1000))) if run else ():
            with suppress(FileExistsError):
                assert run
                (path := run / f"evaluation_{stamp}{suffix}.log").touch(exist_ok=False)
                return path
    return None
