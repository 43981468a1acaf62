"""The panes, locked together on one camera, with the minimap and the text diff."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QBoxLayout, QStackedWidget, QWidget

from passlens.debugger.messages import Goal, Mode, NodeName
from passlens.debugger.timeline import ORIGINAL
from passlens.picture.scene import DETAIL_ZOOM, Box, Kind, Side
from passlens.wording import counted
from passlens_app.window.camera import Camera
from passlens_app.window.canvas import Canvas
from passlens_app.window.look import Look
from passlens_app.window.minimap import Minimap
from passlens_app.window.navigator import Anchors, Navigator
from passlens_app.window.note_strip import NoteStrip
from passlens_app.window.pane_area import PaneArea
from passlens_app.window.text_diff import TextDiff
from passlens_app.window.widgets import panel, pass_focus_on, stack

READABLE_ZOOM = 0.45
END_MARGIN = 36


class GraphView(QStackedWidget):
    def __init__(self, navigator: Navigator, look: Look) -> None:
        super().__init__()
        self._navigator = navigator
        self._first_zoom = 1.0
        """It was chosen for an overview, not by the user, so the first change that is shown may undo it."""
        self.camera = Camera(self)
        self.panes = [Canvas(navigator, self.camera, look) for _ in range(2)]
        self.minimap = Minimap(navigator, self.camera, look)
        self.text_diff = TextDiff(navigator, look)
        self._area = PaneArea(self.panes, self.camera, NoteStrip(navigator, self.camera, self.panes, look))
        self._row = stack(self._area, self.minimap, across=True)
        self._row.setStretch(0, 1)
        self.addWidget(panel(self._row))
        self.addWidget(self.text_diff)
        pass_focus_on(self, self._state_after)
        navigator.viewport = self._viewport
        navigator.shown_changed.connect(self._on_shown)
        navigator.pieces_arrived.connect(self._on_pieces)
        self.camera.changed.connect(self._fetch_pieces)

    @property
    def active_pane(self) -> Canvas:
        return next((pane for pane in self.panes if pane.hasFocus()), self.panes[self._area.count - 1])

    def keep_to_panes(self, action: QAction) -> None:
        """Its key means something else in a list or a text."""
        action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self._area.addAction(action)

    def _state_after(self) -> QWidget:
        return self.text_diff if self.currentIndex() else self.panes[self._area.count - 1]

    def keep_selected(self) -> None:
        if (node := self._navigator.subject) is not None:
            self._navigator.keep(node)

    def fold_selected(self) -> None:
        if (card := self.active_pane.selected_card()) and (
            scope := card.scope[: -1 if card.kind is Kind.FOLD else None]
        ):
            self._navigator.fold(scope, True, card.node)

    def anchor(self) -> tuple[NodeName, tuple[float, float]] | None:
        """The card nearest to the middle of the view, and the way from its top edge to there."""
        camera = self.camera
        cards = [card for card in self.active_pane.visible_cards() if card.kind is Kind.NODE]
        card = min(cards, key=lambda card: math.dist(card.box.centre, (camera.x, camera.y)), default=None)
        if card is None:
            return None
        return NodeName(card.tooltip, card.node), (camera.x - card.box.centre[0], camera.y - card.box.y)

    def _viewport(self, pane_count: int) -> tuple[Box, float, Anchors]:
        camera = self.camera
        cards = [card for pane in self.panes[: self._area.count] for card in pane.visible_cards()]
        cards = [card for card in cards if not card.is_stub]
        subject = self._navigator.subject
        cards.sort(key=lambda card: (card.node != subject, math.dist(card.box.centre, (camera.x, camera.y))))
        anchors = {card.node: card.box for card in cards}
        return camera.region(self._area.pane_size(pane_count)), camera.zoom, anchors

    def _on_shown(self) -> None:
        navigator, area = self._navigator, self._area
        shown, sides = navigator.shown, navigator.shown_sides
        assert shown is not None
        horizontal = shown.outline.horizontal
        has_turned, was = horizontal != area.stacked, (area.count, self.currentIndex())
        had_focus = (focused := self.window().focusWidget()) is not None and self.isAncestorOf(focused)
        self.setCurrentIndex(1 if navigator.mode is Mode.TEXT else 0)
        self._row.setDirection(QBoxLayout.Direction.TopToBottom if horizontal else QBoxLayout.Direction.LeftToRight)
        self.minimap.turn(horizontal)
        self._row.activate()
        area.count, area.stacked = len(sides), horizontal
        for pane, side in zip(self.panes, sides, strict=False):
            pane.side = side
            pane.caption = _CAPTIONS[side] if navigator.shown_position != ORIGINAL or len(sides) > 1 else ""
            if navigator.pinned and side is Side.BEFORE:
                pane.caption = "Pinned"
            if shown.offload and side is not Side.OVERLAY:
                count = counted(shown.offload.partitions[side is Side.AFTER], "partition")
                pane.caption = " · ".join(filter(None, [pane.caption, count]))
            pane.setAccessibleName(pane.caption or "Graph")
        area.place()
        if had_focus and was != (area.count, self.currentIndex()):
            self._state_after().setFocus()
        self.camera.bounds = shown.outline.box
        self._aim(has_turned)
        self._on_pieces()
        if shown.box is None:
            self.camera.keep_in_sight()

    def _aim(self, has_turned: bool) -> None:
        shown, camera = self._navigator.shown, self.camera
        if shown is None or shown.box is None:
            return
        box, anchor = shown.box, self._navigator.anchors.get(-1 if shown.focus is None else shown.focus)
        if (
            (place := self._navigator.resumed)
            and shown.goal is Goal.KEEP
            and self._navigator.shown_position == self._navigator.position
        ):
            camera.jump(box.centre[0] + place.offset[0], box.y + place.offset[1], place.zoom)
        elif shown.goal is Goal.START:
            self._first_zoom = camera.size.width() / box.width
            camera.jump(*box.centre, self._first_zoom)
        elif shown.goal is Goal.KEEP and anchor is not None and not has_turned:
            camera.shift(box.centre[0] - anchor.centre[0], box.y - anchor.y)
            if not camera.region().meets(box):
                camera.jump(*box.centre)
        else:
            self._centre_on(box, shown.goal)

    def _centre_on(self, box: Box, goal: Goal) -> None:
        camera, navigator = self.camera, self._navigator
        zoom = camera.zoom
        if goal is not Goal.KEEP and (zoom < READABLE_ZOOM or zoom == self._first_zoom < 0.9):
            zoom = min(max(0.9 * min(camera.size.width() / box.width, camera.size.height() / box.height), 0.7), 1)
        x, y = box.centre
        if goal is Goal.CHANGE and navigator.shown_position.step is None:
            # A step is centred exactly. A pass need not be, so no room is wasted past an end of the graph.
            if self._area.stacked:
                x = _within(x, camera.bounds.width, camera.size.width() / zoom)
            else:
                y = _within(y, camera.bounds.height, camera.size.height() / zoom)
        if navigator.has_same_layout and zoom == camera.zoom:
            camera.glide(x, y)
        else:
            camera.jump(x, y, zoom)

    def _on_pieces(self) -> None:
        for piece in self._navigator.pieces.values():
            self.camera.bounds = self.camera.bounds.joined(piece.extent)
        self._fetch_pieces()
        self._area.notes.refresh()

    def _fetch_pieces(self) -> None:
        """What is in view first, from the middle outwards, and then what a pan will reach next."""
        shown, region = self._navigator.shown, self.camera.region()
        if shown is not None and self.camera.zoom >= DETAIL_ZOOM:
            visible = shown.outline.bands_in(region)
            middle = (visible.start + visible.stop - 1) / 2
            near = shown.outline.bands_in(region.grown(max(region.width, region.height) / 2))
            self._navigator.want_pieces(sorted(near, key=lambda index: abs(index - middle)))


_CAPTIONS = {Side.BEFORE: "Before", Side.AFTER: "After", Side.OVERLAY: "Before and after"}


def _within(middle: float, length: float, in_view: float) -> float:
    reach = in_view / 2 - END_MARGIN
    return min(max(middle, reach), length - reach) if length > 2 * reach else length / 2
