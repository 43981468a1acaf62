"""The worker serves pictures, runs the pipeline and verifies at the same time, all from one original."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from passlens.debugger.document import Document
from passlens.debugger.messages import View
from passlens.debugger.offloading import check_report, place
from passlens.debugger.session import Session
from passlens.dialects.onnx.analysis.queries import infer_types
from passlens.ir import Value
from passlens_resources import EXAMPLES
from tests.benchmarks.graphs import generate
from tests.support import named, toy_module


@pytest.fixture(autouse=True)
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def at_once(tasks, subject):
    start = threading.Barrier(len(tasks))

    def work(task):
        start.wait()
        return task(subject)

    with ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(work, tasks))


def steps(document):
    trace = document.run(document.configure())
    return trace.error, trace.remarks, [(step.rule, step.why) for step in trace.steps]


def placed(document):
    return check_report(place(document.module, "nnapi"), [])


def types_of_a_copy(document):
    """The copy is made just as another thread starts on the original's facts."""
    any(document.module.derived for _ in range(1_000_000))
    return infer_types(document.module.copy())


@pytest.mark.parametrize("name", ["cnn", "wide"])
def test_work_at_the_same_time_gives_what_it_gives_in_turn(name, tmp_path):
    path = EXAMPLES / "cnn.onnx" if name == "cnn" else generate(name, 400, tmp_path / "wide.onnx")
    tasks = [steps, placed, placed, types_of_a_copy]
    alone = Document(path)
    expected = [task(alone) for task in tasks]
    for _ in range(10):
        assert at_once(tasks, Document(path)) == expected


def test_readers_get_the_trace_as_last_reported_and_it_does_not_grow(monkeypatch):
    monkeypatch.setattr("passlens.debugger.runner.QUIET_SECONDS", -1)
    document, handed_out = Document(EXAMPLES / "cnn.onnx"), []

    def extent(trace):
        return len(trace.runs), len(trace.steps), tuple(trace.statuses)

    def read(summary):
        trace = session.trace_of(View(summary.trace))
        handed_out.append((trace, extent(trace), session.scenery(View(summary.trace)).trace))

    session = Session(document, read)
    session.run(document.configure(), 1)
    session._runner.wait()
    assert len({then for _, then, _ in handed_out}) > 5
    assert all(extent(trace) == then and drawn is trace for trace, then, drawn in handed_out)


def test_the_operands_of_a_wide_node_are_found_from_several_threads():
    for _ in range(10):
        module = toy_module(f"x = input; y = input; sum = Sum {'x ' * 20_000} y")
        value = Value(named(module, "y").id)
        found = at_once([lambda module, value=value: [index for _, index in module.uses(value)]] * 4, module)
        assert found == [[20_000]] * 4
