"""Writes where each node came from into its metadata."""

import json
from collections.abc import Mapping, Sequence

from onnx import NodeProto

from passlens.dialects.onnx.model import Origin, origin_of
from passlens.ir import Editor, Module, Role

KEY = "passlens.origins"


def with_origins(module: Module, origins: Mapping[int, Sequence[str]]) -> Module:
    annotated = module.copy()
    editor = Editor(annotated)
    for node_id, names in origins.items():
        node = module[node_id]
        if node.role is Role.OPERATOR:
            origin = origin_of(node) or Origin(NodeProto(), "", {})
            proto = NodeProto()
            proto.CopyFrom(origin.proto)
            entry = next((entry for entry in proto.metadata_props if entry.key == KEY), None)
            (entry or proto.metadata_props.add(key=KEY)).value = json.dumps(list(names), ensure_ascii=False)
            editor.update(node, extra=Origin(proto, origin.op, origin.attrs))
    editor.commit("provenance", "Records where the nodes came from.")
    return annotated
