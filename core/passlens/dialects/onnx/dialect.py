"""The ONNX dialect. What the first picture does not need is imported later."""

from pathlib import Path

from passlens.dialects.base import Dialect, Reading
from passlens.dialects.onnx.formats import load_source
from passlens.dialects.onnx.hints import OnnxHints
from passlens.dialects.onnx.model import DIALECT_NAME
from passlens.dialects.onnx.reader import read_model
from passlens.ir import Module
from passlens.passes import Registry


class OnnxDialect(Dialect):
    name = DIALECT_NAME
    title = "an ONNX model"
    save_suffixes = (".onnx", ".onnxtxt", ".txtpb")
    hints = OnnxHints()

    def read(self, path: Path) -> Reading:
        return read_model(load_source(path))

    def write(self, module: Module, path: Path) -> None:
        from passlens.dialects.onnx.writer import write_model

        write_model(module, path)

    def registry(self, module: Module) -> Registry:
        return Registry(self.name)


DIALECT = OnnxDialect()
