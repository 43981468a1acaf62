"""A damaged file is refused by name, or else works everywhere. PASSLENS_MUTATIONS sets how many of each are tried."""

import os
import random

import onnx
import pytest
from google.protobuf.message import DecodeError

from passlens import Document
from passlens.debugger import offloading
from passlens.debugger.messages import NodeName, Note
from passlens.debugger.workspace import Desk, Input, Place, Workspace
from passlens.dialects.onnx import payloads
from passlens.errors import InputError
from passlens_resources import EXAMPLES
from tests.bad_input.mutations import of_bytes, of_fields, of_json, of_lines, of_words
from tests.bad_input.opening import use_fully
from tests.support import passlens_command

COUNT = int(os.environ.get("PASSLENS_MUTATIONS", "12"))
TARGETS = ("dpico", "nnapi", "coreml", "onednn")
GRAPHS = {
    "cnn.onnx": (of_fields, of_bytes),
    "near-misses.onnx": (of_fields,),
    "branches.onnxtxt": (of_words, of_fields),
    "npu-segments.onnxtxt": (of_words, of_fields),
    "split-offload.json": (of_json, of_words),
    "two-caches.json": (of_json,),
    "fusion-priority.json": (of_json, of_words),
    "references.ir": (of_words, of_lines),
    "dump-folder/opt_pass_2_opt_a_0320.ir": (of_words, of_lines, of_bytes),
}


def try_mutations(content, mutate, path, use, count=COUNT):
    for seed in range(count):
        path.write_bytes(mutate(content, random.Random(seed)))
        try:
            use(seed)
        except InputError as error:
            assert path.name in str(error), seed
            assert "\n" not in str(error), seed
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise


@pytest.mark.parametrize(("name", "mutate"), [(name, each) for name, ways in GRAPHS.items() for each in ways])
def test_graphs(name, mutate, tmp_path):
    content, path = (EXAMPLES / name).read_bytes(), tmp_path / f"damaged{(EXAMPLES / name).suffix}"
    if mutate is of_fields and path.suffix == ".onnxtxt":
        content, path = onnx.parser.parse_model(content.decode()).SerializeToString(), path.with_suffix(".onnx")
    try_mutations(content, mutate, path, lambda seed: use_fully(path, TARGETS[seed % len(TARGETS)]))


def test_a_damaged_dump_among_good_ones(tmp_path):
    folder = tmp_path / "dumps"
    folder.mkdir()
    for name in ("opt_pass_2_opt_a_0320.ir", "opt_pass_9_opt_b_0404.ir", "opt_pass_12_cconv_0410.ir"):
        (folder / name).write_bytes((EXAMPLES / "dump-folder" / name).read_bytes())
    path = folder / "opt_pass_9_opt_b_0404.ir"
    try_mutations(path.read_bytes(), of_lines, path, lambda _: use_fully(folder), COUNT // 3)


def test_the_splitter_gives_back_the_model_that_protobuf_reads():
    content, compared = (EXAMPLES / "cnn.onnx").read_bytes(), 0
    for seed in range(COUNT * 20):
        damaged = of_bytes(content, random.Random(seed))
        try:
            skeleton, data = payloads.split(payloads.Buffer(memoryview(damaged)))
            onnx.ModelProto.FromString(skeleton)
        except (ValueError, DecodeError):
            continue
        joined = b"".join(payloads.join(skeleton, data))
        assert onnx.ModelProto.FromString(joined) == onnx.ModelProto.FromString(damaged), seed
        compared += 1
    assert compared > COUNT


@pytest.mark.parametrize("mutate", [of_json, of_words])
@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("branches.onnxtxt", "--write-config"),
        ("two-caches.json", "--write-config"),
        ("fusion-priority.json", "--export-config"),
    ],
)
def test_configs(name, option, mutate, tmp_path):
    path, document = tmp_path / "config.json", Document(EXAMPLES / name)
    settings = ["--set", "library_hash=N/A"] if option == "--export-config" else []
    assert passlens_command("passes", EXAMPLES / name, option, path, *settings).status == 0

    def use(_):
        error = document.run(document.configure(config=path)).error
        assert not (error and error.traceback), error.traceback

    try_mutations(path.read_bytes(), mutate, path, use)


@pytest.mark.parametrize("mutate", [of_words, of_lines])
def test_targets(mutate, tmp_path):
    path, module = tmp_path / "target.toml", Document(EXAMPLES / "cnn.onnx").module
    content = (EXAMPLES.parent / "targets" / "dpico.toml").read_bytes()
    try_mutations(content, mutate, path, lambda _: offloading.rank_causes(offloading.place(module, path)))


@pytest.mark.parametrize("mutate", [of_json, of_words])
def test_workspaces(mutate, tmp_path):
    path, node = tmp_path / "work.passlens", NodeName("a", 3)
    desk = Desk("npu.toml", notes=(Note(node, "Look"),))
    view = Place(selection=node, anchor=node, offset=(1, 2), zoom=2)
    Workspace(inputs=(Input(str(EXAMPLES / "cnn.onnx")),), plugins=("a.py",), desk=desk, view=view).write(path)

    def use(_):
        workspace = Workspace.read(path)
        workspace.require_inputs(path)
        workspace.write(path)
        assert Workspace.read(path) == workspace

    try_mutations(path.read_bytes(), mutate, path, use, COUNT * 10)
