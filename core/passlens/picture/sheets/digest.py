"""The reviewer's picture of some steps: only what changed, with a change that repeats shown once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from passlens.ir import Module
from passlens.picture.arrangement import Arrangement
from passlens.picture.comparison import Comparison
from passlens.picture.layout import Layout
from passlens.picture.scene import Side
from passlens.picture.sheets.composing import COLUMN, size_of, times
from passlens.picture.sheets.excerpts import Excerpt, excerpt
from passlens.picture.sheets.panes import panes_of
from passlens.picture.sheets.repeats import Occurrence, Repeat, most_telling, repeats
from passlens.picture.sheets.sheet import Figure, Phrase
from passlens.picture.span import Span
from passlens.wording import counted

MOST_FIGURES = 8
"""Up to twice as many, if that gives each rule one."""
SPARE_FIGURES = 2
"""So few are drawn rather than listed."""
MOST_LISTED = 12
MOST_AREA = COLUMN * 3000
MOST_CARDS, LARGEST_FIGURE = 40, 1250
ROOM_OF_ONE_STEP = 4
"""A step that is shown alone may be so many times as large."""


@dataclass(frozen=True)
class Digest:
    comparison: Comparison
    sides: Sequence[Side]
    state: Callable[[int], Module]
    """At a time of the comparison's span."""
    step_name: Callable[[int], str]
    has_target: bool
    """Then partitions are those of the comparison's two states. Other groups are shown as each step found them."""

    @cached_property
    def _layout(self) -> Layout:
        """One that knows the state at each step."""
        layout = self.comparison.layout
        if not layout.span.ends_only:
            return layout
        arrangement = Arrangement(horizontal=layout.horizontal)
        return Layout(Span(self.state(0), layout.span.steps), layout.hints, arrangement, only=())

    def figures(self) -> tuple[list[Figure], list[Phrase]]:
        """With footnotes that list the kinds for which there is no room."""
        found = repeats(self._layout, self.comparison.before, self.comparison.after)
        ranked = most_telling(found)
        most = min(max(MOST_FIGURES, len({repeat.rule for repeat in found})), 2 * MOST_FIGURES)
        most = len(found) if len(found) <= most + SPARE_FIGURES else most
        drawn: dict[int, Figure] = {}
        area = 0.0
        for repeat in ranked[:most]:
            if area < MOST_AREA:
                figure = drawn[id(repeat)] = self._figure(repeat)
                area += sum(pane.region.width * pane.region.height for pane in figure.panes)
        rest = sorted(ranked[len(drawn) :], key=lambda repeat: -repeat.count)
        return [drawn[id(repeat)] for repeat in found if id(repeat) in drawn], _listed(rest)

    def _figure(self, repeat: Repeat) -> Figure:
        whole, span = self.comparison, self._layout.span
        occurrence = self._example(repeat)
        step = span.steps[occurrence.time]
        is_alone = whole.after - whole.before == 1
        heading = "inferred change" if step.inferred else repeat.rule
        if not occurrence.nodes:
            return Figure((), heading, repeat.count, ((step.why, "text"),))
        for nodes in self._ever_fewer(occurrence, MOST_CARDS * (ROOM_OF_ONE_STEP if is_alone else 1)):
            part = self._excerpt(occurrence.time, nodes)
            panes = panes_of(part.comparison, self.sides)
            if max(size_of(panes)) <= LARGEST_FIGURE * (ROOM_OF_ONE_STEP if is_alone else 1):
                break
        places = [] if is_alone else [self.step_name(occurrence.time)]
        place = ", ".join([*places, f"at {span.latest[nodes[0]].label}", *place_of(part)])
        remarks = (
            (step.why, "text"),
            (f"Shown: {place}" if repeat.count > 1 else place[0].upper() + place[1:], "muted"),
            *left_out(part, len(occurrence.nodes) - len(nodes)),
        )
        return Figure(panes, heading, repeat.count, remarks)

    def _ever_fewer(self, occurrence: Occurrence, most: int) -> Iterator[list[int]]:
        """All its nodes; then without the bodies of graphs that come or go whole; then those nearest to the first."""
        span, time, nodes = self._layout.span, occurrence.time, list(occurrence.nodes)
        if len(nodes) <= most:
            yield nodes
        graphs = {node: span.latest[node].graph for node in nodes}
        lasting = [node for node in nodes if span.at(graphs[node], time) and span.at(graphs[node], time + 1)] or nodes
        home = graphs[lasting[0]]
        lasting = sorted(lasting, key=lambda node: graphs[node] != home)
        count = min(len(lasting), most)
        while count:
            yield lasting[:count]
            count = count * 2 // 3

    def _example(self, repeat: Repeat) -> Occurrence:
        """The first, unless the user has pinned a note to another."""
        noted = {node for node, _, _ in self.comparison.notes}
        return next((each for each in repeat.occurrences if noted.intersection(each.nodes)), repeat.occurrences[0])

    def _excerpt(self, time: int, nodes: Sequence[int]) -> Excerpt:
        whole, layout = self.comparison, self._layout
        before, after = whole.overlays[Side.BEFORE], whole.overlays[Side.AFTER]
        if not self.has_target:
            before = replace(before, groups=list(self.state(time).groups))
            after = replace(after, groups=list(self.state(time + 1).groups))
        span = Span(self.state(time), layout.span.steps[time : time + 1])
        return excerpt(span, layout.hints, nodes, layout.horizontal, (before, after), whole.notes)


def place_of(part: Excerpt) -> list[str]:
    return [f"in {part.graph.label}"] if part.graph else []


def left_out(part: Excerpt, nodes: int = 0) -> list[Phrase]:
    counts = [(nodes, "more node"), (part.neighbours_left_out, "more neighbour")]
    what = " and ".join(counted(count, noun) for count, noun in counts if count)
    return [(f"Not drawn: {what}.", "muted")] if what else []


def _listed(rest: Sequence[Repeat]) -> list[Phrase]:
    if not rest:
        return []
    total = counted(sum(repeat.count for repeat in rest), "rarer change")
    lines = [(f"Not drawn: {total}, of {counted(len(rest), 'kind')}.", "text")]
    lines += [(f"{times(each.count)}  {each.rule}: {each.summary}", "muted") for each in rest[:MOST_LISTED]]
    if others := rest[MOST_LISTED:]:
        lines.append((f"… and {counted(len(others), 'more kind')}.", "muted"))
    return lines
