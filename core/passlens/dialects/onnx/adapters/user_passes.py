"""A plugin's function of a ModelProto, onnx-ir pass or onnxscript rule. The sandbox loads the plugin for itself."""

import sys
from collections.abc import Hashable
from functools import lru_cache, partial
from typing import Any

from onnx import ModelProto

from passlens.dialects.onnx.adapters.outcome import run_outside
from passlens.dialects.onnx.adapters.workshop import Workpiece
from passlens.errors import InputError
from passlens.passes import Pass
from passlens.plugin_loading import Code, Plugin, load_plugin
from passlens.plugins import ONNX, Addition
from passlens.printing import silenced


def sandboxed_pass(plugin: Plugin, addition: Addition) -> Pass:
    if addition.options.get("dialect", ONNX) != ONNX or addition.options.get("settings"):
        raise InputError(f"'{addition.name}' works on an ONNX model alone, so it takes neither a dialect nor settings.")
    work = partial(_work, plugin.code, plugin.version, addition.name)
    run = partial(run_outside, work=work, keeps_details=True)
    return Pass(addition.name, addition.summary, run, once=not hasattr(addition.subject, "apply_to_model"))


@lru_cache(maxsize=8)
def _subjects(code: Code, version: Hashable) -> dict[str, Any]:
    # The user has seen what it prints on loading.
    with silenced():
        return {addition.name: addition.subject for addition in load_plugin(code).additions.passes}


def _is_a(subject: Any, module: str, name: str) -> bool:
    """As a class or an instance, and without importing a tool that the plugin has not."""
    kind = subject if isinstance(subject, type) else type(subject)
    return module in sys.modules and issubclass(kind, getattr(sys.modules[module], name))


def _work(code: Code, version: Hashable, name: str, piece: Workpiece) -> ModelProto | None:
    subject = _subjects(code, version)[name]
    if _is_a(subject, "onnxscript.rewriter", "RewriteRuleClassBase"):
        subject = subject.rule()
    if hasattr(subject, "apply_to_model"):
        from passlens.dialects.onnx.adapters.tools.onnxscript import rewrite

        return rewrite(piece.whole(), subject)
    if _is_a(subject, "onnx_ir.passes", "PassBase"):
        from passlens.dialects.onnx.adapters.tools.onnx_ir import apply

        return apply(subject() if isinstance(subject, type) else subject, piece.whole())
    model = piece.whole()
    result = subject(model)
    if result is not None and not isinstance(result, ModelProto):
        raise TypeError(f"{name} returned a {type(result).__name__}, not a ModelProto")
    return model if result is None else result
