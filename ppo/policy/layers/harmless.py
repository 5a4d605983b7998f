"""A policy's file may hold a user's network, and anyone may have written that file. So a network may only compute."""

from typing import Any

from ppo.base import InputError, backend

MAX_SHOWN_LETTERS = 60
"""Only so much of an operation's name is put into a message, since a file may give it any length."""

_OPERATIONS = frozenset(
    """
    Const Placeholder PlaceholderWithDefault Identity IdentityN NoOp Snapshot StopGradient PreventGradient EnsureShape
    Assert CheckNumerics PartitionedCall StatefulPartitionedCall If StatelessIf While StatelessWhile Case StatelessCase
    OptionalFromValue OptionalGetValue OptionalHasValue OptionalNone FakeParam
    EmptyTensorList TensorListReserve TensorListFromTensor TensorListStack TensorListGetItem TensorListSetItem
    TensorListPushBack TensorListPopBack TensorListLength TensorListElementShape TensorListGather TensorListConcatV2
    Abs Acos Acosh Add AddN AddV2 Angle Asin Asinh Atan Atan2 Atanh Ceil ClipByValue Complex ComplexAbs Conj Cos Cosh
    Cross Digamma Div DivNoNan Erf Erfc Erfinv Exp Expm1 Floor FloorDiv FloorMod Imag Inv IsFinite IsInf IsNan Lgamma
    Log Log1p Maximum Minimum Mod Mul MulNoNan Ndtri Neg Pow Real RealDiv Reciprocal Rint Round Rsqrt Sign Sin Sinh Sqrt
    Square SquaredDifference Sub Tan TruncateDiv TruncateMod Xdivy Xlog1py Xlogy
    Equal NotEqual Greater GreaterEqual Less LessEqual ApproximateEqual LogicalAnd LogicalNot LogicalOr Select SelectV2
    BitwiseAnd BitwiseOr BitwiseXor Invert LeftShift RightShift Bitcast Cast Bucketize LowerBound UpperBound
    Elu LeakyRelu LogSoftmax Relu Relu6 Selu Sigmoid Softmax Softplus Softsign Tanh
    All Any ArgMax ArgMin Max Mean Min Prod Sum EuclideanNorm Cumsum Cumprod CumulativeLogsumexp L2Loss TopKV2 Bincount
    DenseBincount SegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum
    MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum BiasAdd BiasAddV1 Cholesky MatrixInverse MatrixSolve
    MatrixTriangularSolve MatrixDeterminant Qr Svd SelfAdjointEigV2 Diag DiagPart MatrixBandPart MatrixDiagV3
    MatrixDiagPartV3 MatrixSetDiagV3 FFT FFT2D IFFT IFFT2D RFFT RFFT2D IRFFT IRFFT2D
    Conv Conv2D Conv3D Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNative Dilation2D AvgPool AvgPool3D
    MaxPool MaxPoolV2 MaxPool3D FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 LRN ExtractImagePatches
    ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea ScaleAndTranslate RGBToHSV HSVToRGB
    FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars
    BatchToSpaceND SpaceToBatchND DepthToSpace SpaceToDepth BroadcastArgs BroadcastTo Concat ConcatV2 ExpandDims Fill
    Gather GatherNd GatherV2 InvertPermutation LinSpace ListDiff MirrorPad OneHot OnesLike Pack Pad PadV2 Range Rank
    Reshape Reverse ReverseSequence ReverseV2 Roll ScatterNd Shape ShapeN Size Slice Split SplitV Squeeze StridedSlice
    TensorScatterAdd TensorScatterUpdate TensorStridedSliceUpdate Tile Transpose Unpack Where ZerosLike DynamicStitch
    """.split()  # noqa: SIM905
)
"""TensorFlow's operations that only compute. None reads or writes a file, a socket or a variable, or calls out."""

# What a Keras config may name.
_LAYER_FAMILIES = (
    "activations",
    "attention",
    "convolutional",
    "core",
    "merging",
    "normalization",
    "pooling",
    "regularization",
    "reshaping",
    "rnn",
)
_LAYER_MODULE_PREFIXES = tuple(f"keras.src.layers.{family}." for family in _LAYER_FAMILIES)
_PLAIN_PREPROCESSING = ("Rescaling", "Normalization", "Resizing", "CenterCrop")
"""The preprocessing layers that only compute. Others of that family can read a vocabulary from a file."""
_STRUCTURES = ("Sequential", "Functional", "DTypePolicy", "FloatDTypePolicy", "__keras_tensor__", "__tuple__")
_CONSTANTS = ("__numpy__", "__tensor__", "__slice__", "__ellipsis__")
_OPERATION_MODULES = ("keras.src.ops.numpy", "keras.src.ops.nn", "keras.src.ops.math")
_SETTING_MODULES = ("keras.initializers", "keras.regularizers", "keras.constraints")


def check_graph(definition: Any) -> None:
    """Raise `InputError` unless every operation of a `GraphDef`, and of the functions in it, only computes.

    An operation may call only functions that the graph itself defines, since only those are checked here.
    """
    functions = {function.signature.name: function for function in definition.library.function}
    nodes = list(definition.node)
    for function in functions.values():
        nodes += function.node_def
    for node in nodes:
        for name in _functions_called(node):
            if name not in functions:
                raise _refusal_of(name)
        if node.op not in _OPERATIONS:
            raise _refusal_of(node.op)


def check_keras_config(config: Any) -> None:
    """Raise `ValueError` unless rebuilding a Keras config, at any depth, makes only plain layers of Keras's own.

    Keras's safe mode is not enough: it still builds layers that load a saved model or read a vocabulary's file.
    """
    if isinstance(config, dict):
        if "class_name" in config and not _is_plain(config):
            raise ValueError(f"{config['class_name']} is not a plain layer")
        for value in config.values():
            check_keras_config(value)
    elif isinstance(config, list):
        for item in config:
            check_keras_config(item)


def _functions_called(node: Any) -> list[str]:
    """The names of the functions that a graph's node refers to, such as the branches of an `If`."""
    names = []
    for attribute in node.attr.values():
        if attribute.HasField("func"):
            names.append(attribute.func.name)
        names += [function.name for function in attribute.list.func]
    return names


def _refusal_of(operation: str) -> InputError:
    """The error for an operation or a function that a policy may not hold."""
    return InputError(
        f"the network has the operation {operation[:MAX_SHOWN_LETTERS]!r}, and a policy may hold only arithmetic. "
        "Build it without that."
    )


def _is_plain(entry: dict[str, Any]) -> bool:
    """Whether one entry of a Keras config names something of Keras's own that only computes, or only holds others."""
    name = entry["class_name"]
    module = entry.get("module")
    if not isinstance(name, str):
        return False
    # Keras looks a registered name up first, and falls back on it for what its modules lack.
    if entry.get("registered_name") not in (None, name, "function"):
        return False
    # Keras writes a function as the class "function", with the function's own name as its "config".
    if name == "function":
        return module in ("builtins", "keras.activations") and _is_activation(entry.get("config"))
    if name in _STRUCTURES or name in _CONSTANTS:
        return module in (None, "keras", "keras.src.models.functional")
    if module == "keras.layers":
        return _is_plain_layer(name)
    is_class = name[:1].isupper()
    return is_class and (module in _OPERATION_MODULES or module in _SETTING_MODULES)


def _is_plain_layer(name: str) -> bool:
    """Whether the class of this name in `keras.layers` only computes."""
    if name in _PLAIN_PREPROCESSING:
        return True
    if name == "Lambda":  # It is in the family "core", but runs any Python.
        return False
    layer_class = getattr(backend.keras.layers, name, None)
    return getattr(layer_class, "__module__", "").startswith(_LAYER_MODULE_PREFIXES)


def _is_activation(name: Any) -> bool:
    """Whether a name is that of an activation function, and not of a helper in `keras.activations`, such as `get`."""
    function = getattr(backend.keras.activations, str(name), None)
    return getattr(function, "__module__", "") == "keras.src.activations.activations"
