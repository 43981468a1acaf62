"""The files of a folder of dumps or snapshots."""

import os
import re
from pathlib import Path

from passlens.files import is_folder, is_stream, unreadable

DEEPEST_SUBFOLDER = 3


def snapshot_files(folder: Path) -> list[Path]:
    return files_under(folder, (".onnx", ".onnxtxt", ".onnxtext"), depth=0)


def files_under(folder: Path, suffixes: tuple[str, ...], depth: int = DEEPEST_SUBFOLDER) -> list[Path]:
    """In natural order, and without hidden ones, such as those that macOS adds to an archive."""
    try:
        paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise unreadable(folder, error) from error
    found = []
    for path in sorted(paths, key=lambda path: natural_order(path.stem)):
        if path.suffix.lower() in suffixes and not is_folder(path) and not is_stream(path):
            found.append(path)
        elif depth and is_folder(path) and os.access(path, os.R_OK):
            found += files_under(path, suffixes, depth - 1)
    return found


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key by which step_2 comes before step_10."""
    return [(int(part), "") if index % 2 else (-1, part.lower()) for index, part in enumerate(re.split(r"(\d+)", name))]
