"""The results of If, Loop and Scan, from those of their bodies."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from passlens.dialects.onnx.analysis.fact import UNKNOWN, Fact
from passlens.dialects.onnx.analysis.operation import Inputs, InvalidNodeError, Operation


class Body(NamedTuple):
    input_count: int
    outputs: Sequence[Fact]


def infer_control(operation: Operation, inputs: Inputs, bodies: Mapping[str, Body], trusting: bool) -> list[Fact]:
    """Raises `InvalidNodeError` if a body does not fit its node."""
    count = operation.output_count
    if operation.op == "If":
        return _branches(inputs[0] or UNKNOWN, bodies["then_branch"], bodies["else_branch"], count)
    if operation.op == "Loop":
        _expect(bodies["body"], max(len(inputs), 2), count + 1)
        return _iterations(inputs[2:], bodies["body"].outputs[1:], trusting)
    if operation.op == "Scan" and operation.version >= 9:
        _expect(bodies["body"], len(inputs), count)
        states = inputs[: len(inputs) - operation.attrs["num_scan_inputs"]]
        stacks_in_front = not any(operation.attrs.get("scan_output_axes", ()))
        return _iterations(states, bodies["body"].outputs, trusting and stacks_in_front)
    return [UNKNOWN] * count


def _expect(body: Body, inputs: int, outputs: int) -> None:
    for what, found, wanted in (("inputs", body.input_count, inputs), ("outputs", len(body.outputs), outputs)):
        if found != wanted:
            raise InvalidNodeError(f"The number of {what} of its subgraph is {found}, and must be {wanted}.")


def _branches(condition: Fact, then: Body, otherwise: Body, count: int) -> list[Fact]:
    if condition.dtype not in ("", "bool"):
        raise InvalidNodeError(f"The condition is {condition.dtype}, and must be bool.")
    _expect(then, 0, count)
    _expect(otherwise, 0, count)
    either = list(map(_either, then.outputs, otherwise.outputs))
    if condition.ints is not None and len(condition.ints) == 1:
        return list((then if condition.ints[0] else otherwise).outputs)
    return either


def _either(a: Fact, b: Fact) -> Fact:
    if a == b:
        return a
    if a.dtype and b.dtype and a.dtype != b.dtype:
        raise InvalidNodeError(f"One result is {a.dtype} on one path and {b.dtype} on another.")
    if a.other or b.other:
        return UNKNOWN
    if a.shape is None or b.shape is None or a.rank != b.rank:
        return Fact(a.dtype or b.dtype)
    return Fact(a.dtype, tuple(one if one == other else None for one, other in zip(a.shape, b.shape, strict=True)))


def _iterations(initial: Inputs, results: Sequence[Fact], trusting: bool) -> list[Fact]:
    carried = [_either(start or UNKNOWN, result) for start, result in zip(initial, results, strict=False)]
    # With no iteration, the shape of a stacked result is up to the runtime.
    stacked = [
        Fact(fact.dtype, (None, *[size if isinstance(size, int) else None for size in fact.shape]))
        if trusting and fact.shape is not None
        else Fact(fact.dtype)
        for fact in results[len(carried) :]
    ]
    return carried + stacked
