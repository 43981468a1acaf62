import io
import random
import zipfile

import numpy as np
import pytest

from passlens import InputError
from passlens.debugger.verifying import Verdict, verify
from passlens.dialects.onnx.verify.inputs import given_inputs
from passlens.dialects.onnx.verify.sampling import Sampler
from passlens.ir import Role
from tests.dialects.onnx.helpers import execute, model, opened
from tests.dialects.onnx.verify.planting import blamed, bypass, floats, traced

PAIR = "(float[n, 2] image, int64[1] k) => (float[n, 2] y) { f = Cast<to = 1>(k) y = Add(image, f) }"
GOOD = {"image": np.ones((3, 2), np.float32), "k": np.array([1])}


def sampled(text, seed=0, **weights):
    return next(Sampler(opened(model(text, **weights)).module, seed).candidates())


def test_seeded_inputs_make_sense():
    text = """(int64[batch, seq] ids, int64[batch, seq] attention_mask, int64[batch] lengths, float[1] speed,
            float[batch, 4] x, float[batch, past] cache, float[batch, "past + seq"] both) => (float[n] y) {
        flat = Flatten(ids) e = Gather(table, flat) s = Squeeze(speed) y = Range(zero, s, step) }"""
    weights = {"table": (5, 3), "zero": 0.0, "step": 0.1}
    feeds = sampled(text, **weights)
    assert set(feeds["ids"].ravel()) == {0, 1, 2, 3, 4}
    assert set(feeds["attention_mask"].ravel()) == {0, 1}
    assert feeds["lengths"].max() == feeds["ids"].shape[1] == 12
    assert feeds["speed"] > 0.5
    assert feeds["x"].min() < 0 < feeds["x"].max()
    assert feeds["both"].shape == (2, 12 + feeds["cache"].shape[1])
    assert (sampled(text, **weights)["x"] == feeds["x"]).all()
    assert (sampled(text, 1, **weights)["x"] != feeds["x"]).all()


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("(float[40] x) => (float[1] y) { a = Log(x) b = Neg(a) y = ReduceSum(b) }", {}),
        ("(float[n, 1, h, w] x) => (float[n, 1, p, q] y) { b = Neg(x) y = Conv(b, k) }", {"k": (1, 1, 20, 20)}),
        ("(float[a] x, float[c] z) => (float[a] y) { b = Neg(x) y = Add(b, z) }", {}),
        ("(float[5, 7] x, int64[2] to) => (float[p, q] y) { b = Neg(x) y = Reshape(b, to) }", {}),
        ("(string[3] s, uint8[3] u) => (float[3] y) { a = Cast<to = 1>(u) b = Neg(a) y = Identity(b) }", {}),
    ],
    ids=["only NaN", "too small", "sizes that must agree", "a target shape", "strings"],
)
def test_other_inputs_are_tried_where_the_first_do_not_do(text, weights):
    assert blamed(traced(text, [bypass("b")], **weights)) == ("p1", 1)


@pytest.mark.parametrize(
    ("inputs", "shape", "call"),
    [
        ("float[n, 3] x, int32 axis", "n, 3", "y = CumSum(x, axis)"),
        ("float[3, 1] x, int64[1] axes", "3", "y = Squeeze(x, axes)"),
        ("float[3] x, int64[2] axes", "a, b, c", "y = Unsqueeze(x, axes)"),
        ("float[2, n] x, int64[2] parts", "2, a", "y, z = Split<axis = 1>(x, parts)"),
        ("float[1, 3] x, int64[4] pads", "a, b", 'y = Pad<mode = "reflect">(x, pads)'),
        ("float[1, 2, 4, 4] x, float[4] scales", "a, b, c, d", 'y = Resize<mode = "cubic">(x, , scales)'),
        ("int64[3] x, float depth, float[2] values", "3, a", "y = OneHot(x, depth, values)"),
        (
            "float[1, 9, 4] x, int64[2] image, int64[2] block",
            "1, 1, 5, 5",
            "y = Col2Im<strides = [2, 2]>(x, image, block)",
        ),
    ],
)
def test_inputs_that_are_parameters_suit_their_operator(inputs, shape, call):
    proto = model(f"({inputs}) => (float[{shape}] y) {{ {call} }}", 18)
    assert execute(proto, next(Sampler(opened(proto).module, 0).candidates()))[0].size


def test_inputs_follow_the_shapes_that_were_asked_for():
    document = opened(model(PAIR))
    trace = document.run(document.configure(shapes={"image": (7, 2)}))
    found = verify(trace)
    assert (found.outcome, "image float32[7×2]" in found.inputs) == (Verdict.EQUAL, True)
    with pytest.raises(InputError, match="axis 0 differs"):
        verify(trace, GOOD)


def test_a_default_is_kept_unless_it_is_given():
    text = "(float[2] x, float[2] w) => (float[2] y) { y = Mul(x, w) }"
    trace = traced(text, [bypass("y")], w=[1.0, 1.0])
    assert verify(trace).outcome is Verdict.EQUAL
    assert blamed(trace, {"x": floats(1, 2), "w": floats(3, 4)}) == ("p1", 1)


def test_results_that_cannot_show_a_difference_are_pointed_out():
    trace = traced("(float[1] x) => (float[1] y) { a = Identity(x) y = Sqrt(a) }", [bypass("a")])
    assert "proves little" in verify(trace, {"x": floats(-1)}).message


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({**GOOD, "imag": 1}, "Unknown input 'imag'. Did you mean 'image'"),
        ({"image": GOOD["image"]}, r"no array for the input 'k', which is int64\[1\]"),
        ({**GOOD, "image": np.ones((3, 2))}, r"'image' must be float32\[n×2\], and this is float64\[3×2\]"),
        ({**GOOD, "image": floats(1, 2)}, "it has 1 axis, not 2"),
        ({**GOOD, "k": np.array([1, 2])}, "axis 0 differs"),
        ({**GOOD, "k": np.array([{}], object)}, "'k' holds Python objects"),
    ],
)
def test_unfit_arrays_are_refused(arrays, words, tmp_path):
    np.savez(tmp_path / "in.npz", **arrays)
    with pytest.raises(InputError, match=rf"in\.npz: .*{words}"):
        verify(traced(PAIR), tmp_path / "in.npz")


def test_unfit_files_are_refused(tmp_path):
    trace, path = traced(PAIR), tmp_path / "in.npz"
    with pytest.raises(InputError, match="Cannot read"):
        verify(trace, path)
    np.savez_compressed(path, **GOOD)
    whole = path.read_bytes()
    path.write_bytes(b"")
    with pytest.raises(InputError, match=r"in\.npz is empty"):
        verify(trace, path)
    for content in (b"text", whole[:100], whole[:70] + bytes(20) + whole[90:]):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"in\.npz is (not an \.npz file|damaged)"):
            verify(trace, path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("notes.txt", "some words in it")
    with pytest.raises(InputError, match=r"'notes\.txt' is not a whole NumPy array"):
        verify(trace, path)


def test_any_byte_order_and_layout_is_read(tmp_path):
    image = np.asfortranarray(np.arange(6).reshape(3, 2).astype(">f4"))
    np.savez(tmp_path / "in.npz", image=image, k=np.array([1]))
    found = verify(traced(PAIR, [bypass("y", to="f")]), tmp_path / "in.npz")
    assert found.inputs == "in.npz: image float32[3×2], k int64[1]"
    found = verify(traced(PAIR, [bypass("f", to="image")]), tmp_path / "in.npz")
    assert "at [2, 1] it is 10.0, not 6.0" in found.message


@pytest.mark.parametrize("part", ["archive", "header"])
def test_any_damage_to_an_npz_file_is_told_plainly(part, tmp_path):
    path, chance, refused = tmp_path / "x.npz", random.Random(0), 0
    module = opened(model("(float[2] x) => (float[2] y) { y = Neg(x) }")).module
    whole = io.BytesIO()
    np.savez(whole, é=floats(1, 2)) if part == "archive" else np.save(whole, floats(1, 2))
    for _ in range(400):
        damaged = bytearray(whole.getvalue())
        damaged[chance.randrange(len(damaged))] = chance.choice(b"'({[,0\xff")
        if part == "archive":
            path.write_bytes(damaged)
        else:
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("x.npy", bytes(damaged))
        try:
            given_inputs(path, module.members(module.root, Role.INPUT))
        except InputError as error:
            refused += str(path) in str(error)
    assert refused > 200
