import re

import numpy as np
import pytest
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from passlens.debugger import exporting
from passlens.debugger.document import Document
from passlens.debugger.session import Session
from passlens.debugger.timeline import ORIGINAL, WHOLE, Timeline
from passlens.picture.arrangement import Arrangement
from passlens.picture.sheets.request import Request
from passlens_app import qt
from passlens_app.exports import formats
from passlens_app.exports.formats import TooLargeError, bitmap, pixel_size, save_sheet
from passlens_app.exports.svg import svg_bytes
from passlens_app.painter import ScenePainter
from passlens_app.theme import theme_named
from tests.exports.reading import CNN, pdf_text, pixels, save_chain


@pytest.fixture
def light(qapp):
    qt.application()
    return theme_named("light")


def sheet_of(path, position):
    document = Document(path)
    session, summary = Session.finished(document, document.configure())
    return exporting.sheet(session, Timeline(summary).view(position, Arrangement()), position, Request())


def test_svg_has_the_shapes_that_the_bitmap_does(light, monkeypatch):
    # Letters come from the viewer's fonts.
    monkeypatch.setattr(ScenePainter, "_text", lambda *arguments: None)
    sheet = sheet_of(CNN, WHOLE)
    painted = bitmap(sheet, light, 1)
    read = QImage(painted.size(), painted.format())
    with QPainter(read) as painter:
        QSvgRenderer(svg_bytes(sheet, light)).render(painter)
    one, other = (pixels(image).view(np.uint8).astype(int) for image in (painted, read))
    assert (one < 195).sum() > 20_000
    assert (abs(one - other) > 60).sum() < 0.02 * (one < 195).sum()


def test_a_larger_scale_is_painted_anew_and_not_stretched(light):
    sheet = sheet_of(CNN, ORIGINAL)

    def blurred_share(scale):
        green = pixels(bitmap(sheet, light, scale))[: round(40 * scale)] >> 8 & 255
        return ((green > 60) & (green < 230)).sum() / (green < 230).sum()

    assert blurred_share(4) < blurred_share(1) / 2


def test_bands_leave_no_seam(light, monkeypatch):
    sheet = sheet_of(CNN, WHOLE)
    monkeypatch.setattr(formats, "PIXELS_AT_ONCE", 10**9)
    whole = pixels(bitmap(sheet, light, 1.3)).view(np.uint8).astype(int)
    monkeypatch.setattr(formats, "PIXELS_AT_ONCE", 40_000)
    assert (abs(pixels(bitmap(sheet, light, 1.3)).view(np.uint8) - whole) > 60).sum() < 50


def test_too_large_a_bitmap_is_refused_with_a_scale_that_works(light):
    sheet = sheet_of(CNN, ORIGINAL)
    with pytest.raises(TooLargeError, match="Use SVG") as refusal:
        pixel_size(sheet, 100)
    offered = float(re.search(r"at most ([0-9.]+)\.$", str(refusal.value))[1])
    assert pixel_size(sheet, offered)[1] > 10_000


def test_a_pdf_longer_than_a_page_may_be_has_several(light, tmp_path):
    save_sheet(sheet_of(save_chain(tmp_path / "m.onnx", ["Relu", "Neg"] * 300), ORIGINAL), tmp_path / "m.pdf", light)
    sizes = re.findall(rb"/MediaBox \[0 0 ([0-9.]+) ([0-9.]+)\]", (tmp_path / "m.pdf").read_bytes())
    assert len(sizes) == 2
    assert all(float(side) <= 14_400 for size in sizes for side in size)
    assert pdf_text(tmp_path / "m.pdf").split().count("Neg") == 301
