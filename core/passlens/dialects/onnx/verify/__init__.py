"""Runs ONNX models before and after passes, to find the rewrite that changes their results.

The child process that holds ONNX Runtime imports this package too, so the parts are imported where they are used.
"""

from collections.abc import Collection
from pathlib import Path

from passlens.dialects.verifier import Request, Verification, Verifier
from passlens.passes import Trace


class OnnxVerifier(Verifier):
    def verify(self, trace: Trace, request: Request) -> Verification:
        from passlens.dialects.onnx.verify.search import verify

        return verify(trace, request)

    def save_step(self, trace: Trace, step_index: int, path: Path, request: Request) -> list[Path]:
        from passlens.dialects.onnx.verify.reproducer import save_step

        return save_step(trace, step_index, path, request)

    def save_nodes(self, trace: Trace, state: int, nodes: Collection[int], path: Path, request: Request) -> list[Path]:
        from passlens.dialects.onnx.verify.reproducer import save_nodes

        return save_nodes(trace, state, nodes, path, request)


VERIFIER = OnnxVerifier()
