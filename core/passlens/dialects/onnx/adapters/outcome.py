"""Runs work in the sandbox, and turns its result into steps after each of which the model can be written."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from passlens.dialects.onnx.adapters.exchange import EXCHANGE
from passlens.dialects.onnx.adapters.header import HEADER, header_of
from passlens.dialects.onnx.adapters.workshop import Work
from passlens.dialects.onnx.model import Origin, Source
from passlens.dialects.onnx.reader import read_model
from passlens.ir import Editor, Module, Node, Port, Role, Tensor
from passlens.passes import PassContext, PassError
from passlens.passes.snapshots import RULE, carried_over, follow
from passlens.wording import counted


def run_outside(context: PassContext, work: Work, serializes: bool = False, keeps_details: bool = False) -> None:
    """With `keeps_details`, new names and metadata count always; otherwise, only if they are all that changed."""
    with EXCHANGE.turn:
        keep_output = partial(setattr, context, "output")
        source = EXCHANGE.perform(context.module, work, serializes, context.is_cancelled, keep_output)
        if source is not None:
            _take_over(context, source, keeps_details)
            # A step that the user skips leaves the module short of the result.
            if not context.remarks:
                EXCHANGE.settle(context.module)


def _take_over(context: PassContext, source: Source, keeps_details: bool) -> None:
    module = context.module
    if not source.skeleton.HasField("graph"):
        raise PassError("invalid_result", "It gave a model that has no graph.")
    reading = read_model(source)
    snapshot, fault = reading.module, reading.fault
    if fault and fault.rule != "undefined-value":
        raise PassError("invalid_result", f"It gave a broken model: {fault.message}")
    _restore_filled_constants(snapshot, module)
    _respell_tensors(snapshot)
    # Nodes may need a domain from their first step on, and others until their last.
    root, now = snapshot[snapshot.root], module[module.root].attrs
    meanwhile = {**now, **root.attrs, "opsets": {**now["opsets"], **root.attrs["opsets"]}}
    _set_versions(context, meanwhile)
    snapshot.swap(root, replace(root, attrs=meanwhile))
    ids = follow(context, snapshot)
    _set_versions(context, {**meanwhile, **root.attrs})
    if keeps_details or not context.steps:
        _take_details(context, snapshot, ids, keeps_details)
    if fault:
        raise PassError(
            "invalid_result", f"It gave a broken model: {fault.message}", module.nodes.get(ids[fault.node or 0])
        )
    for remark in reading.remarks:
        context.remark(carried_over(remark, ids, "In its result"))


def _set_versions(context: PassContext, attrs: Mapping[str, Any]) -> None:
    root = context.module[context.module.root]
    old, new = root.attrs["opsets"], attrs["opsets"]
    imported = [f"{domain or 'ai.onnx'} {version}" for domain, version in new.items() if old.get(domain) != version]
    dropped = [domain or "ai.onnx" for domain in old if domain not in new]
    parts = [f"{verb} {', '.join(names)}" for verb, names in (("imports", imported), ("drops", dropped)) if names]
    if attrs["ir_version"] != root.attrs["ir_version"]:
        parts.append(f"moves to IR version {attrs['ir_version']}")
    if parts:
        with context.step(RULE, f"The model {'; '.join(parts)}.", [root], inferred=True) as editor:
            editor.update(root, attrs=attrs)


def _take_details(context: PassContext, snapshot: Module, ids: Mapping[int, int], with_stamps: bool) -> None:
    """Matching passes over names, descriptions and metadata, but a pass may be about nothing else."""
    module = context.module
    pairs = [(module[ids[new.id]], new) for new in snapshot.nodes.values() if ids[new.id] in module]
    edits = [(old, new) for old, new in pairs if _details(old) != _details(new)]
    root, header = module[module.root], header_of(snapshot.extra.skeleton)
    was = root.attrs.get(HEADER) or header_of(module.extra.skeleton)
    # Tools sign every model that they write.
    is_new = header != was and (with_stamps or len(header["metadata_props"]) < len(was["metadata_props"]))
    parts = [f"the names or descriptions of {counted(len(edits), 'node')}"] * bool(edits)
    if parts := parts + ["the model's metadata"] * is_new:
        with context.step(RULE, f"Changes {', and '.join(parts)}.", inferred=True) as editor:
            for old, new in edits:
                ports = tuple(
                    Port(theirs.name, ours.type) for ours, theirs in zip(old.outputs, new.outputs, strict=False)
                )
                attrs = new.attrs if old.role is Role.OPERATOR else old.attrs
                editor.update(old, name=new.name, outputs=ports, scope=new.scope, extra=new.extra, attrs=attrs)
            if is_new:
                editor.update(root, attrs={**root.attrs, HEADER: header})


def _details(node: Node) -> object:
    if node.role is Role.GRAPH:
        return node.name, getattr(node.extra, "doc_string", "")
    proto = node.extra.proto if isinstance(node.extra, Origin) else None
    said = (proto.doc_string, sorted((each.key, each.value) for each in proto.metadata_props)) if proto else ("", [])
    return (node.name, said) if node.op else (node.outputs[0].name, said)


def _respell_tensors(snapshot: Module) -> None:
    """The writer copies an attribute as it was read only from the opened file, whose weights it has."""
    for node in list(snapshot.nodes.values()):
        if isinstance(origin := node.extra, Origin):
            plain = {name: value for name, value in node.attrs.items() if not isinstance(value, Tensor)}
            if len(plain) < len(node.attrs):
                snapshot.swap(node, replace(node, extra=Origin(origin.proto, origin.op, plain)))


def _restore_filled_constants(snapshot: Module, module: Module) -> None:
    """A filled constant is one node for us, and is written as several. If they come back as they went, it is one."""
    ops = ("ConstantOfShape", "Expand")
    filled = {node.outputs[0].name: node for node in module.with_op(*ops) if node.role is Role.CONSTANT}
    editor = Editor(snapshot)
    for node in snapshot.with_op(*ops) if filled else ():
        ours = filled.get(node.outputs[0].name)
        operands = [snapshot.producer(value) for value in node.inputs]
        held = [each.attrs["value"] for each in operands if each and each.role is Role.CONSTANT]
        if ours and ours.op == node.op and len(held) == len(operands) > 0:
            tensor, core = ours.attrs["value"], held[0] if node.op == "Expand" else node.attrs.get("value")
            is_same = core and core.dtype == tensor.dtype and core.array().tobytes() == tensor.compact().tobytes()
            if is_same and np.array_equal(held[-1].array(), tensor.shape):
                editor.update(node, role=Role.CONSTANT, inputs=(), attrs=ours.attrs, outputs=ours.outputs, extra=None)
    editor.sweep(editor.released(), lambda node: node.role is Role.CONSTANT)
