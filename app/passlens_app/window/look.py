"""The theme that is in use, and icons in its colours."""

from functools import cache
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QIcon
from PySide6.QtWidgets import QApplication

from passlens_app.theme import Theme, theme_named

SYSTEM = "system"


class Look(QObject):
    changed = Signal()

    def __init__(self, choice: str, parent: QObject) -> None:
        super().__init__(parent)
        self.choose(choice)
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    def choose(self, choice: str) -> None:
        """A theme's name, or `SYSTEM`."""
        self.choice = choice
        prefers_dark = QApplication.styleHints().colorScheme() is Qt.ColorScheme.Dark
        self.theme: Theme = theme_named(choice if choice in ("light", "dark") else "dark" if prefers_dark else "light")
        QApplication.setPalette(self.theme.palette())
        self.changed.emit()

    def _follow_system(self) -> None:
        self.choose(self.choice)

    def icon(self, name: str, colour: QColor | None = None) -> QIcon:
        """One of the Phosphor icons."""
        return _icon(name, (colour or self.theme["muted"]).name(), self.theme["faint"].name())


@cache
def _icon_font() -> object:
    """Only the one font: `qtawesome.icon` would load and check all twelve."""
    import qtawesome

    folder, _ = qtawesome.get_fonts_info()
    font, names = (next(Path(folder).glob(pattern)).name for pattern in ("phosphor*.ttf", "phosphor*.json"))
    return qtawesome.IconicFont(("ph", font, names))


@cache
def _icon(name: str, colour: str, disabled: str) -> QIcon:
    icon: QIcon = _icon_font().icon(f"ph.{name}", color=colour, color_disabled=disabled)  # type: ignore[attr-defined]
    return icon
