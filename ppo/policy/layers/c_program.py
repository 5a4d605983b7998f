"""The body of a C function, as layers add to it. It calls no library, not even for its mathematics."""

import re
import textwrap
from typing import NamedTuple, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from ppo.base import Array

INDENT = "    "
LINE_WIDTH = 120
"""The longest line of a constant's numbers in the C file."""

# The C functions that a program may call. Each comes after those that it calls.
#
# | Name        | Computes |
# |-------------|----------|
# | `decay`     | e^x for x <= 0. Its long numbers are 1 / ln 2, and ln 2 split in two for precision |
# | `squash`    | tanh |
# | `gate`      | the sigmoid |
# | `clip`      | x, held between two bounds |
# | `nearest`   | the nearest whole number |
# | `largest`   | the index of an array's largest element |
# | `dense`     | a dense layer, whose kernel has a row for each output |
# | `normalise` | an array brought to mean 0 and variance 1, in place |
_FUNCTIONS = {
    "decay": """\
/* e^x for x <= 0: a power of two, times a series for the rest. */
static float decay(float x) {
    float rest, result = 1.0f, factor = 0.5f;
    int halvings, order;
    if (!(x > -80.0f)) return x < 0.0f ? 0.0f : x;
    halvings = (int)(0.5f - x * 1.44269504f);
    rest = x + (float)halvings * 0.693359375f - (float)halvings * 2.12194440e-4f;
    for (order = 7; order > 0; order--) result = 1.0f + result * rest / (float)order;
    for (; halvings > 0; halvings /= 2, factor *= factor) {
        if (halvings % 2) result *= factor;
    }
    return result;
}""",
    "squash": """\
/* tanh */
static float squash(float x) {
    float small = decay(x < 0.0f ? 2.0f * x : -2.0f * x), size = (1.0f - small) / (1.0f + small);
    return x < 0.0f ? -size : size;
}""",
    "gate": """\
static float gate(float x) { return 0.5f + 0.5f * squash(0.5f * x); }""",
    "clip": """\
static float clip(float x, float low, float high) { return x < low ? low : x > high ? high : x; }""",
    "nearest": """\
/* Adding 2^23 leaves a float no bits for a fraction. */
static float nearest(float x) {
    float shift = x < 0.0f ? -8388608.0f : 8388608.0f;
    volatile float shifted = x + shift;
    return x / shift < 1.0f ? shifted - shift : x;
}""",
    "largest": """\
static float largest(const float *x, int count) {
    int best = 0, i;
    for (i = 1; i < count; i++) best = x[i] > x[best] ? i : best;
    return (float)best;
}""",
    "dense": """\
static void dense(const float *x, int inputs, const float *kernel, const float *bias, float *y, int outputs) {
    int i, j;
    for (i = 0; i < outputs; i++, kernel += inputs) {
        float sum = 0.0f;
        for (j = 0; j < inputs; j++) sum += x[j] * kernel[j];
        y[i] = sum + bias[i];
    }
}""",
    "normalise": """\
/* To mean 0 and variance 1. The inverse root is found by Newton's method, after scaling to near 1. */
static void normalise(float *x, int count, float epsilon) {
    float mean = 0.0f, variance = 0.0f, scale = 1.0f, root = 0.75f;
    int i;
    for (i = 0; i < count; i++) mean += x[i];
    for (i = 0; i < count; i++) {
        x[i] -= mean / (float)count;
        variance += x[i] * x[i];
    }
    variance = variance / (float)count + epsilon;
    for (i = 0; i < 64 && variance > 2.0f; i++, scale *= 0.5f) variance *= 0.25f;
    for (i = 0; i < 64 && variance < 0.5f; i++, scale *= 2.0f) variance *= 4.0f;
    for (i = 0; i < 7; i++) root *= 1.5f - 0.5f * variance * root * root;
    for (i = 0; i < count; i++) x[i] *= root * scale;
}""",
}


class Floats(NamedTuple):
    """An array of floats in C. In an f-string it stands for its name."""

    name: str
    size: int

    def __str__(self) -> str:
        return self.name


class Program:
    """One C function that is being written: its lines, its local arrays, and the constants that it reads."""

    def __init__(self) -> None:
        self.constants: list[str] = []
        """The definitions of the constant arrays, which go before the function."""
        self.arrays: list[Floats] = []
        """The function's local arrays."""
        self.lines: list[str] = []
        """The function's statements."""

    def constant(self, values: ArrayLike) -> Floats:
        """Define a constant C array that holds these values, flattened, and return it."""
        flat = np.ravel(values)
        array = Floats(f"constant_{len(self.constants)}", flat.size)
        numbers = ", ".join(literal(value) for value in flat)
        wrapped = textwrap.fill(numbers, LINE_WIDTH, initial_indent=INDENT, subsequent_indent=INDENT)
        self.constants.append(f"static const float {array}[{array.size}] = {{\n{wrapped}\n}};")
        return array

    def array(self, size: int) -> Floats:
        """Declare a local C array of this many floats, on the stack, and return it."""
        array = Floats(f"values_{len(self.arrays)}", size)
        self.arrays.append(array)
        return array

    def each(self, count: int, statement: str) -> None:
        """Add a loop that runs one C statement for each `i` from 0 up to `count`."""
        self.lines.append(f"for (i = 0; i < {count}; i++) {statement};")

    def dense(self, x: Floats, kernel: Array, bias: Array) -> Floats:
        """Add a line that computes `x @ kernel + bias`, for an [inputs, outputs] kernel. Return the result's array."""
        y = self.array(len(bias))
        kernel_by_output = self.constant(kernel.T)
        bias_in_c = self.constant(bias)
        self.lines.append(f"dense({x}, {len(kernel)}, {kernel_by_output}, {bias_in_c}, {y}, {y.size});")
        return y

    def source(self, signature: str, prefix: str) -> str:
        """The C code of the constants, the helper functions that are needed, and the function with this `signature`.

        The names of constants and helpers get the `prefix`, so that several programs can be included in one file.
        """
        declarations = [f"float {array}[{array.size}];" for array in self.arrays] + ["int i;"]
        body = "".join(f"{INDENT}{line}\n" for line in declarations + self.lines)
        functions = _with_helpers(f"{signature} {{\n{body}}}\n")
        code = "\n\n".join([*self.constants, functions])
        constant_name = r"\bconstant_\d+\b"
        helper_name = rf"\b({'|'.join(_FUNCTIONS)})(?=\()"
        return re.sub(f"{constant_name}|{helper_name}", rf"{prefix}_\g<0>", code)


def _with_helpers(code: str) -> str:
    """C code, preceded by those of `_FUNCTIONS` that it calls, directly or not. A compiler would warn of any others."""
    for name, function in reversed(_FUNCTIONS.items()):
        if re.search(rf"\b{name}\(", code):
            code = f"{function}\n\n{code}"
    return code


def literal(number: SupportsFloat) -> str:
    """A number as a C float, such as `2.5e-01f`, with as many digits as bring back the same float32.

    Infinity becomes the largest float, and a number too small for a normal float becomes 0.
    """
    limits = np.finfo(np.float32)
    largest = float(limits.max)
    value = np.float32(np.clip(float(number), -largest, largest))
    is_normal = abs(value) >= limits.tiny
    digits = np.format_float_scientific(value if is_normal else np.float32(0), trim="0")
    return f"{digits}f"
