"""Runtimes find quantized operators by the nodes around them, so rules leave those as they are."""

from passlens.ir import Module, Value

QUANTIZING = frozenset(["QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear"])


def is_dequantized(module: Module, value: Value | None) -> bool:
    return value is not None and module[value.node].op.endswith("DequantizeLinear")
