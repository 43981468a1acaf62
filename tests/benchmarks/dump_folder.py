"""How soon a folder of 600 dumps shows its first step, and how long all of it takes.

Run as `python -m tests.benchmarks.dump_folder [FOLDER]`. Without a folder, the bundled example's dumps are repeated,
each renumbered so that none is a copy of the one before.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from passlens import Document
from passlens.debugger.examples import example_named

DUMPS = 600


def fill(folder):
    sources = sorted(example_named("dump-folder").path.glob("*.ir"), key=lambda path: path.stem[-4:])
    for counter in range(DUMPS):
        source = sources[counter * len(sources) // DUMPS]
        text = re.sub(r"CNode_(\d+)", rf"CNode_{counter}0\1", source.read_text("utf-8"))
        (folder / f"{source.stem[:-4]}{counter:04}.ir").write_text(text, "utf-8")


def measure(folder, scratch):
    start, first_step = time.perf_counter(), []
    document = Document(folder)
    listed = len(document.registry.passes)
    print(f"first dump, and {listed} passes listed: {time.perf_counter() - start:.2f} s")
    trace = document.run(on_progress=lambda trace: trace.steps and first_step.append(time.perf_counter() - start))
    print(f"first step: {first_step[0]:.2f} s; all {len(trace.steps):,} steps: {time.perf_counter() - start:.2f} s")
    first_busy = next(run.name for run in trace.runs if run.steps)
    for title, options in (("first picture", []), ("first step", ["--pass", first_busy, "--step", "1"])):
        start = time.perf_counter()
        command = [sys.executable, "-m", "passlens_app", folder, *options, "--screenshot", scratch / "shot.png"]
        subprocess.run(command, check=True)
        print(f"from launch to a screenshot of the window's {title}: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if not sys.argv[1:]:
            fill(Path(scratch))
        measure(Path(sys.argv[1] if sys.argv[1:] else scratch), Path(scratch))
