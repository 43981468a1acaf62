"""The choices that the inspector offers: a map's offload flag, and a cache. Each is a change of `unserialized`."""

from collections.abc import Mapping
from typing import Any

from passlens.dialects.base import NodeOption
from passlens.dialects.dataset import kinds
from passlens.dialects.dataset.kinds import Source
from passlens.dialects.dataset.model import Path, extra_of, file_of, is_cached, source_kind
from passlens.dialects.dataset.settings import UNSERIALIZED
from passlens.ir import Module, Node
from passlens.passes import Settings

_FLAGS = {"unset": None, "True": True, "False": False}
_SWITCH = {"off": False, "on": True}


def node_options(module: Module, node: Node, settings: Settings) -> list[NodeOption]:
    file = file_of(module)
    place = extra_of(node).place if node.op else None
    if place is None or (as_read := file.node_at(path := place.path)) is None:
        return []
    given: dict[Path, dict[str, Any]] = {}
    for facts in settings[file.settings[UNSERIALIZED.key]]:
        given.setdefault(facts.path, {}).update(facts.keys())

    def option(label: str, key: str, choices: Mapping[str, bool | None], in_file: bool | None) -> NodeOption:
        value = given.get(path, {}).get(key, in_file)
        value = value if key == "offload" else value not in (None, False)
        others = {name: fact for name, fact in given.get(path, {}).items() if name != key}
        changes = {
            name: _setting({**given, path: others if choice is in_file else {**others, key: choice}})
            for name, choice in choices.items()
        }
        return NodeOption(label, next(name for name, choice in choices.items() if choice is value), changes)

    options = [option("Offload flag", "offload", _FLAGS, as_read.attrs.get("offload"))] if node.op == kinds.MAP else []
    if node.op == kinds.MAP or source_kind(node) not in (None, Source.GENERATOR):
        options.append(option("Cache", "cache", _SWITCH, is_cached(as_read)))
    return options


def _setting(given: Mapping[Path, Mapping[str, Any]]) -> dict[str, Any]:
    return {UNSERIALIZED.key: [{"path": list(path), **keys} for path, keys in given.items() if keys]}
