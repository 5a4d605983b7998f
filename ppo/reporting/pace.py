"""How fast a run is going."""

import math
import time

_FADING_SECONDS = 5
"""The time in which a measurement's weight falls to 1/e: long enough to be steady, short enough to forget compiling."""


class Pace:
    """Measures steps a second, as a moving average over the last few seconds."""

    def __init__(self) -> None:
        self.rate = 0.0
        self.restart()

    def restart(self) -> None:
        """Forget all measurements, and start the clock now."""
        self._recent_steps = 0.0
        self._recent_seconds = 0.0
        self._last_time = time.perf_counter()

    def add(self, steps: int) -> None:
        """Count the steps taken since the last call, and bring `rate` up to date."""
        now = time.perf_counter()
        seconds = now - self._last_time
        self._last_time = now

        weight_of_past = math.exp(-seconds / _FADING_SECONDS)
        self._recent_steps = weight_of_past * self._recent_steps + steps
        self._recent_seconds = weight_of_past * self._recent_seconds + seconds
        self.rate = self._recent_steps / self._recent_seconds
