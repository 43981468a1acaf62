"""The part that runs in the child process: one model, once, in ONNX Runtime with its own optimization off."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from passlens.dialects.onnx.sessions import CPU, import_runtime, session_options


class LoadError(Exception):
    """No inputs would help."""


def execute(path: Path, feeds: dict[str, Any], is_large: bool) -> dict[str, Any]:
    load = partial(_load, reuses_buffers=not is_large)
    if is_large:
        from passlens.dialects.onnx.verify.slicing import run_in_slices

        # Only the whole model can tell whether a failure is its own or comes from a cut.
        with suppress(Exception):
            return run_in_slices(path, feeds, load)
    session = load(path)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


def _load(path: Path, reuses_buffers: bool) -> Any:
    options = session_options()
    # A pattern serves later runs only. Both plans take time quadratic in the number of values that are alive at once.
    options.enable_mem_pattern = False
    options.enable_mem_reuse = reuses_buffers
    try:
        session = import_runtime().InferenceSession(path, options, providers=[CPU], enable_fallback=False)
    except Exception as error:
        raise LoadError(error) from error
    # Its search for missing inputs is quadratic in their number, and the run itself refuses them too.
    session._validate_input = lambda names: None
    return session
