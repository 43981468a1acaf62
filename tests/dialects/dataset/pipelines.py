"""Small pipelines in the serialized form, and what becomes of them."""

import json
import tempfile
from pathlib import Path

from passlens import Document
from passlens.debugger.report import every_node, run_report
from passlens.ir import Outcome


def node(op_type, *children, **keys):
    return {"op_type": op_type, **keys, "children": list(children)}


def images(sampler="RandomSampler", **keys):
    return node("ImageFolderDataset", sampler={"sampler_name": sampler, "num_samples": 0}, **keys)


def stream(op_type="CSVDataset", **keys):
    return node(op_type, **{"num_samples": 0, "shuffle": 0, "num_shards": 1, "shard_id": 0, **keys})


def records(**keys):
    return stream("TFRecordDataset", **{"columns_list": ["image", "label"], **keys})


def mapped(child, *operations, on=("image",), to=None, **keys):
    entries = [
        {"tensor_op_name": each, "tensor_op_params": None} if isinstance(each, str) else each for each in operations
    ]
    return node("Map", child, operations=entries, input_columns=list(on), output_columns=list(to or on), **keys)


def batch(child, size=2, **keys):
    return node("Batch", child, batch_size=size, **keys)


def repeat(child, count):
    return node("Repeat", child, count=count)


FUNCTION = {"python_module": "user", "tensor_op_name": "<lambda>"}


def python_transform(name, **params):
    return {"python_module": "mindspore.dataset.vision", "tensor_op_name": name, "tensor_op_params": params}


def open_pipeline(pipeline):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pipeline.json")
        path.write_text(json.dumps(pipeline))
        return Document(path)


def outline(tree):
    """Such as `Top(Batch(ImageFolder))`."""
    inner = ", ".join(map(outline, tree["children"]))
    return tree["op_type"].removesuffix("Dataset") + (f"({inner})" if inner else "")


class Compiled:
    """A run for one epoch, unless the settings say otherwise."""

    def __init__(self, pipeline, passes=None, disable=(), **settings):
        self.document = open_pipeline(pipeline)
        config = self.document.configure(passes=passes, disable=disable, settings={"num_epochs": 1, **settings})
        self.trace = self.document.run(config)
        self.report = run_report(self.document, self.trace)
        self._nodes = every_node(self.trace)

    @property
    def outline(self):
        return outline(self.report["tree"])

    @property
    def error(self):
        return self.report["error"] and (self.report["error"]["kind"], self.report["error"]["node"])

    @property
    def offloaded(self):
        return [[each["tensor_op_name"] for each in entry["operations"]] for entry in self.report["offload"]]

    @property
    def warnings(self):
        """Each as the bug's number and the node's name."""
        found = [remark for remark in self.trace.remarks if remark.outcome is Outcome.WARNING]
        assert all(remark.cause and "To avoid it" in remark.message for remark in found)
        return [(remark.rule[:2], self._nodes[remark.node].label) for remark in found]

    def __getitem__(self, name):
        pending = [self.report["tree"]]
        while (tree := pending.pop())["name"] != name:
            pending += tree["children"]
        return tree

    def remark(self, name, rule):
        """Its message, and the names of the nodes that it links to."""
        [found] = [each for each in self.trace.remarks if each.rule == rule and self._nodes[each.node].label == name]
        return found.message, [self._nodes[other].label for other in found.related]

    def steps(self, name):
        return [step.rule for step in self.trace.find(name).steps]
