"""The conditions of a target file. They are data: each is compared with a node, and none is run as code."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from passlens.ir import Outcome
from passlens.offload.checking import Check
from passlens.offload.layouts import NCHW, check_width
from passlens.offload.limits import Limit
from passlens.offload.subject import Operand, Subject

SELECTORS = ("all", "computed")
FIXED_SHAPES = "Shapes must be fixed"


@dataclass(frozen=True, kw_only=True)
class TensorConditions:
    present: bool | None = None
    constant: bool | None = None
    dtype: Limit | None = None
    rank: Limit | None = None
    static: bool | None = None
    max_width: int | None = None
    dims: dict[int | str, Limit] = field(default_factory=dict)
    elements: Limit | None = None
    values: Limit | None = None


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """A rule, in the sense of `Checkers`."""

    opset: Limit | None = None
    input_count: Limit | None = None
    output_count: Limit | None = None
    inputs: dict[int | str, TensorConditions] = field(default_factory=dict)
    outputs: dict[int | str, TensorConditions] = field(default_factory=dict)
    attributes: dict[str, Limit] = field(default_factory=dict)
    when: Conditions | None = None
    note: str = ""
    layout: str = NCHW
    uses_defaults: bool = True

    def __call__(self, check: Check) -> None:
        unmet = self.when._unmet(check.node) if self.when else None
        if unmet is None:
            self._apply(check)
            if self.note:
                check.note("note", self.note)
            return
        skipped = Check(check.node)
        self._apply(skipped)
        is_unknown, premise = unmet
        premise = premise.replace(" must be ", " is ").replace(" must not be ", " is not ")
        record = check.not_checked if is_unknown else check.not_applicable
        why = f"it is unknown whether {premise}" if is_unknown else f"that holds only where {premise}"
        for remark, demand in zip(skipped.remarks, skipped.demands, strict=True):
            record(remark.rule, demand, why, remark.limit, remark.input)

    def _unmet(self, node: Subject) -> tuple[bool, str] | None:
        """A condition that the node does not meet, or else one of which that is unknown; and which of the two."""
        trial = Check(node)
        self._apply(trial)
        outcomes = zip((remark.outcome for remark in trial.remarks), trial.demands, strict=True)
        unmet = [(each is Outcome.NOT_CHECKED, demand) for each, demand in outcomes if each is not Outcome.PASSED]
        return min(unmet, default=None)

    def _apply(self, check: Check) -> None:
        node = check.node
        if self.opset:
            check.limit("opset", "the opset", node.version, self.opset)
        if self.input_count:
            check.limit("input_count", "the number of inputs", len(node.given_inputs()), self.input_count)
        if self.output_count:
            check.limit("output_count", "the number of outputs", len(node.outputs), self.output_count)
        for selector, conditions in self.inputs.items():
            for index, operand in _selected(node.inputs, selector):
                self._tensor(check, conditions, operand, node.input_name(index), index)
        for selector, conditions in self.outputs.items():
            for index, operand in _selected(node.outputs, selector):
                self._tensor(check, conditions, operand, f"output {index}", None)
        for name, limit in self.attributes.items():
            value = node.attribute(name) if self.uses_defaults else node.attrs.get(name)
            if value is None and node.attribute_names is not None and name not in node.attribute_names:
                why = f"{node.op} has no such attribute in opset {node.version}"
                check.not_applicable(name, f"{name} must be {limit}", why, limit.plain)
            elif value is None:
                check.not_checked(name, f"{name} must be {limit}", "the attribute is absent", limit.plain)
            else:
                check.limit(name, name, value, limit)

    def _tensor(
        self, check: Check, wanted: TensorConditions, operand: Operand | None, name: str, index: int | None
    ) -> None:
        if wanted.present is not None:
            words = {True: "given", False: "left out"}
            found, limit = words[operand is not None], words[wanted.present]
            check.require("present", found == limit, f"{name} must be {limit}", found, limit, index)
        if wanted.constant is not None and index is not None:
            check.constant(index, wanted.constant)
        if operand is None:
            if wanted.present is wanted.constant is None:
                check.not_applicable("present", f"{name} must meet its conditions", "it is left out", input=index)
            return
        if wanted.dtype:
            check.limit("dtype", f"the type of {name}", operand.dtype or None, wanted.dtype, index)
        if wanted.rank:
            check.limit("rank", f"the rank of {name}", operand.rank, wanted.rank, index)
        if wanted.static is not None:
            check_static(check, operand, name, index, wanted.static)
        if wanted.max_width is not None and index is not None:
            check_width(check, index, wanted.max_width, self.layout)
        for axis, size in wanted.dims.items():
            _check_size(check, operand, name, index, axis, size)
        if wanted.elements:
            check.limit("elements", f"the number of entries of {name}", operand.count, wanted.elements, index)
        if wanted.values:
            check.limit("values", f"the values of {name}", operand.values, wanted.values, index)


def check_static(check: Check, operand: Operand, name: str, index: int | None, is_wanted: bool = True) -> None:
    """One cause for all operators and tensors, since one fix answers them all."""
    demand = f"the shape of {name} must be {'fixed' if is_wanted else 'dynamic'}"
    found = "it is unknown" if operand.shape is None else ""
    holds = (operand.fixed_shape is not None) == is_wanted
    cause = FIXED_SHAPES if is_wanted else ""
    check.require("static", holds, demand, operand.shape, None, index, found=found, cause=cause)


def _check_size(check: Check, operand: Operand, name: str, index: int | None, axis: int | str, limit: Limit) -> None:
    if isinstance(axis, str):
        check.limit("dims", f"each size of {name}", operand.shape, limit, index)
        return
    what = f"axis {axis} of {name}"
    if operand.rank is not None and not -operand.rank <= axis < operand.rank:
        check.not_applicable("dims", f"{what} must be {limit}", f"its rank is {operand.rank}", limit.plain, index)
    else:
        check.limit("dims", what, operand.size(axis), limit, index)


def _selected(operands: tuple[Operand | None, ...], selector: int | str) -> Iterator[tuple[int, Operand | None]]:
    if isinstance(selector, int):
        yield selector, operands[selector] if selector < len(operands) else None
        return
    for index, operand in enumerate(operands):
        if operand is not None and (selector == "all" or not operand.is_constant):
            yield index, operand
