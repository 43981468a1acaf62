"""One graph representation for every dialect, and the editor that changes it."""

from passlens.ir.editor import Editor, InvalidEditError
from passlens.ir.module import Module
from passlens.ir.node import NO_GRAPH, Dim, Group, Link, Node, Port, Role, Type, Value
from passlens.ir.remark import Outcome, Remark
from passlens.ir.step import Change, Step, classify
from passlens.ir.tensor import ArrayTensor, Tensor

__all__ = [
    "NO_GRAPH",
    "ArrayTensor",
    "Change",
    "Dim",
    "Editor",
    "Group",
    "InvalidEditError",
    "Link",
    "Module",
    "Node",
    "Outcome",
    "Port",
    "Remark",
    "Role",
    "Step",
    "Tensor",
    "Type",
    "Value",
    "classify",
]
