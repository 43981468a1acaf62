"""Times oneDNN fusion on generated graphs: `python -m tests.benchmarks.fusion [OPS]`."""

import sys
import tempfile
import time
from pathlib import Path

from passlens.debugger.document import Document
from tests.dialects.onednn.graphs import graph_file

# `<` is the layer's input, `>` its result, and `#` makes a name the layer's own.
LAYERS = {
    "transformer": """n# = LayerNorm < keep_stats=0; q# = MatMul n# wq#; k# = MatMul n# wk#; v# = MatMul n# wv#
        r# = StaticReshape k#; t# = StaticTranspose r#; s# = MatMul q# t#; d# = Divide s# scale; m# = Add d# mask
        p# = SoftMax m#; o# = MatMul p# v#; e# = MatMul o# wo#; a# = Add e# <; l# = LayerNorm a# keep_stats=0
        u# = MatMul l# wu#; g# = GELU u#; f# = MatMul g# wd#; > = Add f# a#""",
    "residual": """a# = Convolution < wa# ba#; r# = ReLU a#; b# = Convolution r# wb# bb#; p# = MaxPool <
        s# = Add b# p#; > = ReLU s#""",
    "int8": """q#:u8 = Quantize <; d# = Dequantize q#; w# = Dequantize k#:s8; c# = Convolution d# w# b#
        s# = Dequantize q#; a# = Add c# s#; > = ReLU a#""",
    "one chain": "a# = Add < t0; > = Tanh a#",
}


def graph_text(layer, ops):
    layers = range(-(-ops // layer.count(" = ")))
    return "\n".join(layer.replace("#", f"_{n}").replace("<", f"t{n}").replace(">", f"t{n + 1}") for n in layers)


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def main(ops):
    print(f"{'graph':<12}{'ops':>8}{'partitions':>12}{'read':>9}{'fusion':>9}{'explain':>9}   (CPU seconds)")
    for name, layer in LAYERS.items():
        with tempfile.TemporaryDirectory() as folder:
            document, reading = timed(Document, graph_file(Path(folder), graph_text(layer, ops)))
        trace, fusion = timed(document.run)
        assert trace.error is None
        _, explaining = timed(document.dialect.explain, trace, document.module[ops // 2])
        counts = f"{document.module.operator_count:>8}{len(trace.result.groups):>12}"
        print(f"{name:<12}{counts}{reading:>9.2f}{fusion:>9.2f}{explaining:>9.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
