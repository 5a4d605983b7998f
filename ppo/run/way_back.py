"""Add to the message of an early ending what is saved, and how to go on from there."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from ppo.base import RunError, resume_command
from ppo.run.home import Home
from ppo.run.listeners import Saves
from ppo.run.run import Run


def way_back(run: Run, home: Home | None, saves: Saves) -> str:
    """Such as "Iteration 7 is saved. Continue with: ...". Empty if the run has no folder."""
    if not home or not home.is_started:
        return ""
    sentences = []
    if saves.failure and saves.saved_iterations < run.counters.iterations:
        sentences.append(f"Iteration {run.counters.iterations} could not be saved: {saves.failure}.")
    if saves.saved_iterations:
        sentences.append(f"Iteration {saves.saved_iterations} is saved.")
    sentences.append(f"Continue with: {resume_command(home.folder.path, run.plan.env_from_python)}")
    return " ".join(sentences)


def with_way_back(cause: str, run: Run, home: Home | None, saves: Saves) -> str:
    """The message of an error, followed by the state that it leaves the run in."""
    if home and home.is_tentative and home.brings_changes:  # A resume that failed before it trained has been undone.
        advice = "The run is as it was, without this resume's changes."
    else:
        advice = way_back(run, home, saves)
    separator = "" if cause.endswith("\n") else " "
    return f"{cause}{separator}{advice}".strip()


def is_out_of_memory(error: Exception) -> bool:
    """Whether this is Python's or TensorFlow's error for that. The latter goes by name, so as not to import it."""
    return isinstance(error, MemoryError) or type(error).__name__ == "ResourceExhaustedError"


@contextmanager
def explaining_disk_errors() -> Iterator[None]:
    """Turn an `OSError` into a `RunError`. It goes around our own writing only, never the user's callback."""
    try:
        yield
    except RunError:
        raise
    except OSError as error:
        place = f", writing {error.filename}" if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise RunError(f"the disk is full ({error.strerror}){place}. Free some space.") from None
        raise RunError(f"{error.strerror or error}{place}.") from None
