"""The failures that users see as one message, with no traceback, and help in wording those messages."""

import difflib
import errno
from collections.abc import Iterable, Mapping

MAX_COMPARED_LETTERS = 100
"""Only so much of a misspelt word is compared, since difflib is slow on a long text."""

_BAD_PATH_ERRORS = (
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EISDIR,
    errno.EEXIST,
    errno.EACCES,
    errno.EPERM,
    errno.EROFS,
    errno.ENAMETOOLONG,
    errno.ELOOP,
)


class InputError(ValueError):
    """A param, file or argument is wrong. Commands exit with status 2."""


class RunError(RuntimeError):
    """A run cannot go on, for a cause that the message names. Commands exit with status 1."""


class ReturnError(ValueError):
    """Something that an environment returned cannot be used. Whoever catches this adds the environment and the step."""

    row = 0
    """The row, within a batch, of the environment that returned it."""


def did_you_mean(word: str, choices: Iterable[str] | Mapping[str, str], likeness: float = 0.6) -> str:
    """A sentence to append to an error, such as " Did you mean relu?". Empty if no choice is spelt much like `word`.

    `choices` are the right names, or a mapping from each lower-case spelling to the name to suggest for it.
    `likeness` is the least similarity that counts, from 0 to 1, as difflib measures it. Case is ignored.
    """
    name_of_spelling = choices if isinstance(choices, Mapping) else {choice.lower(): choice for choice in choices}
    typed = word.lower()[:MAX_COMPARED_LETTERS]
    nearest = difflib.get_close_matches(typed, name_of_spelling, n=1, cutoff=likeness)
    if not nearest:
        return ""
    return f" Did you mean {name_of_spelling[nearest[0]]}?"


def is_bad_path(error: OSError) -> bool:
    """Whether an error lies with the path that the user gave, and not with the machine, as a full disk does."""
    return error.errno in _BAD_PATH_ERRORS
