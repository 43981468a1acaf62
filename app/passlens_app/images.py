"""Writes bitmaps."""

from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QImage, QImageWriter

from passlens.errors import InputError
from passlens.files import writing

QUICK_COMPRESSION = 20


def save_image(image: QImage, path: Path) -> None:
    kind = path.suffix.lower().removeprefix(".") or "png"
    buffer = QBuffer()
    writer = QImageWriter(buffer, kind.encode())
    writer.setCompression(QUICK_COMPRESSION)
    if not writer.write(image):
        raise InputError(f"Cannot write {path}: {writer.errorString().lower()}. Use a .png file.")
    with writing(path) as file:
        file.write(buffer.data().data())
