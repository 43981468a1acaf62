import onnx
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QFontMetricsF, QWheelEvent
from PySide6.QtWidgets import QAbstractButton, QApplication

from passlens.ir import Change
from passlens.picture import metrics
from passlens.picture.scene import Kind
from passlens_app.theme import scene_font
from passlens_resources import EXAMPLES
from tests.support import AWKWARD_NAME
from tests.window.driver import LEFT

CONTROL = Qt.KeyboardModifier.ControlModifier
NO_KEY = Qt.KeyboardModifier.NoModifier


def wheel(user, at, angle=(0, 0), pixels=(0, 0), modifier=NO_KEY):
    event = QWheelEvent(
        at, at, QPoint(*pixels), QPoint(*angle), Qt.MouseButton.NoButton, modifier, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(user.pane, event)


def test_pan_by_mouse_trackpad_and_keyboard(cnn):
    camera = cnn.camera
    start = camera.y
    cnn.qtbot.mousePress(cnn.pane, LEFT, pos=QPoint(20, 300))
    cnn.qtbot.mouseMove(cnn.pane, QPoint(20, 200))
    cnn.qtbot.mouseRelease(cnn.pane, LEFT, pos=QPoint(20, 200))
    wheel(cnn, QPointF(20, 20), pixels=(0, -30))
    cnn.press(Qt.Key.Key_Down)
    assert (camera.y - start) * camera.zoom == pytest.approx(100 + 30 + 80)


def test_zoom_holds_the_point_under_the_pointer(cnn):
    at = QPointF(200, 150)
    point, zoom = cnn.camera.to_scene(at), cnn.camera.zoom
    wheel(cnn, at, angle=(0, 240), modifier=CONTROL)
    assert cnn.camera.zoom > zoom
    assert cnn.camera.to_scene(at) == pytest.approx(point)
    assert len(cnn.do("fit").cards()) == 38


def test_a_panned_picture_equals_one_painted_afresh(cnn):
    cnn.pane.grab()
    for _ in range(4):
        cnn.camera.pan(7, 61)
        panned = cnn.pane.grab().toImage()
    cnn.pane.redraw()
    fresh = cnn.pane.grab().toImage()
    spots = [(x, y) for x in range(0, fresh.width(), 3) for y in range(0, fresh.height(), 3)]
    off = sum(abs(panned.pixelColor(x, y).lightness() - fresh.pixelColor(x, y).lightness()) > 40 for x, y in spots)
    assert off < 10


def test_the_minimap_goes_to_where_it_is_clicked(cnn):
    minimap = cnn.window.graph.minimap
    cnn.qtbot.mouseClick(minimap, LEFT, pos=QPoint(20, minimap.height() - 2))
    assert cnn.settle().card("scores")


def test_the_inspector_shows_weights_types_and_changes(cnn):
    cnn.choose_pass("fuse-conv-bn").click(cnn.card("/stem/conv/Conv"))
    for expected in ("changed", "strides", "[2, 2]", "float32[8×3×3×3]", "mean", "float32[1×8×16×16]", "+ B"):
        assert expected in cnn.inspector


def test_overlay_text_and_after_only(cnn):
    cnn.choose_pass("fuse-matmul-add").do("overlay")
    assert any(card.change is Change.REMOVED and not card.ghost for card in cnn.cards())
    lines = cnn.do("text").window.graph.text_diff.lines
    assert any(line.change is Change.REMOVED and "MatMul(" in line.text for line in lines)
    assert any(line.change is Change.ADDED and "Gemm(" in line.text for line in lines)
    cards = cnn.do("after").do("fit").cards()
    assert {card.change for card in cards} == {Change.NONE}
    assert "Gemm" in {card.title for card in cards}


def test_changes_only_shows_a_ring_of_neighbours(cnn):
    cnn.choose_pass("eliminate-dead-code").do("changes_only").do("fit")
    assert {card.tooltip for card in cnn.cards(0)} == {"/block2/Relu_1", "/aux/ReduceMean", "/aux/Sigmoid"}
    assert cnn.find("/stem/Relu").card("/stem/Relu")


def test_next_and_previous_change(cnn):
    cnn.choose_pass("eliminate-identity")
    names = [cnn.do(key).window.inspector.inspection.name for key in ("next-change", "next-change", "previous-change")]
    assert names == ["/head/Dropout", "/block1/Identity", "/head/Dropout"]
    assert cnn.card("/head/Dropout", 0)


def test_left_to_right(cnn):
    cnn.find("/stem/Relu").do("horizontal")
    conv, relu = cnn.card("/stem/bn/BatchNormalization"), cnn.card("/stem/Relu")
    assert conv.box.right < relu.box.x


def test_folding_counts_changes_and_search_unfolds(cnn):
    cnn.choose_pass("fuse-conv-bn").do("fold-1").do("fit")
    folds = {card.title: card for card in cnn.cards() if card.kind is Kind.FOLD}
    assert set(folds) == {"stem", "block1", "block2", "head"}
    assert (folds["stem"].changes_inside, folds["head"].changes_inside) == (3, 0)
    assert cnn.double_click(folds["stem"]).card("/stem/Relu")
    assert cnn.find("/block2/skip/conv/Conv").card("/block2/skip/conv/Conv")
    assert cnn.do("fold").card("block2 / skip").kind is Kind.FOLD


def test_entering_and_leaving_a_subgraph(user):
    user.open_example("branches").double_click(user.card("repeat"))
    assert [crumb.title for crumb in user.navigator.shown.crumbs] == ["branches", "repeat: body"]
    assert [card.title for card in user.cards() if card.kind is Kind.OUTER] == ["h"]
    user.qtbot.mouseClick(user.window.header.crumbs.itemAt(0).widget(), LEFT)
    assert user.settle().navigator.selection.label == "repeat"
    assert len(user.navigator.shown.crumbs) == 1
    user.do("deselect").choose_pass("fold-constants")
    assert user.navigator.shown.crumbs[-1].title == "choose: else_branch"


def test_following_an_edge_to_either_end(cnn):
    cnn.find("/block1/Identity")
    assert cnn.do("reader").navigator.selection.label == "/block1/Add"
    assert cnn.do("source").navigator.selection.label == "/block1/b/bn/BatchNormalization"
    relu = cnn.find("/stem/Relu").card("/stem/Relu")
    cnn.qtbot.mouseClick(cnn.pane, LEFT, pos=cnn.camera.to_pane(relu.box.centre[0], relu.box.y - 6).toPoint())
    assert cnn.settle().navigator.selection.label == "/stem/bn/BatchNormalization"


def test_selecting_by_keyboard_alone(cnn):
    cnn.find("/stem/conv/Conv").press(Qt.Key.Key_Down, CONTROL)
    assert cnn.navigator.selection.label == "/stem/bn/BatchNormalization"
    assert cnn.press(Qt.Key.Key_Escape).navigator.selection is None


def test_the_palette_finds_every_action(cnn):
    cnn.press(Qt.Key.Key_K, CONTROL).type("theme dark").press(Qt.Key.Key_Return)
    assert cnn.window.look.theme.is_dark
    listed = {action for _, action in cnn.window.commands.listed()}
    assert all(action in listed or action.menu() for action in cnn.window.toolbar.actions() if action.text())
    keys = [keys.toString() for action in listed for keys in action.shortcuts()]
    assert len(keys) == len(set(keys))


def test_nothing_is_clipped_on_a_small_screen(start_window):
    user = start_window(size=(1280, 800)).open_example("cnn").choose_pass("fuse-conv-bn").do("tables")
    assert user.window.size().toTuple() == (1280, 800)
    assert user.window.toolbar.sizeHint().width() <= 1280
    assert all(
        b.width() >= b.minimumSizeHint().width()
        for b in user.window.toolbar.findChildren(QAbstractButton)
        if b.isVisible()
    )


def test_names_stay_text(user, tmp_path):
    model = onnx.load(EXAMPLES / "cnn.onnx")
    model.graph.node[0].name = AWKWARD_NAME
    onnx.save(model, tmp_path / "odd.onnx")
    user.open(tmp_path / "odd.onnx").find("=1+1")
    assert AWKWARD_NAME in user.inspector
    assert user.card(AWKWARD_NAME)


@pytest.mark.parametrize("font", [metrics.TITLE, metrics.CELL, metrics.CELL_NAME, metrics.CAPTION])
def test_the_layout_measures_text_as_qt_draws_it(user, font):
    text = "".join(map(chr, range(32, 127))) + "×−…‹›é"
    assert metrics.text_width(text, font) == pytest.approx(
        QFontMetricsF(scene_font(font)).horizontalAdvance(text), rel=0.005
    )


def test_a_view_that_is_beside_the_graph_comes_back_to_it(cnn):
    cnn.camera.jump(50_000, cnn.camera.y)
    assert cnn.do("deselect").do("overlay").camera.region().meets(cnn.camera.bounds)


def test_zooming_in_beside_the_graph_does_not_lose_it(cnn):
    for _ in range(6):
        wheel(cnn, QPointF(2, 300), angle=(0, 240), modifier=CONTROL)
        assert cnn.camera.region().meets(cnn.camera.bounds)
