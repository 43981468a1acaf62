"""Stepping, toggling, panning and zooming in the real window, each timed up to the painted picture.

Usage: window [MODEL...]. With no model: the benchmark models, and generated graphs of 100,000 nodes.
A freeze is the longest gap between the ticks of a 1 ms timer, over the whole visit.
"""

import os
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, QTimer

from passlens.debugger.timeline import Timeline, position_of
from passlens_app import qt
from passlens_app.launch import Launch
from passlens_app.window.main_window import DEFAULT_SIZE, MainWindow
from tests.benchmarks.graphs import SHAPES, generate
from tests.benchmarks.models import real_models

HEADINGS = [
    "model",
    "first picture",
    "pipeline",
    "pass",
    "step p95",
    "toggle",
    "frame p50",
    "frame p95",
    "freeze",
    "memory",
]


class Visit:
    def __init__(self, app, scratch):
        self.app = app
        self.window = MainWindow(
            QSettings(f"{scratch}/settings.ini", QSettings.Format.IniFormat), "light", DEFAULT_SIZE
        )
        self.window.show()
        self.ticks = []
        self.timer = QTimer(self.window, interval=1)
        self.timer.timeout.connect(lambda: self.ticks.append(time.perf_counter()))
        self.timer.start()

    def wait(self, is_done):
        while not is_done():
            self.app.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def timed(self, act, is_done=None):
        start = time.perf_counter()
        act()
        self.wait(is_done or (lambda: self.window.navigator.is_settled))
        self.window.graph.repaint()
        return time.perf_counter() - start

    def rest(self):
        self.wait(lambda: self.window.is_idle)

    def frames(self):
        """Pans at every level of detail, and zooms from one to the next."""
        camera, times = self.window.graph.camera, []
        camera.jump(*camera.bounds.centre, 2)
        while not times or camera.zoom > camera.fitting_zoom:
            self.rest()
            for move in [lambda: camera.pan(2, 25)] * 20 + [lambda: camera.zoom_by(0.9)] * 6:
                start = time.perf_counter()
                move()
                self.app.processEvents()
                times.append(time.perf_counter() - start)
        return times

    def peak_memory(self):
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in (os.getpid(), self.window.pipeline.worker_id))
        return sum(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses) / 1000

    def measure(self, model):
        pipeline, navigator = self.window.pipeline, self.window.navigator
        first = self.timed(lambda: pipeline.open(Launch.of_paths([model])))
        running = self.timed(self.rest)
        busiest = max(pipeline.summary.rows, key=lambda row: row.steps)
        choosing = self.timed(lambda: navigator.go(position_of(busiest)))
        steps = []
        for how in [Timeline.next_step] * 150 + [Timeline.previous_step] * 50:
            self.rest()
            steps.append(self.timed(lambda how=how: navigator.move(how)))
        navigator.go(position_of(busiest))
        frames = self.frames()
        self.timed(navigator.to_start)
        earlier = next(row for row in pipeline.summary.rows if row.steps and row.entry is not None)
        toggles = []
        for enabled in (False, True):
            self.rest()
            toggles.append(
                self.timed(
                    lambda enabled=enabled: pipeline.change_pass(earlier, enabled=enabled),
                    lambda: not pipeline.is_running and navigator.is_settled,
                )
            )
        seconds = [first, running, choosing, np.percentile(steps, 95), max(toggles), *np.percentile(frames, [50, 95])]
        cells = [f"{value * 1000:,.0f} ms" for value in (*seconds, np.diff(self.ticks).max())]
        return [model.stem, *cells, f"{self.peak_memory():,.0f} MB"]


def main(arguments=()):
    app = qt.application(offscreen=not qt.has_display())
    print(f"| {' | '.join(HEADINGS)} |\n|{' --- |' * len(HEADINGS)}")
    with tempfile.TemporaryDirectory() as scratch:
        models = [*map(Path, arguments)] or real_models()
        if not arguments:
            with ProcessPoolExecutor(1) as pool:
                models += pool.map(
                    generate, SHAPES, [100_000] * 4, [Path(scratch, f"{shape}.onnx") for shape in SHAPES]
                )
        for model in models:
            visit = Visit(app, scratch)
            print(f"| {' | '.join(visit.measure(model))} |", flush=True)
            visit.timer.stop()
            visit.window.close()


if __name__ == "__main__":
    main(sys.argv[1:])
