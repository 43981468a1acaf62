"""What a dialect tells the picture about its nodes."""

import enum
from collections.abc import Mapping
from typing import Any

from passlens.ir import Node, Role, Tensor


class Family(enum.Enum):
    """Decides the colour of a card."""

    LAYER = "layer"
    ACTIVATION = "activation"
    NORMALIZATION = "normalization"
    POOLING = "pooling"
    ARITHMETIC = "arithmetic"
    SHAPE = "shape"
    DATA = "data"
    QUANTIZATION = "quantization"
    CONTROL = "control"
    OTHER = "other"
    BOUNDARY = "boundary"


class Hints:
    """The defaults suit a plain data-flow graph."""

    shows_all_graphs = False
    """True to draw all graphs in one picture, each as a box; False to draw one, and enter the others."""
    keeps_operand_order = False
    """True to draw a node's operands from left to right in their order, even if edges must then cross."""
    plumbing_name = ""
    """What the nodes that `is_plumbing` picks are called, if the dialect has any."""

    def title(self, node: Node) -> str:
        return node.op or node.label

    def family(self, node: Node) -> Family:
        """Asked of operators only."""
        return Family.OTHER

    def lines(self, node: Node) -> list[str]:
        """What the card lists under its title, before its constants."""
        return []

    def is_inline(self, node: Node) -> bool:
        """Whether the node is drawn inside the cards that read it."""
        return node.role is Role.CONSTANT or node.role is Role.GRAPH

    def inline_text(self, node: Node) -> str:
        return value_text(node.attrs["value"]) if "value" in node.attrs else node.label

    def input_name(self, node: Node, index: int) -> str:
        return f"#{index}"

    def is_plumbing(self, node: Node) -> bool:
        """Whether the user can hide the node. Its readers then show as reading its first operand."""
        return False

    def facts(self, node: Node) -> list[tuple[str, str]]:
        """Rows for the inspector that are not attributes, such as a source line."""
        return []


LISTED_NUMBERS = 6
UNNAMED = "default"


def is_listed(tensor: Tensor) -> bool:
    return tensor.size <= LISTED_NUMBERS and len(tensor.shape) <= 1


def value_text(value: Any) -> str:
    """An attribute or a constant on one line. A large tensor is not read: it shows as its shape."""
    if isinstance(value, Tensor):
        if not is_listed(value):
            return f"‹{'×'.join(map(str, value.shape))}›"
        return value_text(value.array().tolist())
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key or UNNAMED}: {value_text(item)}' for key, item in value.items())}}}"
    return str(value)
