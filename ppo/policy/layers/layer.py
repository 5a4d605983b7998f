"""What every layer provides.

| Form    | Members                       | Used for |
|---------|-------------------------------|----------|
| Sizes   | `sizes`                       | Refusing a network that is too large, before TensorFlow loads |
| Keras   | `in_keras`, `call`            | Learning |
| Stored  | `settings`, `stored`          | policy.npz: a dict of the layer's `name`, `kind`, settings and weights |
| NumPy   | `in_numpy`, from the stored   | Acting |
| Export  | `exported`, from the stored   | `ppo export`, with Keras's own layers and operations only |
| C       | `in_c`, from the stored       | `ppo export --format c` |

The NumPy forms work row by row unless told otherwise. The last bits of a matrix product depend on how many rows it has,
and a run must not depend on how its environments are shared among workers.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ppo.base import Array, InputError, Snapshot, Tensor, backend
from ppo.policy.layers.c_program import Floats, Program

KINDS: dict[str, type["Layer"]] = {}
"""The class for each stored `kind`."""


@dataclass(slots=True)
class Context:
    """What a layer may read beside the output of the layer before it."""

    states: Any
    """Their fields by name, such as the images."""
    memory: Any = None
    """In NumPy and in an export, a recurrent layer reads this and replaces it with its next memory."""
    together: bool = False
    """In NumPy, the rows are always as many, so one matrix product may take them all."""
    length: int = 1
    """In Keras, the rows are sequences of this many steps, one after another."""
    is_for_keras: bool = False
    """The export is a .keras file, which can hold nothing but Keras's own layers."""


Function = Callable[[Array, Context], Array]
Initializers = Callable[[float], Any]
"""Gives a freshly seeded Keras initializer with a gain."""


@dataclass
class Layer:
    name: str
    inputs: int

    def __init_subclass__(cls, kinds: Collection[str]) -> None:
        KINDS.update(dict.fromkeys(kinds, cls))

    def sizes(self) -> tuple[int, int]:
        """How many outputs it has, and how many weights it learns."""
        return self.inputs, 0

    def in_keras(self, initializers: Initializers) -> Any:
        """A Keras layer that holds the variables. By default an empty one, for a subclass to add them to."""
        # A .weights.h5 file names each layer after its class.
        layer = type(type(self).__name__, (backend.keras.layers.Layer,), {})(name=self.name)
        layer.built = True
        return layer

    def call(self, layer: Any, x: Tensor, context: Context) -> Tensor:
        """Apply what `in_keras` made."""
        return layer(x)

    def variables(self, layer: Any) -> dict[str, Any]:
        return {variable.name: variable for variable in layer.weights}

    def settings(self) -> Snapshot:
        """Its `kind`, and whatever else the NumPy and export forms need beside the weights."""
        return {"kind": getattr(self, "kind", type(self).__name__.lower())}

    def stored(self, layer: Any) -> Snapshot:
        weights = {name: backend.read(variable) for name, variable in self.variables(layer).items()}
        return {"name": self.name} | weights | self.settings()

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        raise NotImplementedError

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        """`x` is None while there are no numbers, as when the observation is an image alone."""
        raise NotImplementedError

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        """It may write over `x`. A recurrent layer's memory is `memory->cell`."""
        raise InputError("a policy with images or with ACTOR_BODY cannot be written in C. Try --format tflite.")


def applied(layer: Any, x: Tensor, *weights: Array) -> Tensor:
    """A new Keras layer with these weights, on a symbolic tensor."""
    result = layer(x)
    layer.set_weights(weights)
    return result


def joined(parts: Sequence[Tensor]) -> Tensor:
    """Symbolic tensors side by side, leaving out those that are None."""
    parts = [part for part in parts if part is not None]
    return backend.keras.layers.Concatenate()(parts) if len(parts) > 1 else parts[0]
