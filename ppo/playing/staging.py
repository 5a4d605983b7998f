"""Set up where episodes are shown: in a window if one can open, or else in a video, or else nowhere.

A source is the recipe for a task's environments, and the facts are what making one has shown. A task `asks_for_window`
if it opens one by itself, whatever its render mode. A lent environment is the one object that the caller made, so no
copy of it can be made.
"""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ppo.base import InputError
from ppo.envs import EnvSource, Facts, RealBatch, as_bad_input, blame, open_batch
from ppo.playing import mujoco_graphics
from ppo.playing.video import filming
from ppo.playing.viewing import Viewing
from ppo.playing.window import has_display, pacer
from ppo.spaces import Spaces


class Stage(NamedTuple):
    """An open environment, and how its steps are shown."""

    batch: RealBatch
    on_frame: Callable[[], None] | None = None
    """To be called before every step."""
    video: Path | None = None
    """The file that is being filmed into."""


class Stager:
    """Opens a task's environment in the best way that this machine allows."""

    def __init__(
        self, source: EnvSource, facts: Facts, spaces: Spaces, stack: ExitStack, report: Callable[[str], None]
    ) -> None:
        """The `stack` closes what is opened. `report` gets a line for the user where a way is not to be had."""
        self._source = source
        self._facts = facts
        self._spaces = spaces
        self._stack = stack
        self._report = report

    def stage(self, viewing: Viewing, spare_video: Path | None) -> Stage:
        """The stage that `viewing` asks for. Where it wants a window and none opens, `spare_video` is filmed."""
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
        if viewing.video:
            return self._filmed(viewing.video, viewing)
        if not viewing.render:
            return self._unseen()
        in_window = self._in_window(may_open=not viewing.on_video)
        if in_window:
            return in_window
        if spare_video:
            return self._filmed(spare_video, viewing)
        self._report("Not rendering: there is no window, and no run folder to take a video.")
        return self._unseen()

    def _in_window(self, may_open: bool) -> Stage | None:
        """A stage with a window that is kept to real speed, or None if there can be none.

        `may_open` is False where a video is wanted instead, as in a notebook.
        """
        facts = self._facts
        if self._source.is_lent:  # An environment that the caller made cannot be given a window afterwards.
            can_have_window = getattr(self._source.lent, "render_mode", None) == "human"
        else:
            offers_window = facts.asks_for_window or "human" in facts.render_modes
            can_have_window = may_open and offers_window and has_display()
        if not can_have_window:
            return None
        try:
            batch = self._open(self._source, "human")
        except InputError:  # Some wrappers need pictures, and refuse a window.
            return None
        if batch.render_mode != "human" and not facts.asks_for_window:  # It has ignored the render mode.
            batch.close()
            return None
        return Stage(self._stack.enter_context(batch), pacer(batch.steps_per_second))

    def _filmed(self, video: Path, viewing: Viewing) -> Stage:
        """A stage that is filmed into this file. Without pictures it is unseen, or refused if a video was asked for."""
        name = self._source.name
        if "rgb_array" not in self._facts.render_modes:
            obstacle = f'{name} does not list "rgb_array" in metadata["render_modes"].'
            if self._facts.asks_for_window and not has_display():
                obstacle = f"no window can open here, and {obstacle}"
            return self._without_pictures(obstacle, viewing)

        source = self._source_that_can_draw()
        if source is None:
            return self._without_pictures(mujoco_graphics.REMEDY, viewing)
        batch = self._open(source, "rgb_array")
        if batch.render_mode != "rgb_array":
            batch.close()
            return self._without_pictures(f'{name} was not made with render_mode="rgb_array".', viewing)

        self._stack.enter_context(batch)
        if not (viewing.video or viewing.on_video):
            self._report("No window can show it here, so this goes to a video.")
        on_frame = self._stack.enter_context(filming(video, partial(_picture, batch), batch.steps_per_second))
        return Stage(batch, on_frame, video)

    def _without_pictures(self, obstacle: str, viewing: Viewing) -> Stage:
        """Say what keeps the environment from being filmed. That is an error if the user has asked for a video."""
        if viewing.video:
            raise InputError(f"--video: {obstacle}")
        self._report(f"Not rendering: {obstacle}")
        return self._unseen()

    def _source_that_can_draw(self) -> EnvSource | None:
        """Prepare this process for drawing. Returns the source to draw with, or None if MuJoCo finds no way to."""
        source = self._source
        if has_display():
            return source
        os.environ.setdefault("SDL_VIDEODRIVER", "offscreen")  # Not "dummy", under which highway-env draws nothing.
        if not (self._facts.uses_mujoco and sys.platform == "linux"):
            return source
        if not mujoco_graphics.choose_backend():
            return None
        # The user's code may have imported MuJoCo before that choice, and OSMesa crashes beside TensorFlow.
        # So draw in a process of its own, where that can make the environment: one that was passed from Python may
        # exist only here. A stock task is Gymnasium's, PyBullet's or ours, with none of the user's code.
        needs_new_process = not source.is_stock or "tensorflow" in sys.modules
        if needs_new_process and not source.is_from_python:
            return replace(source, is_isolated=True)
        return source

    def _unseen(self) -> Stage:
        return Stage(self._stack.enter_context(self._open(self._source, render_mode=None)))

    def _open(self, source: EnvSource, render_mode: str | None) -> RealBatch:
        with as_bad_input(source.name, kwargs=source.kwargs):
            return open_batch(source, self._spaces, render_mode)


def _picture(batch: RealBatch) -> Any:
    """What the environment renders. An exception of its own becomes an error that points at the user's line."""
    try:
        return batch.render()
    except Exception as error:
        raise blame(batch.source.name, "in render()", error, batch.source.kwargs) from None
