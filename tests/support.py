"""Helpers that tests of several parts share."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import onnx
import pytest

from passlens.ir import NO_GRAPH, Module, Node, Port, Role, Value
from passlens_app.cli import main

REPOSITORY = Path(__file__).parent.parent
SHARED = REPOSITORY.parent / "shared"
MODELS = Path(os.environ.get("PASSLENS_MODELS", REPOSITORY / ".models"))
LIGHT_NETWORKS = sorted(Path(onnx.__file__).parent.glob("backend/test/data/light/*.onnx"))
AWKWARD_NAME = '<b>"a\\b"</b> =1+1 图'


def corpus_files(pattern):
    """Parameters for the corpus files that match; one skipped case where the corpus is absent."""
    files = sorted((SHARED / "corpus").glob(pattern))
    absent = pytest.param(None, marks=pytest.mark.skip(reason="the corpus (../shared) is absent"))
    return [pytest.param(file, id=file.stem) for file in files] or [absent]


def benchmark_model(name):
    path = MODELS / f"{name}.onnx"
    if not path.exists():
        pytest.skip("the benchmark models are absent; set PASSLENS_MODELS to their folder")
    return path


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def passlens_command(*arguments):
    """Runs the command line in this process."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def toy_module(text):
    """A module of no dialect, from lines such as `x = input`, `c = const 2`, `s/y = Add x c` and `out = output y`.

    A slash in a name gives a scope.
    """
    nodes = {"": Node(0, NO_GRAPH, Role.GRAPH, name="main")}
    for line in filter(str.strip, text.replace(";", "\n").splitlines()):
        name, _, op, *operands = line.split()
        common = {"id": len(nodes), "graph": 0, "name": name, "outputs": (Port(name),), "order": len(nodes)}
        if op == "const":
            nodes[name] = Node(role=Role.CONSTANT, attrs={"value": json.loads(operands[0])}, **common)
        else:
            role = {"input": Role.INPUT, "output": Role.OUTPUT}.get(op, Role.OPERATOR)
            inputs = tuple(None if operand == "_" else Value(nodes[operand].id) for operand in operands)
            op = op if role is Role.OPERATOR else ""
            nodes[name] = Node(role=role, op=op, inputs=inputs, scope=tuple(name.split("/")[:-1]), **common)
    return Module("toy", nodes.values(), 0)


def named(module, name):
    [node] = [node for node in module.nodes.values() if node.name == name and node.role is not Role.OUTPUT]
    return node


def run_process(*arguments, **environment):
    """Runs the command line as a process with no display."""
    blind = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "QT_QPA_PLATFORM"}
    command = [sys.executable, "-m", "passlens_app", *map(str, arguments)]
    done = subprocess.run(
        command, env={**blind, **environment}, capture_output=True, text=True, timeout=300, check=False
    )
    return Outcome(done.returncode, done.stdout, done.stderr)
