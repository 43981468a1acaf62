"""Other optimizers as passes. Each is a module of `tools`, which is imported only in the sandbox."""

from functools import partial

from passlens.dialects.onnx.sessions import forbid_telemetry
from passlens.passes import Pass, Tool

# Several tools import ONNX Runtime, and a plugin may.
forbid_telemetry()

_TITLES = {
    "onnxoptimizer": "ONNX Optimizer",
    "onnx-ir": "ONNX IR",
    "onnxscript": "ONNX Script",
    "onnxslim": "OnnxSlim",
    "onnxsim": "ONNX Simplifier",
    "onnxruntime": "ONNX Runtime",
}


def _load(name: str) -> list[tuple[Pass, bool]]:
    from passlens.dialects.onnx.adapters.tool_passes import tool_passes

    return tool_passes(name, _TITLES[name])


TOOLS = tuple(Tool(name, title, partial(_load, name)) for name, title in _TITLES.items())
