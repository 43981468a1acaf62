"""The targets and checkers of plugins. Targets belong to the process, so each load takes the place of the last."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from passlens import guarding
from passlens.dialects.onnx.targets.catalog import CATALOG
from passlens.errors import InputError
from passlens.isolation import RemoteError
from passlens.offload.checked_target import CheckedTarget
from passlens.offload.checking import Checkers
from passlens.offload.survey import Survey
from passlens.offload.target import Assessment, Target
from passlens.plugin_loading import Plugin, explained
from passlens.printing import capturing

T = TypeVar("T")


class _Guarded(Target):
    def __init__(self, inner: Target, plugins: Sequence[Plugin]) -> None:
        self._inner, self._plugins = inner, plugins
        self.name, self.caveat, self.defaults_are_constant = inner.name, inner.caveat, inner.defaults_are_constant
        self.title = getattr(inner, "title", "")
        names = ", ".join(plugin.code.path.name for plugin in plugins)
        self.rule_set = f"{inner.rule_set}, with {names}" if getattr(inner, "rule_set", "") else names

    def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            with capturing(bool):
                return guarding.call(function, *arguments)
        except RemoteError as error:
            files = [file for plugin in self._plugins for file in plugin.files]
            raise explained(error, self._plugins[-1].code, files) from error

    def assess(self, survey: Survey) -> Assessment:
        assessment = self._call(self._inner.assess, survey)
        return replace(assessment, cut=partial(self._call, assessment.cut))

    def without_conditions(self) -> Target:
        return _Guarded(self._inner.without_conditions(), self._plugins)


def install_targets(plugins: Sequence[Plugin]) -> None:
    targets: dict[str, Target] = {}
    authors: dict[str, list[Plugin]] = {}
    for plugin in plugins:
        try:
            for name in _add(plugin, targets):
                authors.setdefault(name, []).append(plugin)
        except InputError as error:
            raise InputError(f"{plugin.code.path}: {error}") from error
    CATALOG.of_plugins = {name: _Guarded(target, authors[name]) for name, target in targets.items()}


def _add(plugin: Plugin, targets: dict[str, Target]) -> set[str]:
    names = set()
    for source in plugin.additions.targets:
        target = source if isinstance(source, Target) else CATALOG.read(plugin.code.path.parent / source)
        targets[target.name] = target
        names.add(target.name)
    for name, operators, check in plugin.additions.checkers:
        base = targets.get(name) or CATALOG.without_plugins(name)
        if not isinstance(base, CheckedTarget):
            raise InputError(f"The target '{name}' has no checkers to add to.")
        target = targets[name] = copy.copy(base)
        target.checkers = Checkers()
        for op in base.checkers:
            target.checkers.register(op, *base.checkers.get(op) or ())
        target.checkers.extend(operators.split(), check)
        names.add(name)
    return names
