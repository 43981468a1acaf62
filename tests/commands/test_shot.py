import shutil

import pytest
from PySide6.QtGui import QImage

from passlens.debugger.examples import examples
from passlens.debugger.messages import Mode, Position
from passlens.debugger.workspace import Place
from passlens.passes import Config
from passlens_resources import EXAMPLES
from tests.exports.reading import (
    CNN,
    FAILING_PLUGIN,
    options_of,
    pdf_text,
    pixels,
    save_awkward,
    save_chain,
    save_workspace,
    svg_texts,
)
from tests.support import AWKWARD_NAME, passlens_command, run_process

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.fixture
def shot(tmp_path):
    def texts(*arguments, status=0):
        outcome = passlens_command("shot", *arguments, "-o", tmp_path / "out.svg")
        assert outcome.status == status, outcome.err
        return svg_texts(tmp_path / "out.svg")

    return texts


@pytest.mark.parametrize("example", examples(), ids=lambda example: example.name)
def test_every_example_in_every_format(example, tmp_path):
    for suffix, start in (("PNG", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")):
        out = tmp_path / f"out.{suffix}"
        options = ["--pass", example.show_pass or "all", "--scale", 0.5, *options_of(example)]
        assert passlens_command("shot", example.path, "-o", out, *options).status == 0
        assert out.read_bytes().startswith(start)
    assert svg_texts(tmp_path / "out.svg")[0]


def test_by_default_it_draws_the_original_graph(shot):
    texts = shot(CNN)
    assert {"cnn.onnx · original graph", "36 nodes"} <= set(texts)
    assert texts.count("Conv") >= 6


def test_what_each_option_shows(shot):
    def norms(*options):
        return shot(CNN, "--pass", "fuse-conv-bn", *options).count("BatchNormalization") - 1

    assert "× 6" in shot(CNN, "--pass", "fuse-conv-bn")
    assert [norms(), norms("--step", 3), norms("--changes-only"), norms("--show", "graph", "--step", 3)] == [1, 1, 6, 7]
    assert norms("--select", "/stem/conv/Conv", "--view", "overlay") == 1
    assert "Before" not in shot(CNN, "--pass", "fuse-conv-bn", "--view", "after")
    assert "Scopes are folded from depth 1." in shot(CNN, "--fold", 1)


def test_inner_graphs_are_drawn_too(shot):
    assert {"choose: then_branch", "repeat: body", "Sigmoid"} <= set(shot(EXAMPLES / "branches.onnxtxt"))


def test_a_pass_that_changed_nothing_says_so(shot):
    assert any("It changed nothing." in text for text in shot(CNN, "--pass", "fuse-pad"))


def test_a_target_tints_and_its_failures_are_spelt_out(shot):
    texts = shot(EXAMPLES / "npu-segments.onnxtxt", "--target", "dpico")
    assert "Partition 2" in texts
    assert any("/context/Conv" in text and "dilations" in text for text in texts)


def test_names_are_text(shot, tmp_path):
    model = save_awkward(tmp_path / "m.onnx")
    texts = shot(model, "--pass", "eliminate-identity")
    assert {AWKWARD_NAME, f"At {AWKWARD_NAME}"} <= set(texts)
    passlens_command("shot", model, "-o", tmp_path / "m.pdf")
    assert AWKWARD_NAME.removesuffix(" 图") in pdf_text(tmp_path / "m.pdf")


def test_characters_that_xml_forbids_leave_it_well_formed(shot, tmp_path):
    name = "a\x01\x1b]]>&amp;\uffff\nb"
    model = save_awkward(tmp_path / "m & n.onnx", name)
    workspace = save_workspace(tmp_path / "w.passlens", model, {"relu": name})
    assert any("]]>&amp;" in text for text in shot(workspace, "--pass", "eliminate-identity"))


def test_a_workspace_gives_its_config_place_target_and_notes(shot, tmp_path):
    config = Config.from_json({"passes": [{"name": "fuse-conv-bn"}]}, "test")
    place = Place(Position("fuse-conv-bn", 0, 0), Mode.OVERLAY)
    path = save_workspace(tmp_path / "w.passlens", CNN, {"/stem/conv/Conv": "Look here"}, place, "dpico", config=config)
    texts = shot(path)
    assert {"cnn.onnx · fuse-conv-bn · step 1 of 6", "36 nodes before, 35 after", "Look here"} <= set(texts)
    assert {"Before and after", "Partition 1"} <= set(texts)


def test_the_plugins_of_a_workspace_are_not_run(tmp_path):
    (tmp_path / "p.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    path = save_workspace(tmp_path / "w.passlens", CNN, plugins=(str(tmp_path / "p.py"),))
    outcome = passlens_command("shot", path, "-o", tmp_path / "out.svg")
    assert (outcome.status, "--plugin" in outcome.err, (tmp_path / "ran").exists()) == (0, True, False)


def test_a_failure_is_drawn_up_to_there(shot, tmp_path):
    (tmp_path / "p.py").write_text(FAILING_PLUGIN)
    texts = shot(CNN, "--plugin", tmp_path / "p.py", "--pass", "fuse-conv-bn", status=1)
    assert any("explode failed" in text and "it <went> wrong" in text for text in texts)
    assert "Dropout" in shot(CNN, "--plugin", tmp_path / "p.py", "--pass", "eliminate-identity", status=1)


def test_only_what_was_asked_for_is_refused_as_too_large(tmp_path):
    model, out = save_chain(tmp_path / "m.onnx", ["Relu", "Neg"] * 500), tmp_path / "out.png"
    for explicit in (["--scale", 1], ["--show", "graph"]):
        outcome = passlens_command("shot", model, "-o", out, *explicit)
        assert (outcome.status, "Use SVG" in outcome.err, out.exists()) == (2, True, False)
    assert passlens_command("shot", model, "-o", out).status == 0
    assert QImage(str(out)).height() > 1000


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-o", "out.gif"], ".png, .svg or .pdf"),
        (["-o", "nowhere/out.png"], "no folder"),
        (["--pass", "fuse-conv"], "Did you mean 'fuse-conv-bn'"),
        (["--pass", "fuse-conv-bn", "--step", "7"], "no step 7"),
        (["--pass", "convert-opset"], "did not run"),
        (["--select", "/stem/Rel"], "Did you mean '/stem/Relu'"),
        (["--show", "selection"], "No node is selected"),
        (["--show", "changes"], "needs --pass"),
        (["--scale", "0"], "--scale"),
        (["--scale", "nan"], "--scale"),
        (["--target", "dpic"], "dpico"),
        (["--force-on", "x"], "--target"),
        (["--target", "dpico", "--force-op-on", "Cnv"], "Conv"),
    ],
)
def test_bad_usage(options, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = passlens_command("shot", CNN, "-o", "out.png", *options)
    assert (outcome.status, words in outcome.err, list(tmp_path.iterdir())) == (2, True, []), outcome.err


def test_an_input_is_never_overwritten(tmp_path):
    model = shutil.copy(CNN, tmp_path / "m.onnx")
    (tmp_path / "out.svg").symlink_to(model)
    outcome = passlens_command("shot", model, "-o", tmp_path / "out.svg")
    assert (outcome.status, "is an input" in outcome.err) == (2, True)


def test_the_same_bytes_and_letters_with_no_display_and_no_fonts(tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    bare = {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf"), "QT_QPA_PLATFORM": "xcb", "DISPLAY": "none"}
    for suffix in ("svg", "png"):
        arguments = ["shot", CNN, "--pass", "all", "-o"]
        assert passlens_command(*arguments, tmp_path / f"here.{suffix}").status == 0
        outcome = run_process(*arguments, tmp_path / f"there.{suffix}", PYTHONHASHSEED="7", **bare)
        assert (outcome.status, outcome.err) == (0, "")
    assert (tmp_path / "here.svg").read_bytes() == (tmp_path / "there.svg").read_bytes()
    here, there = (pixels(QImage(str(tmp_path / f"{name}.png"))) for name in ("here", "there"))
    assert (here != there).mean() < 0.001
