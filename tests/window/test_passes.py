from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QDropEvent

from passlens.debugger.messages import Position
from passlens.ir import Change
from passlens.passes import Config
from tests.window.driver import LEFT


def order(user):
    return [row.name for row in user.window.pipeline.summary.rows if row.round == 1]


def test_a_pass_shows_its_changes_on_both_sides(cnn):
    cnn.choose_pass("fuse-conv-bn")
    assert cnn.entry("fuse-conv-bn").effect[0] == "−6"
    before, after = (cnn.card("/stem/bn/BatchNormalization", side) for side in (0, 1))
    assert (before.change, before.ghost, after.ghost) == (Change.REMOVED, False, True)
    assert cnn.card("/stem/conv/Conv").change is Change.CHANGED
    assert cnn.card("/stem/Relu").change is Change.REWIRED
    assert cnn.card("/stem/Relu", 0).box == cnn.card("/stem/Relu", 1).box


def test_steps_centre_on_their_match_and_nothing_moves(cnn):
    cnn.choose_pass("fuse-conv-bn")
    boxes = {}
    for number in range(1, 7):
        cnn.pane.setFocus()
        cnn.press(Qt.Key.Key_BracketRight)
        assert f"step {number} of 6" in cnn.title
        assert "weights of the Conv" in cnn.window.header.why.text()
        [removed] = [card for card in cnn.cards(0) if card.change is Change.REMOVED]
        assert abs(removed.box.centre[1] - cnn.camera.y) < 120
        for card in cnn.cards():
            assert boxes.setdefault(card.node, (card.box.x, card.box.y)) == (card.box.x, card.box.y)
    assert cnn.do("next-step").title == "Whole pipeline"
    assert "step 6 of 6" in cnn.do("previous-step").title
    assert cnn.do("whole-pass").title == "fuse-conv-bn · 6 steps"
    assert cnn.do("previous-pass").title.startswith("fuse-matmul-add")


def test_a_pass_opens_into_its_steps(cnn):
    entry = cnn.entry("fuse-conv-bn")
    entry.setExpanded(True)
    assert cnn.settle() and entry.child(2).text(0) == "3   bn/BatchNormalization"
    assert "step 3 of 6" in cnn.click_entry(entry.child(2)).title
    cnn.do("next-step")
    assert cnn.window.pass_list.currentItem() is entry.child(3)


def test_a_toggle_keeps_the_position_the_view_and_the_selection(cnn):
    cnn.choose_pass("fuse-conv-bn").find("/block1/Add")
    place = cnn.on_screen(cnn.card("/block1/Add"))
    cnn.toggle_pass("eliminate-identity").toggle_pass("eliminate-no-ops")
    assert cnn.title == "fuse-conv-bn · 6 steps"
    assert cnn.card("/block1/Identity")
    assert cnn.on_screen(cnn.card("/block1/Add")) == place
    assert cnn.navigator.selection.label == "/block1/Add"
    assert cnn.entry("eliminate-identity").time[0] == "off"


def test_the_selected_node_stays_put_from_pass_to_pass(cnn):
    cnn.choose_pass("infer-shapes").find("/block2/Add")
    place = cnn.on_screen(cnn.card("/block2/Add"))
    for _ in range(7):
        # A card on half a pixel may round either way.
        assert (cnn.do("next-pass").on_screen(cnn.card("/block2/Add")) - place).manhattanLength() <= 1


def test_dragging_a_pass_reorders_the_run(cnn):
    tree = cnn.choose_pass("fuse-conv-bn").window.pass_list
    above = QPointF(tree.visualItemRect(cnn.entry("infer-shapes")).topLeft()) + QPointF(30, 2)
    data = tree.mimeData([tree.currentItem()])
    tree.dropEvent(QDropEvent(above, Qt.DropAction.MoveAction, data, LEFT, Qt.KeyboardModifier.NoModifier))
    names = order(cnn.settle())
    assert names.index("fuse-conv-bn") + 1 == names.index("infer-shapes")
    names = order(cnn.do("move-down"))
    assert names.index("fuse-conv-bn") - 1 == names.index("infer-shapes")
    assert cnn.title == "fuse-conv-bn · 6 steps"


def test_idle_passes_can_be_hidden(cnn):
    assert Position("fuse-pad") in cnn.window.pass_list.entries
    cnn.do("hide-idle")
    assert Position("fuse-pad") not in cnn.window.pass_list.entries
    assert cnn.entry("fuse-conv-bn")


def test_a_rule_can_be_switched_off(cnn):
    box = cnn.choose_pass("fuse-conv-bn").window.pass_settings.editors["conv-bn"]
    cnn.qtbot.mouseClick(box, LEFT, pos=QPoint(6, box.height() // 2))
    assert cnn.settle().window.header.why.text().startswith("It found nothing")


def test_a_setting_is_applied_and_a_bad_one_is_refused(cnn):
    def enter(text):
        cnn.window.pass_settings.editors["max_rounds"].setFocus()
        cnn.window.pass_settings.editors["max_rounds"].selectAll()
        cnn.type(text).press(Qt.Key.Key_Return)

    enter("3")
    assert cnn.window.pipeline.config.settings == {"max_rounds": 3}
    enter("many")
    assert "max_rounds" in cnn.window.banner.message.text()
    assert cnn.window.pipeline.config.settings == {"max_rounds": 3}
    assert cnn.window.pass_settings.editors["max_rounds"].text() == "3"


def test_a_config_is_saved_and_loaded(cnn, tmp_path):
    cnn.toggle_pass("fuse-conv-bn").do("save-config").answer_dialog(tmp_path / "mine.json")
    assert not next(
        entry for entry in Config.read(tmp_path / "mine.json").passes if entry.name == "fuse-conv-bn"
    ).enabled
    assert cnn.do("defaults").entry("fuse-conv-bn").effect[0] == "−6"
    assert cnn.do("load-config").answer_dialog(tmp_path / "mine.json").entry("fuse-conv-bn").time[0] == "off"


def test_scrubbing_and_playing(cnn):
    scrubber = cnn.window.scrubber
    row, left, width = scrubber.segments()[-1]
    cnn.qtbot.mouseClick(scrubber, LEFT, pos=QPoint(int(left + width * 0.55), 24))
    assert cnn.settle().navigator.position == Position(row.name, 0, 3)
    seen = []
    cnn.navigator.shown_changed.connect(lambda: seen.append(cnn.navigator.shown_position.step))
    cnn.window.player.timer.setInterval(1)
    cnn.window.commands["play"].trigger()
    cnn.qtbot.waitUntil(lambda: not cnn.window.player.is_playing)
    assert cnn.settle() and seen == [4, 5, None]


def test_a_near_miss_leads_to_its_node_and_says_why(user):
    table = user.open_example("near-misses").do("tables").window.tables.findings
    [line] = table.findItems("other readers", Qt.MatchFlag.MatchContains)
    user.qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(line).center())
    assert user.settle().navigator.selection.label == "/shared/bn/BatchNormalization"
    assert "other readers" in user.inspector


def test_operator_counts_follow_the_pass(cnn):
    tables = cnn.choose_pass("fuse-conv-bn").do("tables").window.tables
    tables.setCurrentWidget(tables.counts)
    first = cnn.settle() and tables.counts.topLevelItem(0)
    assert [first.text(column) for column in range(4)] == ["BatchNormalization", "6", "0", "−6"]
