"""The part that runs in the child process: one model, once, in ONNX Runtime with its own optimization off."""

import os
from typing import Any

FATAL_ONLY = 4


class LoadError(Exception):
    """No inputs would help."""


def execute(path: str, feeds: dict[str, Any]) -> dict[str, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.set_default_logger_severity(FATAL_ONLY)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = FATAL_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Packing copies every weight, which one run does not repay. It also makes rounding depend on what is constant.
    options.add_session_config_entry("session.disable_prepacking", "1")
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:
        raise LoadError(error) from error
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))
