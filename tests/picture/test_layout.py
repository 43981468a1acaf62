import random
from collections import Counter
from itertools import pairwise

import pytest

import passlens
from passlens.ir import Change, Editor, Group, Port, Role, Value
from passlens.picture.arrangement import Arrangement, Folding
from passlens.picture.comparison import Comparison, Overlay
from passlens.picture.faces import Faces
from passlens.picture.hints import Hints
from passlens.picture.items import Item
from passlens.picture.layout import Layout
from passlens.picture.scene import Kind, Side
from passlens.picture.span import Span
from passlens_app.painter import edge_path
from tests.picture.geometry import assert_sound, cards_of, connections, draw, pieces_of
from tests.support import LIGHT_NETWORKS, benchmark_model, named, toy_module

HINTS = Hints()


def random_module(rng, size):
    lines, names, scope = ["x = input", "c = const 2"], ["x"], []
    for number in range(size):
        if rng.random() < 0.12:
            scope = [*scope[: rng.randint(0, 2)], rng.choice("abcd")]
        reach = rng.choice([1, 1, 2, 3, 8, size])
        operands = [rng.choice(names[-reach:]) for _ in range(rng.choice([1, 1, 2, 3]))] + ["c"] * (rng.random() < 0.3)
        names.append("/".join([*scope, f"n{number}"]))
        lines.append(f"{names[-1]} = {rng.choice(['Add', 'Convolution', 'Relu'])} {' '.join(operands)}")
    return toy_module("\n".join([*lines, f"out = output {names[-1]}"]))


def random_span(rng, module, count):
    """Steps that bypass, insert and swap nodes. Swaps give the union of their states a cycle."""
    state, steps = module.copy(), []
    for _ in range(count):
        editor = Editor(state)
        node = rng.choice(state.members(0, Role.OPERATOR))
        source = state[node.inputs[0].node]
        if len(node.inputs) == 1 and source.op and state.use_count(source.id) == 1:
            editor.redirect(node.value(), source.value())
            editor.set_input(node, 0, source.inputs[0])
            editor.set_input(source, 0, node.value())
        elif rng.random() < 0.6:
            editor.redirect(node.value(), node.inputs[0])
            editor.remove(node)
        else:
            editor.redirect(node.value(), editor.add("New", [node.value()], beside=node).value())
        steps.append(editor.commit("rule", "why"))
    return Span(module, steps)


def edges_at(span, time):
    pairs = {(value.node, node.id) for node in span.nodes_at(time) for value in node.inputs}
    return {(source, reader) for source, reader in pairs if span.latest[source].role is not Role.CONSTANT}


@pytest.mark.parametrize("seed", range(12))
def test_every_state_of_a_span_is_drawn_whole_and_sound(seed):
    rng = random.Random(seed)
    span = random_span(rng, random_module(rng, rng.choice([25, 120, 330])), 10)
    layout = Layout(span, HINTS, Arrangement(horizontal=seed % 3 == 0))
    places = {}
    for time in (0, 4, 9):
        for side, shown in ((Side.BEFORE, time), (Side.AFTER, time + 1)):
            pieces = pieces_of(layout, side, time, time + 1)
            assert_sound(pieces, layout.horizontal)
            assert connections(pieces) == edges_at(span, shown)
            for card in cards_of(pieces):
                assert card.is_stub or places.setdefault(card.node, card.box.x) == card.box.x
    overlay = pieces_of(layout, Side.OVERLAY, 0, 10)
    assert_sound(overlay, layout.horizontal)
    assert connections(overlay) == edges_at(span, 0) | edges_at(span, 10)


@pytest.mark.parametrize("seed", range(8))
def test_folds_hold_every_node_once_and_make_no_cycle(seed):
    module = random_module(random.Random(seed), 200)
    layout = Layout(Span(module), HINTS, Arrangement(folding=Folding(1 + seed % 2)))
    assert_sound(pieces_of(layout, Side.AFTER, 0, 0))
    item_of = layout.cards.item_of
    held = [node for item in set(item_of.values()) for node in item.members or [item.node]]
    assert sorted(held) == sorted(item_of)
    for source, reader in edges_at(layout.span, 0):
        assert item_of[source] is item_of[reader] or item_of[source].row < item_of[reader].row


def test_a_scope_that_is_left_and_entered_again_is_split():
    module = toy_module("x = input; s/a = A x; s/b = B s/a; c = C s/b; s/d = D c; s/e = E s/d; y = output s/e")
    cards = cards_of(draw(Span(module), HINTS, Arrangement(folding=Folding(1)), Side.AFTER))
    assert [card.title for card in cards] == ["x", "s", "C", "s", "y"]


def test_a_folded_group_is_one_box():
    module = toy_module("x = input; a = A x; side = S x; b = B a side; y = output b")
    group = Group("NPU 1", (named(module, "a").id, named(module, "b").id))
    layout = Layout(Span(module), HINTS, Arrangement(fold_groups=True), [group])
    assert [card.title for card in cards_of(pieces_of(layout, Side.AFTER, 0, 0))] == ["x", "S", "NPU 1", "y"]


def test_a_long_edge_becomes_a_pair_of_stubs():
    chain = "".join(f"n{number + 1} = Relu n{number};" for number in range(60))
    module = toy_module(f"n0 = input; {chain} far = Add n60 n0; y = output far")
    stubs = {
        card.kind: card.node for card in cards_of(draw(Span(module), HINTS, Arrangement(), Side.AFTER)) if card.is_stub
    }
    assert stubs == {Kind.TO: named(module, "far").id, Kind.FROM: named(module, "n0").id}


def test_a_very_wide_graph_stays_narrow():
    branches = [f"b{number}" for number in range(600)]
    lines = ["x = input", *(f"{name} = Relu x" for name in branches), f"all = Concat {' '.join(branches)}"]
    pieces = draw(Span(toy_module("\n".join(lines))), HINTS, Arrangement(), Side.AFTER)
    assert_sound(pieces)
    assert max(piece.box.width for piece in pieces) < 6000, "side by side they would take 40,000"


def test_a_card_with_very_many_outputs_has_one_stub_for_their_far_readers():
    module = toy_module("x = input; split = Split x")
    editor = Editor(module)
    split = editor.update(named(module, "split"), outputs=(Port(),) * 400)
    for index in range(400):
        editor.add("Relu", [split.value(index)], beside=split)
    pieces = draw(Span(module), HINTS, Arrangement(), Side.AFTER)
    assert_sound(pieces)
    assert connections(pieces) == edges_at(Span(module), 0)
    kinds = Counter(card.kind for card in cards_of(pieces))
    assert [card.title for card in cards_of(pieces) if card.kind is Kind.TO] == [f"{kinds[Kind.FROM]} readers"]
    assert max(piece.box.width for piece in pieces) < 6000


def test_unconnected_parts_lie_below_each_other_and_not_in_a_staircase():
    module = toy_module("".join(f"x{n} = input; r{n} = Relu x{n}; y{n} = output r{n};" for n in range(200)))
    pieces = draw(Span(module), HINTS, Arrangement(), Side.AFTER)
    assert_sound(pieces)
    assert max(piece.box.width for piece in pieces) < 1000, "a row has nine cards"


def test_scopes_of_any_depth_can_be_drawn_and_folded():
    names = ["x", *(f"{'s/' * 10 * depth}n" for depth in range(1, 300))]
    module = toy_module("x = input;" + "".join(f"{name} = Relu {source};" for source, name in pairwise(names)))
    for folding, cards in ((Folding(), 300), (Folding(45), 6)):
        pieces = draw(Span(module), HINTS, Arrangement(folding=folding), Side.AFTER)
        assert len(cards_of(pieces)) == cards


@pytest.mark.parametrize("horizontal", [False, True])
@pytest.mark.parametrize("operands", ["a b", "b a", "a b c"])
def test_a_group_label_hides_no_edge_and_no_card(operands, horizontal):
    module = toy_module(f"a = input; b = input; c = input; sum = Sum {operands}; n = Neg sum; y = output n")
    overlay = Overlay([Group("Partition 1", (named(module, "sum").id,))])
    layout = Layout(Span(module), HINTS, Arrangement(horizontal=horizontal))
    piece = Comparison(layout, 0, 0, (overlay, overlay)).piece(0, Side.AFTER)
    [tag] = [card.tag_box for card in piece.cards if card.tag == "Partition 1"]
    paths = [edge_path(edge, horizontal) for edge in piece.edges]
    points = [path.pointAtPercent(share / 100).toTuple() for path in paths for share in range(101)]
    assert not any(tag.holds(*point) for point in points) and not any(tag.meets(card.box) for card in piece.cards)


def test_a_deep_chain_meets_no_recursion_limit():
    module = toy_module("n0 = input;" + "".join(f"n{number + 1} = Relu n{number};" for number in range(6000)))
    layout = Layout(Span(module), HINTS, Arrangement())
    assert layout.cards.item_of[named(module, "n6000").id].row == len(layout.rows) - 2


def test_a_cycle_and_an_empty_graph_can_be_drawn():
    module = toy_module("x = input; a = A x; b = B a")
    editor = Editor(module)
    editor.set_input(named(module, "a"), 1, Value(named(module, "b").id))
    editor.set_input(named(module, "b"), 1, Value(named(module, "b").id))
    pieces = draw(Span(module), HINTS, Arrangement(), Side.AFTER)
    assert connections(pieces) == edges_at(Span(module), 0)
    assert draw(Span(toy_module("")), HINTS, Arrangement(), Side.AFTER) == []


@pytest.mark.parametrize("model", [*LIGHT_NETWORKS, "minilm", "kokoro", "piper"], ids=lambda m: getattr(m, "stem", m))
def test_real_models_have_no_overlap_and_no_edge_through_a_card(model):
    document = passlens.Document(benchmark_model(model) if isinstance(model, str) else model, mapped=True)
    hints, trace = document.dialect.hints, document.run()
    assert_sound(draw(Span(document.module), hints, Arrangement(), Side.AFTER))
    assert_sound(draw(Span(document.module, trace.steps), hints, Arrangement(), Side.AFTER))


def test_a_wide_node_has_every_wire_and_room_for_every_cell_while_its_operands_are_replaced():
    names = [f"n{number}" for number in range(80)]
    lines = ["x = input", "c = const 2", *(f"{name} = Relu x" for name in names), f"sum = Sum {' '.join(names)}"]
    module = toy_module("\n".join([*lines, "out = output sum"]))
    state, steps = module.copy(), []
    for name, replacement in (("n3", "x"), ("n40", "c"), ("n79", "n0")):
        editor = Editor(state)
        editor.redirect(named(state, name).value(), named(state, replacement).value())
        steps.append(editor.commit("rule", "why"))
    span = Span(module, steps)
    wide = span.latest[named(module, "sum").id]
    assert set(span.operands(wide)) == {value for version in span.versions(wide) for value in version.inputs}
    assert [moved for _, moved in span.news(wide)] == [None, [3], [40], [79]]
    for version in span.versions(wide):
        assert {value for value in span.operands(wide) if span.reads(version, value)} == set(version.inputs)
    faces, item = Faces(span, HINTS), Item(Kind.NODE, wide.id)
    faces.measure(item)
    assert (item.width, item.height) == faces.size(item, wide, tuple(each for each, _ in faces.entries(item, wide, 3)))


@pytest.mark.parametrize("width", [5, 100])
def test_a_card_changes_with_one_of_its_constants_however_wide_it_is(width):
    names = [f"c{number}" for number in range(width)]
    module = toy_module("\n".join([*(f"{name} = const 1" for name in names), f"sum = Sum {' '.join(names)}"]))
    state, steps = module.copy(), []
    for name, fields in (("c3", {"attrs": {"value": 2}}), ("c4", {"name": "renamed"})):
        editor = Editor(state)
        editor.update(named(state, name), **fields)
        steps.append(editor.commit("rule", "why"))
    layout, wide = Layout(Span(module, steps), HINTS, Arrangement()), named(module, "sum").id
    changes = [Comparison(layout, time, time + 1, (Overlay(), Overlay())).change_of(wide) for time in (0, 1)]
    assert changes == [Change.CHANGED, Change.ANNOTATED]
