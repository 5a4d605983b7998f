"""The body of a C function, as layers add to it. It calls no library, not even for its mathematics."""

import re
import textwrap
from typing import Any, NamedTuple

import numpy as np

# Each comes after those that it calls.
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
    """An array in C."""

    name: str
    size: int

    def __str__(self) -> str:
        return self.name


class Program:
    def __init__(self) -> None:
        self.constants, self.arrays, self.lines = list[str](), list[Floats](), list[str]()

    def constant(self, values: Any) -> Floats:
        array = Floats(f"constant_{len(self.constants)}", np.size(values))
        numbers = textwrap.indent(textwrap.fill(", ".join(map(literal, np.ravel(values))), 116), "    ")
        self.constants.append(f"static const float {array}[{array.size}] = {{\n{numbers}\n}};")
        return array

    def array(self, size: int) -> Floats:
        """On the stack."""
        self.arrays.append(Floats(f"values_{len(self.arrays)}", size))
        return self.arrays[-1]

    def each(self, count: int, statement: str) -> None:
        self.lines.append(f"for (i = 0; i < {count}; i++) {statement};")

    def dense(self, x: Floats, kernel: Any, bias: Any) -> Floats:
        y = self.array(len(bias))
        self.lines.append(
            f"dense({x}, {len(kernel)}, {self.constant(kernel.T)}, {self.constant(bias)}, {y}, {y.size});"
        )
        return y

    def source(self, signature: str, prefix: str) -> str:
        """The function, its constants, and only those helpers that it calls, since a compiler warns of others.

        Constants and helpers get the `prefix`, so that several programs can be included in one file.
        """
        declarations = [*(f"float {array}[{array.size}];" for array in self.arrays), "int i;"]
        code = f"{signature} {{\n" + "".join(f"    {line}\n" for line in declarations + self.lines) + "}\n"
        for name, function in reversed(_FUNCTIONS.items()):
            code = f"{function}\n\n{code}" if re.search(rf"\b{name}\(", code) else code
        own_names = rf"\bconstant_\d+\b|\b({'|'.join(_FUNCTIONS)})(?=\()"
        return re.sub(own_names, rf"{prefix}_\g<0>", "\n\n".join([*self.constants, code]))


def literal(number: Any) -> str:
    """With as many digits as bring back the same float."""
    limits = np.finfo(np.float32)
    number = np.float32(np.clip(float(number), -float(limits.max), float(limits.max)))
    return f"{np.format_float_scientific(number if abs(number) >= limits.tiny else np.float32(0), trim='0')}f"
