"""Runs ONNX models before and after passes, to find the rewrite that changes their results."""

from passlens.dialects.verifier import Verifier

VERIFIER = Verifier()
