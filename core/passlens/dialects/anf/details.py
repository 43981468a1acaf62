"""What a dump says after a statement's operands: its attributes, and its lines of types."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from passlens.dialects.anf import model
from passlens.dialects.anf.syntax import entries, groups, read_types
from passlens.ir import Type
from passlens.ir.node import NO_ATTRS


def read_type_lines(lines: list[str]) -> tuple[tuple[Type | None, ...], Type | None, tuple[str, ...], list[str]]:
    """The types of the operands and of the result, the back end's lines, and the scope as a comment."""
    if not lines:
        return (), None, (), []
    operands, _, result = lines[0].partition("->")
    kernel = tuple(line for line in lines[1:] if "->" in line or line.startswith("(<"))
    scopes = [f"Scope: {line}" for line in lines[1:] if line not in kernel]
    return read_types(operands), next(iter(read_types(result)), None), kernel, scopes


@lru_cache(maxsize=4096)
def read_attributes(text: str) -> tuple[Mapping[str, Any], str, str, str]:
    """The attributes, the instance name, the primal attributes, and what is left over."""
    attrs: dict[str, str] = {}
    instance = primal = ""
    done = 0
    for start, end in groups(text):
        heading, inner = text[done:start].strip(), text[start + 1 : end - 1]
        if text[start] != "{" or heading.startswith("#"):
            break
        if inner.startswith("instance name:"):
            instance = inner.partition(":")[2].strip()
        elif heading == "cnode_primal_attrs:":
            primal = inner  # Serial numbers, mostly: a change in them is no change to the graph.
        else:
            prefix = model.CNODE_ATTRIBUTE if heading == "cnode_attrs:" else ""
            attrs.update({prefix + name: value for name, value in entries(inner).items()})
        done = end
    return attrs or NO_ATTRS, instance, primal, text[done:].partition("#")[0].strip()
