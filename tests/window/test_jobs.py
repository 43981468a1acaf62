"""Four whole jobs, from the welcome page on, by keyboard alone. The window is only read, never called."""

import shutil

import onnx
import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from passlens_resources import EXAMPLES
from tests.window.typist import Typist

PLUGIN = """
from passlens import plugins
from passlens.plugins import Op, Var

@plugins.rule(Op("Relu", Var("x")))
def relu_as_max(site):
    print("at", site.root.name)
    floor = site.new_constant(np.float32(1), "floor")
    site.become(site.root, "Max", [site["x"], floor])
    return "The device has Max."
"""


@pytest.fixture
def user(start_window):
    user = start_window((1280, 800))
    user.window.show_welcome()
    return user


@pytest.fixture
def keys(user):
    return Typist(user)


@pytest.fixture
def model(tmp_path):
    return shutil.copy(EXAMPLES / "cnn.onnx", tmp_path / "model.onnx")


def test_finding_why_a_model_splits_and_fixing_the_top_cause(user, keys, tmp_path):
    def partitions():
        return user.navigator.shown.offload.partitions[1]

    model = onnx.parser.parse_model((EXAMPLES / "npu-segments.onnxtxt").read_text(encoding="utf-8"))
    sizes = model.graph.input[0].type.tensor_type.shape.dim
    shape, sizes[0].dim_param = "x".join(str(size.dim_value) for size in sizes), "batch"
    onnx.save(model, tmp_path / "dynamic.onnx")
    keys.press("Return").enter(tmp_path / "dynamic.onnx").command("target dpico")
    assert partitions() == 0
    keys.press("S").enter(shape).press("Alt+3")
    fixes = user.window.offloading.fixes
    assert keys.focused is fixes and partitions() == 7
    assert "HardSwish" in fixes.selectedItems()[0].text(0)
    assert keys.press("I") and partitions() == 4
    keys.press("Ctrl+Z", "Home", "Right", "Down", "Return")
    assert keys.focused is fixes and fixes.currentItem().parent() is fixes.topLevelItem(0)
    assert "HardSwish" in user.inspector and "fuse-activation" in user.inspector
    keys.press("Alt+1")
    for _ in user.window.pass_list.entries:
        if not user.title.startswith("fuse-activation"):
            keys.press("Up")
    keys.press("Space", "Ctrl+End", "Ctrl+G").enter(tmp_path / "fixed.onnx")
    assert partitions() == 4
    assert "HardSwish" not in {node.op_type for node in onnx.load(tmp_path / "fixed.onnx").graph.node}


def test_finding_the_rewrite_that_broke_a_model(user, keys, tmp_path):
    banner = user.window.banner
    keys.press("Down", "Down", "Return", "V")
    assert user.title == "sink-scale · step 3 of 4"
    keys.command("copy the message")
    assert "'mixed' differs" in QApplication.clipboard().text()
    keys.press("Alt+Return").enter(tmp_path / "bug.onnx")
    assert {"bug.onnx", "bug.after.onnx", "bug.npz"} <= {path.name for path in tmp_path.iterdir()}
    keys.press("X", "V")
    assert user.title == "sink-scale · 3 steps · 1 skipped"
    assert banner.isVisible() and not banner.has_offer
    keys.press("Shift+F6", "Return")
    assert not banner.isVisible() and keys.focused is user.pane


def test_writing_a_pass_and_debugging_it(user, keys, model, tmp_path):
    banner, plugin = user.window.banner, tmp_path / "mine.py"

    def edit(old, new, until):
        plugin.write_text(plugin.read_text().replace(old, new))
        keys.wait(until)

    plugin.write_text(PLUGIN.replace("(site):", "(site)"))
    keys.press("Return").enter(model).press("Alt+P", "U").enter(plugin)
    assert "line 6: SyntaxError" in banner.message.text()
    edit("max(site)", "max(site):", lambda: user.title == "relu-as-max failed")
    keys.press("Alt+Return")
    assert "line 8" in user.inspector and "NameError" in user.inspector
    edit("from passlens import", "import numpy as np\nfrom passlens import", lambda: "5 steps" in user.title)
    keys.command("table log")
    assert "at /stem/Relu" in keys.focused.toPlainText()
    keys.press("V")
    assert user.title.startswith("relu-as-max · step 1 of 5") and banner.has_offer
    edit("float32(1)", "float32(0)", lambda: not banner.isVisible())
    keys.press("V")
    assert banner.isVisible() and not banner.has_offer
    keys.press("Shift+Esc")
    assert not banner.isVisible()


def test_preparing_a_review(user, keys, model, tmp_path):
    keys.press("Return").enter(model).press("Ctrl+End", "Ctrl+F").enter("/block1/Add")
    keys.press("M").type("Is the skip still needed?").press("Ctrl+Return")
    keys.press("Ctrl+S").enter(tmp_path / "review")
    keys.press("Ctrl+E", "Alt+L", "Return").enter(tmp_path / "add.png")
    keys.wait((tmp_path / "add.png").exists)
    assert QImage(str(tmp_path / "add.png")).width() > 500
    keys.press("Ctrl+Shift+R").enter(tmp_path / "review")
    report = (tmp_path / "review.html").read_text(encoding="utf-8")
    assert "Is the skip still needed?" in report and "Equal" in report
    keys.command("welcome page").press("Down", "Return").command("table notes")
    assert user.title == "Whole pipeline"
    assert keys.focused.selectedItems()[0].text(0) == "1  Is the skip still needed?"
