"""What can be known about the values of an ONNX model without running it."""

from passlens.dialects.onnx.analysis.facts import Facts, facts_of
from passlens.dialects.onnx.analysis.queries import constant_value, infer_types

__all__ = ["Facts", "constant_value", "facts_of", "infer_types"]
