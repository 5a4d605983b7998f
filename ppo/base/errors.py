"""The two kinds of failure that users see as one message, with no traceback."""

import difflib
import errno
from collections.abc import Iterable, Mapping


class InputError(ValueError):
    """A param, file or argument is wrong. Commands exit with status 2."""


class RunError(RuntimeError):
    """A run cannot go on, for a cause that the message names. Commands exit with status 1."""


class ReturnError(ValueError):
    """Something that an environment returned cannot be used. Whoever catches this adds the environment and the step."""

    row = 0
    """Which one of a batch it was."""


def did_you_mean(word: str, choices: Iterable[str] | Mapping[str, str], likeness: float = 0.6) -> str:
    """A sentence to append to an error that names the nearest choice; empty if none is near.

    A mapping gives, for each spelling to match, the name to suggest.
    """
    names = choices if isinstance(choices, Mapping) else {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(word.lower()[:100], names, 1, likeness)
    return f" Did you mean {names[near[0]]}?" if near else ""


def is_bad_path(error: OSError) -> bool:
    """Whether the fault lies with the path that the user gave, and not with the machine."""
    names = ("ENOENT", "ENOTDIR", "EISDIR", "EEXIST", "EACCES", "EPERM", "EROFS", "ENAMETOOLONG", "ELOOP")
    return errno.errorcode.get(error.errno or 0) in names
