"""A sheet as a bitmap, as PDF, and as a file of any of the three formats."""

import math
from pathlib import Path

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter

from passlens.errors import InputError
from passlens.files import writing
from passlens.picture.scene import Box
from passlens.picture.sheets.paging import pages
from passlens.picture.sheets.request import Room
from passlens.picture.sheets.sheet import Sheet
from passlens_app.exports.drawing import draw_sheet
from passlens_app.exports.svg import svg_bytes, writable
from passlens_app.images import encoded
from passlens_app.painter import rect_of
from passlens_app.theme import Theme

FORMATS = ("png", "svg", "pdf")
BITMAP_ROOM = Room(32_767, 150e6)
"""In pixels. Qt paints no further, and common viewers open no more."""
PIXELS_AT_ONCE = 2_000_000
"""Qt holds up all other threads while it fills a shape, so a large bitmap is painted in bands."""
SHARP_SCALE = 2
SCALES = (0.01, 1000)
PIXELS_PER_INCH = 96
POINTS_PER_PIXEL = 72 / PIXELS_PER_INCH
LONGEST_PAGE = 200 * PIXELS_PER_INCH
"""The format's own limit."""


class TooLargeError(InputError):
    pass


def format_of(path: Path) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise InputError(f"Cannot tell the format of {path}. Name a .png, .svg or .pdf file.")
    return kind


def pixel_size(sheet: Sheet, scale: float | None) -> tuple[int, int, float]:
    """With the scale. If none is asked for, it is sharp on a dense screen where there is room for that."""
    if scale is None:
        scale = SHARP_SCALE if BITMAP_ROOM.holds(sheet.width * SHARP_SCALE, sheet.height * SHARP_SCALE) else 1
    width, height = math.ceil(sheet.width * scale), math.ceil(sheet.height * scale)
    if not BITMAP_ROOM.holds(width, height):
        largest = min(
            BITMAP_ROOM.side / max(sheet.width, sheet.height), math.sqrt(BITMAP_ROOM.area / sheet.width / sheet.height)
        )
        smaller = f", or a scale of at most {math.floor(largest * 9.99) / 10:g}" if largest >= 0.6 else ""
        raise TooLargeError(
            f"A bitmap of {width:,} × {height:,} pixels is too large to make. Use SVG, which has no limit{smaller}."
        )
    return width, height, scale


def bitmap(sheet: Sheet, theme: Theme, scale: float | None = None) -> QImage:
    width, height, scale = pixel_size(sheet, scale)
    image = QImage(width, height, QImage.Format.Format_RGB32)
    if image.isNull():
        raise TooLargeError(f"There is no memory for a bitmap of {width:,} × {height:,} pixels. Use SVG.")
    rows = max(PIXELS_AT_ONCE // width, 1)
    with QPainter(image) as painter:
        for top in range(0, height, rows):
            painter.resetTransform()
            painter.setClipRect(0, top, width, rows)
            painter.scale(scale, scale)
            draw_sheet(painter, sheet, theme, Box(0, top / scale, width / scale, rows / scale).grown(1 / scale))
    # Documents that go by this show it at its own size, and sharp.
    image.setDotsPerMeterX(round(scale * PIXELS_PER_INCH / 0.0254))
    image.setDotsPerMeterY(image.dotsPerMeterX())
    return image


def pdf_bytes(sheet: Sheet, theme: Theme) -> bytes:
    """One page; or, for a sheet that is longer than a page may be, several."""
    scale = min(1, LONGEST_PAGE / min(sheet.width, sheet.height))
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(writable(sheet.title))
    writer.setCreator("Passlens")
    writer.setResolution(PIXELS_PER_INCH)
    painter = QPainter()
    try:
        for page in pages(sheet, LONGEST_PAGE / scale):
            size = QSizeF(*(math.ceil(side * scale * POINTS_PER_PIXEL - 1e-6) for side in (page.width, page.height)))
            writer.setPageSize(QPageSize(size, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
            writer.setPageMargins(QMarginsF())
            writer.newPage() if painter.isActive() else painter.begin(writer)
            painter.resetTransform()
            painter.scale(scale, scale)
            painter.translate(-page.x, -page.y)
            painter.fillRect(rect_of(page.grown(2 / scale)), theme[sheet.background])
            draw_sheet(painter, sheet, theme, page)
    finally:
        painter.end()
    return bytes(buffer.data().data())


def rendered(sheet: Sheet, kind: str, theme: Theme, scale: float | None = None) -> bytes:
    if kind == "png":
        return encoded(bitmap(sheet, theme, scale))
    return svg_bytes(sheet, theme) if kind == "svg" else pdf_bytes(sheet, theme)


def save_sheet(sheet: Sheet, path: Path, theme: Theme, scale: float | None = None) -> None:
    data = rendered(sheet, format_of(path), theme, scale)
    with writing(path) as file:
        file.write(data)
