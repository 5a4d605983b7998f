"""Progress, shown to suit where the output goes: a terminal, a pipe, a notebook, or nowhere."""

import math
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from ppo.base.closed_output import is_output_closed

LINE_SECONDS = 5.0


class Status(NamedTuple):
    steps: int
    total_steps: int
    score: float | None
    success_rate: float | None
    steps_per_second: float

    def __str__(self) -> str:
        left = timedelta(seconds=round(max(self.total_steps - self.steps, 0) / self.steps_per_second))
        score = "-" if self.score is None else f"{self.score:,.1f}"
        success = "" if self.success_rate is None else f"  success {self.success_rate:.0%}"
        return f"score {score}{success}  {self.steps_per_second:,.0f} steps/s  {left} left"


class Console:
    """Shows warnings alone."""

    shows_plots = False
    log: Callable[[str], None] | None = None

    def say(self, text: str) -> None:
        pass

    def warn(self, text: str, detail: str = "") -> None:
        """A line on standard error. The run's log gets it too, with the `detail`."""
        print(text, file=sys.stderr, flush=True)
        if self.log:
            self.log(f"{text}\n{detail}".strip())

    def tell(self, text: str) -> None:
        """A line that is no warning, but that even a quiet run shows."""
        print(text, flush=True)

    def show_status(self, status: Status) -> None:
        pass

    def show_plot(self, png: bytes) -> None:
        pass

    def show_video(self, path: Path) -> None:
        pass

    def end_status(self) -> None:
        pass


class Lines(Console):
    def __init__(self) -> None:
        self._shown_at = -math.inf
        self._unshown: Status | None = None

    def say(self, text: str) -> None:
        print(text, flush=True)
        if self.log and is_output_closed():
            self.log(text)

    def show_status(self, status: Status) -> None:
        self._unshown = status
        if time.monotonic() - self._shown_at >= LINE_SECONDS:
            self.end_status()

    def end_status(self) -> None:
        if self._unshown:
            self._show(f"{self._unshown.steps:,} of {self._unshown.total_steps:,} steps  {self._unshown}")
        self._shown_at, self._unshown = time.monotonic(), None

    def _show(self, line: str) -> None:
        self.say(line)


class Bar(Lines):
    def __init__(self) -> None:
        from rich.progress import BarColumn, Progress, TaskProgressColumn

        super().__init__()
        self._bar = Progress(
            BarColumn(bar_width=None), TaskProgressColumn(), "{task.description}", refresh_per_second=2
        )
        self._task = self._bar.add_task("")

    def show_status(self, status: Status) -> None:
        if is_output_closed():
            return super().show_status(status)
        self._bar.update(self._task, completed=status.steps, total=status.total_steps, description=str(status))
        self._bar.start()

    def end_status(self) -> None:
        self._bar.stop()
        super().end_status()


class Notebook(Lines):
    """One line and one picture, each redrawn in place."""

    shows_plots = True

    def __init__(self) -> None:
        super().__init__()
        self._places: dict[str, Any] = {}

    def show_plot(self, png: bytes) -> None:
        self._redraw("plot", sys.modules["IPython.display"].Image(png))

    def show_video(self, path: Path) -> None:
        self._redraw("video", sys.modules["IPython.display"].Video(path.read_bytes(), embed=True, mimetype="video/mp4"))

    def _show(self, line: str) -> None:
        self._redraw("line", sys.modules["IPython.display"].Pretty(line))

    def _redraw(self, place: str, content: Any) -> None:
        if place in self._places:
            self._places[place].update(content)
        else:
            self._places[place] = sys.modules["IPython.display"].display(content, display_id=True)


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return "IPython.display" in sys.modules and hasattr(ipython and ipython.get_ipython(), "kernel")


def open_console(quiet: bool) -> Console:
    if quiet:
        return Console()
    if in_notebook():
        return Notebook()
    return Bar() if sys.stdout and sys.stdout.isatty() else Lines()
