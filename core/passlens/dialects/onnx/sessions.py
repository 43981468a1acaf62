"""How ONNX Runtime is started, always in a child process: it reports no usage, and logs nothing."""

import os
from typing import Any

CPU = "CPUExecutionProvider"
_FATAL_ONLY = 4
"""Its errors come as exceptions, and its warnings are advice on deploying a model."""


def forbid_telemetry() -> None:
    """It counts only before ONNX Runtime is imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def import_runtime() -> Any:
    forbid_telemetry()
    import onnxruntime

    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    return onnxruntime


def session_options(level: str = "") -> Any:
    """`level` is one of optimization, such as `basic`. Without one, the runtime leaves the graph as it is."""
    runtime = import_runtime()
    options = runtime.SessionOptions()
    name = f"ORT_ENABLE_{level.upper()}" if level else "ORT_DISABLE_ALL"
    options.graph_optimization_level = getattr(runtime.GraphOptimizationLevel, name)
    options.log_severity_level = _FATAL_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Packing copies every weight, which one run does not repay. It also makes rounding depend on what is constant.
    options.add_session_config_entry("session.disable_prepacking", "1")
    return options
