import os
import shutil
import signal

import onnx
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

import passlens
from passlens.debugger.examples import examples
from passlens.picture.hints import Family
from passlens_resources import EXAMPLES
from tests.support import LIGHT_NETWORKS, benchmark_model
from tests.window.driver import LEFT


@pytest.fixture
def model(tmp_path):
    return shutil.copy(EXAMPLES / "cnn.onnx", tmp_path / "my model & 图.onnx")


def test_the_welcome_page_opens_an_example(user):
    user.window.show_welcome()
    assert list(user.window.welcome.example_buttons) == [example.name for example in examples()]
    assert not user.window.docks["passes"].isVisible()
    user.qtbot.mouseClick(user.window.welcome.example_buttons["cnn"], LEFT)
    assert user.settle().title == "Original graph"
    assert user.window.docks["passes"].isVisible()
    assert user.card("image").box.meets(user.camera.region())


@pytest.mark.parametrize("example", examples(), ids=lambda example: example.name)
def test_every_example_opens_and_plays_to_its_end(user, example):
    user.open_example(example.name)
    assert user.cards()
    for _ in range(60):
        if user.do("next-pass").title == "Whole pipeline":
            break
        assert user.cards()
    assert user.title == "Whole pipeline"
    assert "bug" not in user.window.banner.message.text()


def test_dialog_then_recent_files(start_window, model):
    first = start_window()
    first.do("open").answer_dialog(model)
    assert first.window.windowTitle().startswith(model.name)
    first.window.close()
    second = start_window()
    second.window.show_welcome()
    second.qtbot.mouseClick(second.window.welcome.recent_buttons[0], LEFT)
    assert second.settle().window.pipeline.file.path == model


def test_drag_and_drop(user, model):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(model))])
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier))
    assert user.settle().window.pipeline.file.path == model


def test_the_original_shows_before_the_pipeline_has_run(user):
    running = []
    user.navigator.shown_changed.connect(lambda: running.append(user.window.pipeline.summary))
    user.open_example("cnn")
    assert running[0] is None


def test_a_bad_file_leaves_the_open_one(cnn, tmp_path):
    (tmp_path / "cut.onnx").write_bytes((EXAMPLES / "cnn.onnx").read_bytes()[:900])
    cnn.choose_pass("fuse-conv-bn").open(tmp_path / "cut.onnx")
    assert "cut.onnx" in cnn.window.banner.message.text()
    assert "cut off" in cnn.window.banner.message.text()
    assert cnn.do("next-step").title.startswith("fuse-conv-bn · step 1 of 6")


def test_an_invalid_model_opens_with_the_error_on_its_node(user, tmp_path):
    model = onnx.load(EXAMPLES / "cnn.onnx")
    model.graph.node[2].input[0] = "nowhere"
    onnx.save(model, tmp_path / "broken.onnx")
    user.open(tmp_path / "broken.onnx")
    assert "'nowhere'" in user.window.banner.message.text()
    user.qtbot.mouseClick(user.window.banner.remedy, LEFT)
    assert user.settle().card("/stem/Relu").problems == 1
    assert "nothing defines it" in user.inspector


def test_saving_the_graph_of_a_pass(cnn, tmp_path):
    trace = passlens.run(EXAMPLES / "cnn.onnx")
    cnn.choose_pass("fuse-matmul-add")
    for action, module in (("save", trace.after("fuse-matmul-add")), ("save-before", trace.before("fuse-matmul-add"))):
        cnn.do(action).answer_dialog(tmp_path / f"{action}.onnx")
        assert passlens.Document(tmp_path / f"{action}.onnx").module.operator_counts() == module.operator_counts()


def test_overwriting_the_open_file_loses_nothing(user, model, tmp_path):
    user.open(model)
    model.write_bytes(b"")
    user.qtbot.waitUntil(user.window.banner.isVisible)
    user.do("save").answer_dialog(tmp_path / "rescued.onnx")
    assert (tmp_path / "rescued.onnx").read_bytes() == (EXAMPLES / "cnn.onnx").read_bytes()


def test_a_killed_worker_loses_no_settings(cnn):
    cnn.toggle_pass("fuse-matmul-add").choose_pass("fuse-conv-bn").do("next-step")
    os.kill(cnn.window.pipeline.worker_id, signal.SIGTERM)
    cnn.qtbot.waitUntil(cnn.window.banner.isVisible)
    cnn.settle().do("run")
    assert cnn.entry("fuse-matmul-add").checkState(0) is Qt.CheckState.Unchecked
    assert cnn.title.startswith("fuse-conv-bn · step 1 of 6")


def test_closing_ends_the_worker(cnn):
    worker = cnn.window.pipeline.worker_id
    cnn.window.close()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_docks_and_theme_are_remembered(start_window):
    first = start_window().open_example("cnn").do("inspector").do("theme-dark")
    first.window.close()
    second = start_window().open_example("cnn")
    assert not second.window.docks["inspector"].isVisible()
    assert second.window.grab().toImage().pixelColor(700, 400).lightness() < 90


@pytest.mark.parametrize("model", [*LIGHT_NETWORKS, "minilm", "kokoro", "piper"], ids=lambda m: getattr(m, "stem", m))
def test_real_models_open_step_and_toggle(user, model):
    user.open(benchmark_model(model) if isinstance(model, str) else model)
    region = user.camera.region()
    whole = [c for c in user.cards() if region.holds(c.box.x, c.box.y) and region.holds(c.box.right, c.box.bottom)]
    assert sum(card.family is not Family.BOUNDARY for card in whole) >= 15
    summary = user.window.pipeline.summary
    busiest = max(summary.rows, key=lambda row: row.steps)
    user.choose_pass(busiest.name).do("next-step").do("next-step").do("previous-step")
    assert "step 1 of" in user.title
    assert any(card.change.value for side in (0, 1) for card in user.cards(side))
    user.toggle_pass(busiest.name)
    assert user.window.header.why.text().startswith("Switched off")
    assert user.toggle_pass(busiest.name).window.pipeline.summary.nodes_after == summary.nodes_after
    assert not user.window.banner.isVisible()
