import pickle
from itertools import combinations

import onnx
import pytest
from msgspec.structs import replace

from passlens.debugger import exporting
from passlens.debugger.difference import Pair
from passlens.debugger.document import Document
from passlens.debugger.examples import examples
from passlens.debugger.messages import NodeName, Note
from passlens.debugger.session import Session
from passlens.debugger.timeline import ORIGINAL, WHOLE, Timeline, position_of
from passlens.ir import Change
from passlens.picture.arrangement import Arrangement
from passlens.picture.metrics import text_width
from passlens.picture.scene import Box, Side
from passlens.picture.sheets import legend
from passlens.picture.sheets.composing import BODY, compose, wrapped
from passlens.picture.sheets.paging import pages
from passlens.picture.sheets.request import SIDES, Extent, Request, Room
from passlens.picture.sheets.sheet import moved, solid_boxes
from tests.exports.reading import CNN, save_chain
from tests.support import LIGHT_NETWORKS


class Run:
    def __init__(self, path, document=None, **pipeline):
        document = document or Document(path)
        self.session, summary = Session.finished(document, document.configure(**pipeline))
        self.timeline = Timeline(summary)

    def story(self, at=ORIGINAL, step=None, notes=(), horizontal=False, **request):
        position = self.timeline.named(at, step) if isinstance(at, str) else at
        view = replace(self.timeline.view(position, Arrangement(horizontal=horizontal)), notes=notes)
        return exporting.story(self.session, view, position, Request(**request))


@pytest.fixture(scope="module")
def cnn():
    return Run(CNN)


def cards(pane):
    return [card for piece in pane.pieces for card in piece.cards if not card.ghost]


def titles(pane):
    return [card.title for card in cards(pane)]


def said(phrases):
    return " ".join(text for text, _ in phrases)


def inside(box, outer):
    return outer.grown(0.01).holds(box.x, box.y) and outer.grown(0.01).holds(box.right, box.bottom)


def assert_uncropped(sheet):
    boxes = [words.box for words in sheet.words]
    for panel in sheet.panels:
        boxes.append(moved(panel.pane.region, *panel.shift))
        assert all(inside(box, panel.pane.region) for piece in panel.pane.pieces for box in solid_boxes(piece))
    assert all(inside(box, sheet.box) for box in boxes)
    assert not any(one.grown(-2.5).meets(other.grown(-2.5)) for one, other in combinations(boxes, 2))


def test_a_change_that_repeats_is_shown_once():
    [resnet] = [path for path in LIGHT_NETWORKS if "resnet50" in path.name]
    run = Run(resnet)
    assert [figure.count for figure in run.story("merge-constants").figures] == [17]
    story = run.story("fuse-conv-bn")
    [figure] = story.figures
    assert figure.count == 53
    assert [titles(pane)[1:] for pane in figure.panes] == [["Conv", "BatchNormalization", "Relu"], ["Conv", "Relu"]]
    assert story.title == "light_resnet50.onnx · fuse-conv-bn · 53 steps"
    assert "−53 removed ~53 changed" in said(story.counts)
    assert "× 53" in [words.text for words in compose(story).words]


def test_different_changes_are_told_apart_whatever_their_neighbours(tmp_path):
    chain = ["Relu", "Identity", "Neg", "Identity", "Abs", "Dropout", "Tanh", "Identity", "Relu"]
    story = Run(save_chain(tmp_path / "m.onnx", chain), passes=["eliminate-identity"]).story("eliminate-identity")
    removed = [[card.title for card in cards(each.panes[0]) if card.change is Change.REMOVED] for each in story.figures]
    assert list(zip(removed, (figure.count for figure in story.figures), strict=True)) == [
        (["Identity"], 3),
        (["Dropout"], 1),
    ]


def test_inferred_changes_repeat_too(tmp_path):
    kept = ["Relu", "Neg", "Abs", "Tanh", "Exp", "Cos", "Sin", "Log", "Erf"]
    longer = [op for place, each in enumerate(kept) for op in [each, "Identity"][: 1 + (place % 3 == 1)]]
    a = save_chain(
        tmp_path / "a.onnx", longer, [f"{op}{place * (op == 'Identity')}" for place, op in enumerate(longer)]
    )
    b = save_chain(tmp_path / "b.onnx", kept, [f"{op}0" for op in kept])
    story = Run(a, Pair(a, b)).story(WHOLE)
    assert story.title.startswith("a.onnx and b.onnx")
    assert story.figures[0].count == 3


def test_a_rewired_reader_comes_with_what_it_now_reads(tmp_path):
    a = save_chain(tmp_path / "a.onnx", ["Relu", "Neg", "Abs", "Cos", "Tanh"])
    model = onnx.load(a)
    model.graph.node.append(onnx.helper.make_node("Add", ["v3", "v4"], ["sum"], "sum"))
    model.graph.output[0].name = "sum"
    onnx.save(model, a)
    model.graph.node[-1].input[1] = "v0"
    del model.graph.node[-2]
    onnx.save(model, tmp_path / "b.onnx")
    [figure] = Run(a, Pair(a, tmp_path / "b.onnx")).story(WHOLE).figures
    assert sorted(titles(figure.panes[1])) == ["Add", "Cos", "Relu"]


def test_kinds_without_room_are_counted_in_the_footnotes(tmp_path):
    ops = ["Relu", "Neg", "Abs", "Tanh", "Exp", "Cos", "Sin", "Log", "Erf", "Sqrt", "Floor", "Ceil", "Sign", "Round"]
    model = onnx.load(save_chain(tmp_path / "m.onnx", ["Relu"]))
    model.graph.node.extend(onnx.helper.make_node(op, ["x"], [f"unused{op}"]) for op in ops)
    onnx.save(model, tmp_path / "m.onnx")
    story = Run(tmp_path / "m.onnx", passes=["eliminate-dead-code"]).story("eliminate-dead-code")
    assert len(story.figures) == 8
    assert story.footnotes[0][0] == "Not drawn: 6 rarer changes, of 6 kinds."


def test_the_whole_pipeline_is_told_step_by_step(cnn):
    figures = cnn.story(WHOLE).figures
    assert all(figure.panes for figure in figures)
    assert {("infer-shapes", 35), ("conv-bn", 6), ("fold-constant", 1)} <= {(f.heading, f.count) for f in figures}


def test_one_step_is_drawn_alone(cnn):
    story = cnn.story("fuse-conv-bn", 2)
    [figure] = story.figures
    assert (figure.count, story.title) == (1, "cnn.onnx · fuse-conv-bn · step 2 of 6")
    assert "/block1/a/bn/BatchNormalization" in said(figure.remarks)


@pytest.mark.parametrize(
    ("sides", "norms"), [("side-by-side", [6, 0]), ("overlay", [6]), ("before", [6]), ("after", [0])]
)
def test_every_change_on_each_side(cnn, sides, norms):
    [figure] = cnn.story("fuse-conv-bn", extent=Extent.CHANGES, sides=SIDES[sides]).figures
    assert [titles(pane).count("BatchNormalization") for pane in figure.panes] == norms
    assert "Gemm" not in titles(figure.panes[0])


def test_the_selection_comes_with_its_neighbours(cnn):
    [figure] = cnn.story(extent=Extent.SELECTION, selection=NodeName("/stem/conv/Conv")).figures
    assert titles(figure.panes[0]) == ["image", "Conv", "BatchNormalization"]


@pytest.mark.parametrize("horizontal", [False, True])
def test_a_view_takes_in_whole_all_that_it_touches(cnn, horizontal):
    every = cards(cnn.story(extent=Extent.GRAPH, horizontal=horizontal).figures[0].panes[0])
    for start in range(0, 1200, 97):
        region = Box(start, -20, 233, 150) if horizontal else Box(-20, start, 150, 233)
        story = cnn.story(extent=Extent.VIEW, region=region, horizontal=horizontal)
        drawn = {card.node for figure in story.figures for card in cards(figure.panes[0])}
        assert {card.node for card in every if card.box.meets(region)} <= drawn
        assert len(drawn) < len(every) / 2
        assert_uncropped(compose(story))


def test_every_note_appears_once(cnn):
    notes = (Note(NodeName("/block1/a/conv/Conv"), "on the second"), Note(NodeName("/head/Gather"), "elsewhere"))
    story = cnn.story("fuse-conv-bn", notes=notes)
    [figure] = story.figures
    assert [note.lines for pane in figure.panes for piece in pane.pieces for note in piece.notes] == [
        ("on the second",)
    ]
    assert "step 2" in said(figure.remarks)
    assert said(story.footnotes) == "Note 2, on /head/Gather (not drawn): elsewhere"
    assert_uncropped(compose(story))


def test_the_legend_has_only_what_is_drawn(cnn):
    def keys(story):
        return {text for row in legend.keys(story.figures) for _, text in row}

    assert {"removed", "changed", "Conv"} <= keys(cnn.story("fuse-conv-bn"))
    assert "added" not in keys(cnn.story("fuse-conv-bn"))
    assert "removed" not in keys(cnn.story("fuse-conv-bn", sides=(Side.AFTER,)))


def test_a_graph_without_room_is_folded_or_else_cut_short(tmp_path):
    scoped = Run(save_chain(tmp_path / "a.onnx", ["Relu"] * 120, [f"/l{n // 30}/r{n}" for n in range(120)]), passes=[])
    flat = Run(save_chain(tmp_path / "b.onnx", ["Relu"] * 120), passes=[])
    for run, words in ((scoped, "scopes are folded from depth 1"), (flat, "this is its start")):
        story = run.story(extent=Extent.GRAPH, room=Room(2500, 1e8))
        assert words in said(story.remarks)
        assert 300 < compose(story).height <= 2500


def test_pages_are_cut_between_cards(cnn):
    sheet = compose(cnn.story(extent=Extent.GRAPH))
    found = pages(sheet, 700)
    assert sum(page.height for page in found) == pytest.approx(sheet.height)
    assert all(page.height <= 700 for page in found)
    boxes = [moved(box, *p.shift) for p in sheet.panels for piece in p.pane.pieces for box in solid_boxes(piece)]
    assert all(any(inside(box, page) for page in found) for box in boxes)


def test_wrapping_loses_no_letter():
    text = f"a short word, {'long' * 60} and 图{'图' * 40}"
    lines = list(wrapped(text, BODY, 120))
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(text_width(line, BODY) <= 120.01 for line in lines)


@pytest.mark.parametrize("example", examples(), ids=lambda example: example.name)
def test_no_picture_of_an_example_is_cropped_or_overlaps(example):
    run = Run(example.path, **example.pipeline)
    for position in (ORIGINAL, WHOLE, *(position_of(row) for row in run.timeline.summary.rows if row.steps)):
        for extent, horizontal in ((Extent.SUMMARY, False), (Extent.CHANGES, True)):
            story = run.story(position, extent=extent, horizontal=horizontal)
            assert story.figures or extent is Extent.CHANGES
            findings = [text for text, _ in story.footnotes if text.startswith(("!", "?"))]
            assert len(findings) == len(set(findings))
            assert_uncropped(pickle.loads(pickle.dumps(compose(story))))


@pytest.mark.parametrize("width", [10, 200])
def test_equal_rewrites_that_feed_one_node_are_one_figure_however_wide_it_is(width, tmp_path):
    ops = ["Identity", "Dropout"] * (width // 2)
    lines = [f"r{n} = Elu<alpha = {n + 1}.0>(x) v{n} = {op}(r{n})" for n, op in enumerate(ops)]
    joined = f"y = Sum({', '.join(f'v{n}' for n in range(width))})"
    head = '<ir_version: 8, opset_import: ["": 17]> g (float[4] x) => (float[4] y)'
    (path := tmp_path / "fan.onnxtxt").write_text(f"{head} {{ {' '.join(lines)} {joined} }}")
    figures = Run(path).story(WHOLE).figures
    removals = [figure for figure in figures if {*titles(figure.panes[0])} & {*ops}]
    assert [figure.count for figure in removals if figure.count == width // 2] == [width // 2] * 2
    assert all("Sum" in titles(figure.panes[-1]) for figure in removals if figure.count == width // 2)
