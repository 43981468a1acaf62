import shutil

import pytest
from PySide6.QtCore import Qt

from passlens_resources import EXAMPLES
from tests.window.driver import LEFT

HEAD = "import os, time\nfrom passlens import plugins\nfrom passlens.plugins import Op, Var\n"


def plugin_text(body, op="Relu"):
    return f"{HEAD}@plugins.rule(Op({op!r}, Var('x')))\ndef mine(match):\n    {body}\n    return 'Because.'\n"


SWAP = "print('swapping'); match.edit.update(match.root, op='Tanh')"


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "mine.py").write_text(plugin_text(SWAP))
    return tmp_path / "mine.py"


@pytest.fixture
def author(user, plugin, tmp_path):
    return user.open(shutil.copy(EXAMPLES / "cnn.onnx", tmp_path / "model.onnx"), plugins=[plugin])


def save(user, plugin, text, until):
    """As editors do: by replacing the file."""
    plugin.with_suffix(".tmp").write_text(text)
    plugin.with_suffix(".tmp").replace(plugin)
    user.qtbot.waitUntil(until, timeout=60_000)


def steps_of_mine(user):
    summary = user.window.pipeline.summary
    return summary and not summary.running and next(row.steps for row in summary.rows if row.name == "mine")


def test_saving_a_plugin_reloads_it_and_keeps_the_place(author, plugin):
    author.toggle_pass("fuse-matmul-add").choose_pass("mine").find("/block2/Add")
    place = author.on_screen(author.card("/block2/Add"))
    assert author.title == "mine · 5 steps"
    assert "swapping" in author.window.plugins.log.toPlainText()
    save(author, plugin, plugin_text(SWAP, "Sigmoid"), lambda: steps_of_mine(author) == 1)
    assert author.settle().title == "mine · 1 step"
    assert author.on_screen(author.card("/block2/Add")) == place
    assert author.entry("fuse-matmul-add").time[0] == "off"
    save(author, plugin, "def broken(:\n", author.window.banner.isVisible)
    assert "line 1" in author.window.banner.message.text()
    save(author, plugin, plugin_text(SWAP), lambda: steps_of_mine(author) == 5)


def test_an_exception_shows_its_traceback_beside_its_node(author, plugin):
    save(author, plugin, plugin_text("1 / 0"), author.window.banner.isVisible)
    author.settle().qtbot.mouseClick(author.window.banner.remedy, LEFT)
    assert author.settle().card("/stem/Relu").problems
    assert "1 / 0" in author.inspector and "ZeroDivisionError" in author.inspector


def test_a_pass_that_hangs_can_be_cancelled_and_then_mended(author, plugin):
    pipeline = author.toggle_pass("fuse-matmul-add").window.pipeline
    save(author, plugin, plugin_text("time.sleep(600)"), lambda: pipeline.is_running)
    author.do("cancel")
    assert author.entry("fuse-matmul-add").time[0] == "off"
    save(author, plugin, plugin_text(SWAP), lambda: steps_of_mine(author) == 5)


@pytest.mark.parametrize("text", [plugin_text("os._exit(9)"), f"{HEAD}os._exit(9)"], ids=["in a pass", "on import"])
def test_a_plugin_that_takes_the_worker_down_loses_nothing(author, plugin, text):
    author.toggle_pass("fuse-matmul-add").choose_pass("mine")
    save(author, plugin, text, author.window.banner.isVisible)
    save(author.settle(), plugin, plugin_text(SWAP), lambda: steps_of_mine(author) == 5)
    assert author.settle().entry("fuse-matmul-add").time[0] == "off"
    assert author.title == "mine · 5 steps"


def test_a_workspace_runs_its_plugin_only_when_told_to(author, plugin, start_window, tmp_path):
    author.choose_pass("mine").do("save-workspace").answer_dialog(tmp_path / "shared.passlens").window.close()
    plugin.write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{plugin_text(SWAP)}")
    colleague = start_window().open(tmp_path / "shared.passlens")
    assert "mine.py" in colleague.window.banner.message.text()
    assert not (tmp_path / "ran").exists()
    colleague.qtbot.mouseClick(colleague.window.banner.remedy, LEFT)
    assert colleague.settle().title == "mine · 5 steps"


def test_another_optimizers_pass_is_added_and_removed(cnn):
    cnn.choose_pass("infer-shapes").do("add-tool").type("onnxoptimizer").press(Qt.Key.Key_Return)
    cnn.type("fuse_bn_into_conv").press(Qt.Key.Key_Return)
    names = [row.name for row in cnn.window.pipeline.summary.rows]
    assert names[names.index("infer-shapes") + 1] == "onnxoptimizer:fuse_bn_into_conv"
    assert "inferred" in cnn.choose_pass("onnxoptimizer:fuse_bn_into_conv").do("next-step").window.header.why.text()
    assert len(cnn.do("remove-pass").window.pipeline.summary.rows) == len(names) - 1


def test_verify_goes_to_the_step_that_changes_the_results_and_saves_it(author, tmp_path):
    author.do("verify")
    assert author.title.startswith("mine · step 1 of 5")
    assert "scores" in author.window.banner.message.text()
    author.qtbot.mouseClick(author.window.banner.remedy, LEFT)
    author.answer_dialog(tmp_path / "bug.onnx")
    assert {"bug.onnx", "bug.npz"} <= {path.name for path in tmp_path.iterdir()}
    assert not author.toggle_pass("mine").window.banner.isVisible()
    assert not author.do("verify").window.banner.remedy.isVisible()
    assert author.window.banner.isVisible()


def test_a_type_error_is_put_on_its_node_and_blamed_on_its_step(author, plugin):
    findings = author.window.tables.findings
    save(
        author,
        plugin,
        plugin_text("match.edit.update(match.root, op='Not')", "Sigmoid"),
        lambda: any(f.source == "mine" for f in findings.findings),
    )
    assert "step 1 of mine" in author.settle().choose_pass("mine").find("/head/Sigmoid").inspector


def test_a_workspaces_plugin_is_offered_beside_a_changed_input_and_again_later(author, start_window, tmp_path):
    author.do("save-workspace").answer_dialog(tmp_path / "shared.passlens").window.close()
    shutil.copy(EXAMPLES / "near-misses.onnx", tmp_path / "model.onnx")
    colleague = start_window().open(tmp_path / "shared.passlens")
    assert all(words in colleague.window.banner.message.text() for words in ("has changed", "mine.py"))
    colleague.do("dismiss-message").do("workspace-plugins").do("accept-message")
    assert colleague.entry("mine")


def test_choosing_a_loaded_plugin_again_loads_it_once(author, plugin):
    assert len(author.do("add-plugin").answer_dialog(plugin).window.pipeline.plugins) == 1
    assert not author.window.banner.isVisible()
