"""Type names. In shapes, T counts steps, B environments and N samples."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

PIECE_BYTES = 2**23
"""Work on a larger array goes piece by piece, so that its temporary copies stay small."""

Tensor = Any
"""A TensorFlow or Keras tensor, in a module that must be importable without them."""

Snapshot = dict[str, Any]
"""An object's contents in a form that can be saved: nested dicts and lists of arrays, numbers and text."""
