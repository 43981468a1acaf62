"""Where the user is in the trace and in the graph, and the picture of that place."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from passlens.debugger.messages import Aim, Goal, Mode, NodeName, Offload, PassRow, Position, Shown, View
from passlens.debugger.timeline import ORIGINAL, WHOLE, Timeline
from passlens.debugger.workspace import Place
from passlens.errors import InputError
from passlens.picture.arrangement import Arrangement
from passlens.picture.scene import Box, Piece, Scope, Side
from passlens_app.launch import Launch
from passlens_app.window.desk import DeskKeeper
from passlens_app.window.pipeline import Pipeline

MOST_PIECES_KEPT = 120


Anchors = dict[int, Box]
"""Nodes that are in view, with their boxes. When the layout changes, the first that remains is held still."""


class Navigator(QObject):
    moved = Signal()
    """The position, the mode or the arrangement has changed. The picture follows."""
    shown_changed = Signal()
    pieces_arrived = Signal()
    selection_changed = Signal()

    def __init__(self, pipeline: Pipeline, keeper: DeskKeeper) -> None:
        super().__init__(pipeline)
        self.pipeline, self.keeper = pipeline, keeper
        self.pinned: str = ""
        """The title of the state that is pinned, if one is."""
        self.asked_rule: str | None = None
        """The rule that the inspector tries on the selected node."""
        self.resumed: Place | None = None
        """The stored place that the view is on its way back to."""
        self.position = ORIGINAL
        self.mode = Mode.SIDE_BY_SIDE
        self.arrangement = Arrangement()
        self.selection: NodeName | None = None
        self._also_selected: tuple[int, ...] = ()
        self.kept: tuple[int, ...] = ()
        """Nodes that stay selected while the keyboard moves on to others."""
        self.focus: int | None = None
        """The node that the last move led to, if none is selected."""
        self.shown: Shown | None = None
        self.shown_position = ORIGINAL
        self.shown_sides: tuple[Side, ...] = (Side.AFTER,)
        self.has_same_layout = False
        """As the picture before this one."""
        self.anchors: Anchors = {}
        self.pieces: dict[tuple[Side, int], Piece] = {}
        self.viewport: Callable[[int], tuple[Box, float, Anchors]] = lambda panes: (Box(0, 0, 1000, 800), 1, {})
        """The region and zoom that each of so many panes would have, and the anchors."""
        self._wish: tuple[Goal, tuple[int, ...]] | None = None
        self._sought: NodeName | None = None
        self._is_asking = False
        self._asked_pieces: list[int] = []
        self._launch: Launch | None = None
        """While the place that it names is still to be gone to."""
        pipeline.opened.connect(self._on_opened)
        pipeline.summary_changed.connect(self._on_summary)
        keeper.changed.connect(lambda: self._request(Goal.KEEP))

    @property
    def timeline(self) -> Timeline | None:
        return Timeline(self.pipeline.summary) if self.pipeline.summary else None

    @property
    def row(self) -> PassRow | None:
        """That of the pass that the user is on."""
        timeline = self.timeline
        return timeline.row(self.position) if timeline else None

    @property
    def is_settled(self) -> bool:
        """Whether the picture is the one that was last asked for."""
        return self.shown is not None and not (self._is_asking or self._wish or self._launch)

    @property
    def state_title(self) -> str:
        """Of the state after."""
        position = self.shown_position
        step = "" if position.step is None else f", step {position.step + 1:,}"
        return {ORIGINAL: "the original", WHOLE: "the result"}.get(position, f"after {position.name}{step}")

    @property
    def subject(self) -> int | None:
        return self.selection.id if self.selection else self.focus

    def _on_opened(self, again: bool) -> None:
        self._is_asking, self._wish, self.pinned = False, None, ""
        if not again:
            self.position, self.selection, self.focus, self.shown = ORIGINAL, None, None, None
            self.arrangement, self.pieces = Arrangement(horizontal=self.arrangement.horizontal), {}
            launch = self.pipeline.launch
            self._launch = launch if launch and (launch.show_pass or launch.place != Place()) else None
            self.asked_rule, self._also_selected, self.kept = None, (), ()
        self._request(Goal.KEEP if again else Goal.START)

    def _on_summary(self) -> None:
        timeline = self.timeline
        launch = self._launch
        if timeline and launch and not (timeline.summary.running and (launch.show_pass or launch.place.position.name)):
            self._launch = None
            try:
                self._start_at(
                    launch.place, timeline.named(launch.show_pass, launch.show_step) if launch.show_pass else None
                )
            except InputError as error:
                self.pipeline.refused.emit(str(error))
        elif self._wish or self.shown:
            self._request(*(self._wish or (Goal.KEEP, ())))

    def return_to(self, launch: Launch) -> None:
        """To the place that it names, once the next run has ended."""
        self._launch = launch

    def _start_at(self, place: Place, position: Position | None) -> None:
        self.position, self.mode, self.arrangement = position or place.position, place.mode, place.arrangement
        self.selection = place.selection
        self.resumed = place if place.anchor and position is None else None
        self._sought = place.anchor if self.resumed else place.selection
        if self._sought:
            self._request(Goal.KEEP if self.resumed else Goal.NODE)
        else:
            self._request(Goal.START if self.position == ORIGINAL else Goal.CHANGE)

    # Moving

    def go(self, position: Position, node: int | None = None) -> None:
        """Goes to the node, or else to the change, unless a node is selected: that one stays put."""
        self.position, self._launch = position, None
        if node is not None:
            self.reveal(node)
        else:
            self._request(Goal.KEEP if self.selection else Goal.CHANGE)

    def step_out(self, hold: bool = False) -> None:
        """To the whole pass. With `hold`, the view stays on what it shows."""
        self.position = Position(self.position.name, self.position.repeat)
        self._request(Goal.KEEP if hold or self.selection else Goal.CHANGE)

    def move(self, how: Callable[[Timeline, Position], Position]) -> None:
        if timeline := self.timeline:
            self.go(how(timeline, self.position))

    def go_to_state(self, steps: int, node: int | None = None) -> None:
        if timeline := self.timeline:
            self.go(timeline.after_steps(steps), node)

    @property
    def selected_nodes(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys((self.selection.id, *self._also_selected, *self.kept))) if self.selection else ()

    def select_too(self, node: int) -> None:
        """Adds the node to the selection, or takes it out."""
        nodes = (
            [other for other in self.selected_nodes if other != node]
            if node in self.selected_nodes
            else [node, *self.selected_nodes]
        )
        self.kept = tuple(other for other in self.kept if other != node)
        self.select(nodes[0] if nodes else None, tuple(nodes[1:]))

    def keep(self, node: int) -> None:
        """Selects the node for good, or lets it go with the next move."""
        self.kept = tuple(other for other in self.kept if other != node) if node in self.kept else (*self.kept, node)
        self.select(node, self._also_selected)

    def select(self, node: int | None, others: tuple[int, ...] = ()) -> None:
        self._also_selected, self.kept = others, () if node is None else self.kept
        self.selection, self.focus = None if node is None else NodeName("", node), None
        self.selection_changed.emit()

    def let_go(self) -> None:
        self.asked_rule = None
        self.select(None)

    def name_selection(self, node: int, label: str) -> None:
        if self.selection and self.selection.id == node:
            self.selection = NodeName(label, node)

    def reveal(self, node: int) -> None:
        self.select(node)
        self._request(Goal.NODE, (node,))

    def enter(self, graph: int) -> None:
        self.select(None)
        self._request(Goal.NODE, (graph,))

    def leave_to(self, depth: int = -2) -> None:
        """Goes out to a graph of the breadcrumb, and there to the node that holds the one that is left."""
        if self.shown and depth < len(self.shown.crumbs) - 1 and len(self.shown.crumbs) > 1:
            self.reveal(self.shown.crumbs[depth + 1].holder)

    def to_change(self, forward: bool) -> None:
        start = () if self.subject is None else (self.subject,)
        self.select(None)
        self._request(Goal.NEXT_CHANGE if forward else Goal.PREVIOUS_CHANGE, start)

    def to_start(self) -> None:
        self._request(Goal.START)

    def pin(self, title: str) -> None:
        """Holds on to the state after, under this title. With none, lets go."""
        if title and self.shown:
            self.pipeline.ask("", "pin", self.shown.view)
        self.pinned = title
        self._request(Goal.KEEP)

    def ask_why_not(self, rule: str | None) -> None:
        self.asked_rule = rule
        self.selection_changed.emit()

    def set_mode(self, mode: Mode) -> None:
        self.mode = mode
        self._request(Goal.KEEP)

    def arrange(self, hold: int | None = None, goal: Goal = Goal.KEEP, **fields: Any) -> None:
        """Changes fields of the arrangement. The node `hold` stays where it is on screen."""
        self.arrangement = replace(self.arrangement, **fields)
        self._request(goal, () if hold is None else (hold,))

    def fold(self, scope: Scope, folded: bool, hold: int | None = None) -> None:
        self.arrange(hold, folding=self.arrangement.folding.with_scope(scope, folded))

    def save(self, path: Path, before: bool, then: Callable[[object], object]) -> None:
        if self.shown:
            view = self.shown.view
            self.pipeline.ask("", "save", view, view.before if before else view.after, path, then=then)

    # Fetching the picture

    def _sides(self, position: Position) -> tuple[Side, ...]:
        if (position == ORIGINAL and not self.pinned) or self.mode is Mode.AFTER:
            return (Side.AFTER,)
        return (Side.BEFORE, Side.AFTER) if self.mode is Mode.SIDE_BY_SIDE else (Side.OVERLAY,)

    def _dressed(self, view: View) -> View:
        """With what the mode, the pin and the desk add to a place in the trace."""
        desk = self.keeper.desk
        offload = Offload(desk.target, desk.what_if, self.keeper.target_revision) if desk.target else None
        view = replace(view, offload=offload, notes=desk.notes)
        if self.mode is Mode.AFTER:
            return replace(view, start=view.after, end=view.after, before=view.after)
        return replace(view, pinned=bool(self.pinned))

    def _request(self, goal: Goal, nodes: tuple[int, ...] = ()) -> None:
        """One request is out at a time, so a held key shows every picture that there is time for."""
        if self._wish is None or goal is not Goal.KEEP or self._wish[0] is Goal.KEEP:
            self._wish = (goal, nodes)
        if not self._is_asking:
            self._ask()
        self.moved.emit()

    def _ask(self) -> None:
        timeline = self.timeline
        position = timeline.settled(self.position) if timeline else ORIGINAL if self.position == ORIGINAL else None
        if self._wish is None or position is None or self.pipeline.file is None:
            return
        if timeline and not timeline.summary.cancelled:
            self.position = position
        steps = timeline.view(position, self.arrangement) if timeline else View(arrangement=self.arrangement)
        view, sides, since = self._dressed(steps), self._sides(position), steps.after if self.pinned else steps.before
        (goal, nodes), self._wish, self._is_asking = self._wish, None, True
        region, zoom, anchors = self.viewport(len(sides))
        if goal in (Goal.KEEP, Goal.CHANGE):
            first = [*nodes, *(node for node in (self.subject,) if node is not None and node in anchors)]
            nodes = (*first, *anchors)

        def on_shown(shown: Shown) -> None:
            self._is_asking = False
            if self.arrangement == view.arrangement:
                self.arrangement = shown.view.arrangement
            if self.selection == selection:
                self.selection = shown.selection
            if shown.goal is not Goal.KEEP:
                self.focus = shown.focus
            self.has_same_layout = self.shown is not None and self.shown.layout == shown.layout
            self.shown, self.shown_position, self.shown_sides = shown, position, sides
            self.anchors, self.pieces, self._asked_pieces = anchors, dict(shown.pieces), []
            self.shown_changed.emit()
            self.resumed = None if aim.sought else self.resumed
            self._ask()

        def on_error(message: str) -> None:
            self._is_asking = False
            if message and aim.sought:
                self.selection, self._wish = None, (Goal.START, ())
                self.pipeline.refused.emit(message)
            elif message:
                self.pipeline.failed.emit(message)
            self._ask()

        selection = self.selection
        aim, self._sought = Aim(goal, region, zoom, nodes, self._sought, since), None
        self.pipeline.ask("show", "show", view, aim, sides, selection, then=on_shown, otherwise=on_error)

    def want_pieces(self, indexes: Iterable[int]) -> None:
        shown, wanted = self.shown, list(indexes)
        missing = [index for index in wanted if (self.shown_sides[0], index) not in self.pieces]
        if shown is None or not missing or self._asked_pieces or self._is_asking:
            return

        def on_pieces(pieces: dict[tuple[Side, int], Piece]) -> None:
            if self.shown is shown:
                if len(self.pieces) > MOST_PIECES_KEPT:
                    self.pieces = {key: piece for key, piece in self.pieces.items() if key[1] in wanted}
                self.pieces |= pieces
                self._asked_pieces = []
                self.pieces_arrived.emit()

        # A few at a time, so that the middle of the view fills in first.
        self._asked_pieces = missing[:3]
        self.pipeline.ask("pieces", "pieces", shown.view, self.shown_sides, self._asked_pieces, then=on_pieces)
