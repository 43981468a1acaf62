"""What differs between two graphs: as lists, or as a document with one pass that leads from one to the other."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from passlens.debugger.document import Document, PathArgument
from passlens.dialects import dialect_named, dialect_of
from passlens.dialects.base import Dialect
from passlens.dialects.series import SeriesDialect
from passlens.errors import InputError
from passlens.files import is_folder
from passlens.ir import Change, Module, Node, Outcome, Role, Tensor
from passlens.ir.matching import Matching, match
from passlens.ir.module import file_order
from passlens.picture.hints import is_listed, value_text
from passlens.wording import shortened

LONGEST_VALUE = 60


@dataclass(frozen=True)
class Entry:
    change: Change
    node: Node
    """As it is in the second graph, unless it was removed."""
    earlier: Node | None = None
    details: tuple[str, ...] = ()

    def plain(self) -> dict[str, Any]:
        found: dict[str, Any] = {"name": self.node.label, "op": self.node.op or self.node.role.value}
        if self.earlier is not None:
            found |= {"old_name": self.earlier.label, "details": list(self.details)}
        return found


@dataclass(frozen=True)
class Difference:
    """The first four lists hold nodes with an operator. A weight shows as a change of the nodes that read it."""

    added: list[Entry] = field(default_factory=list)
    removed: list[Entry] = field(default_factory=list)
    changed: list[Entry] = field(default_factory=list)
    rewired: list[Entry] = field(default_factory=list)
    others: list[Entry] = field(default_factory=list)
    """Inputs, outputs, graphs and named constants that differ."""
    warnings: list[str] = field(default_factory=list)
    """What could not be read, and so was not compared."""
    errors: list[dict[str, Any]] = field(default_factory=list)
    """For each file whose graph is broken, the error that `run` gives."""

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed or self.rewired or self.others)

    def report(self) -> dict[str, Any]:
        """The object of `diff --json`."""
        lists = {"added": self.added, "removed": self.removed, "changed": self.changed, "rewired": self.rewired}
        return {
            "same": not self,
            **{key: [entry.plain() for entry in entries] for key, entries in lists.items()},
            "others": [{**entry.plain(), "change": entry.change.value} for entry in self.others],
            "warnings": self.warnings,
            "error": next(iter(self.errors), None),
        }


def compare(a: Module | PathArgument, b: Module | PathArgument) -> Difference:
    """Compares two files or states of one dialect, whatever their names, numbering and order."""
    difference = Difference()
    old, new = (_module(source, difference) for source in (a, b))
    difference.warnings[:] = dict.fromkeys(difference.warnings)
    dialect = dialect_named(old.dialect)
    _require_one_dialect(a, dialect, b, dialect_named(new.dialect))
    matching = match(old, new, dialect.origin, dialect.has_ordered_interface)
    lists = {
        Change.ADDED: difference.added,
        Change.REMOVED: difference.removed,
        Change.CHANGED: difference.changed,
        Change.REWIRED: difference.rewired,
    }
    for entry in _Comparer(matching, dialect).entries():
        node = entry.node
        if node.op:
            lists[entry.change].append(entry)
        elif node.role is not Role.CONSTANT or _is_named_value(node):
            difference.others.append(entry)
    if count := len(matching.contents.unreadable):
        difference.warnings.append(f"The numbers of {count:,} tensors cannot be read, so they count as changed.")
    return difference


def _is_named_value(node: Node) -> bool:
    """A literal is a part of its reader, and no node of its own."""
    return any(port.name for port in node.outputs)


def _module(source: Module | PathArgument, difference: Difference) -> Module:
    if isinstance(source, Module):
        return source
    reading = _dialect_of_file(Path(source)).read(Path(source))
    problems = (remark for remark in reading.remarks if remark.outcome in (Outcome.ERROR, Outcome.WARNING))
    difference.warnings.extend(f"{source}: {remark.message}" for remark in problems)
    if fault := reading.fault:
        node = None if fault.node is None else reading.module[fault.node].label
        difference.errors.append(
            {"pass": "read", "kind": fault.rule, "node": node, "message": f"{source}: {fault.message}"}
        )
    return reading.module


def _dialect_of_file(path: Path) -> Dialect:
    if is_folder(path):
        raise InputError(f"{path} is a folder. Compare two of its files, or open it alone as a timeline.")
    return dialect_of(path)


def _require_one_dialect(a: object, of_a: Dialect, b: object, of_b: Dialect) -> None:
    if of_a.name != of_b.name:
        first = "The first graph" if isinstance(a, Module) else a
        second = "the second graph" if isinstance(b, Module) else b
        raise InputError(f"{first} is {of_a.title} and {second} is {of_b.title}, so they cannot be compared.")


class _Comparer:
    def __init__(self, matching: Matching, dialect: Dialect) -> None:
        self._matching, self._hints = matching, dialect.hints
        self._old, self._new = matching.old, matching.new

    def entries(self) -> Iterator[Entry]:
        matching = self._matching
        yield from (Entry(Change.REMOVED, node) for node in sorted(matching.removed, key=file_order))
        yield from (Entry(Change.ADDED, node) for node in sorted(matching.added, key=file_order))
        changes = {node: change for node, change in matching.changes.items() if change is not Change.ANNOTATED}
        weights = [node for node in changes if self._is_part_of_its_readers(self._old[node])]
        suspects = {*changes, *(user for node in weights for user in self._old.user_ids(node))}
        for old in sorted((self._old[node] for node in suspects if node in matching.pairs), key=file_order):
            new = self._new[matching.pairs[old.id]]
            details = [*self._own_details(old, new), *self._constant_details(old, new)]
            if details or changes.get(old.id) is Change.CHANGED:
                yield Entry(Change.CHANGED, new, old, tuple(details))
            elif old.id in changes:
                yield Entry(Change.REWIRED, new, old, tuple(self._wiring_details(old, new)))

    def _is_part_of_its_readers(self, node: Node) -> bool:
        return not node.op and node.role is not Role.GRAPH and self._hints.is_inline(node)

    def _own_details(self, old: Node, new: Node) -> Iterator[str]:
        if self._matching.changes.get(old.id) is not Change.CHANGED:
            return
        if old.op != new.op and old.role is not Role.CONSTANT:
            yield f"operator: {old.op} → {new.op}"
        for name in {**old.attrs, **new.attrs}:
            yield from self._value_details(name, old.attrs.get(name), new.attrs.get(name))
        if len(old.outputs) != len(new.outputs):
            yield f"outputs: {len(old.outputs)} → {len(new.outputs)}"
        elif old.role is Role.INPUT and old.outputs and old.outputs[0].type != new.outputs[0].type:
            yield f"type: {old.outputs[0].type} → {new.outputs[0].type}"

    def _constant_details(self, old: Node, new: Node) -> Iterator[str]:
        for index, (was, now) in enumerate(zip(old.inputs, new.inputs, strict=False)):
            one, other = self._old.producer(was), self._new.producer(now)
            if one is None or other is None or not (one.attrs and other.attrs):
                continue
            is_listed_itself = bool(other.op) and self._matching.pairs.get(one.id) == other.id
            if all(node.role is not Role.GRAPH and self._hints.is_inline(node) for node in (one, other)):
                values = (next(iter(node.attrs.values())) for node in (one, other))
                yield from () if is_listed_itself else self._value_details(self._hints.input_name(new, index), *values)

    def _value_details(self, name: str, was: Any, now: Any) -> Iterator[str]:
        key = self._matching.contents.key
        if key(was) != key(now):
            before, after = _text(was), _text(now)
            is_unseen = before == after and isinstance(was, Tensor)
            yield f"{name}: other numbers in {before}" if is_unseen else f"{name}: {before} → {after}"

    def _wiring_details(self, old: Node, new: Node) -> Iterator[str]:
        for index in range(max(len(old.inputs), len(new.inputs))):
            if not self._matching.is_same_value(old.input(index), new.input(index)):
                sources = self._old.producer(old.input(index)), self._new.producer(new.input(index))
                was, now = (source.label if source else "nothing" for source in sources)
                yield f"{self._hints.input_name(new, index)}: {was} → {now}"
        if old.graph in self._old and new.graph in self._new and self._matching.pairs.get(old.graph) != new.graph:
            yield f"moved from {self._old[old.graph].label} to {self._new[new.graph].label}"


def _text(value: Any) -> str:
    if value is None:
        return "none"
    try:
        is_tensor = isinstance(value, Tensor)
        text = f"{value.type} {value_text(value) if is_listed(value) else ''}".strip() if is_tensor else None
        text = text or (repr(value) if isinstance(value, float) else value_text(value))
    except InputError:
        return "unreadable"
    return shortened(text, LONGEST_VALUE)


class Pair(Document):
    """The first file, with one inferred pass that leads to the second."""

    def __init__(self, a: PathArgument, b: PathArgument, *, mapped: bool = False) -> None:
        self.other_path = Path(b)
        dialect = _dialect_of_file(self.other_path)
        _require_one_dialect(a, _dialect_of_file(Path(a)), b, dialect)
        dialect.read(self.other_path)  # A file that cannot be read is refused now, not in the middle of a run.
        super().__init__(a, mapped=mapped)
        self.dialect = series = SeriesDialect(dialect)
        self._reading = series.starting_with(self._reading, [self.path, self.other_path], lists_first=False)
        self.module = self._reading.module
