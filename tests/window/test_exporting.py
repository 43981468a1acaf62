import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from passlens.debugger.messages import Mode, NodeName, Note, Position
from passlens.picture.sheets.request import Extent
from passlens_app.exports.dialog import Part
from tests.exports.reading import CNN, pdf_text, svg_texts
from tests.support import AWKWARD_NAME, passlens_command
from tests.window.driver import LEFT


@pytest.fixture(autouse=True)
def empty_clipboard(qapp):
    yield
    QApplication.clipboard().clear()


def open_dialog(user):
    return user.do("export").window.exporting.dialog


def choose(user, extent, is_step=True):
    dialog = user.window.exporting.dialog
    dialog.parts[Part(extent, is_step)].click()
    user.settle()
    return dialog.preview.sheet


def painted(user):
    user.qtbot.waitUntil(lambda: not user.window.exporting.is_painting)


def save(user, path):
    dialog = user.window.exporting.dialog
    dialog.kind.setCurrentText(path.suffix[1:].upper())
    user.qtbot.mouseClick(dialog.save, LEFT)
    painted(user.answer_dialog(path))
    return path


def cards(sheet):
    return [card for panel in sheet.panels for piece in panel.pane.pieces for card in piece.cards if card.title]


def test_the_window_and_the_command_make_the_same_picture(cnn, tmp_path):
    open_dialog(cnn.choose_pass("fuse-conv-bn"))
    passlens_command("shot", CNN, "--pass", "fuse-conv-bn", "-o", tmp_path / "shot.svg")
    assert save(cnn, tmp_path / "window.svg").read_bytes() == (tmp_path / "shot.svg").read_bytes()


def test_it_offers_what_there_is_and_previews_each(cnn):
    dialog = open_dialog(cnn)
    assert {part.extent for part, button in dialog.parts.items() if button.isEnabled()} == {Extent.VIEW, Extent.GRAPH}
    dialog.reject()
    cnn.navigator.go(Position("fuse-conv-bn", 0, 1))
    dialog = open_dialog(cnn.settle().find("/block1/a/conv/Conv"))
    assert dialog.preview.sheet.title.endswith("step 2 of 6")
    assert "× 6" in [words.text for words in choose(cnn, Extent.SUMMARY, False).words]
    sizes = [len(cards(choose(cnn, extent))) for extent in (Extent.SELECTION, Extent.VIEW, Extent.GRAPH)]
    assert 0 < sizes[0] < sizes[1] < sizes[2]
    assert len(set(dialog.preview.grab().toImage().constBits().tobytes())) > 50


def test_the_view_has_every_card_that_is_on_screen(cnn):
    open_dialog(cnn.choose_pass("fuse-conv-bn"))
    assert {card.node for card in cnn.cards()} <= {card.node for card in cards(choose(cnn, Extent.VIEW))}


def test_a_pass_is_compared_though_the_window_shows_only_its_result(cnn):
    cnn.choose_pass("fuse-conv-bn").navigator.set_mode(Mode.AFTER)
    dialog = open_dialog(cnn.settle())
    dialog.sides.setCurrentText("Before")
    assert cnn.settle() and "BatchNormalization" in [card.title for card in cards(dialog.preview.sheet)]


def test_a_pinned_state_is_what_is_compared(cnn):
    cnn.choose_pass("fuse-conv-bn").do("pin").toggle_pass("fuse-matmul-add")
    sheet = open_dialog(cnn).preview.sheet
    assert "›" in sheet.title
    assert {"Gemm", "MatMul"} <= {card.title for card in cards(sheet)}


def test_notes_are_exported_unless_left_out(cnn, tmp_path):
    cnn.window.keeper.change(notes=(Note(NodeName("/stem/Relu"), AWKWARD_NAME),))
    open_dialog(cnn.settle())
    assert AWKWARD_NAME in svg_texts(save(cnn, tmp_path / "with.svg"))
    open_dialog(cnn).notes.click()
    assert AWKWARD_NAME not in svg_texts(save(cnn.settle(), tmp_path / "without.svg"))


def test_png_at_the_chosen_scale_and_pdf(cnn, tmp_path):
    dialog = open_dialog(cnn.choose_pass("fuse-conv-bn"))
    width = dialog.preview.sheet.width
    dialog.scale.setValue(3)
    assert QImage(str(save(cnn, tmp_path / "out.png"))).width() == 3 * width
    open_dialog(cnn)
    assert "BatchNormalization" in pdf_text(save(cnn, tmp_path / "out.pdf"))


def test_too_large_a_bitmap_is_refused_and_svg_offered(cnn):
    dialog = open_dialog(cnn)
    dialog.scale.setValue(200)
    assert "too large" in dialog.size_label.text()
    assert not dialog.save.isEnabled() and not dialog.copy.isEnabled()
    cnn.qtbot.mouseClick(dialog.use_svg, LEFT)
    assert (dialog.choices.kind, dialog.save.isEnabled()) == ("svg", True)


def test_copying(cnn):
    painted(cnn.choose_pass("fuse-conv-bn").do("copy-picture"))
    dialog = open_dialog(cnn)
    assert QApplication.clipboard().image().width() == 2 * dialog.preview.sheet.width
    dialog.kind.setCurrentText("SVG")
    cnn.qtbot.mouseClick(dialog.copy, LEFT)
    painted(cnn)
    assert "× 6" in svg_texts(QApplication.clipboard().text().encode())


def test_a_file_that_cannot_be_written_is_told_of(cnn, tmp_path):
    open_dialog(cnn)
    cnn.qtbot.mouseClick(cnn.window.exporting.dialog.save, LEFT)
    painted(cnn.answer_dialog(tmp_path / "out.gif"))
    assert ".png, .svg or .pdf" in cnn.window.banner.message.text()
