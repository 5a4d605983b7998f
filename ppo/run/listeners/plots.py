"""Redraw progress.png and, in a notebook, the plot under the cell."""

import math
import time

from ppo.reporting.curves import Curve, as_image, draw
from ppo.run.listeners.listener import Listener

PLOT_SECONDS = 20.0


class Plots(Listener):
    def on_start(self) -> None:
        history, self._due = self.run.history, -math.inf
        self._curves = [Curve(series) for series in (history.scores, history.actor_losses, history.critic_losses)]

    def after_iteration(self) -> None:
        is_due = self.run.counters.iterations % self.config.plot_interval == 0 or time.monotonic() >= self._due
        if is_due and not self.run.is_finished:
            self.on_finish()

    def on_finish(self) -> None:
        if self.writer or self.console.shows_plots:
            png = as_image(draw({"": self._curves}, f"{self.config.env_id}: {self.config.exp_name}"))
            self.console.show_plot(png)
            if self.writer:
                self.writer.save_file("progress.png", png)
        self._due = time.monotonic() + PLOT_SECONDS
