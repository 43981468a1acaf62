"""All the ONNX targets: the built-in ones, ONNX Runtime's providers, and those of plugins."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cache
from typing import TYPE_CHECKING

from onnx import defs

from passlens.dialects.onnx.model import split_op
from passlens.dialects.onnx.sessions import CPU
from passlens.dialects.onnx.types import DTYPE_CODES
from passlens.ir import Module
from passlens.offload.offloading import Offloading
from passlens_resources import ROOT

if TYPE_CHECKING:
    from passlens.offload.survey import Survey
    from passlens.offload.target import Target

PROVIDER_PREFIX = "onnxruntime:"


def provider_title(provider: str) -> str:
    return f"{provider}, as ONNX Runtime really places nodes"


class Catalog(Offloading):
    def __init__(self) -> None:
        super().__init__(__name__.rpartition(".")[0], ROOT / "targets")
        self.of_plugins: Mapping[str, Target] = {}
        """They hide others of the same name."""
        self._providers = [CPU]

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

    def titles(self) -> dict[str, str]:
        """Other providers than the CPU are listed once `find_providers` has been called."""
        real = {PROVIDER_PREFIX + name: provider_title(name) for name in self._providers}
        of_plugins = {name: target.title or name for name, target in self.of_plugins.items()}
        return dict(sorted((super().titles() | real | of_plugins).items()))

    def find_providers(self) -> None:
        """Starts ONNX Runtime, in the sandbox."""
        from passlens.dialects.onnx.targets.providers import installed_providers

        self._providers = installed_providers()[1]

    def target(self, name: str) -> Target:
        return self.of_plugins.get(name) or self.without_plugins(name)

    def without_plugins(self, name: str) -> Target:
        if f"{name}:".startswith(PROVIDER_PREFIX) and name not in self._loaded:
            from passlens.dialects.onnx.targets.providers import provider_target

            self.find_providers()
            self.register(provider_target(name, super().target))
        return super().target(name)


@cache
def _standard_attributes() -> dict[str, set[str]]:
    """Those that each standard operator has in any opset."""
    found: dict[str, set[str]] = {}
    for schema in defs.get_all_schemas_with_history():
        if not schema.domain:
            found.setdefault(schema.name, set()).update(schema.attributes)
    return found


CATALOG = Catalog()
