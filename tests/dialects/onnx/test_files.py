"""Reading and writing: nothing is lost, whether or not the model was edited."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from passlens import Document, InputError, save
from passlens.dialects.onnx import writer
from passlens.ir import Editor, Role
from tests.dialects.onnx.helpers import (
    EXHAUSTIVE,
    assert_same_results,
    execute,
    model,
    opened,
    optimize,
    random_feeds,
    rewrite,
    written,
)

PLAIN = "(float[2,40] x) => (float[2,40] y) { t = Transpose(w) p = MatMul(x, t) q = MatMul(p, v) y = Add(q, b) }"


def plain(opset=17):
    return model(PLAIN, opset, w=(40, 40), v=(40, 40), b=(40,))


def control_flow():
    return model(
        """(float[3,2] x, bool c, float[2] unused) => (float[2] y, float[3,2] z) {
        r = Relu(x) first = Gather(r, zero)
        looped = Loop<body = l (int64 i, bool go, float[2] s) => (bool on, float[2] next) { on = Identity(go)
            next = If<then_branch = a () => (float[2] t) { t = Add(s, first) },
                      else_branch = b () => (float[2] e) <float[2] k = {1, 2}> {
                      e = Mul(k, first) }>(c) }>(count, , first)
        y, z = Scan<num_scan_inputs = 1, body = s (float[2] sum, float[2] row) => (float[2] more, float[2] seen) {
            more = Sum(sum, row, first) seen = Neg(more) }>(looped, x) }""",
        zero=0,
        count=3,
    )


def functions():
    return model("""(float[2] x) => (float[2] y) { y = local.Leak<slope=0.5>(x) }
        <domain: "local", opset_import: ["" : 17], doc_string: "leaks">
        Leak <slope> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }""")


def custom():
    proto = model(
        '(float[2] x) => (float[2] y) { a, , b = custom.Odd<s="é", f=[1.5], t=float[1]{2}>(x, , x) y = Add(a, b) }'
    )
    attributes = {
        "bytes": b"\xff\x00",
        "kind": helper.make_tensor_type_proto(1, ["N"]),
        "graphs": [helper.make_graph([], "g", [], [])],
    }
    proto.graph.node[0].attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
    proto.graph.node[0].attribute.append(helper.make_attribute("none", [], attr_type=onnx.AttributeProto.INTS))
    return proto


def containers():
    return model("""(seq(float[2]) list, optional(float[2]) maybe) => (seq(float[2]) longer, bool has) {
        item = OptionalGetElement(maybe) longer = SequenceInsert(list, item) has = OptionalHasElement(maybe) }""")


def sparse():
    proto = model("(float[2,3] x) => (float[2,3] y) { a = Add(x, s) y = Add(a, k) }")
    values, indices = (
        numpy_helper.from_array(array, name) for array, name in ((np.ones(2, np.float32), "s"), (np.array([1, 5]), ""))
    )
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 3]))
    proto.graph.node.insert(0, helper.make_node("Constant", [], ["k"], sparse_value=proto.graph.sparse_initializer[0]))
    return proto


def same_names():
    proto = plain()
    proto.graph.node[0].name = proto.graph.node[1].name = "twin"
    return proto


def described():
    proto = onnx.shape_inference.infer_shapes(plain())
    graph = proto.graph
    for message in (
        proto,
        graph,
        graph.node[0],
        graph.input[0],
        graph.output[0],
        graph.value_info[0],
        graph.initializer[0],
    ):
        message.doc_string = "about"
        message.metadata_props.add(key="key", value="value")
    graph.input[0].type.denotation = "IMAGE"
    graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    graph.quantization_annotation.add(tensor_name="x")
    return proto


def third_ir_version():
    proto = model("(float[2] x, float[2] w) => (float[2] y) { n = Neg(w) y = Add(x, n) }", 8, 3, w=(2,))
    proto.graph.input.reverse()
    return proto


def spelled_constants():
    proto = model("""(float[2] x) => (float[2] y, int64[2] i, string s, float[2] x) {
        f = Constant<value_float=2.0>() i = Constant<value_ints=[1,2]>() s = Constant<value_string="a">()
        y = Mul(x, f) }""")
    for kind in (
        TensorProto.FLOAT16,
        TensorProto.BFLOAT16,
        TensorProto.INT4,
        TensorProto.FLOAT8E4M3FN,
        TensorProto.FLOAT,
    ):
        proto.graph.initializer.append(helper.make_tensor(f"k{kind}", kind, [3001], [1] * 3001))
    return proto


KINDS = [
    plain,
    control_flow,
    functions,
    custom,
    containers,
    sparse,
    same_names,
    described,
    third_ir_version,
    spelled_constants,
]


@pytest.mark.parametrize("make", KINDS)
def test_what_is_written_is_what_was_read(make):
    result = rewrite(make(), passes=[])
    assert result.model.SerializeToString() == make().SerializeToString()
    assert result.trace.remarks == []


@pytest.mark.parametrize("make", KINDS)
def test_rebuilding_an_edited_model_loses_nothing(make):
    module = opened(make()).module.copy()
    editor = Editor(module)
    for node in list(module.nodes.values()):
        editor.update(node, attrs=node.attrs if node.role is Role.CONSTANT else dict(node.attrs))
    editor.commit("touch", "")
    assert written(module) == make()


@pytest.mark.parametrize("make", [control_flow, functions, described, third_ir_version])
def test_the_pipeline_keeps_results(make):
    optimize(make())


@pytest.mark.parametrize(
    ("make", "feeds"),
    [
        (sparse, {"x": np.ones((2, 3), np.float32)}),
        (containers, {"list": [], "maybe": np.ones(2, np.float32)}),
        (spelled_constants, {"x": np.ones(2, np.float32)}),
    ],
)
def test_the_pipeline_keeps_other_kinds_of_values(make, feeds):
    assert_same_results(execute(rewrite(make()).model, feeds), execute(make(), feeds))


@pytest.mark.parametrize("opset", range(7, onnx.defs.onnx_opset_version() + 1))
def test_every_opset(opset):
    result = rewrite(plain(opset))
    assert result.ops == "MatMul Gemm"
    onnx.checker.check_model(result.model, full_check=True)


@pytest.mark.parametrize("suffix", [".onnxtxt", ".txtpb", ".ONNXTXT"])
@pytest.mark.parametrize("make", [plain, control_flow, functions])
def test_text_formats(make, suffix, tmp_path):
    path = tmp_path / f"model{suffix}"
    save(opened(make()).module, path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    feeds = random_feeds(make())
    for found, wanted in zip(execute(written(Document(path).module), feeds), execute(make(), feeds), strict=True):
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("make", [sparse, custom, spelled_constants])
def test_what_the_text_syntax_cannot_hold_is_not_lost(make, tmp_path):
    with pytest.raises(InputError, match="cannot hold"):
        save(opened(make()).module, tmp_path / "model.onnxtxt")
    assert not list(tmp_path.iterdir())
    save(opened(make()).module, tmp_path / "model.txtpb")
    assert written(Document(tmp_path / "model.txtpb").module) == make()


def save_external(folder, name="model.onnx", location="weights.bin"):
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(plain(), folder / name, save_as_external_data=True, location=location, size_threshold=0)
    return folder / name


def assert_runs_like_plain(path):
    feeds = random_feeds(plain())
    assert_same_results(execute(path, feeds), execute(plain(), feeds))


@pytest.mark.parametrize("passes", [None, []])
def test_external_data_goes_with_the_model(passes, tmp_path):
    document = Document(save_external(tmp_path / "in"))
    save(document.run(document.configure(passes=passes)).result, tmp_path / "out.onnx")
    (tmp_path / "in/weights.bin").unlink()
    assert (tmp_path / "out.onnx").stat().st_size < 2000
    assert_runs_like_plain(tmp_path / "out.onnx")


def test_a_model_can_be_written_over_itself(tmp_path):
    path = save_external(tmp_path, location="model.onnx.data")
    save(Document(path).run().result, path)
    assert_runs_like_plain(path)


def test_the_data_of_the_input_is_never_replaced(tmp_path):
    document = Document(save_external(tmp_path, location="out.onnx.data"))
    with pytest.raises(InputError, match="the input's data"):
        save(document.module, tmp_path / "out.onnx")
    assert_runs_like_plain(document.path)


def test_a_hugging_face_cache(tmp_path):
    snapshot = save_external(tmp_path / "snapshots/main/onnx").parent
    (tmp_path / "blobs").mkdir()
    for name, blob in (("model.onnx", "1a2b"), ("weights.bin", "3c4d")):
        (snapshot / name).rename(tmp_path / "blobs" / blob)
        (snapshot / name).symlink_to(f"../../../blobs/{blob}")
    save(Document(snapshot / "model.onnx").run().result, tmp_path / "out.onnx")
    assert_runs_like_plain(tmp_path / "out.onnx")


@pytest.mark.parametrize(
    "location", ["../secret.bin", "..\\secret.bin", "ABSOLUTE", "link.bin", "missing.bin", "short.bin", ""]
)
def test_data_that_cannot_be_used_is_an_error_on_its_weight(location, tmp_path):
    path = save_external(tmp_path / "in")
    (tmp_path / "in/weights.bin").rename(tmp_path / "secret.bin")
    (tmp_path / "in/link.bin").symlink_to(tmp_path / "secret.bin")
    (tmp_path / "in/short.bin").write_bytes(b"1234")
    proto = onnx.load(path, load_external_data=False)
    for tensor in proto.graph.initializer:
        tensor.external_data[0].value = location.replace("ABSOLUTE", str(tmp_path / "secret.bin"))
    path.write_bytes(proto.SerializeToString())
    document = Document(path)
    assert [document.module[remark.node].name for remark in document.remarks] == ["w", "v", "b"]
    assert document.run().error.kind == "external-data"
    with pytest.raises(InputError, match="Cannot use"):
        save(document.module, tmp_path / "out.onnx")
    assert not list(tmp_path.glob("*out.onnx*"))


def test_data_that_changed_after_opening_is_not_used(tmp_path):
    document = Document(save_external(tmp_path / "in"))
    os.utime(tmp_path / "in/weights.bin", (1, 1))
    with pytest.raises(InputError, match="has changed"):
        save(document.module, tmp_path / "out.onnx")


def test_a_model_too_large_for_protobuf_gets_a_data_file(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "PROTOBUF_LIMIT", 5000)
    save(opened(plain()).run().result, tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx").stat().st_size < 5000
    assert_runs_like_plain(tmp_path / "out.onnx")


def test_weights_of_many_gigabytes_are_not_read(tmp_path):
    proto = model(
        "(int64[1] i) => (float[1,1024] y) { g = Gather(a, i) h = Gather(b, i) c = Identity(g) y = Add(c, h) }"
    )
    size = 3 << 30
    with (tmp_path / "data").open("wb") as file:
        file.write(b"1")
        file.truncate(2 * size)
    for index, name in enumerate("ab"):
        tensor = proto.graph.initializer.add(name=name, dims=[size // 4096, 1024], data_type=1, data_location=1)
        for key, value in {"location": "data", "offset": index * size, "length": size}.items():
            tensor.external_data.add(key=key, value=str(value))
    (tmp_path / "model.onnx").write_bytes(proto.SerializeToString())
    trace = Document(tmp_path / "model.onnx").run()
    assert (trace.remarks, trace.result.operator_count) == ([], 3)
    assert len(trace.result.members(trace.result.root, Role.CONSTANT)) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.onnx", b"", "is empty"),
        ("a.onnx", b"<!DOCTYPE html><html>", "not an ONNX model"),
        ("a.onnx", b"PK\x03\x04" + bytes(40), "not an ONNX model"),
        ("a.onnx", b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        ("a.onnx", b"\x08\x07", "holds no graph"),
        ("a.onnxtxt", b"g (float x) => (float y) { y = Relu(x ", "not valid ONNX text"),
        ("a.txtpb", b"graph { colour: 1 }", "not valid ONNX text"),
        ("a.onnxtxt", b"\xff\xfe<\x00", "not UTF-8"),
    ],
)
def test_wrong_files(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        Document(tmp_path / name)


@pytest.mark.parametrize("make", [control_flow, functions, plain, sparse, containers])
def test_a_damaged_file_opens_or_is_refused_in_words(make, tmp_path):
    content, random = make().SerializeToString(), np.random.default_rng(0)
    refused = 0
    for attempt in range(3000 if EXHAUSTIVE else 80):
        damaged, place = bytearray(content), random.integers(1, min(len(content), 700))
        damaged[place] = random.choice([0, 1, 2, 7, 255, damaged[place] ^ 1])
        (tmp_path / "a.onnx").write_bytes(damaged if attempt % 8 else content[:place])
        try:
            trace = Document(tmp_path / "a.onnx").run()
            assert trace.error is None or trace.error.pass_name == "read", trace.error.traceback
            save(trace.result, tmp_path / "out.onnx")
        except InputError as error:
            refused += "a.onnx" in str(error)
    assert refused >= 10
