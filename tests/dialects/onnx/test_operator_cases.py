"""ONNX's own test cases of each operator keep their results. PASSLENS_EXHAUSTIVE=1 runs all, and not every seventh."""

import warnings
from functools import cache

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from passlens.dialects.onnx.analysis import facts_of
from passlens.dialects.onnx.analysis.queries import contradicts
from passlens.ir import Outcome, Role, Type
from tests.dialects.onnx.helpers import EXHAUSTIVE, all_nodes, assert_same_results, execute, interface, rewrite

NEWEST_RUNNABLE_OPSET = 28


@cache
def runnable_cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = sorted(collect_testcases(None), key=lambda case: case.name)
    found = []
    for case in cases[:: 1 if EXHAUSTIVE else 7]:
        if any(node.op_type.startswith(("Random", "Bernoulli")) for node in all_nodes(case.model.graph)):
            continue
        for entry in case.model.opset_import:
            entry.version = min(entry.version, NEWEST_RUNNABLE_OPSET)
        values = [
            numpy_helper.to_array(each) if isinstance(each, onnx.TensorProto) else each for each in case.data_sets[0][0]
        ]
        feeds = {
            info.name: np.asarray(value) if isinstance(value, np.generic) else value
            for info, value in zip(case.model.graph.input, values, strict=True)
        }
        found.append((case.name, case.model, feeds))
    return found


def as_constants(proto, feeds):
    copy = onnx.ModelProto.FromString(proto.SerializeToString())
    copy.ir_version = max(copy.ir_version, 4)
    tensors = {name: value for name, value in feeds.items() if isinstance(value, np.ndarray)}
    tensors = {info.name: tensors[info.name] for info in proto.graph.input if info.type.HasField("tensor_type")}
    copy.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in tensors.items())
    copy.graph.ClearField("input")
    copy.graph.input.extend(info for info in proto.graph.input if info.name not in tensors)
    return copy, {name: value for name, value in feeds.items() if name not in tensors}


def check(proto, feeds, wanted, **options):
    result = rewrite(proto, **options)
    assert interface(result.model) == interface(proto)
    assert_same_results(execute(result.model, feeds), wanted)
    assert result.messages(Outcome.ERROR) == []
    module = result.trace.original
    for output, array in zip(module.members(module.root, Role.OUTPUT), wanted, strict=True):
        inferred = facts_of(module)[output.value()].type
        if inferred and isinstance(array, np.ndarray):
            assert not contradicts(inferred, Type("", array.shape)), f"{inferred} was inferred for {array.shape}"


@pytest.mark.parametrize("prepare", [lambda *given: given, as_constants], ids=["as given", "as constants"])
def test_results_are_kept(prepare):
    failures, checked = {}, 0
    for name, *given in runnable_cases():
        proto, feeds = prepare(*given)
        try:
            wanted = execute(proto, feeds)
        except Exception:
            continue
        checked += 1
        try:
            check(proto, feeds, wanted)
        except Exception as error:
            failures[name] = " ".join(str(error).split())[:300]
    print(f"{checked} cases")
    assert not failures, "\n".join(f"{name}: {message}" for name, message in failures.items())
    assert checked > 200
