"""Layout of a whole unfolded graph, every piece of it, beside plain `dot`. Usage: layout [MODEL...]"""

import multiprocessing
import sys
import time

import pygraphviz

import passlens
from passlens.picture import dot, packing
from passlens.picture.arrangement import Arrangement
from passlens.picture.comparison import Comparison, Overlay
from passlens.picture.items import Items
from passlens.picture.layout import Layout
from passlens.picture.scene import Side
from passlens.picture.span import Span
from tests.benchmarks.models import real_models

DOT_LIMIT_SECONDS = 60


def ours(document):
    dot.positions.cache_clear()
    packing.centres.cache_clear()
    start = time.perf_counter()
    layout = Layout(Span(document.module), document.dialect.hints, Arrangement())
    comparison = Comparison(layout, 0, 0, (Overlay(), Overlay()))
    for index in range(len(layout.blocks)):
        comparison.piece(index, Side.AFTER)
    return time.perf_counter() - start


def draw(text):
    pygraphviz.AGraph(string=text).draw(format="plain", prog="dot")


def plain_dot(document):
    items = Items(Span(document.module), document.dialect.hints, document.module.root).items
    edges = "".join(f"{wire.source.node}->{item.node};" for item in items for wire in item.sources)
    process = multiprocessing.Process(target=draw, args=(f'digraph{{node[shape=box,label=""];{edges}}}',))
    start = time.perf_counter()
    process.start()
    process.join(DOT_LIMIT_SECONDS)
    process.kill()
    return time.perf_counter() - start


def main(arguments=()):
    print("| model | Passlens | dot | ratio |\n| --- | --- | --- | --- |")
    for model in arguments or real_models(tuned_only=True):
        document = passlens.Document(model, mapped=True)
        mine, theirs = ours(document), plain_dot(document)
        over = "over " if theirs >= DOT_LIMIT_SECONDS else ""
        print(
            f"| {document.path.stem} | {mine:.2f} s | {over}{theirs:.2f} s | {over}{theirs / mine:.0f}x |", flush=True
        )


if __name__ == "__main__":
    main(sys.argv[1:])
