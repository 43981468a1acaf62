"""Values for inputs that an operator reads as its axes, sizes or scales, where random numbers would not do."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from passlens.dialects.onnx.analysis import facts_of
from passlens.ir import Dim, Module, Node, Value

MOST_BLOCKS_TRIED = 100_000

Shape = tuple[int, ...]


class _Use(NamedTuple):
    """An operator that reads the input."""

    entries: int
    """How many the input has."""
    attrs: Mapping[str, Any]
    data: Shape | None
    """The shape of the first operand, if it is known for the inputs at hand."""
    result: Shape | None
    """The shape of the first result, if the model declares it."""


def parameter_entries(module: Module, source: Node, shapes: Mapping[Value, Shape]) -> Sequence[float] | None:
    """What suits an operator that reads the input, if it is choosy. `shapes` has those of all inputs."""
    count = math.prod(shapes[source.value()])
    for reader, index in module.uses(source.value()):
        if (suggest := _SUGGESTIONS.get((reader.op, index))) and reader.outputs and (data := reader.input(0)):
            facts = facts_of(module, trusting=True)
            if not facts.about(reader).error:
                declared = reader.outputs[0].type
                data_shape, result_shape = (
                    shapes.get(data, facts[data].fixed_shape),
                    _fixed(declared.shape if declared else None),
                )
                entries = suggest(_Use(count, facts.operation(reader).attrs, data_shape, result_shape))
                if entries is not None and len(entries) == count:
                    return entries
    return None


def _fixed(shape: tuple[Dim, ...] | None) -> Shape | None:
    sizes = tuple(size for size in shape or () if isinstance(size, int))
    return sizes if sizes == shape else None


def _first_axes(use: _Use) -> Sequence[int]:
    return range(use.entries)


def _axes_of_size_one(use: _Use) -> Sequence[int]:
    return [axis for axis, size in enumerate(use.data or ()) if size == 1][: use.entries]


def _even_parts(use: _Use) -> Sequence[int] | None:
    if not use.data or not -len(use.data) <= use.attrs["axis"] < len(use.data) or not use.entries:
        return None
    size = use.data[use.attrs["axis"]]
    return [(size + part) // use.entries for part in range(use.entries)]


def _pads(use: _Use) -> Sequence[int]:
    """An axis of size 1 cannot be reflected."""
    return [int(size > 1) for size in use.data or ()] * 2


def _scales(use: _Use) -> Sequence[float]:
    """Only spatial axes can be interpolated."""
    kept = 0 if "axes" in use.attrs or use.entries <= 2 else 2
    return [1] * kept + [2] * (use.entries - kept)


def _depth(use: _Use) -> Sequence[int]:
    axis = use.attrs["axis"]
    return [use.result[axis] if use.result and -len(use.result) <= axis < len(use.result) else 10]


def _image_size(use: _Use) -> Sequence[int] | None:
    """A batch, one channel, and the sizes of the grid."""
    spatial = use.result[1:-1] if use.result else [4] * (use.entries - 2)
    return [use.data[0], 1, *spatial] if use.data else None


def _block(use: _Use) -> Sequence[int] | None:
    """One that has as many entries as a column has for a channel, and fits the image once for each column."""
    if not (use.data and use.result and len(use.data) == 3 and len(use.result) == use.entries + 2):
        return None
    image, ones = use.result[2:], (1,) * use.entries
    pads = use.attrs.get("pads", (0,) * 2 * use.entries)
    strides, dilations = use.attrs.get("strides", ones), use.attrs.get("dilations", ones)
    padded = [size + sum(pads[axis :: use.entries]) for axis, size in enumerate(image)]
    for block in islice(product(*(range(1, size + 1) for size in padded)), MOST_BLOCKS_TRIED):
        axes = zip(padded, block, strides, dilations, strict=False)
        places = [(size - (extent - 1) * dilation - 1) // max(stride, 1) + 1 for size, extent, stride, dilation in axes]
        if (use.result[1] * math.prod(block), math.prod(places)) == use.data[1:]:
            return block
    return None


_SUGGESTIONS: dict[tuple[str, int], Callable[[_Use], Sequence[float] | None]] = {
    **dict.fromkeys([("CumProd", 1), ("CumSum", 1), ("Pad", 3), ("Slice", 3), ("Unsqueeze", 1)], _first_axes),
    **dict.fromkeys([("Split", 1), ("SplitToSequence", 1)], _even_parts),
    **dict.fromkeys([("MaxUnpool", 2), ("Reshape", 1), ("Resize", 3)], lambda use: use.result),
    ("AffineGrid", 1): _image_size,
    ("Col2Im", 1): lambda use: use.result and use.result[2:],
    ("Col2Im", 2): _block,
    ("OneHot", 1): _depth,
    ("Pad", 1): _pads,
    ("Resize", 2): _scales,
    ("Squeeze", 1): _axes_of_size_one,
}
"""By operator and operand."""
