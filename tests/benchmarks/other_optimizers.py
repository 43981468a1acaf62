"""Times each tool's default list, pass by pass: `python -m tests.benchmarks.other_optimizers [MODEL [TOOL ...]]`."""

import os
import sys

from passlens import Document
from passlens.dialects.onnx.adapters import TOOLS
from passlens.dialects.onnx.adapters.exchange import EXCHANGE
from tests.support import MODELS


def main(path, tools):
    document = Document(path)
    print(f"{'tool':<15}{'runs':>6}{'steps':>7}{'nodes':>7}{'here':>7}{'sandbox':>9}   (CPU seconds)")
    for tool in tools:
        start = os.times(), EXCHANGE.ask(os.times)
        trace = document.run(document.configure(passes=[f"{tool}:default"]))
        end = os.times(), EXCHANGE.ask(os.times)
        here, there = (sum(after[:2]) - sum(before[:2]) for before, after in zip(start, end, strict=True))
        nodes = "failed" if trace.error else trace.result.operator_count
        print(f"{tool:<15}{len(trace.runs):>6}{len(trace.steps):>7}{nodes:>7}{here:>7.1f}{there:>9.1f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else MODELS / "minilm.onnx", sys.argv[2:] or [tool.name for tool in TOOLS])
