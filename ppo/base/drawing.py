"""What all of ppo's figures share: ticks and legends that fit, whatever the numbers and the names."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PureWindowsPath
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

LONGEST_LABEL = 40
_MULTIPLES = {"T": 1e12, "G": 1e9, "M": 1e6, "k": 1e3}
_LEAST_WITH_MULTIPLE = 10_000
_MINUS = "\N{MINUS SIGN}"


def compact(number: float, digits: int = 7) -> str:
    """A number in few characters, such as 2500, 25k or 1.3M."""
    text = f"{number:.{digits}g}"
    if abs(number) >= _LEAST_WITH_MULTIPLE:
        letter = next(letter for letter, size in _MULTIPLES.items() if abs(number) >= size)
        text = f"{number / _MULTIPLES[letter]:.{digits}g}{letter}"
    return text.replace("-", _MINUS)


def compact_ticks(axis: Axis) -> None:
    """Label an axis's ticks with whole values, and with no offset or power of ten in a corner."""

    def label(value: float, _position: int) -> str:
        low, high = axis.get_view_interval()
        is_zero = abs(value) < 1e-9 * abs(high - low)  # A tick at 0 is a sum of steps, with their rounding.
        return compact(0 if is_zero else value)

    axis.set_major_formatter(FuncFormatter(label))


def shortened(name: str, length: int = LONGEST_LABEL) -> str:
    """A name on one line and of at most this length. It keeps both ends, and of a full path only the last two parts."""
    path = PureWindowsPath(name)  # It reads both kinds of slash.
    if path.root:
        name = "/".join(path.parts[1:][-2:])
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    if len(name) <= length:
        return name
    start = length // 3
    return f"{name[:start]}\N{HORIZONTAL ELLIPSIS}{name[start + 1 - length :]}"


def add_legend(
    holder: Figure | Axes, lines: Sequence[Artist], labels: Sequence[str], length: int = LONGEST_LABEL, **options: Any
) -> None:
    """Add a legend whose labels stay text. `options` are matplotlib's, and must place it outside the data."""
    texts = [shortened(label, length) for label in labels]
    options.setdefault("fontsize", "small")
    legend = holder.legend(lines, texts, frameon=False, **options)
    for text in legend.get_texts():
        text.set_parse_math(False)  # A "$" in a name is no formula.


@contextmanager
def without_glyph_warnings() -> Iterator[None]:
    """Let a figure be saved with a box for each letter that the font lacks, and without a warning for each."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from")
        yield
