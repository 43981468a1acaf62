"""Notices that files were saved, however an editor does it: in several writes, or by putting a new file in place."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from passlens.files import is_folder, real_path

SETTLE_MS = 120

Stamp = tuple[int, int, int] | None


class Watch(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._stamps: dict[Path, Stamp] = {}
        self._first_stamps = self._stamps
        self._watcher = QFileSystemWatcher(self)
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self._compare)
        self._watcher.fileChanged.connect(lambda: self._settle.start())
        # A busy folder must not put the comparison off for ever.
        self._watcher.directoryChanged.connect(lambda: self._settle.isActive() or self._settle.start())

    def follow(self, paths: Iterable[Path]) -> None:
        """These files from now on, and no others."""
        files = (path.absolute() for path in paths if not is_folder(path))
        self._stamps = {path: self._stamps.get(path) or stamp(path) for path in files}
        self._first_stamps = self._stamps
        self._attach()

    @property
    def has_changed(self) -> bool:
        """Since `follow`."""
        return any(stamp(path) != first for path, first in self._first_stamps.items())

    def _attach(self) -> None:
        """Qt drops a file that is removed or replaced. The nearest folder that is left tells when it is back."""
        files = {each for path in self._stamps for each in (path, real_path(path))}
        folders = (next(filter(is_folder, path.parents), path) for path in files)
        wanted = {str(each) for each in (*files, *folders) if stamp(each)}
        watched = {*self._watcher.files(), *self._watcher.directories()}
        if stale := watched - wanted:
            self._watcher.removePaths(list(stale))
        if new := wanted - watched:
            self._watcher.addPaths(list(new))

    def _compare(self) -> None:
        before, self._stamps = self._stamps, {path: stamp(path) for path in self._stamps}
        self._attach()
        if self._stamps != before:
            self.changed.emit()


def stamp(path: Path) -> Stamp:
    """It differs once the file has been written."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
