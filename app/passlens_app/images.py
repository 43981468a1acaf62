"""Encodes and writes bitmaps."""

from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QImage, QImageWriter

from passlens.errors import InputError
from passlens.files import writing

QUICK_COMPRESSION = 20
GOOD_COMPRESSION = 50


def encoded(image: QImage, kind: str = "png", compression: int = GOOD_COMPRESSION) -> bytes:
    buffer = QBuffer()
    writer = QImageWriter(buffer, kind.encode())
    writer.setCompression(compression)
    if not writer.write(image):
        raise InputError(f"Cannot make a .{kind} picture: {writer.errorString().lower()}. Use a .png file.")
    return bytes(buffer.data().data())


def save_image(image: QImage, path: Path) -> None:
    data = encoded(image, path.suffix.lower().removeprefix(".") or "png", QUICK_COMPRESSION)
    with writing(path) as file:
        file.write(data)
