"""How long verify takes on the benchmark models, clean and with a planted bug. `--large` adds a model of 3 GB."""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from passlens import Document
from passlens.debugger.verifying import structural_errors, verify
from tests.dialects.onnx.verify.planting import small_bug
from tests.support import MODELS

WIDTH, LAYERS = 8192, 12


def large_model(folder):
    weight = (np.random.default_rng(0).standard_normal((WIDTH, WIDTH), np.float32) / WIDTH**0.5).astype(np.float32)
    nodes, weights = [], []
    with (folder / "large.data").open("wb") as file:
        for layer in range(LAYERS):
            tensor = TensorProto(name=f"w{layer}", dims=weight.shape, data_type=1, data_location=TensorProto.EXTERNAL)
            for key, value in {"location": "large.data", "offset": file.tell(), "length": weight.nbytes}.items():
                tensor.external_data.add(key=key, value=str(value))
            file.write(np.roll(weight, layer).data)
            weights.append(tensor)
            nodes.append(helper.make_node("MatMul", [f"v{layer}", tensor.name], [f"product{layer}"]))
            nodes.append(helper.make_node("Identity", [f"product{layer}"], [f"v{layer + 1}"]))
    x, y = (helper.make_tensor_value_info(name, 1, ["batch", WIDTH]) for name in ("v0", f"v{LAYERS}"))
    graph = helper.make_graph(nodes, "large", [x], [y], weights)
    onnx.save(
        helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)]), folder / "large.onnx"
    )
    return folder / "large.onnx"


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def measure(path):
    document = Document(path)
    trace = document.run()
    errors, seconds = timed(structural_errors, trace)
    print(f"{path.stem}: {len(trace.steps):,} steps; {len(errors)} structural errors in {seconds:.2f} s")
    document.registry.register(small_bug(trace.result), after="fuse-scale-shift")
    for title, each in (("default pipeline", trace), ("planted bug", document.run())):
        found, seconds = timed(verify, each)
        print(f"  {title}: {found.outcome.value}, {found.runs} runs, {seconds:.1f} s; {found.blame or 'no step'}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    is_large_wanted = parser.parse_args().large
    for name in ("minilm", "piper", "kokoro"):
        measure(MODELS / f"{name}.onnx")
    if is_large_wanted:
        with tempfile.TemporaryDirectory() as folder:
            measure(large_model(Path(folder)))
    print(f"Peak memory, less ONNX Runtime's process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10:,} MB")


if __name__ == "__main__":
    main()
