import onnx
import pytest
from PySide6.QtCore import Qt

from passlens.picture.scene import NO_TINT, Kind
from passlens_app.window.shape_dialog import ShapeDialog
from passlens_resources import EXAMPLES
from tests.window.driver import LEFT


@pytest.fixture
def npu(user):
    return user.open_example("npu-segments")


def partitions(user):
    return user.navigator.shown.offload.partitions[1]


def test_placement_follows_the_pass_and_its_toggle(npu):
    before, after = npu.navigator.shown.offload.partitions
    assert (before, after) == (4, 7)
    assert npu.entry("fuse-activation").time[0] == f"{after} parts"
    assert npu.window.graph.panes[1].caption == f"After · {after} partitions"
    assert partitions(npu.toggle_pass("fuse-activation").do("result")) == before


def test_a_failure_has_a_badge_and_the_inspector_lists_every_rule(npu):
    table = npu.window.tables.findings
    npu.window.show_table(table)
    line = next(
        table.topLevelItem(row)
        for row in range(table.topLevelItemCount())
        if table.topLevelItem(row).text(1) == "failed"
    )
    npu.qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(line).center())
    card = npu.settle().card(npu.navigator.selection.label)
    assert card.problems and card.tint == NO_TINT
    for expected in ("Prediction", "failed", "passed", "limit"):
        assert expected in npu.inspector


def test_trying_the_top_fix_gives_the_figure_that_it_promised(npu):
    offloading, before = npu.do("result").window.offloading, partitions(npu)
    promise = offloading.fixes.topLevelItem(0).text(2)
    offloading.fixes.setCurrentItem(offloading.fixes.topLevelItem(0))
    npu.qtbot.mouseClick(offloading.try_button, LEFT)
    assert promise.startswith(f"{before} partitions become {partitions(npu.settle())}")
    assert "what-if" in offloading.basis.text()
    assert partitions(npu.do("clear-what-ifs")) == before


def test_forcing_an_operator_on(npu):
    before = partitions(npu.do("result"))
    assert partitions(npu.find("op:HardSwish").do("force-operator-on")) == before - 3
    assert "forced on" in npu.inspector


def test_partitions_fold_to_one_box_each_and_list_their_tensors(npu):
    boxes = [card for card in npu.do("result").do("fold_groups").do("fit").cards() if card.kind is Kind.GROUP]
    assert len(boxes) == partitions(npu)
    table = npu.window.tables.groups
    npu.window.show_table(table)
    assert npu.settle() and table.topLevelItemCount() == partitions(npu)
    assert {"input", "output"} <= {hit.title for hit in table.topLevelItem(0).hits}


def test_a_dynamic_model_is_refused_once_and_the_fix_is_offered(user, tmp_path):
    model = onnx.load(EXAMPLES / "near-misses.onnx")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    onnx.save(model, tmp_path / "dynamic.onnx")
    user.open(tmp_path / "dynamic.onnx").window.offloading.targets.choose("dpico")
    assert partitions(user.settle()) == 0
    assert "dynamic inputs" in user.window.offloading.fixes.when_empty
    user.qtbot.mouseClick(user.window.offloading.shapes_button, LEFT)
    dialog = user.settle().window.findChild(ShapeDialog)
    user.qtbot.keyClicks(dialog.editors["image"], "1x3x8x8")
    user.qtbot.keyClick(dialog.editors["image"], Qt.Key.Key_Return)
    assert partitions(user.settle()) > 0
    assert not user.window.offloading.shapes_button.isVisible()


def test_a_named_size_is_typed_once_and_a_wrong_rank_is_not_taken(user):
    taken, shape = [], ("batch", "length")
    inputs = [("ids", shape, shape), ("mask", ("batch", 1, "length"), None), ("other", ("n",), ("n",))]
    dialog = ShapeDialog(user.window, inputs, taken.append)
    user.qtbot.keyClicks(dialog.editors["ids"], "2")
    dialog.accept()
    assert (taken, dialog.advice.text()) == ([], "ids needs 2 sizes: batch×length.")
    user.qtbot.keyClicks(dialog.editors["ids"], "x128")
    dialog.accept()
    assert taken == [{"ids": (2, 128), "mask": (2, 1, 128)}]


def test_a_bad_target_file_is_named_and_changes_nothing(npu, tmp_path):
    (tmp_path / "mine.toml").write_text("version = 1\nnmae = 'mine'\n")
    npu.window.offloading.targets.choose(str(tmp_path / "mine.toml"))
    assert "nmae" in npu.settle().window.banner.message.text()
    assert npu.window.keeper.desk.target == "dpico"


def test_the_machines_own_devices_are_found_and_are_no_prediction(cnn):
    cnn.do("palette").type("machine devices").press(Qt.Key.Key_Return)
    cnn.type("CPUExecutionProvider").press(Qt.Key.Key_Return)
    assert cnn.navigator.shown.offload.label.startswith("Real placement by ONNX Runtime")


def test_a_target_file_is_still_followed_after_a_save_with_a_mistake(cnn, tmp_path):
    def save(text):
        (tmp_path / "new").write_text(text)
        (tmp_path / "new").replace(tmp_path / "mine.toml")

    good = "version = 1\ntitle = 'Mine'\nrule_set = 'Mine'\n[[operators]]\nnames = ['Conv']\n"
    save(good)
    cnn.window.offloading.targets.choose(str(tmp_path / "mine.toml"))
    before = partitions(cnn.settle())
    save("version = \n")
    cnn.qtbot.waitUntil(cnn.window.banner.isVisible)
    save(good.replace("'Conv'", "'Conv', 'BatchNormalization', 'Relu', 'Add'"))
    cnn.qtbot.waitUntil(lambda: partitions(cnn) < before)
    assert not cnn.window.banner.isVisible()
