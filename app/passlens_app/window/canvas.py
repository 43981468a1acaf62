"""A pane that answers the mouse, the trackpad and the keyboard."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QKeyEvent, QMouseEvent, QNativeGestureEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QMenu, QToolTip

from passlens.picture.scene import Card, Edge, Frame, Kind
from passlens_app.window.camera import Camera
from passlens_app.window.look import Look
from passlens_app.window.navigator import Navigator
from passlens_app.window.pane import Pane
from passlens_app.window.widgets import menu_text, tooltip

KEY_PAN = 80
PAGE_SHARE = 0.9
WHEEL_PAN = 0.9
WHEEL_ZOOM = 1.0016

_EXTENDING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
_PAN_KEYS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}
_PAGE_KEYS = {Qt.Key.Key_PageUp: -1, Qt.Key.Key_PageDown: 1}


class Canvas(Pane):
    menu_opening = Signal(QMenu)
    """Lets the window add its own actions to a card's menu."""

    def __init__(self, navigator: Navigator, camera: Camera, look: Look) -> None:
        super().__init__(navigator, camera, look)
        self._pressed_at: QPointF | None = None
        self._is_dragging = False
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is not Qt.MouseButton.RightButton:
            self._pressed_at, self._is_dragging = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is None:
            self._hover(self.thing_at(event.position()))
            return
        moved = self._pressed_at - event.position()
        if self._is_dragging or moved.manhattanLength() > 4:
            self._pressed_at, self._is_dragging = event.position(), True
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            self.camera.pan(moved.x(), moved.y())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click = self._pressed_at is not None and not self._is_dragging
        self._pressed_at = None
        self.unsetCursor()
        if is_click and event.button() is Qt.MouseButton.LeftButton:
            self._click(event.position(), extends=bool(event.modifiers() & _EXTENDING))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if isinstance(thing := self.thing_at(event.position()), Card):
            self.open_card(thing)
        elif thing is None:
            self.camera.zoom_by(2, event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def _hover(self, thing: Card | Edge | Frame | None) -> None:
        if thing is not self.hovered:
            self.hovered = thing
            self.setCursor(Qt.CursorShape.PointingHandCursor if thing else Qt.CursorShape.ArrowCursor)
            self.update()

    def _click(self, point: QPointF, extends: bool) -> None:
        thing = self.thing_at(point)
        if isinstance(thing, Frame):
            self._fold_frame(thing)
        elif isinstance(thing, Edge):
            self.navigator.reveal(self._far_end(thing, point))
        elif thing is not None and thing.is_stub:
            self.navigator.reveal(thing.node)
        elif thing is not None and extends:
            self.navigator.select_too(thing.node)
        else:
            self.navigator.select(thing.node if thing else None)

    def _far_end(self, edge: Edge, point: QPointF) -> int:
        """The end that is out of view, or else further from the click."""
        here = self.camera.to_scene(point)
        boxes = {card.node: card.box for card in self.visible_cards() if not card.is_stub}
        ends = (edge.source, edge.targets[0])
        return max(ends, key=lambda node: math.dist(here, boxes[node].centre) if node in boxes else math.inf)

    def _fold_frame(self, frame: Frame) -> None:
        inside = (card.node for card in self.visible_cards() if frame.box.holds(*card.box.centre) and card.scope)
        self.navigator.fold(frame.scope, True, next(inside, None))

    def open_card(self, card: Card) -> None:
        navigator = self.navigator
        if card.kind is Kind.FOLD:
            navigator.fold(card.scope, False, card.node)
        elif card.kind is Kind.GROUP:
            navigator.arrange(card.node, fold_groups=False)
        elif card.kind is Kind.OUTER:
            navigator.reveal(card.node)
        elif card.opens is not None:
            navigator.enter(card.opens)

    def wheelEvent(self, event: QWheelEvent) -> None:
        modifiers = event.modifiers()
        if modifiers & Qt.KeyboardModifier.ControlModifier:
            self.camera.zoom_by(WHEEL_ZOOM ** event.angleDelta().y(), event.position())
            return
        is_wheel = event.pixelDelta().isNull()
        delta = event.angleDelta().toPointF() * WHEEL_PAN if is_wheel else event.pixelDelta().toPointF()
        is_shifted = bool(modifiers & Qt.KeyboardModifier.ShiftModifier)
        if is_wheel and not delta.x() and is_shifted != self.horizontal:
            delta = delta.transposed()
        self.camera.pan(-delta.x(), -delta.y())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _PAN_KEYS:
            reach = KEY_PAN * (5 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
            self.camera.pan(_PAN_KEYS[key][0] * reach, _PAN_KEYS[key][1] * reach)
        elif key in _PAGE_KEYS:
            page = self.camera.size * (_PAGE_KEYS[key] * PAGE_SHARE)
            self.camera.pan(*((page.width(), 0) if self.horizontal else (0, page.height())))
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.open_selected()
        else:
            super().keyPressEvent(event)

    def selected_card(self) -> Card | None:
        cards = (card for piece in self.pieces_in(self.camera.region().grown(4000)) for card in piece.cards)
        return next((c for c in cards if c.node == self.navigator.subject and not c.is_stub), None)

    def open_selected(self) -> None:
        if card := self.selected_card():
            self.open_card(card)
        else:
            self.select_towards(0, 0)

    def select_towards(self, dx: int, dy: int) -> None:
        """Selects the nearest card in a direction; with nothing selected, the one in the middle of the view."""
        current = self.selected_card()
        x, y = current.box.centre if current else (self.camera.x, self.camera.y)

        def distance(card: Card) -> float:
            across, down = card.box.centre[0] - x, card.box.centre[1] - y
            if current is None:
                return math.hypot(across, down)
            ahead, aside = across * dx + down * dy, abs(across * dy + down * dx)
            return ahead + 2.5 * aside if ahead > 12 else math.inf

        cards = [card for piece in self.pieces_in(self.camera.region().grown(1500)) for card in piece.cards]
        cards = [card for card in cards if not card.is_stub and distance(card) < math.inf]
        if nearest := min(cards, key=distance, default=None):
            self.navigator.select(nearest.node)
            if not self.camera.region().grown(-40).holds(*nearest.box.centre):
                self.camera.glide(*nearest.box.centre)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent) and event.gestureType() is Qt.NativeGestureType.ZoomNativeGesture:
            self.camera.zoom_by(1 + event.value(), event.position())
            return True
        if isinstance(event, QHelpEvent) and event.type() is QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), tooltip(_hint(self.thing_at(event.pos().toPointF()))), self)
            return True
        return super().event(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() is QContextMenuEvent.Reason.Mouse
        thing = self.thing_at(event.pos().toPointF()) if by_mouse else self.selected_card()
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if isinstance(thing, Card) and not thing.is_stub and thing.node not in self.navigator.selected_nodes:
            self.navigator.select(thing.node)
        for text, act in self._choices(thing):
            menu.addAction(menu_text(text), act)
        if isinstance(thing, Card):
            self._add_folds(menu, thing)
        menu.addSeparator()
        self.menu_opening.emit(menu)
        if isinstance(thing, Card) and not by_mouse and self.camera.region().meets(thing.box):
            menu.popup(self.mapToGlobal(self.camera.to_pane(thing.box.right, thing.box.bottom).toPoint()))
        else:
            menu.popup(event.globalPos())

    def _add_folds(self, menu: QMenu, card: Card) -> None:
        if depths := range(len(card.scope) - (card.kind is Kind.FOLD), 0, -1):
            folds = menu.addMenu("&Fold")
            for scope in (card.scope[:depth] for depth in depths):
                folds.addAction(menu_text(" / ".join(scope)), partial(self.navigator.fold, scope, True, card.node))

    def _choices(self, thing: Card | Edge | Frame | None) -> list[tuple[str, Callable[[], object]]]:
        navigator = self.navigator
        if isinstance(thing, Edge):
            ends = {"Go to the source": thing.source, "Go to the reader": thing.targets[0]}
            return [(text, partial(navigator.reveal, node)) for text, node in ends.items()]
        if isinstance(thing, Frame):
            return [(f"Fold {thing.scope[-1]}", partial(self._fold_frame, thing))]
        if thing is None:
            return []
        choices: list[tuple[str, Callable[[], object]]] = []
        if thing.kind in (Kind.FOLD, Kind.GROUP) or thing.opens is not None:
            choices.append(("Unfold" if thing.opens is None else "Enter", partial(self.open_card, thing)))
        return [*choices, ("Copy the name", partial(QApplication.clipboard().setText, thing.tooltip))]


def _hint(thing: Card | Edge | Frame | None) -> str:
    if isinstance(thing, Edge):
        return "Click to go to the far end"
    if isinstance(thing, Frame):
        return f"{' / '.join(thing.scope)}\nClick to fold"
    if thing is None:
        return ""
    advice = {Kind.FROM: "Click to go there", Kind.TO: "Click to go there", Kind.NODE: ""}.get(
        thing.kind, "Double-click to open"
    )
    return "\n".join(
        filter(None, [thing.tooltip, thing.change.value, advice if thing.opens is None else "Double-click to enter"])
    )
