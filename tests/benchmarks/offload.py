"""The time that checking and ranking take, how it grows, and agreement with ONNX Runtime's usability checker."""

import time
from statistics import fmean, median

import onnx

import passlens
import tests.conftest  # noqa: F401 (it switches ONNX Runtime's telemetry off)
from passlens.debugger.offloading import WhatIf, find_target, place, rank_causes
from tests.dialects.onnx.targets.models import FIXED_SHAPES, TARGETS, block_chain, module_of, usability_groups
from tests.support import MODELS

REPEATS = 3


def seconds(module, name):
    """CPU time to place a state, list all that the window shows, and rank the causes."""
    start = time.process_time()
    placement = place(module, find_target("onnx", name))
    _ = placement.partitions, placement.problems, placement.summary, rank_causes(placement)
    return time.process_time() - start


def unanalysed(module):
    twin = module.copy()
    twin.derived.clear()
    return twin


def benchmark_models():
    print("CPU seconds: a state that was never analysed / one that was")
    for model, shapes in FIXED_SHAPES.items():
        document = passlens.Document(MODELS / f"{model}.onnx")
        states = {
            "as read": document.module,
            "shapes fixed": document.run(document.configure(passes=[], shapes=shapes)).result,
            "after the pipeline": document.run(document.configure(shapes=shapes)).result,
        }
        for state, module in states.items():
            times = []
            for name in TARGETS:
                fresh = unanalysed(module)
                times.append(f"{name} {seconds(fresh, name):.2f}/{seconds(fresh, name):.2f}")
            print(f"{model}, {state}: {', '.join(times)}")


def growth():
    modules = [module_of(block_chain(count)) for count in (10_000, 100_000)]
    for name in TARGETS:
        # Ten small runs for each large one, so that both meet the same share of the machine's noise.
        rounds = [
            [
                fmean(seconds(unanalysed(module), name) for _ in range(runs))
                for module, runs in zip(modules, (10, 1), strict=True)
            ]
            for _ in range(REPEATS)
        ]
        small, large = map(median, zip(*rounds, strict=True))
        print(f"{name}: 10,000 nodes {small:.2f} s, 100,000 nodes {large:.2f} s, {large / small:.1f} times as long")


def agreement():
    print("Conditions off, ours / the usability checker's")
    for model in FIXED_SHAPES:
        path = MODELS / f"{model}.onnx"
        module, proto = passlens.Document(path).module, onnx.load(path)
        for name in TARGETS[1:]:
            ours, theirs = place(module, name, WhatIf(conditions=False)).summary, usability_groups(proto, name)
            nodes = f"{ours.offloaded_nodes}/{sum(map(len, theirs))} nodes"
            print(f"{model}, {name}: {nodes}, {ours.partitions}/{len(theirs)} partitions")


if __name__ == "__main__":
    benchmark_models()
    growth()
    agreement()
