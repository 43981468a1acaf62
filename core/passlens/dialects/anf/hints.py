"""How ANF nodes are drawn."""

import re
from functools import cache
from pathlib import PureWindowsPath

from passlens.dialects.anf.constants import short_text
from passlens.dialects.anf.model import CALL, UNDEFINED, printed, variable_name
from passlens.dialects.anf.syntax import Frame, frames, python_line
from passlens.ir import Node, Role
from passlens.picture.hints import Family, Hints

_FAMILIES = {
    Family.QUANTIZATION: r"Cast|.*Quant.*|make_ref|get_ref_\w+|MakeRefKey|RefToEmbed",
    Family.CONTROL: r"call|Switch|SwitchLayer|switch_layer|Partial|J|StopGradient",
    Family.LAYER: r"Conv\w*|\w*MatMul\w*|Dense|BiasAdd\w*|LSTM\w*|GRU\w*|\w*Attention\w*|Embedding\w*",
    Family.ACTIVATION: r"(?i:\w*(relu|gelu|sigmoid|swish|softmax)\w*|elu|selu|silu|tanh\w*)",
    Family.NORMALIZATION: r"\w*Norm\w*|Dropout\w*",
    Family.POOLING: r"\w*Pool\w*|Reduce\w+|(Sum|Mean)Ext|Arg(max|min|Max|Min)\w*",
    Family.ARITHMETIC: r"(Scalar|Tensor|Real|Floor)?(Add|Sub|Mul|Div|Mod|Pow)(N|Ext|s)?|Neg|Abs|Sqrt|Square|Exp|Log"
    r"|(Greater|Less|Not)?(Equal)?|Logical\w+|Maximum|Minimum|Select",
    Family.SHAPE: r"Reshape|Flatten\w*|Transpose\w*|Squeeze|ExpandDims|\w*Shape|BroadcastTo|(Zeros|Ones)Like\w*",
    Family.DATA: r"\w*(Tuple|List)\w*|\w*Slice\w*|Gather\w*|Concat|Stack\w*|Split\w*|Tile|Assign\w*|Apply\w+",
}
_OPERAND_NAMES = {
    "make_ref": ("key", "value", "origin"),
    "Switch": ("if", "then", "else"),
    "Load": ("ref", "state"),
    "UpdateState": ("state", "after"),
    "Depend": ("value", "after"),
    "TupleGetItem": ("tuple", "item"),
    "TupleSetItem": ("tuple", "item", "value"),
    "Partial": ("callee",),
    CALL: ("callee",),
}


@cache
def _family(op: str) -> Family:
    name = re.sub(r"^S[-_]Prim[-_]", "", op)
    return next((family for family, names in _FAMILIES.items() if re.fullmatch(names, name)), Family.OTHER)


def _place(frame: Frame) -> str:
    return f"{frame.path}:{frame.line}"


class AnfHints(Hints):
    shows_all_graphs = True
    plumbing_name = "Load, UpdateState and Depend"

    def family(self, node: Node) -> Family:
        return _family(node.op)

    def lines(self, node: Node) -> list[str]:
        if node.role is not Role.OPERATOR:
            return []
        frame = python_line(printed(node).comments)
        place = f"{PureWindowsPath(frame.path).name}:{frame.line}" if frame and not frame.is_library else ""
        line = " · ".join(filter(None, (variable_name(node), place)))
        return [line] if line else []

    def inline_text(self, node: Node) -> str:
        return f"@{node.name}" if node.role is Role.GRAPH else short_text(node.attrs["value"])

    def input_name(self, node: Node, index: int) -> str:
        names = _OPERAND_NAMES.get(node.op, ())
        return names[index] if index < len(names) else super().input_name(node, index)

    def is_plumbing(self, node: Node) -> bool:
        return node.op in ("Load", "UpdateState", "Depend")

    def facts(self, node: Node) -> list[tuple[str, str]]:
        extra = printed(node)
        rows = []
        if line := python_line(extra.comments):
            rows.append(("derived from" if line.is_indirect else "Python line", f"{_place(line)}\n{line.source}"))
        stack = [frame for frame in frames(extra.comments) if not frame.source.startswith(("def ", "@"))]
        if len(stack) > 1:
            rows.append(("call stack", "\n".join(dict.fromkeys(map(_place, stack)))))
        for comment in extra.comments:
            name, _, text = comment.partition(": ")
            if name.lower().endswith(("scope", "sideeffect")):
                rows.append(("effects" if name == "SideEffect" else "scope", text.strip("(){} ")))
        if node.role is Role.INPUT and UNDEFINED not in node.attrs:
            rows.append(("declared as", extra.spelling))
        rows += [("instance", extra.instance), ("primal attributes", extra.primal_attrs), *extra.flags.items()]
        return [(name, text.strip()) for name, text in rows if text]
