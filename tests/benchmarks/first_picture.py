"""Process start to first picture, beside Netron in the same run. Usage: first_picture [MODEL...]

Ours is the whole process of `passlens MODEL --screenshot`, with writing the PNG and exiting. Netron's clock starts with
its browser already running. Needs the `benchmarks` dependency group, chromium, and ../shared/tools/time_netron.py.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.models import real_models
from tests.support import SHARED

REPEATS = 3


def ours(model):
    with tempfile.TemporaryDirectory() as scratch:
        command = [Path(sys.executable).with_name("passlens"), model, "--screenshot", f"{scratch}/window.png"]
        start = time.perf_counter()
        subprocess.run(command, check=True)
        return time.perf_counter() - start


def netron(model):
    command = [sys.executable, SHARED / "tools/time_netron.py", model]
    return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1])


def main(arguments=()):
    print("| model | Passlens | Netron | ratio |\n| --- | --- | --- | --- |")
    for model in [*map(Path, arguments)] or real_models():
        times = [(ours(model), netron(model)) for _ in range(REPEATS)]
        mine, theirs = (statistics.median(column) for column in zip(*times, strict=True))
        print(f"| {model.stem} | {mine:.2f} s | {theirs:.2f} s | {theirs / mine:.1f}x |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
