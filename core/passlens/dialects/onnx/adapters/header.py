"""What a model says of itself, such as its metadata. Once a pass has changed it, the main graph carries it."""

from dataclasses import replace
from typing import Any

from onnx import ModelProto

from passlens.ir import Module

HEADER = "header"
_FIELDS = ("producer_name", "producer_version", "domain", "model_version", "doc_string")


def header_of(model: ModelProto) -> dict[str, Any]:
    metadata = tuple((entry.key, entry.value) for entry in model.metadata_props)
    return {name: getattr(model, name) for name in _FIELDS} | {"metadata_props": metadata}


def with_header_applied(module: Module) -> Module:
    """The same state, fit for writing."""
    if (header := module[module.root].attrs.get(HEADER)) is None:
        return module
    model = ModelProto()
    model.CopyFrom(module.extra.skeleton)
    for name in _FIELDS:
        if getattr(model, name) != header[name]:
            setattr(model, name, header[name])
    model.ClearField("metadata_props")
    for key, value in header["metadata_props"]:
        model.metadata_props.add(key=key, value=value)
    applied = module.copy()
    applied.extra = replace(module.extra, skeleton=model)
    return applied
