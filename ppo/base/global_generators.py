"""Training seeds the global generators of `random` and NumPy, for environments that use them. The caller's are kept."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


class CallersGenerators:
    """After this block, they are as the caller left them."""

    def __enter__(self) -> None:
        self._callers = _states()

    def __exit__(self, *_: object) -> None:
        _restore(self._callers)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """For a stretch of the caller's own code, whose draws go on from its own, and leave training's alone."""
        trainings = _states()
        _restore(self._callers)
        try:
            yield
        finally:
            self._callers = _states()
            _restore(trainings)


def _states() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()  # noqa: NPY002


def _restore(states: tuple[Any, Any]) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])  # noqa: NPY002
