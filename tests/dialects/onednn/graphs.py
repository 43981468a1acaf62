"""oneDNN graphs from lines such as `y = Add x b:bf16 auto_broadcast=none`.

A tensor is f32 unless its first mention gives a type. An op is named after its result, and its id is its line's number.
"""

import json

from passlens.debugger.document import Document
from passlens.dialects.onednn.reader import UNKNOWN
from passlens.dialects.onednn.schemas import ATTR_TYPES, schema_of

_REQUIRED = {"f32": 1.0, "f32[]": [1.0], "s64": 1, "s64[]": [1, 1], "bool": 0, "string": "nearest"}


def graph_document(text):
    tensors = {}

    def tensor(word):
        name, _, dtype = word.partition(":")
        dtype, _, shape = dtype.partition(":")
        shape = [int(size) for size in shape.split("x")] if shape else [UNKNOWN]
        fields = {"dtype": dtype or "f32", "shape": shape, "stride": [UNKNOWN], "layout_type": "any"}
        return dict(tensors.setdefault(name, {"id": 100 + len(tensors), **fields, "property_type": "undef"}))

    ops = []
    for line in filter(str.strip, text.replace(";", "\n").splitlines()):
        results, _, call = line.partition(" = ")
        kind, *words = call.split()
        required = schema.required if (schema := schema_of(kind)) else ()
        attrs = {name: _REQUIRED[ATTR_TYPES[name]] for name in required}
        for name, _, value in (word.partition("=") for word in words if "=" in word):
            attrs[name] = value if ATTR_TYPES[name] == "string" else json.loads(value)
        ops.append(
            {
                "id": len(ops),
                "name": results.split()[0].partition(":")[0],
                "kind": kind,
                "attrs": {name: {"type": ATTR_TYPES[name], "value": value} for name, value in attrs.items()},
                "inputs": [tensor(word) for word in words if "=" not in word],
                "outputs": [] if kind == "End" else [tensor(word) for word in results.split()],
            }
        )
    return {"version": "3.12.1", "engine_kind": "cpu", "fpmath_mode": "strict", "graph": ops}


def graph_file(folder, graph):
    path = folder / "graph.json"
    path.write_text(json.dumps(graph_document(graph) if isinstance(graph, str) else graph))
    return path


def partitioned(folder, graph, **options):
    document = Document(graph_file(folder, graph))
    return document.run(document.configure(**options))


def claims(trace):
    """Such as `{"conv relu": "fp_conv_post_ops"}`, with the ops in file order."""
    assert trace.error is None
    module = trace.result
    return {" ".join(module[op].name for op in sorted(each.nodes)): each.details["pass"] for each in module.groups}


def rules(trace):
    return [remark.rule for remark in trace.remarks if remark.outcome.is_problem]


POOL_AND_CONV = "conv = Convolution x w; pool = MaxPool y; add = Add conv pool; relu = ReLU add"


def int8_residual_network(stages, groups=1):
    """Bottleneck blocks; each stage is a projection block and some identity blocks."""
    lines, source = [], "x:u8"

    def conv(data, attrs=""):
        name = f"c{len(lines)}"
        lines.extend([f"{name}d = Dequantize {data}", f"{name}w = Dequantize {name}q:s8"])
        lines.append(f"{name} = Convolution {name}d {name}w {name}b {attrs}")
        return name

    def then(kind, *operands, dtype="f32"):
        lines.append(f"n{len(lines)}:{dtype} = {kind} {' '.join(operands)}")
        return f"n{len(lines) - 1}"

    for block in (block for identities in stages for block in range(identities + 1)):
        body = source
        for attrs in ("", f"groups={groups}"):
            body = then("Quantize", then("ReLU", conv(body, attrs)), dtype="u8")
        shortcut = source if block else then("Quantize", conv(source), dtype="u8")
        source = then("Quantize", then("ReLU", then("Add", conv(body), then("Dequantize", shortcut))), dtype="u8")
    return "\n".join(lines)
