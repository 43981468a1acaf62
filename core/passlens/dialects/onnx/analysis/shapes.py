"""Output shapes in terms of run-time sizes, where ONNX's own inference gives up or is too bold."""

from collections.abc import Callable

from passlens.dialects.onnx.analysis import sizes
from passlens.dialects.onnx.analysis.fact import Fact, Shape
from passlens.dialects.onnx.analysis.operands import (
    TO_THE_END,
    UndecidedError,
    from_front,
    listed,
    pads_of,
    slice_range,
    slices_of,
)
from passlens.dialects.onnx.analysis.operation import Inputs, Operation
from passlens.dialects.onnx.analysis.sizes import Formula, Size

BROADCASTING = """Add Sub Mul Div Mod Pow And Or Xor Equal Less LessOrEqual Greater GreaterOrEqual Where Min Max Sum
    Mean PRelu BitShift BitwiseAnd BitwiseOr BitwiseXor"""

ShapeRule = Callable[[Operation, Inputs, Fact], Shape | None]
"""Takes what ONNX inferred for the first output, and gives its shape."""
SHAPE_RULES: dict[str, ShapeRule] = {}


def _shape_of(ops: str) -> Callable[[ShapeRule], ShapeRule]:
    def register(function: ShapeRule) -> ShapeRule:
        SHAPE_RULES.update(dict.fromkeys(ops.split(), function))
        return function

    return register


def _shape(fact: Fact | None) -> Shape:
    if fact is None or fact.shape is None:
        raise UndecidedError("the rank is unknown")
    return fact.shape


def _entries(fact: Fact | None) -> Shape:
    if fact is None or fact.entries is None:
        raise UndecidedError("the rank is unknown")
    return fact.entries


@_shape_of(BROADCASTING)
def _broadcast(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape:
    return sizes.broadcast_shapes(map(_shape, inputs))


@_shape_of("MatMul")
def _matmul(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape:
    left, right = map(_shape, inputs)
    return (*sizes.broadcast_shapes([left[:-2], right[:-2]]), *left[-2:-1], *(right[-1:] if len(right) > 1 else ()))


@_shape_of("Transpose")
def _transpose(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape | None:
    perm = operation.attrs.get("perm")
    return (None,) * len(perm) if perm and inferred.shape is None else inferred.shape


@_shape_of("Expand")
def _expand(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape:
    return sizes.broadcast_shapes([_shape(inputs[0]), _entries(inputs[1])])


@_shape_of("ConstantOfShape")
def _filled(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape:
    return _entries(inputs[0])


@_shape_of("Tile")
def _tile(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape:
    return tuple(sizes.multiply(*pair) for pair in zip(_shape(inputs[0]), _entries(inputs[1]), strict=True))


@_shape_of("Concat")
def _concat(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape:
    shape, shapes = list(_shape(inferred)), list(map(_shape, inputs))
    axis = from_front(operation.attrs["axis"], len(shape))
    # Runtimes let an empty operand through whatever its other sizes are.
    if (filled := [each for each in shapes if 0 not in each]) and len(filled) < len(shapes):
        shape = list(filled[0])
    shape[axis] = sizes.total(each[axis] for each in shapes)
    return tuple(shape)


@_shape_of("Flatten")
def _flatten(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape:
    shape, axis = _shape(inputs[0]), operation.attrs["axis"]
    return sizes.product(shape[:axis]), sizes.product(shape[axis:])


@_shape_of("Squeeze")
def _squeeze(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape | None:
    """To ONNX an empty list of axes is none, and to runtimes it is all."""
    return None if listed(operation, inputs, "axes", 1) == () else inferred.shape


@_shape_of("Reshape")
def _reshape(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape:
    source, target = inputs[0].shape if inputs[0] else None, _entries(inputs[1])
    shape = list(target)
    for axis, size in enumerate(target):
        if size == -1 or not sizes.is_at_least(size, 0):
            shape[axis] = size if source and source[axis : axis + 1] == (size,) else None
        elif size is not None and not operation.attrs.get("allowzero") and not sizes.is_at_least(size, 1):
            shape[axis] = _unless_zero(size, axis, source)
    open_axes = [axis for axis, size in enumerate(shape) if size is None or size != target[axis] != 0]
    if source is not None and len(open_axes) == 1:
        [axis] = open_axes
        rest = sizes.product(shape[:axis] + shape[axis + 1 :])
        if target[axis] == -1 or sizes.is_at_least(rest, 1):
            shape[axis] = sizes.divide(sizes.product(source), rest)
    return tuple(shape)


def _unless_zero(size: int | Formula, axis: int, source: Shape | None) -> Size:
    """An entry of a Reshape's target that is zero, now or at run time, copies the size of the input."""
    if source is None:
        return None
    copied = source[axis] if axis < len(source) else size
    if isinstance(size, int) or copied is None or copied == size:
        return copied
    return sizes.derived_size("unless zero", size, copied, name=size.name)


@_shape_of("Slice")
def _slice(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape:
    shape = list(_shape(inputs[0]))
    try:
        for axis, (start, end, step) in slices_of(operation, inputs, len(shape)).items():
            size, shape[axis] = shape[axis], _slice_length(shape[axis], start, end, step)
            # In opset 10, ONNX gives the part the name of the whole, and runtimes then mix up their buffers.
            if operation.version == 10 and isinstance(size, Formula) and size.name and shape[axis] != size:
                name = f"{size.name}[{start}:{'' if end in TO_THE_END else end}:{step}]"
                if isinstance(start, int) and isinstance(end, int):
                    shape[axis] = sizes.derived_size(
                        "slice", size, start, end, step, name=name if len(name) <= sizes.LONGEST_NAME else ""
                    )
    except UndecidedError:
        return (None,) * len(shape)
    return tuple(shape)


def _slice_length(size: Size, start: Size, end: Size, step: int) -> Size:
    if isinstance(size, int) and isinstance(start, int) and isinstance(end, int):
        return len(slice_range(size, start, end, step))
    if step == -1 and start == -1 and isinstance(end, int) and end <= -TO_THE_END[1]:
        return size
    if step < 0:
        return None
    first, last = _position(start, size), _position(end, size)
    length = last if first == 0 else sizes.at_least_zero(sizes.subtract(last, first))
    return length if step == 1 else sizes.divide(sizes.add(length, step - 1), step)


def _position(index: Size, size: Size) -> Size:
    if isinstance(index, int) and (index in TO_THE_END or index >= 2**62):
        return size
    if index == 0 or index == size:
        return index
    if sizes.is_at_least(index, 0):
        return sizes.minimum(index, size)
    return sizes.at_least_zero(sizes.add(size, index)) if sizes.is_at_least(-1, index) else None


@_shape_of("Pad")
def _pad(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape:
    shape = _shape(inputs[0])
    pads = pads_of(operation, inputs, len(shape))
    return tuple(sizes.total([size, *pair]) for size, pair in zip(shape, pads, strict=True))


@_shape_of("Range")
def _range(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape | None:
    (start,), (limit,), (delta,) = map(_entries, inputs)
    # For floats, the count depends on how the runtime rounds.
    if delta != 1:
        return inferred.shape if inferred.dtype.startswith("int") else (None,)
    return (sizes.at_least_zero(sizes.subtract(limit, start)),)


@_shape_of("Conv MaxPool AveragePool LpPool")
def _windowed(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape:
    attrs, source, shape = operation.attrs, _shape(inputs[0]), list(_shape(inferred))
    count = len(source) - 2
    kernel = attrs.get("kernel_shape") or _shape(inputs[1])[2:]
    pads = attrs.get("pads") or (0,) * 2 * count
    strides, dilations = attrs.get("strides") or (1,) * count, attrs.get("dilations") or (1,) * count
    for axis, (size, stride) in enumerate(zip(source[2:], strides, strict=True)):
        reach = sizes.multiply(sizes.subtract(kernel[axis], 1), dilations[axis])
        last_start = sizes.subtract(sizes.add(size, pads[axis] + pads[axis + count] - 1), reach)
        known = shape[axis + 2]
        if attrs["auto_pad"].startswith("SAME"):
            is_plain = dilations[axis] == 1 and not attrs.get("ceil_mode")
            shape[axis + 2] = sizes.divide(sizes.add(size, stride - 1), stride) if is_plain else None
        elif isinstance(known, int) and isinstance(size, int):
            # Runtimes differ from ONNX on a window that starts in the padding, or is larger than the input.
            starts_in_padding = attrs.get("ceil_mode") and (known - 1) * stride >= size + pads[axis]
            shape[axis + 2] = None if starts_in_padding or not sizes.is_at_least(last_start, 0) else known
        elif stride == 1 and not attrs.get("ceil_mode"):
            shape[axis + 2] = sizes.add(last_start, 1)
        elif last_start is not None and not attrs.get("ceil_mode"):
            shape[axis + 2] = sizes.derived_size("windows", last_start, stride)
    return tuple(shape)


@_shape_of("ConvTranspose")
def _transposed_conv(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape | None:
    """ONNX leaves out the axes on which `output_shape` is smaller than the input."""
    return inferred.shape if inferred.rank == len(_shape(inputs[0])) else None


@_shape_of("Resize")
def _resize(operation: Operation, inputs: Inputs, inferred: Fact) -> Shape | None:
    source, attrs = _shape(inputs[0]), operation.attrs
    if len(inputs) > 3 and inputs[3] and inputs[3].count != 0:
        is_plain = "axes" not in attrs and attrs.get("keep_aspect_ratio_policy", "stretch") == "stretch"
        if min(attrs.get("axes") or [0]) < 0:
            return (None,) * len(source)
        return _entries(inputs[3]) if is_plain else inferred.shape
    scales = inputs[min(len(inputs), 3) - 1]
    if (
        scales is None
        or scales.data is None
        or "axes" in attrs
        or "crop" in attrs.get("coordinate_transformation_mode", "")
    ):
        return (None,) * len(source)
    factors = scales.array()
    # Runtimes multiply in single precision.
    return tuple(
        size if factor == 1 else int(factor * size) if isinstance(size, int) else None
        for size, factor in zip(source, factors, strict=True)
    )
