"""What every layer provides.

| Form    | Members                       | Used for |
|---------|-------------------------------|----------|
| Sizes   | `sizes`                       | Refusing a network that is too large, before TensorFlow loads |
| Keras   | `in_keras`, `call`            | Learning |
| Stored  | `settings`, `stored`          | policy.npz: a dict of the layer's `name`, `kind`, settings and weights |
| NumPy   | `in_numpy`, from the stored   | Acting |
| Export  | `exported`, from the stored   | `ppo export`, with Keras's own layers and operations only |
| C       | `in_c`, from the stored       | `ppo export --format c` |

In every form, `x` is the output of the layer before: [B, inputs] floats or, in C, one row of them. A state is all that
the network reads at one step: an observation's numbers and images, and a recurrent layer's memory.

The NumPy forms work row by row unless told otherwise. The last bits of a matrix product depend on how many rows it has,
and a run must not depend on how its environments are shared among workers.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ppo.base import Array, InputError, Snapshot, Tensor, backend
from ppo.policy.layers.c_program import Floats, Program

HIDDEN_GAIN = math.sqrt(2)
"""The scale of a hidden layer's first weights. It makes up for the half of the signal that a ReLU takes away."""

KINDS: dict[str, type["Layer"]] = {}
"""The class for each stored `kind`. A class enters itself: `class Dense(Layer, kinds=["dense"])`."""

KerasLayer = Any
"""A `keras.layers.Layer`. These modules must be importable without Keras."""
KerasVariable = Any
"""A `keras.Variable`."""


@dataclass(slots=True)
class Context:
    """What a layer may read beside the output of the layer before it."""

    states: Any
    """The states' fields by name, such as the images: NumPy records, or a dict of tensors."""
    memory: Any = None
    """In NumPy and in an export, a recurrent layer reads this and replaces it with its next memory."""
    together: bool = False
    """In NumPy: whether one matrix product may take all rows, since their number never changes."""
    length: int = 1
    """In Keras, the rows are sequences of this many steps, one after another."""
    is_for_keras: bool = False
    """Whether the export is a .keras file, which can hold nothing but Keras's own layers."""


class Sizes(NamedTuple):
    """How large a layer is."""

    outputs: int
    weights: int
    """How many numbers it learns."""


Function = Callable[[Array, Context], Array]
"""A layer's NumPy form: a function from [B, inputs] to [B, outputs]."""
Initializers = Callable[[float], Any]
"""Takes a gain, and gives a freshly seeded Keras initializer for weights of that scale."""


@dataclass
class Layer:
    """The description of one layer of a network. It holds no weights: those are in the Keras layer that it makes."""

    name: str
    inputs: int
    """How many numbers it gets from the layer before."""

    def __init_subclass__(cls, kinds: Collection[str]) -> None:
        """Enter a subclass in `KINDS`, as the class that runs stored layers of these kinds."""
        for kind in kinds:
            KINDS[kind] = cls

    def sizes(self) -> Sizes:
        """How many outputs the layer has, and how many weights it learns."""
        return Sizes(outputs=self.inputs, weights=0)

    def in_keras(self, initializers: Initializers) -> KerasLayer:
        """A new Keras layer that holds the variables. By default an empty one, for a subclass to add them to."""
        # A .weights.h5 file names each layer after its class, so the Keras class takes the name of ours.
        keras_class = type(type(self).__name__, (backend.keras.layers.Layer,), {})
        layer = keras_class(name=self.name)
        layer.built = True
        return layer

    def call(self, layer: KerasLayer, x: Tensor, context: Context) -> Tensor:
        """The layer's output in TensorFlow, with the variables of the Keras `layer` that `in_keras` made."""
        return layer(x)

    def variables(self, layer: KerasLayer) -> dict[str, KerasVariable]:
        """The Keras layer's variables, by the names that they are stored under."""
        return {variable.name: variable for variable in layer.weights}

    def settings(self) -> Snapshot:
        """The layer's `kind`, and whatever else its NumPy and export forms need beside the weights."""
        raise NotImplementedError

    def stored(self, layer: KerasLayer) -> Snapshot:
        """The layer as plain data: its name, a copy of each of the Keras layer's weights, and its settings."""
        weights = {name: backend.read(variable) for name, variable in self.variables(layer).items()}
        return {"name": self.name} | weights | self.settings()

    @staticmethod
    def in_numpy(stored: Snapshot) -> Function:
        """A NumPy function that computes the stored layer's output."""
        raise NotImplementedError

    @staticmethod
    def exported(stored: Snapshot, x: Tensor, context: Context) -> Tensor:
        """The stored layer's output as a symbolic tensor, in the Keras model that an export builds.

        `x` is None while there are no numbers, as when the observation is an image alone.
        """
        raise NotImplementedError

    @staticmethod
    def in_c(stored: Snapshot, x: Floats, program: Program) -> Floats:
        """Add the stored layer's lines to a C program, and return the array that holds its output.

        The lines may write over `x`. A recurrent layer's memory is `memory->cell`.
        """
        raise InputError("a policy with images or with ACTOR_BODY cannot be written in C. Try --format tflite.")


def applied(layer: KerasLayer, x: Tensor, *weights: Array) -> Tensor:
    """Call a new Keras layer on a symbolic tensor, which builds it. Give it these weights, and return its output."""
    output = layer(x)
    layer.set_weights(weights)
    return output


def joined(parts: Sequence[Tensor]) -> Tensor:
    """Symbolic tensors side by side along their last axis, leaving out those that are None."""
    present = [part for part in parts if part is not None]
    if len(present) > 1:
        return backend.keras.layers.Concatenate()(present)
    return present[0]
