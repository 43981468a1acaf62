"""The ONNX pipeline beside onnxsim and onnxslim: whole-process time, nodes left, a toggle, and growth with size.

Run as `python -m tests.benchmarks.onnx_pipeline [--slim] [MODEL …]`. onnxslim takes half a minute, and so is optional.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import onnx

from passlens import Document, save
from tests.dialects.onnx.helpers import all_nodes, model
from tests.support import MODELS

REPEATS = 5
PASSLENS = "import sys; from passlens_app.cli import main; sys.exit(main(['run', sys.argv[1], '-o', sys.argv[2]]))"
ONNXSIM = "import sys, onnx, onnxsim; onnx.save(onnxsim.simplify(onnx.load(sys.argv[1]))[0], sys.argv[2])"
ONNXSLIM = "import sys, onnx, onnxslim; onnx.save(onnxslim.slim(onnx.load(sys.argv[1])), sys.argv[2])"

LAYER = """
    s{i} = Shape(x{i}) n{i} = Gather(s{i}, zero) t{i} = Concat<axis=0>(n{i}, four) r{i} = Reshape(x{i}, t{i})
    k{i} = Constant<value_floats=[{i}.0, 1.0, 2.0, 3.0]>() m{i} = MatMul(r{i}, w) a{i} = Add(m{i}, k{i})
    p{i} = Relu(a{i}) q{i} = Relu(a{i}) x{next} = Mul(p{i}, q{i})"""


def process_times(script, source, target, folder):
    """Wall and CPU seconds. All tools get compiled bytecode, as they have once installed."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    target.unlink(missing_ok=True)
    before, start = os.times(), time.perf_counter()
    subprocess.run([sys.executable, "-c", script, source, target], env=environment, check=True, capture_output=True)
    after = os.times()
    return time.perf_counter() - start, sum(after[2:4]) - sum(before[2:4])


def node_count(path):
    return sum(1 for _ in all_nodes(onnx.load(path).graph))


def compare(path, with_slim, folder):
    tools = {"passlens": PASSLENS, "onnxsim": ONNXSIM}
    runs = {name: [] for name in tools}
    for _ in range(REPEATS + 1):
        for name, script in tools.items():
            runs[name].append(process_times(script, path, folder / f"{name}.onnx", folder))
    if with_slim:
        runs["onnxslim"] = [process_times(ONNXSLIM, path, folder / "onnxslim.onnx", folder)]
    best = {name: [min(column) for column in zip(*times, strict=True)] for name, times in runs.items()}
    print(f"{path.stem}: {node_count(path):,} nodes")
    for name, (wall, cpu) in best.items():
        print(f"  {name:9} {node_count(folder / f'{name}.onnx'):6,} nodes  {wall:5.2f} s  {cpu:5.2f} s CPU")
    wall, cpu = (theirs / ours for theirs, ours in zip(best["onnxsim"], best["passlens"], strict=True))
    print(
        f"  {wall:.1f} times onnxsim's speed ({cpu:.1f} in CPU time); "
        f"a toggle reruns in {toggle_time(path) * 1000:.0f} ms at most"
    )


def toggle_time(path):
    document = Document(path)
    first, times = document.run(), []
    for name in dict.fromkeys(run.name for run in first.runs):
        config, start = document.configure(disable=[name]), time.process_time()
        document.run(config, previous=first)
        times.append(time.process_time() - start)
    return max(times)


def growth(folder):
    for layers in (100, 1000, 10000):
        body = "".join(LAYER.format(i=i, next=i + 1) for i in range(layers))
        proto = model(f"(float[N,4] x0) => (float[N,4] x{layers}) {{ {body} }}", zero=[0], four=[4], w=(4, 4))
        onnx.save(proto, folder / "deep.onnx")
        start = time.process_time()
        trace = Document(folder / "deep.onnx").run()
        save(trace.result, folder / "shallow.onnx")
        seconds, count = time.process_time() - start, trace.original.operator_count
        print(
            f"{count:7,} nodes, {len(trace.steps):6,} steps: {seconds:5.2f} s CPU, {seconds / count * 1e6:.0f} µs each"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["minilm", "kokoro", "piper"])
    parser.add_argument("--slim", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.models:
            compare(MODELS / f"{name}.onnx", arguments.slim, Path(folder))
        growth(Path(folder))


if __name__ == "__main__":
    main()
