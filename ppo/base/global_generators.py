"""Training seeds the global generators of `random` and NumPy, for environments that use them. The caller's are kept."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np


class CallersGenerators:
    """A context manager that leaves the global generators of `random` and NumPy as it found them."""

    def __enter__(self) -> None:
        self._of_caller = _GeneratorStates.now()

    def __exit__(self, *_: object) -> None:
        self._of_caller.restore()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Give the generators back to the caller for one block of its own code, such as a callback.

        The block's draws go on from the caller's last ones, and do not change what training draws next.
        """
        of_training = _GeneratorStates.now()
        self._of_caller.restore()
        try:
            yield
        finally:
            self._of_caller = _GeneratorStates.now()
            of_training.restore()


class _GeneratorStates(NamedTuple):
    """The states of both global generators at one moment, each in its library's own form."""

    python: tuple[Any, ...]
    numpy: Any

    @classmethod
    def now(cls) -> "_GeneratorStates":
        return cls(python=random.getstate(), numpy=np.random.get_state())  # noqa: NPY002

    def restore(self) -> None:
        random.setstate(self.python)
        np.random.set_state(self.numpy)  # noqa: NPY002
