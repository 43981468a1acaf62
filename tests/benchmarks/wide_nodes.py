"""CPU time of many rewrites at one very wide node: `python -m tests.benchmarks.wide_nodes`."""

import resource
import tempfile
import time
from pathlib import Path

from passlens import Document
from tests.bad_input.chains import dataset_fan, onnx_fan
from tests.benchmarks.graphs import generate


def wide(folder, count):
    return generate("wide", count, folder / "wide.onnx")


def main():
    for make, count in ((dataset_fan, 2000), (onnx_fan, 4000), (wide, 10_000), (wide, 100_000)):
        with tempfile.TemporaryDirectory() as folder:
            document = Document(make(Path(folder), count))
        start = time.process_time()
        trace = document.run()
        seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
        print(f"{make.__name__} {count:,}: {len(trace.steps):,} steps in {seconds:.2f} s; peak so far {peak:,} MB")


if __name__ == "__main__":
    main()
