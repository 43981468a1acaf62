"""Reads a target file. docs/target-files.md describes the format."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from passlens.errors import InputError, unknown_name
from passlens.files import read_text
from passlens.offload.checked_target import CheckedTarget, Strategy
from passlens.offload.conditions import SELECTORS, Conditions, TensorConditions
from passlens.offload.limits import Limit
from passlens.schema import convert, require_version

if TYPE_CHECKING:
    from passlens.offload.offloading import Offloading

VERSION = 1
T = TypeVar("T")
Positive = Annotated[int, Meta(ge=1)]
Table = dict[str, Any]


class _Output(Struct, forbid_unknown_fields=True):
    present: bool | None = None
    dtype: Any = None
    rank: Any = None
    static: bool | None = None
    dims: Table = {}
    elements: Any = None


class _Input(_Output, forbid_unknown_fields=True):
    constant: bool | None = None
    max_width: Positive | None = None
    values: Any = None


class _Premise(Struct, forbid_unknown_fields=True):
    opset: Any = None
    input_count: Any = None
    output_count: Any = None
    inputs: Table = {}
    outputs: Table = {}
    attributes: Table = {}


class _Common(_Premise, forbid_unknown_fields=True):
    when: _Premise | None = None
    note: str = ""


class _Operators(_Common, kw_only=True, forbid_unknown_fields=True):
    names: Annotated[list[str], Meta(min_length=1)]


class _Partitions(Struct, forbid_unknown_fields=True):
    strategy: Strategy = "fewest"
    min_nodes: Positive = 1
    subgraphs: bool = True


class _File(Struct, forbid_unknown_fields=True):
    version: int
    operators: list[_Operators]
    title: str = ""
    rule_set: str = ""
    caveat: str = ""
    layout: Literal["NCHW", "NHWC"] = "NCHW"
    absent_attributes: Literal["default", "skip"] = "default"
    defaults_are_constant: bool = False
    partitions: _Partitions = msgspec.field(default_factory=_Partitions)
    every_operator: _Common | None = None


def read_target(path: Path, offloading: Offloading) -> CheckedTarget:
    try:
        data = tomllib.loads(read_text(path))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply.") from error
    if "version" not in data:
        raise InputError(f"{path} has no key 'version'. A target file starts with 'version = {VERSION}'.")
    require_version(path, data["version"], VERSION)
    return _Reader(path, convert(data, _File, path), offloading).target()


class _Reader:
    def __init__(self, path: Path, file: _File, offloading: Offloading) -> None:
        self._path = path
        self._file = file
        self._offloading = offloading

    def target(self) -> CheckedTarget:
        file, name = self._file, self._path.stem
        target = CheckedTarget(
            name=name,
            title=file.title or name,
            rule_set=file.rule_set or self._path.name,
            caveat=file.caveat,
            strategy=file.partitions.strategy,
            min_nodes=file.partitions.min_nodes,
            subgraphs=file.partitions.subgraphs,
            defaults_are_constant=file.defaults_are_constant,
        )
        for index, block in enumerate(file.operators):
            key = f"operators[{index}]"
            for op in block.names:
                self._expect("operator", op, self._offloading.operator_names(op), f"{key}.names")
            target.checkers.extend(dict.fromkeys(block.names), self._conditions(block, block.names, key))
        if file.every_operator:
            target.common.append(self._conditions(file.every_operator, list(target.checkers), "every_operator"))
        return target

    def _conditions(self, block: _Premise, ops: Sequence[str], key: str) -> Conditions:
        for name in block.attributes:
            self._expect("attribute", name, self._attribute_names(ops), f"{key}.attributes")
        when, note = (block.when, block.note) if isinstance(block, _Common) else (None, "")
        return Conditions(
            opset=self._number(block.opset, f"{key}.opset"),
            input_count=self._number(block.input_count, f"{key}.input_count"),
            output_count=self._number(block.output_count, f"{key}.output_count"),
            inputs=self._tensors(block.inputs, _Input, f"{key}.inputs"),
            outputs=self._tensors(block.outputs, _Output, f"{key}.outputs"),
            attributes={name: self._limit(raw, f"{key}.attributes.{name}") for name, raw in block.attributes.items()},
            when=self._conditions(when, ops, f"{key}.when") if when else None,
            note=note,
            layout=self._file.layout,
            uses_defaults=self._file.absent_attributes == "default",
        )

    def _attribute_names(self, ops: Sequence[str]) -> set[str] | None:
        known = [self._offloading.attribute_names(op) for op in ops]
        return None if None in known else {name for names in known for name in names or ()}

    def _tensors(self, table: Table, kind: type[_Output], key: str) -> dict[int | str, TensorConditions]:
        return {
            self._position(selector, r"[0-9]{1,9}", SELECTORS, key): self._tensor(raw, kind, f"{key}.{selector}")
            for selector, raw in table.items()
        }

    def _tensor(self, raw: Any, kind: type[_Output], key: str) -> TensorConditions:
        given = self._convert(raw, kind, key)
        as_input = given if isinstance(given, _Input) else _Input()
        return TensorConditions(
            present=given.present,
            constant=as_input.constant,
            dtype=self._dtypes(given.dtype, f"{key}.dtype"),
            rank=self._number(given.rank, f"{key}.rank"),
            static=given.static,
            max_width=as_input.max_width,
            dims={
                self._position(axis, r"-?[0-9]{1,9}", ("all",), f"{key}.dims"): limit
                for axis, size in given.dims.items()
                if (limit := self._number(size, f"{key}.dims.{axis}"))
            },
            elements=self._number(given.elements, f"{key}.elements"),
            values=None if as_input.values is None else self._limit(as_input.values, f"{key}.values"),
        )

    def _position(self, text: str, number: str, words: Sequence[str], key: str) -> int | str:
        if text not in words and not re.fullmatch(number, text):
            raise self._error(f"{key}.{text}", f"Expected a position from 0, or {' or '.join(map(repr, words))}.")
        return text if text in words else int(text)

    def _limit(self, raw: Any, key: str) -> Limit:
        if isinstance(raw, dict):
            return self._convert(raw, Limit, key)
        try:
            return msgspec.convert({"one_of": raw if isinstance(raw, list) else [raw]}, Limit)
        except msgspec.ValidationError as error:
            raise self._error(key, "Expected a value, a list of values, or a table such as { max = 8 }.") from error

    def _number(self, raw: Any, key: str) -> Limit | None:
        limit = None if raw is None else self._limit(raw, key)
        for choice in _choices(limit):
            if type(choice) is not int:
                raise self._error(key, f"Expected a whole number, got {choice!r}.")
        return limit

    def _dtypes(self, raw: Any, key: str) -> Limit | None:
        limit = None if raw is None else self._limit(raw, key)
        if limit and (limit.min, limit.max, limit.multiple_of) != (None, None, None):
            raise self._error(key, "Expected a data type, or a list of them.")
        for choice in _choices(limit):
            self._expect("data type", str(choice), self._offloading.dtype_names(), key)
        return limit

    def _convert(self, raw: Any, kind: type[T], key: str) -> T:
        """msgspec does not name the keys of a free table, so each entry is converted alone, under its own key."""
        try:
            return convert(raw, kind, self._path)
        except InputError as error:
            rest = (
                str(error).removeprefix(str(self._path)).replace(", at ", ".", str(error).count(f"{self._path}, at "))
            )
            raise InputError(f"{self._path}, at {key}{rest}") from error

    def _expect(self, what: str, name: str, known: Collection[str] | None, key: str) -> None:
        if known is not None and name not in known:
            raise self._error(key, str(unknown_name(what, name, known)))

    def _error(self, key: str, message: str) -> InputError:
        return InputError(f"{self._path}, at {key}: {message}")


def _choices(limit: Limit | None) -> tuple[Any, ...]:
    return (*(limit.one_of or ()), *(limit.none_of or ())) if limit else ()
