"""The part that runs in the child process: one model, once, in ONNX Runtime with its own optimization off."""

from typing import Any

from passlens.dialects.onnx.sessions import CPU, import_runtime, session_options


class LoadError(Exception):
    """No inputs would help."""


def execute(path: str, feeds: dict[str, Any], reuses_buffers: bool) -> dict[str, Any]:
    options = session_options()
    # A pattern serves later runs only. Both plans take time quadratic in the number of values that are alive at once.
    options.enable_mem_pattern = False
    options.enable_mem_reuse = reuses_buffers
    try:
        session = import_runtime().InferenceSession(path, options, providers=[CPU], enable_fallback=False)
    except Exception as error:
        raise LoadError(error) from error
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))
