"""Asks for the sizes of a model's dynamic inputs."""

import re
from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from passlens.ir import Dim, Type
from passlens.wording import counted
from passlens_app.options import SHAPE_PATTERN, parse_sizes
from passlens_app.window.widgets import label

Shape = tuple[Dim, ...] | None
Button = QDialogButtonBox.StandardButton
_ADVICE = "Type sizes such as 1x3x224x224. An input that is left empty stays as it is."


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
        self._declared = {name: declared for name, declared, _ in inputs}
        self.setWindowTitle("Fix input shapes")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        form = QFormLayout(self)
        form.setContentsMargins(16, 16, 16, 16)
        form.setSpacing(10)
        for name, declared, now in inputs:
            if not _is_fixed(declared):
                editor = self.editors[name] = QLineEdit(_text(now))
                editor.setPlaceholderText(str(Type("", declared)).strip("[]"))
                editor.setMinimumWidth(260)
                editor.textEdited.connect(self._fill_in_others)
                form.addRow(label(name), editor)
        self.advice = label(_ADVICE if self.editors else "Every input already has a fixed shape.", "muted")
        form.insertRow(0, self.advice)
        buttons = QDialogButtonBox(Button.Ok | Button.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)
        self.accepted.connect(lambda: apply(self._shapes()))

    def accept(self) -> None:
        for name, editor in self.editors.items():
            if problem := self._problem(name):
                self.advice.setText(problem)
                editor.setFocus()
                return
        super().accept()

    def _problem(self, name: str) -> str:
        text, declared = self.editors[name].text().strip(), self._declared[name]
        if text and not re.fullmatch(SHAPE_PATTERN, text):
            return f"{name} needs whole numbers with x between them, such as 1x128."
        if text and declared is not None and len(parse_sizes(text)) != len(declared):
            return f"{name} needs {counted(len(declared), 'size')}: {self.editors[name].placeholderText()}."
        return ""

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        texts = {name: editor.text().strip() for name, editor in self.editors.items() if not self._problem(name)}
        return {name: tuple(parse_sizes(text)) for name, text in texts.items() if text}

    def _fill_in_others(self) -> None:
        """A named size is the same in every input, so it is typed once."""
        sizes: dict[Dim, int] = {
            dim: size
            for name, shape in self._shapes().items()
            if self.editors[name].isModified()
            for dim, size in zip(self._declared[name] or (), shape, strict=False)
            if isinstance(dim, str)
        }
        for name, editor in self.editors.items():
            shape = tuple(sizes.get(dim, dim) for dim in self._declared[name] or ())
            if shape and _is_fixed(shape) and not editor.isModified():
                editor.setText(_text(shape))


def _is_fixed(shape: Shape) -> bool:
    return shape is not None and all(isinstance(size, int) for size in shape)


def _text(shape: Shape) -> str:
    return "x".join(map(str, shape or ())) if _is_fixed(shape) else ""
