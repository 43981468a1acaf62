"""Times `shot` and `report` as whole processes, and the window's longest freeze in an export. Usage: exports [MODEL...]

The window's visit previews the whole graph of the busiest pass, saves it as SVG and PDF, and saves and copies a bitmap.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from passlens.debugger.timeline import position_of
from passlens.picture.sheets.request import Extent
from passlens.wording import byte_size
from passlens_app import qt
from passlens_app.exports.dialog import Part
from passlens_app.launch import Launch
from tests.benchmarks.window import Visit
from tests.support import MODELS, run_process

COMMANDS = {
    "graph.png": ["shot"],
    "graph.svg": ["shot"],
    "graph.pdf": ["shot"],
    "pass.png": ["shot", "--pass", "all"],
    "report.html": ["report"],
}


def timed(model, out, arguments):
    start = time.perf_counter()
    outcome = run_process(*arguments, model, "-o", out)
    assert outcome.status == 0, outcome.err
    return f"{time.perf_counter() - start:.1f} s, {byte_size(out.stat().st_size)}"


def longest_freeze(app, model, scratch):
    visit = Visit(app, scratch)
    window, exporting = visit.window, visit.window.exporting
    window.pipeline.open(Launch.of_paths([model]))
    visit.rest()
    window.navigator.go(position_of(max(window.pipeline.summary.rows, key=lambda row: row.steps)))
    visit.rest()
    visit.ticks[:] = [time.perf_counter()]
    for kind, extent in (("svg", Extent.GRAPH), ("pdf", Extent.GRAPH), ("png", Extent.SUMMARY)):
        exporting.open_dialog()
        visit.rest()
        dialog = exporting.dialog
        dialog.parts[Part(extent, extent is Extent.GRAPH)].click()
        dialog.kind.setCurrentText(kind.upper())
        dialog.scale.setValue(4)
        visit.rest()
        exporting.write(dialog.preview.sheet, dialog.choices, Path(scratch, f"window.{kind}"))
        visit.wait(lambda: not exporting.is_painting)
        dialog.reject()
    exporting.copy_picture()
    visit.wait(lambda: window.is_idle and not exporting.is_painting)
    app.clipboard().clear()
    window.close()
    return f"{np.diff(visit.ticks).max() * 1000:.0f} ms"


def main(arguments=()):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app = qt.application()
    print("| model |", " | ".join(COMMANDS), "| freeze |\n" + "| --- " * (len(COMMANDS) + 2) + "|")
    for model in map(Path, arguments or [MODELS / f"{name}.onnx" for name in ("minilm", "kokoro", "piper")]):
        with tempfile.TemporaryDirectory() as scratch:
            cells = [timed(model, Path(scratch, name), command) for name, command in COMMANDS.items()]
            print(f"| {model.stem} |", " | ".join([*cells, longest_freeze(app, model, scratch)]), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
