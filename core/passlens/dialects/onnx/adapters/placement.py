"""Asks ONNX Runtime, in the sandbox, where it puts nodes."""

from passlens.dialects.onnx.adapters.workshop import Workpiece
from passlens.dialects.onnx.sessions import CPU, import_runtime, session_options

Assignment = tuple[str, list[str]]
"""A provider, and the names of the nodes of one partition that it took."""


def providers() -> tuple[str, list[str]]:
    runtime = import_runtime()
    return runtime.__version__, runtime.get_available_providers()


def assignments(provider: str, options: dict[str, str], piece: Workpiece) -> list[Assignment]:
    settings = session_options()
    settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    wanted = [(provider, options), *([(CPU, {})] if provider != CPU else [])]
    session = import_runtime().InferenceSession(piece.whole().SerializeToString(), settings, wanted, enable_fallback=0)
    if provider not in session.get_providers():
        raise RuntimeError(f"{provider} is installed, but did not start")
    parts = session.get_provider_graph_assignment_info()
    return [(part.ep_name, [node.name for node in part.get_nodes()]) for part in parts]
