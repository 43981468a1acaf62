"""Reads exports back, and makes inputs for them."""

import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from passlens.debugger.messages import NodeName, Note
from passlens.debugger.workspace import Desk, Input, Place, Workspace
from passlens_resources import EXAMPLES
from tests.support import AWKWARD_NAME

CNN = EXAMPLES / "cnn.onnx"
FAILING_PLUGIN = """
from passlens import plugins

@plugins.graph_pass(before="fuse-conv-bn")
def explode(context):
    raise ValueError("it <went> wrong")
"""


def svg_texts(source):
    root = ElementTree.fromstring(source if isinstance(source, bytes) else source.read_bytes())
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


def pdf_text(path):
    if shutil.which("pdftotext") is None:
        pytest.skip("pdftotext is absent")
    return subprocess.run(["pdftotext", path, "-"], check=True, capture_output=True, text=True).stdout


def pixels(image):
    return np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1)[:, : image.width()].copy()


def save_chain(path, operators, names=None, source="x"):
    values = [source, *(f"v{number}" for number in range(len(operators)))]
    nodes = [
        helper.make_node(op, [values[place]], [values[place + 1]], names[place] if names else f"n{place}")
        for place, op in enumerate(operators)
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in (source, values[-1]))
    graph = helper.make_graph(nodes, "chain", [x], [y])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def save_awkward(path, name=AWKWARD_NAME):
    """Its input, and the node that eliminate-identity removes, have the name."""
    return save_chain(path, ["Identity", "Relu", "Neg"], [name, "relu", "neg"], source=name)


def save_workspace(path, model, notes=None, place=None, target="", **fields):
    desk = Desk(target, notes=tuple(Note(NodeName(node), text) for node, text in (notes or {}).items()))
    Workspace(inputs=(Input(str(model)),), desk=desk, view=place or Place(), **fields).write(path)
    return path


def options_of(example):
    """For the command line."""
    options = [f"--disable={name}" for name in example.pipeline.get("disable", ())]
    options += [f"--plugin={path}" for path in example.pipeline.get("plugins", ())]
    return options + ([f"--target={example.target}"] if example.target else [])
