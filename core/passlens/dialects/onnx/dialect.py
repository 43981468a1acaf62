"""The ONNX dialect. What the first picture does not need is imported later."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from passlens.dialects.base import Dialect, Reading
from passlens.dialects.onnx.formats import load_source
from passlens.dialects.onnx.hints import OnnxHints
from passlens.dialects.onnx.model import DIALECT_NAME, INPUT_SHAPES
from passlens.dialects.onnx.reader import read_model
from passlens.dialects.verifier import Verifier
from passlens.ir import Module, Remark
from passlens.offload.offloading import Offloading
from passlens.passes import Registry, Trace


class OnnxDialect(Dialect):
    name = DIALECT_NAME
    title = "an ONNX model"
    save_suffixes = (".onnx", ".onnxtxt", ".txtpb")
    hints = OnnxHints()

    def read(self, path: Path) -> Reading:
        return read_model(load_source(path))

    def write(self, module: Module, path: Path) -> None:
        from passlens.dialects.onnx.adapters.header import with_header_applied
        from passlens.dialects.onnx.writer import write_model

        write_model(with_header_applied(module), path)

    def registry(self, module: Module) -> Registry:
        from passlens.dialects.onnx.adapters import TOOLS
        from passlens.dialects.onnx.fusion import FUSION_PASS
        from passlens.dialects.onnx.passes import PASSES

        return Registry(self.name, [*PASSES, FUSION_PASS], tools=lambda: TOOLS)

    def check(self, module: Module) -> list[Remark]:
        from passlens.dialects.onnx.checks import check_module

        return check_module(module)

    def shape_settings(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Any]:
        return {INPUT_SHAPES.key: {name: list(shape) for name, shape in shapes.items()}}

    def offloading(self) -> Offloading:
        from passlens.dialects.onnx.targets.catalog import CATALOG

        return CATALOG

    def verifier(self) -> Verifier:
        from passlens.dialects.onnx.verify import VERIFIER

        return VERIFIER

    def with_origins(self, module: Module, origins: Mapping[int, Sequence[str]]) -> Module:
        from passlens.dialects.onnx.provenance import with_origins

        return with_origins(module, origins)

    def report(self, trace: Trace) -> dict[str, Any]:
        from passlens.dialects.onnx.fusion import fusion_report

        return fusion_report(trace)


DIALECT = OnnxDialect()
