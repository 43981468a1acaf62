import json
import math

import pytest

import passlens
from passlens.debugger.document import Document
from passlens.dialects.onednn import notation
from passlens.dialects.onednn.dialect import DIALECT
from passlens.errors import InputError
from tests.dialects.onednn.graphs import POOL_AND_CONV, claims, graph_document, graph_file, partitioned, rules
from tests.support import corpus_files, named, passlens_command


def test_bare_infinity_is_read_and_written_but_not_in_names(tmp_path):
    document = graph_document("c = Clamp x min=-Infinity max=Infinity")
    document["graph"][0]["name"] = 'a "inf", Infinity]'
    path, copy = tmp_path / "GRAPH.JSON", tmp_path / "copy.json"
    text = json.dumps(document, indent=1).replace("Infinity\n", "inf\n")
    path.write_bytes(("\ufeff" + text).replace("\n", "\r\n").encode())
    module = Document(path).module
    assert named(module, 'a "inf", Infinity]').attrs == {"min": -math.inf, "max": math.inf}
    passlens.save(module, copy)
    assert '"value": -inf}' in copy.read_text()
    assert notation.load(copy) == document


@pytest.mark.parametrize("path", [each for each in corpus_files("onednn/*.json") if "expected" not in (each.id or "")])
def test_writing_loses_nothing(path, tmp_path):
    assert passlens_command("run", path, "--passes", "none", "-o", tmp_path / "copy.json").status == 0
    assert notation.load(tmp_path / "copy.json") == notation.load(path)


def test_large_ids_in_any_order(tmp_path):
    document = graph_document("r = ReLU m; m = MatMul x w; p = Pow r")
    for op in document["graph"]:
        op["id"] = 2**64 - 1 - op["id"]
    assert passlens_command("run", graph_file(tmp_path, document), "--json").json["partitions"] == [
        {"pass": "fp_matmul_post_ops", "nodes": [2**64 - 2, 2**64 - 1], "supported": True},
        {"pass": "wildcard_match_pass", "nodes": [2**64 - 3], "supported": False},
    ]


def test_what_the_library_accepts_silently_is_pointed_out(tmp_path):
    document = graph_document("a = ReLU x; b = Tanh a; c = Exp b; b = Add a y")
    document["graph"][2]["id"] = 0
    trace = partitioned(tmp_path, document)
    assert rules(trace) == ["repeated-id", "two-makers"]
    assert trace.original.operator_counts() == {"ReLU": 1, "Tanh": 1, "Add": 1}


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        ("a = MaxPool x pads_end=[0,-1]", "a pad cannot be negative"),
        ("a = Add x", "number of inputs is 1, and must be 2"),
        ("a = MatMul x w:bf16", "input 1 (weights) is bf16, and must be f32"),
        ("a = TypeCast x", "cannot make f32 from f32"),
        ("a = LayerNorm x", "needs 3 outputs"),
        ("a = ReLU x axis=1", "cannot have the attribute axis"),
        ("a = Add x y auto_broadcast=pdpd", "must be none or numpy"),
        ("a = Relu x", "Did you mean 'ReLU'?"),
        ("a = ReLU a", "on a cycle"),
    ],
)
def test_a_graph_that_the_library_refuses_is_shown_but_not_partitioned(tmp_path, graph, words):
    trace = partitioned(tmp_path, graph)
    assert (trace.original[trace.error.node].name, trace.steps) == ("a", [])
    assert words in trace.error.message


def test_a_tensor_has_one_description(tmp_path):
    document = graph_document("a:f32:2x3 = ReLU x; b = Tanh a")
    document["graph"][1]["inputs"][0]["shape"] = [3, 2]
    assert "has shape [3, 2] here, and [2, 3] at ReLU a" in partitioned(tmp_path, document).error.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"graph": [{"id": 0,]}', "line 1, column 21"),
        ('{"graph": [{"id": -1, "kind": "End"}]}', r"graph\[0\].id"),
        ('{"graph": [{"id": 4, "kind": "Elu", "attrs": {"alpha": {"type": "f32", "value": "x"}}}]}', "op 4 .* alpha"),
    ],
)
def test_a_malformed_file_gets_one_message(tmp_path, text, words):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=words):
        Document(tmp_path / "bad.json")


def test_recorded_partitions_are_shown_and_compared(tmp_path):
    path = tmp_path / "graph-1-partitioning.json"
    first = partitioned(tmp_path, f"{POOL_AND_CONV}; p = Pow relu")
    passlens.save(first.result, path)
    same = passlens.run(path)
    assert (claims(same), rules(same)) == (claims(first), [])
    lines = [DIALECT.hints.lines(named(same.original, name)) for name in ("conv", "pool", "add", "p")]
    assert lines == [[f"library's partition {title}"] for title in ("0", "1", "1", "2, unsupported")]
    recorded = passlens.run(path, settings={"show_recorded": True, "policy": "debug"})
    assert claims(recorded) == dict.fromkeys(claims(first), "recorded_partitions")
    other = passlens.run(path, disable=["fp_pool_post_ops"])
    marked = {other.original[each.node].name for each in other.remarks if each.rule == "differs-from-library"}
    assert marked == {"conv", "pool", "add", "relu"}
