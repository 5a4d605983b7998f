"""Progress, shown to suit where the output goes: a terminal, a pipe, a notebook, or nowhere."""

import math
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple, Protocol

from ppo.base.closed_output import is_output_closed
from ppo.reporting.tables import rounded

LINE_SECONDS = 5.0
"""The least time between two status lines, so that a long run does not flood a log file."""
_BAR_REDRAWS_PER_SECOND = 2


class Status(NamedTuple):
    """How far a run has got. As text, it gives the score, the speed and the time left."""

    steps: int
    total_steps: int
    score: float | None
    success_rate: float | None
    steps_per_second: float

    def __str__(self) -> str:
        steps_left = max(self.total_steps - self.steps, 0)
        time_left = timedelta(seconds=round(steps_left / self.steps_per_second))
        success = "" if self.success_rate is None else f"  success {self.success_rate:.0%}"
        return f"score {rounded(self.score)}{success}  {self.steps_per_second:,.0f} steps/s  {time_left} left"


class Console:
    """The console of a quiet run, which shows no progress. Its subclasses each show progress in their own way."""

    shows_plots = False
    log: Callable[[str], None] | None = None
    """Adds a note to the run's train.log, once the run has a folder."""

    def say(self, text: str) -> None:
        """Show a line of news, unless the run is quiet."""

    def warn(self, text: str, detail: str = "") -> None:
        """Print a line on standard error. The run's log gets it too, with the `detail`."""
        print(text, file=sys.stderr, flush=True)
        if self.log:
            self.log(f"{text}\n{detail}".strip())

    def tell(self, text: str) -> None:
        """Print a line that is no warning, but that even a quiet run shows."""
        print(text, flush=True)

    def show_status(self, status: Status) -> None:
        """Show how far the run has got. This may be called as often as there is news."""

    def show_plot(self, png: bytes) -> None:
        """Show the curves, if this console can show pictures."""

    def show_video(self, path: Path) -> None:
        """Show an .mp4 file, if this console can."""

    def end_status(self) -> None:
        """Leave the latest status on show, so that other output can follow it."""


class Lines(Console):
    """The console for a pipe or a file: plain lines, with a status every few seconds."""

    def __init__(self) -> None:
        self._shown_at = -math.inf
        self._waiting_status: Status | None = None
        """The latest status, if it came too soon after the last line to be shown."""

    def say(self, text: str) -> None:
        """Print a line. If nobody reads the output any more, the run's log gets the line."""
        print(text, flush=True)
        if self.log and is_output_closed():
            self.log(text)

    def show_status(self, status: Status) -> None:
        """Show the status now, or hold it back if the last was shown under `LINE_SECONDS` ago."""
        self._waiting_status = status
        if time.monotonic() - self._shown_at >= LINE_SECONDS:
            self.end_status()

    def end_status(self) -> None:
        """Show the status that was held back, if there is one."""
        status = self._waiting_status
        if status:
            self._show_status_line(f"{status.steps:,} of {status.total_steps:,} steps  {status}")
        self._shown_at = time.monotonic()
        self._waiting_status = None

    def _show_status_line(self, line: str) -> None:
        self.say(line)


class Bar(Lines):
    """The console for a terminal: a progress bar that is redrawn in place."""

    def __init__(self) -> None:
        from rich.progress import BarColumn, Progress, TaskProgressColumn

        super().__init__()
        self._bar = Progress(
            BarColumn(bar_width=None),
            TaskProgressColumn(),
            "{task.description}",
            refresh_per_second=_BAR_REDRAWS_PER_SECOND,
        )
        self._task = self._bar.add_task("")

    def show_status(self, status: Status) -> None:
        """Move the bar on. If the terminal has gone, fall back on lines, which reach the run's log."""
        if is_output_closed():
            super().show_status(status)
            return
        self._bar.update(self._task, completed=status.steps, total=status.total_steps, description=str(status))
        # Starting a bar that is running does nothing.
        self._bar.start()

    def end_status(self) -> None:
        """Stop redrawing the bar."""
        self._bar.stop()
        super().end_status()


class _DisplayHandle(Protocol):
    """IPython's handle on one output under a notebook's cell."""

    def update(self, content: object, /) -> None:
        """Show other content in the same output."""


class Notebook(Lines):
    """The console for a notebook: one status line, one plot and one video, each redrawn in place."""

    shows_plots = True

    def __init__(self) -> None:
        super().__init__()
        self._ipython = sys.modules["IPython.display"]  # It is no dependency of ours, but a notebook has loaded it.
        self._outputs: dict[str, _DisplayHandle] = {}

    def show_plot(self, png: bytes) -> None:
        """Show the curves under the cell, in place of the last."""
        self._redraw("plot", self._ipython.Image(png))

    def show_video(self, path: Path) -> None:
        """Embed an .mp4 file under the cell, in place of the last."""
        self._redraw("video", self._ipython.Video(path.read_bytes(), embed=True, mimetype="video/mp4"))

    def _show_status_line(self, line: str) -> None:
        self._redraw("line", self._ipython.Pretty(line))

    def _redraw(self, output: str, content: object) -> None:
        """Put content into the output of this name, which is added under the cell when it is first used."""
        if output in self._outputs:
            self._outputs[output].update(content)
        else:
            self._outputs[output] = self._ipython.display(content, display_id=True)


def in_notebook() -> bool:
    """Whether this process is a Jupyter kernel. IPython in a terminal is not one."""
    if "IPython" not in sys.modules or "IPython.display" not in sys.modules:
        return False
    shell = sys.modules["IPython"].get_ipython()
    return hasattr(shell, "kernel")


def open_console(quiet: bool) -> Console:
    """Make the console that suits where the output goes."""
    if quiet:
        return Console()
    if in_notebook():
        return Notebook()
    if sys.stdout and sys.stdout.isatty():
        return Bar()
    return Lines()
