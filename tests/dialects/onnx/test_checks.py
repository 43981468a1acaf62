import onnx
import pytest

from passlens.dialects.onnx.analysis import constant_value, infer_types
from passlens.ir import Role
from tests.dialects.onnx.helpers import model, opened, rewrite


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("[bad] y = Relu(x, x)", "input size 2"),
        ("[bad] y = Relu<colour=1>(x)", "colour"),
        ("[bad] y = LeakyRelu<alpha=1>(x)", "Mismatched attribute type"),
        ("[bad] y = LeakyRelu<alpha=1.0, alpha=2.0>(x)", "multiple times"),
        ("[bad] y = Concat(x)", "axis"),
        ("[bad] y = Gelu(x)", "No Op registered for Gelu"),
        ("[bad] y = other.Thing(x)", "No opset import"),
        ("[bad] y = Add(x, ints)", "inconsistent type"),
        ("r = Relu(x) [bad] a = Add(r, three) y = Neg(a)", "Incompatible dimensions"),
        ("[bad] y = Cast<to=7>(x)", "declared as float32"),
        ("[bad] y = Concat<axis=0>(x, x)", "declared as float32[2], but it is float32[4]"),
        ("[bad] y = Neg(nothing)", "nothing defines it"),
        ("[bad] y = Neg(r) r = Relu(x)", "before the node that makes it"),
        ("y = Neg(x) [bad] y = Relu(x)", "defined twice"),
        ("[bad] a = Neg(y) y = Relu(a)", "cycle"),
        ("[bad] r = Range(ints, ints, ints) y = Neg(x)", "scalars"),
        (
            """[bad] y = If<then_branch = a () => (float[2] t) { t = Neg(x) }, else_branch = b ()
            => (int64[1] e) { e = Neg(ints) }>(c)""",
            "float32 on one path",
        ),
        (
            """y = If<then_branch = a () => (float[2] t) { [bad] t = Neg(x, x) }, else_branch = b ()
            => (float[2] e) { e = Neg(x) }>(c)""",
            "input size 2",
        ),
        (
            """r = Abs(x) y = If<then_branch = a () => (float[2] r) { [bad] r = Neg(x) }, else_branch = b ()
            => (float[2] e) { e = Neg(x) }>(c)""",
            "outer graph",
        ),
    ],
)
def test_each_error_is_on_its_node(body, words):
    proto = model(f"(float[2] x, bool c) => (float[2] y) {{ {body} }}", ints=[1], three=(3,))
    with pytest.raises((onnx.checker.ValidationError, onnx.shape_inference.InferenceError)):
        onnx.checker.check_model(proto, full_check=True)
    document = opened(proto)
    [remark] = document.remarks
    assert document.module[remark.node].name == "bad"
    assert words in remark.message
    error = document.run().error
    assert error is None or error.pass_name == "read"


@pytest.mark.parametrize("size", [3, 3000])
def test_data_that_does_not_fit_its_shape(size):
    proto = model("(float x) => (float[?] y) { n = Neg(w) y = Add(x, n) }", w=(size,))
    proto.graph.initializer[0].dims[0] += 1
    document = opened(proto)
    assert [document.module[remark.node].name for remark in document.remarks] == ["w"]
    assert rewrite(proto).ops == "Neg Add"


def test_faults_of_the_model_as_a_whole():
    proto = model("(float[] x) => (float[2] y) { y = Neg(x) }", ir=99)
    proto.graph.name = ""
    messages = " ".join(remark.message for remark in opened(proto).remarks)
    assert all(words in messages for words in ("ir_version", "no name", "declares no shape"))


def test_any_state_can_be_checked():
    document = opened(model("(float[2] x) => (float[2] y) <float[3] r> { r = Relu(x) y = Neg(r) }"))
    trace = document.run()
    assert [len(document.dialect.check(state)) for state in (trace.result, trace.original)] == [0, 1]


def by_name(module):
    nodes = [node for node in module.nodes.values() if node.role is not Role.OUTPUT]
    return {port.name: node.value(index) for node in nodes for index, port in enumerate(node.outputs)}


def test_types_follow_sizes_calls_and_declarations():
    text = """(float[N,L,6] x) => (float[?,?] y) <float[8,4] odd> {
        s = Shape(x) front = Slice(s, zero, two) target = Concat<axis=0>(front, rest) heads = Reshape(x, target)
        padded = Pad(x, pads) called = local.Swap(heads) odd = custom.Odd(x) y = Transpose(odd) }
        <domain: "local", opset_import: ["" : 17]> Swap (a) => (b) { b = Transpose(a) }"""
    module = opened(model(text, zero=[0], two=[2], rest=[2, 3], pads=[0, 1, 0, 0, 1, 0])).module
    types, values = infer_types(module), by_name(module)
    found = [str(types[values[name]]).removeprefix("float32") for name in ("heads", "padded", "called", "y")]
    assert found == ["[N×L×2×3]", "[N×L+2×6]", "[3×2×L×N]", "[4×8]"]
    assert module.steps_applied == 0
    assert module.type_of(values["heads"]) is None


def test_constant_values():
    text = """(float[N,4] x, float[1] given) => (float[?,?] y) {
        s = Shape(x) width = Gather(s, one) t = Transpose(w) n = Neg(t) r = RandomNormalLike(w)
        g = Neg(given) y = Neg(x) }"""
    module = opened(model(text, one=1, w=(30, 40), given=(1,))).module
    found = {name: constant_value(module, value) for name, value in by_name(module).items()}
    assert found["width"].array() == 4
    assert (found["n"].array() == -found["w"].array().T).all()
    assert [found[name] for name in ("x", "s", "r", "g", "y")] == [None] * 5
