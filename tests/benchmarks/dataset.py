"""CPU time to read and compile dataset pipelines of growing size: `python -m tests.benchmarks.dataset`."""

import json
import tempfile
import time
from pathlib import Path

from passlens import Document
from tests.dialects.dataset.pipelines import batch, images, mapped, node, records, repeat


def branches(levels):
    """Concatenations of ten, over branches that each have a cache, a map to split and an idle repeat."""
    if levels == 0:
        return repeat(mapped(records(cache=True), "Decode", "Rescale"), 1)
    return node("Concat", *[branches(levels - 1)] * 9, mapped(images(cache=True), "Decode"))


def main():
    for levels in range(1, 6):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "pipeline.json")
            path.write_text(json.dumps(batch(branches(levels))))
            start = time.process_time()
            document = Document(path)
            read = time.process_time()
            trace = document.run(document.configure(settings={"auto_offload": True}))
            end = time.process_time()
        nodes, steps = document.module.operator_count, len(trace.steps)
        print(f"{nodes:>7,} nodes, {steps:>7,} steps: read {read - start:.2f} s, passes {end - read:.2f} s")


if __name__ == "__main__":
    main()
