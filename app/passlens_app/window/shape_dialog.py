"""Asks for the sizes of a model's dynamic inputs."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QRegularExpression, Qt
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from passlens.ir import Dim, Type
from passlens_app.options import SHAPE_PATTERN, parse_sizes
from passlens_app.window.look import label

Shape = tuple[Dim, ...] | None


class ShapeDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        inputs: Sequence[tuple[str, Shape, Shape]],
        apply: Callable[[dict[str, tuple[int, ...]]], object],
    ) -> None:
        """Each input comes with its shape in the file, and its shape now."""
        super().__init__(parent)
        self.editors: dict[str, QLineEdit] = {}
        self.setWindowTitle("Fix input shapes")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        form = QFormLayout(self)
        for name, declared, now in inputs:
            if not _is_fixed(declared):
                editor = self.editors[name] = QLineEdit("x".join(map(str, now or ())) if _is_fixed(now) else "")
                editor.setPlaceholderText(str(Type("", declared)).strip("[]"))
                editor.setValidator(QRegularExpressionValidator(QRegularExpression(SHAPE_PATTERN), editor))
                editor.setMinimumWidth(260)
                form.addRow(label(name), editor)
        advice = "Type sizes such as 1x3x224x224. An input that is left empty stays as it is."
        form.insertRow(0, label(advice if self.editors else "Every input already has a fixed shape.", "muted"))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)
        self.accepted.connect(lambda: apply(self._shapes()))

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: tuple(parse_sizes(editor.text())) for name, editor in self.editors.items() if editor.text()}


def _is_fixed(shape: Shape) -> bool:
    return shape is not None and all(isinstance(size, int) for size in shape)
