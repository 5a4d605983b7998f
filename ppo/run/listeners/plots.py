"""Redraw progress.png and, in a notebook, the plot under the cell."""

import math
import time
from collections import defaultdict

from ppo.reporting.curves import Curve, as_image, draw, panels_of
from ppo.run.listeners.listener import Listener

PLOT_SECONDS = 20.0
MAX_PLOTTING_SHARE = 0.02


class Plots(Listener):
    def on_start(self) -> None:
        self._due, self._scores = -math.inf, Curve(self.run.history.scores)
        self._curves = defaultdict[str, dict[str, Curve]](dict)

    def after_iteration(self) -> None:
        is_due = self.run.counters.iterations % self.config.plot_interval == 0 or time.monotonic() >= self._due
        if is_due and not self.run.is_finished:
            self.on_finish()

    def on_finish(self) -> None:
        began = time.monotonic()
        if self.writer or self.console.shows_plots:
            for log, table in self.run.history.tables.items():
                for name, series in table.columns.items():
                    self._curves[log].setdefault(name, Curve(series))
            panels = panels_of(self._curves | {"score": {"scores": self._scores}})
            png = as_image(draw({"": panels}, f"{self.config.env_id}: {self.config.exp_name}"))
            self.console.show_plot(png)
            if self.writer:
                self.writer.save_file("progress.png", png)
        self._due = time.monotonic() + max(PLOT_SECONDS, (time.monotonic() - began) / MAX_PLOTTING_SHARE)
