"""The reviewer's picture of some steps: only what changed, with a change that repeats shown once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from passlens.ir import Module
from passlens.picture.comparison import Comparison
from passlens.picture.scene import Side
from passlens.picture.sheets.composing import times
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
MOST_CARDS = 30
MOST_CARDS_OF_ONE_STEP = 300


@dataclass(frozen=True)
class Digest:
    comparison: Comparison
    sides: Sequence[Side]
    state: Callable[[int], Module]
    """At a time of the comparison's span."""
    step_name: Callable[[int], str]
    has_target: bool
    """Then partitions are those of the comparison's two states. Other groups are shown as each step found them."""

    def figures(self) -> tuple[list[Figure], list[Phrase]]:
        """With footnotes that list the kinds for which there is no room."""
        found = repeats(self.comparison)
        ranked = most_telling(found)
        most = min(max(MOST_FIGURES, len({repeat.rule for repeat in found})), 2 * MOST_FIGURES)
        most = len(found) if len(found) <= most + SPARE_FIGURES else most
        shown = set(map(id, ranked[:most]))
        rest = sorted(ranked[most:], key=lambda repeat: -repeat.count)
        return [self._figure(repeat) for repeat in found if id(repeat) in shown], _listed(rest)

    def _figure(self, repeat: Repeat) -> Figure:
        whole, span = self.comparison, self.comparison.layout.span
        occurrence = self._example(repeat)
        step = span.steps[occurrence.time]
        is_alone = whole.after - whole.before == 1
        remarks = [(f"{step.why} (inferred)" if step.inferred else step.why, "text")]
        if not occurrence.nodes:
            return Figure((), repeat.rule, repeat.count, tuple(remarks))
        nodes = occurrence.nodes[: MOST_CARDS_OF_ONE_STEP if is_alone else MOST_CARDS]
        part = self._excerpt(occurrence.time, nodes)
        places = [] if is_alone else [self.step_name(occurrence.time)]
        place = ", ".join([*places, f"at {span.latest[nodes[0]].label}", *place_of(part)])
        remarks.append((f"Shown: {place}" if repeat.count > 1 else place[0].upper() + place[1:], "muted"))
        remarks += left_out(part, len(occurrence.nodes) - len(nodes))
        return Figure(panes_of(part.comparison, self.sides), repeat.rule, repeat.count, tuple(remarks))

    def _example(self, repeat: Repeat) -> Occurrence:
        """The first, unless the user has pinned a note to another."""
        noted = {node for node, _, _ in self.comparison.notes}
        return next((each for each in repeat.occurrences if noted.intersection(each.nodes)), repeat.occurrences[0])

    def _excerpt(self, time: int, nodes: Sequence[int]) -> Excerpt:
        whole, layout = self.comparison, self.comparison.layout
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
