import json
import shlex
import shutil

import onnx
import pytest
from PySide6.QtWidgets import QApplication, QInputDialog, QMessageBox

from passlens_app.window.note_strip import NoteStrip
from passlens_resources import EXAMPLES
from tests.support import AWKWARD_NAME, passlens_command
from tests.window.driver import LEFT

NOTE = "Is this <i>right</i>?\n图 & more"


def write_note(user, text):
    user.do("note")
    [dialog] = [each for each in user.window.findChildren(QInputDialog) if each.isVisible()]
    dialog.setTextValue(text)
    dialog.accept()
    return user.settle()


def answer_question(user, button):
    [box] = [each for each in user.window.findChildren(QMessageBox) if each.isVisible()]
    user.qtbot.mouseClick(box.button(button), LEFT)
    return user.settle()


@pytest.fixture
def noted(user, tmp_path):
    (tmp_path / "review").mkdir()
    user.open(shutil.copy(EXAMPLES / "cnn.onnx", tmp_path / "review/model.onnx"))
    return write_note(user.find("/block1/Add"), NOTE)


@pytest.fixture
def saved(noted, tmp_path):
    noted.do("save-workspace").answer_dialog(tmp_path / "review/look")
    return tmp_path / "review/look.passlens"


def test_a_note_shows_beside_its_node_and_can_be_undone(noted):
    def stickies():
        return [note.lines for piece in noted.pane.pieces_in(noted.camera.region()) for note in piece.notes]

    assert stickies() == [tuple(NOTE.splitlines())]
    assert noted.card("/block1/Add").note == 1
    assert NOTE in noted.inspector
    assert noted.do("undo") and stickies() == []
    assert noted.do("redo") and len(stickies()) == 1
    assert write_note(noted, "") and stickies() == []


def test_changes_to_passes_are_undone_in_order(cnn):
    cnn.toggle_pass("fuse-conv-bn").toggle_pass("fuse-matmul-add")
    assert [cnn.do(key).window.pipeline.summary.nodes_after for key in ("undo", "undo", "redo")] == [25, 19, 25]


def test_a_moved_workspace_reopens_at_the_same_step_and_place(noted, saved, start_window, tmp_path):
    noted.toggle_pass("fuse-matmul-add").choose_pass("fuse-conv-bn").do("break-pass").do("next-step").do("next-step")
    noted.window.offloading.targets.choose("nnapi")
    noted.settle().do("overlay").do("force-node-off").camera.zoom_by(1.3)
    noted.camera.pan(30, -50)
    place, state = noted.settle().on_screen(noted.card("/block1/Add")), noted.window.workspaces.current()
    noted.do("save-workspace")
    [stored] = json.loads(saved.read_text())["inputs"]
    assert stored["path"] == "model.onnx" and len(stored["sha256"]) == 64
    noted.window.close()
    other = start_window().open(shutil.move(saved.parent, tmp_path / "elsewhere") / saved.name)
    again = other.window.workspaces.current()
    assert (again.config, again.desk, again.view.position, again.view.mode) == (
        state.config,
        state.desk,
        state.view.position,
        state.view.mode,
    )
    assert (other.on_screen(other.card("/block1/Add")) - place).manhattanLength() <= 2
    assert not other.window.banner.isVisible()


def test_a_changed_input_is_reported_and_no_note_is_lost(saved, start_window):
    model = onnx.load(saved.with_name("model.onnx"))
    next(node for node in model.graph.node if node.name == "/block1/Add").name = "renamed"
    onnx.save(model, saved.with_name("model.onnx"))
    user = start_window().open(saved)
    assert "has changed" in user.window.banner.message.text()
    assert "no such node" in user.window.notes.table.topLevelItem(0).text(1)
    user.do("save-workspace")
    assert json.loads(saved.read_text())["desk"]["notes"][0]["text"] == NOTE


def test_a_missing_input_can_be_located(saved, start_window, tmp_path):
    moved = shutil.move(saved.with_name("model.onnx"), tmp_path / "moved.onnx")
    user = start_window()
    user.window.workspaces.open(saved)
    assert "is missing" in user.window.banner.message.text()
    user.qtbot.mouseClick(user.window.banner.remedy, LEFT)
    assert user.answer_dialog(moved).card("/block1/Add").note == 1


def test_closing_with_unsaved_notes_asks_first(noted, tmp_path):
    noted.window.close()
    assert answer_question(noted, QMessageBox.StandardButton.Cancel).window.isVisible()
    noted.window.close()
    answer_question(noted, QMessageBox.StandardButton.Save).answer_dialog(tmp_path / "kept.passlens")
    assert not noted.window.isVisible()
    assert "right" in (tmp_path / "kept.passlens").read_text()


def test_opening_another_file_asks_too(noted):
    noted.window.workspaces.open_example("branches")
    assert noted.settle().window.keeper.desk.notes
    assert answer_question(noted, QMessageBox.StandardButton.Discard).card("repeat")


@pytest.mark.parametrize("reorders", [False, True])
def test_the_copied_command_gives_the_same_pipeline(user, tmp_path, reorders):
    model = onnx.load(EXAMPLES / "cnn.onnx")
    model.graph.node[1].name = AWKWARD_NAME
    onnx.save(model, tmp_path / "it's $HOME.onnx")
    user.open(tmp_path / "it's $HOME.onnx").toggle_pass("fuse-matmul-add").choose_pass("fuse-conv-bn")
    if reorders:
        user.do("move-up").do("next-step").do("skip")
    user.find("=1+1").do("next-step").do("copy-command")
    program, file, *options = shlex.split(QApplication.clipboard().text())
    place = ["--pass=fuse-conv-bn", "--step=1", f"--select={AWKWARD_NAME}"]
    assert (program, options[-3:]) == ("passlens", place)
    report = passlens_command("run", file, "--json", *options[:-3]).json
    assert [(run["name"], run["steps"]) for run in report["passes"]] == [
        (row.name, row.steps) for row in user.window.pipeline.summary.rows if row.status.value == "ran"
    ]


@pytest.mark.parametrize("turned", [False, True])
def test_a_note_that_a_narrow_pane_cuts_off_shows_at_its_foot(start_window, turned):
    user = start_window((1280, 800)).open_example("cnn").choose_pass("fuse-conv-bn").do("tables")
    user = user.do("horizontal") if turned else user
    strip = write_note(user.find("/block1/Add"), "A rather long question. " * 20).window.findChild(NoteStrip)
    [note] = strip.notes
    assert strip.isVisible() and strip.parentWidget().rect().contains(strip.geometry())
    assert note.lines[0].startswith("A rather long question.") and note.box.right <= strip.width()
    assert user.find("/head/Sigmoid") and not strip.isVisible()


def test_a_note_that_is_in_view_shows_once(noted):
    [note] = [note for piece in noted.pane.pieces_in(noted.camera.region()) for note in piece.notes]
    noted.camera.jump(note.box.x - 100, note.box.y)
    assert noted.card("/block1/Add") and not noted.window.findChild(NoteStrip).isVisible()


def test_reloading_from_the_menu_takes_back_the_message_and_each_save_is_noticed(noted, tmp_path):
    for _ in range(2):
        shutil.copy(EXAMPLES / "cnn.onnx", tmp_path / "new").replace(tmp_path / "review/model.onnx")
        noted.qtbot.waitUntil(noted.window.banner.isVisible)
        assert not noted.do("reload").window.banner.isVisible()
