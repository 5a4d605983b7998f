"""Redraw progress.png and, in a notebook, the plot under the cell."""

import time

from ppo.reporting.curves import Curve, panels_of
from ppo.reporting.figures import as_image, draw
from ppo.run.listeners.listener import Listener

PLOT_SECONDS = 20.0
"""The time between two plots that `PLOT_INTERVAL` has not called for."""
MAX_PLOTTING_SHARE = 0.02
"""Where drawing is slow, those come more seldom, so that they take at most this share of the run's time."""


class Plots(Listener):
    """Draws the run's curves when some time has passed, at the end, and at a `PLOT_INTERVAL` that was given."""

    def on_start(self) -> None:
        # A run that is over within seconds is drawn only once. In a notebook, the plot is how a run shows its progress.
        self._next_due = time.monotonic() + (0 if self.console.shows_plots else PLOT_SECONDS)
        # At the default interval, drawing would take a tenth of a small task's time.
        self._has_interval = "plot_interval" in self.run.plan.given
        self._curves = {"score": {"scores": Curve(self.run.history.scores)}}
        """The curve of each column, by log. They are kept, so that each plot adds only the new rows to them."""

    def after_iteration(self) -> None:
        is_its_turn = self._has_interval and self.run.counters.iterations % self.config.plot_interval == 0
        is_due = is_its_turn or time.monotonic() >= self._next_due
        if is_due and not self.run.is_finished:
            self._draw()

    def on_finish(self) -> None:
        self._draw()

    def _draw(self) -> None:
        """Draw every log's curves, unless there is nowhere to put them, and set when the next plot is due."""
        if not (self.writer or self.console.shows_plots):
            return
        began = time.monotonic()
        for log, table in self.run.history.tables.items():
            for name, series in table.columns.items():
                self._curves.setdefault(log, {}).setdefault(name, Curve(series))
        title = f"{self.config.task_name}: {self.config.exp_name}"
        png = as_image(draw({"": panels_of(self._curves)}, title))
        self.console.show_plot(png)
        if self.writer:
            self.writer.save_file("progress.png", png)
        ended = time.monotonic()
        self._next_due = ended + max(PLOT_SECONDS, (ended - began) / MAX_PLOTTING_SHARE)
