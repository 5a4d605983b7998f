"""The names of the array types. In the shapes that docstrings give, T counts steps, B environments and N samples."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
"""A NumPy array of any shape and dtype."""

Tensor = Any
"""A TensorFlow or Keras tensor, in a module that must be importable without them."""

Snapshot = dict[str, Any]
"""An object's contents in a form that can be saved: nested dicts and lists of arrays, numbers and text."""

PIECE_BYTES = 2**23
"""Work on an array of more bytes than this goes piece by piece, so that its temporary copies stay small."""
