"""How fast a run is going."""

import math
import time


class Pace:
    """Steps a second, over the last few seconds."""

    def __init__(self) -> None:
        self.rate = 0.0
        self.restart()

    def restart(self) -> None:
        self._steps = self._seconds = 0.0
        self._then = time.perf_counter()

    def add(self, steps: int) -> None:
        seconds = time.perf_counter() - self._then
        self._then += seconds
        fading = math.exp(-seconds / 5)
        self._steps, self._seconds = fading * self._steps + steps, fading * self._seconds + seconds
        self.rate = self._steps / self._seconds
