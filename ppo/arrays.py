"""Type names. In shapes, T counts steps, B environments and N samples."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

State = dict[str, Any]
"""What `get_state` returns: nested dicts and lists of arrays, numbers and text."""
