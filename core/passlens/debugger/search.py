"""Finds nodes by name, operator, attribute or shape."""

import re
from collections.abc import Callable, Iterable

from passlens.ir import Node, Role, Tensor
from passlens.picture.hints import value_text


def _names(node: Node) -> str:
    return "\n".join([node.name, *(port.name for port in node.outputs)])


def _attributes(node: Node) -> str:
    """A tensor counts by its type: searching must not read weights."""
    pairs = (f"{name}={v.type if isinstance(v, Tensor) else value_text(v)}" for name, v in node.attrs.items())
    return "\n".join(pairs).replace(" ", "").replace("[", "").replace("]", "")


def _types(node: Node) -> str:
    return "\n".join([str(port.type) for port in node.outputs if port.type]).replace("×", "x")


_FIELDS: dict[str, Callable[[Node], str]] = {
    "op": lambda node: node.op,
    "name": _names,
    "shape": _types,
    "attr": _attributes,
}


def search(nodes: Iterable[Node], query: str) -> list[Node]:
    """The nodes that match every word, those whose operator or name is the query first.

    A word matches any field, unless it starts with `op:`, `name:`, `attr:` or `shape:`.
    """
    query = query.casefold().strip()
    found = [node for node in nodes if node.role is not Role.GRAPH] if query else []
    for word in re.sub(r",\s+", ",", query).split():
        found = list(filter(_matcher(word), found))
    exact = query.removeprefix("op:").removeprefix("name:")
    return sorted(found, key=lambda n: (exact not in (n.op.casefold(), n.name.casefold()), not n.op, n.order, n.id))


def _matcher(word: str) -> Callable[[Node], bool]:
    field, colon, rest = word.partition(":")
    fields, word = ([field], rest) if colon and field in _FIELDS else (list(_FIELDS), word)
    bare = word.replace("[", "").replace("]", "")
    spellings = {"shape": re.sub(r"(?<=[\w?])[×,](?=[\w?])", "x", word), "attr": bare}
    tests = [(_FIELDS[field], spellings.get(field, word)) for field in fields]
    return lambda node: any(wanted in text_of(node).casefold() for text_of, wanted in tests)
