"""How constants and sizes read in the sentence of a step."""

from collections.abc import Iterable

from passlens.dialects.onnx.analysis.sizes import Formula, Size
from passlens.ir import Tensor
from passlens.picture.hints import is_listed, value_text


def told(tensor: Tensor) -> str:
    """A small constant's numbers, or a large one's type."""
    return value_text(tensor) if is_listed(tensor) else str(tensor.type)


def told_sizes(sizes: Iterable[Size]) -> str:
    names = [size.name or "?" if isinstance(size, Formula) else "?" if size is None else str(size) for size in sizes]
    return f"[{', '.join(names)}]"
