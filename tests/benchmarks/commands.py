"""Every command and the Python API as whole processes: on real models, at ten times the nodes, and with huge weights.

Usage: commands [real] [scaling] [weights]. Memory is the peak of the sum over the process and its children (Linux).
"""

import struct
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import onnx
from onnx import TensorProto, helper

from tests.benchmarks.graphs import SHAPES, generate
from tests.benchmarks.models import real_models

PASSLENS = Path(sys.executable).with_name("passlens")
API = "import passlens, sys; trace = passlens.run(sys.argv[1]); [step.why for step in trace.steps]; trace.state(1)"


def commands(model, scratch):
    return {
        "window": [PASSLENS, model, "--screenshot", f"{scratch}/window.png"],
        "run -o": [PASSLENS, "run", model, "-o", f"{scratch}/out.onnx"],
        "API": [sys.executable, "-c", API, model],
        "check": [PASSLENS, "check", model, "--target", "nnapi", "--json"],
        "diff": [PASSLENS, "diff", model, f"{scratch}/out.onnx", "--json"],
        "verify": [PASSLENS, "verify", model],
        "shot": [PASSLENS, "shot", model, "--pass", "all", "-o", f"{scratch}/shot.svg"],
        "report": [PASSLENS, "report", model, "--no-verify", "-o", f"{scratch}/report.html"],
    }


def resident_bytes(pid):
    with suppress(OSError):
        children = (
            int(child)
            for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()
        )
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 + sum(map(resident_bytes, children))
    return 0


def measure(command):
    """Seconds and megabytes."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as said, subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=said) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            time.sleep(0.01)
        said.seek(0)
        assert process.returncode in (0, 1), (command, said.read())
    return time.perf_counter() - start, peak / 1e6


def typical(command):
    """The medians of three runs: a ratio of single ones swings by a fifth."""
    return [*map(median, zip(*(measure(command) for _ in range(3)), strict=True))]


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(first):
    names = commands("", "")
    row(first, *names)
    row(*["---"] * (len(names) + 1))


def real(scratch):
    heading("seconds")
    for model in real_models():
        row(model.stem, *(f"{measure(command)[0]:.2f}" for command in commands(model, scratch).values()))


def scaling(scratch):
    heading("100,000 nodes (times 10,000)")
    for shape in SHAPES:
        models = [generate(shape, size, f"{scratch}/{size}.onnx") for size in (10_000, 100_000)]
        small, large = ([typical(command) for command in commands(model, scratch).values()] for model in models)
        for column, unit in enumerate(("{:.1f} s", "{:,.0f} MB")):
            cells = (
                f"{unit.format(b[column])} ({b[column] / a[column]:.1f}x)" for a, b in zip(small, large, strict=True)
            )
            row(shape, *cells)


def layer_of(n):
    x, w, inner, y = f"x{n}", f"w{n}", f"inner{n}", f"x{n + 1}"
    return [
        [("MatMul", [x, w], y)],
        [("Transpose", [w], inner), ("MatMul", [x, inner], y)],
        [("Gemm", [x, w], inner), ("Mul", [inner, "gain"], y)],
    ][n % 3]


def weights(scratch):
    """A chain of layers over 3 GB of external weights. Passes transpose a third of them, and scale another third."""
    side, layers = 4096, 45
    size = side * side * 4
    tensors = []
    with Path(scratch, "heavy.data").open("wb") as data:
        for layer in range(layers):
            data.write(struct.pack("f", (1 + layer / 100) / side**1.3) * side * side)
            tensors.append(
                TensorProto(name=f"w{layer}", dims=[side, side], data_type=TensorProto.FLOAT, data_location=1)
            )
            for key, value in (("location", "heavy.data"), ("offset", layer * size), ("length", size)):
                tensors[-1].external_data.add(key=key, value=str(value))
    tensors.append(helper.make_tensor("gain", TensorProto.FLOAT, [side], range(1, side + 1)))
    nodes = [helper.make_node(op, inputs, [output]) for n in range(layers) for op, inputs, output in layer_of(n)]
    x, y = (helper.make_tensor_value_info(f"x{n}", TensorProto.FLOAT, [1, side]) for n in (0, layers))
    graph = helper.make_graph(nodes, "heavy", [x], [y], tensors)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), f"{scratch}/heavy.onnx"
    )
    heavy = commands(f"{scratch}/heavy.onnx", scratch)
    heavy["window"] += ["--pass", "all"]
    heading("3 GB of weights")
    row("", *("{:.1f} s, {:,.0f} MB".format(*measure(command)) for command in heavy.values()))


def main(arguments=()):
    for part in (real, scaling, weights):
        if not arguments or part.__name__ in arguments:
            with tempfile.TemporaryDirectory() as scratch:
                part(scratch)
            print()


if __name__ == "__main__":
    main(sys.argv[1:])
