"""The devices that ONNX models can be checked against. `Offloading` says how a file here becomes a target."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

from onnx import defs

from passlens.dialects.onnx.model import split_op
from passlens.dialects.onnx.types import DTYPE_CODES
from passlens.ir import Module
from passlens.offload.offloading import Offloading
from passlens_resources import ROOT

if TYPE_CHECKING:
    from passlens.offload.survey import Survey
    from passlens.offload.target import Target


class OnnxOffloading(Offloading):
    def survey(self, module: Module, target: Target) -> Survey:
        from passlens.dialects.onnx.targets.survey import OnnxSurvey, with_defaults_bound

        return OnnxSurvey(with_defaults_bound(module) if target.defaults_are_constant else module)

    def operator_names(self, like: str) -> Collection[str] | None:
        domain = split_op(like)[0]
        return _standard_attributes() if domain in ("", "ai.onnx") and not like.startswith("::") else None

    def attribute_names(self, op: str) -> Collection[str] | None:
        return _standard_attributes().get(op)

    def dtype_names(self) -> Collection[str]:
        return DTYPE_CODES


@cache
def _standard_attributes() -> dict[str, set[str]]:
    """Those that each standard operator has in any opset."""
    found: dict[str, set[str]] = {}
    for schema in defs.get_all_schemas_with_history():
        if not schema.domain:
            found.setdefault(schema.name, set()).update(schema.attributes)
    return found


OFFLOADING = OnnxOffloading(__name__, ROOT / "targets")
