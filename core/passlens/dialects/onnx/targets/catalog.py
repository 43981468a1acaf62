"""All the ONNX targets: the built-in ones, ONNX Runtime's providers, and those of plugins."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from passlens.dialects.onnx.sessions import CPU
from passlens.dialects.onnx.targets import OFFLOADING, OnnxOffloading

if TYPE_CHECKING:
    from passlens.offload.target import Target

_REAL = "onnxruntime"


class Catalog(OnnxOffloading):
    def __init__(self) -> None:
        self.__dict__ = vars(OFFLOADING).copy()
        self.of_plugins: Mapping[str, Target] = {}
        """They hide others of the same name."""
        self._providers = [CPU]

    def titles(self) -> dict[str, str]:
        """Other providers than the CPU are listed once `find_providers` has been called."""
        real = {f"{_REAL}:{name}": f"{name}, as ONNX Runtime really places nodes" for name in self._providers}
        of_plugins = {name: target.title or name for name, target in self.of_plugins.items()}
        return dict(sorted((super().titles() | real | of_plugins).items()))

    def find_providers(self) -> None:
        """Starts ONNX Runtime, in the sandbox."""
        from passlens.dialects.onnx.targets.providers import installed_providers

        self._providers = installed_providers()[1]

    def target(self, name: str) -> Target:
        return self.of_plugins.get(name) or self.without_plugins(name)

    def without_plugins(self, name: str) -> Target:
        if name.partition(":")[0] == _REAL and name not in self._loaded:
            from passlens.dialects.onnx.targets.providers import provider_target

            self.find_providers()
            self.register(provider_target(name, super().target))
        return super().target(name)


CATALOG = Catalog()
