import pickle
import random
import tracemalloc

import pytest

import passlens
from passlens.ir import Editor, Value
from passlens.ir.long_tuple import LongTuple
from passlens.ir.operands import moved_operands
from passlens.passes.lineage import Lineage
from tests.support import named, toy_module


def fan(count):
    names = [f"n{number}" for number in range(count)]
    return toy_module("\n".join(["x = input", *(f"{name} = Relu x" for name in names), f"sum = Sum {' '.join(names)}"]))


@pytest.mark.parametrize("length", [1, 31, 32, 33, 1024, 1025, 2500])
def test_a_long_tuple_behaves_as_the_tuple_of_its_items(length):
    chance = random.Random(length)
    first = plain = tuple(range(length))
    start = long = LongTuple(plain)
    for _ in range(30):
        index, item = chance.randrange(-length, length), chance.choice([None, *plain[:3], "new"])
        long, edited = long.with_item(index, item), list(plain)
        edited[index] = item
        plain = tuple(edited)
        part = slice(*(chance.choice([None, chance.randint(-length, length) or 1]) for _ in range(3)))
        assert (len(long), long[index], long[part], list(long)) == (length, item, plain[part], edited)
        assert long == plain == long == LongTuple(plain) == pickle.loads(pickle.dumps(long))
        assert (long != start) == (long != first) == (plain != first) and long != edited and long != plain[1:]
        assert {plain: 1}[long] and repr(long) == repr(plain)
        assert ("new" in long) == ("new" in plain)
        assert (long.index(item), long.count(item)) == (plain.index(item), plain.count(item))
        assert (0,) + long + (1,) == (0, *plain, 1)  # noqa: RUF005
        extended = [0]
        extended += long
        assert extended == [0, *plain] and long + long == plain * 2
        assert start.differences(long) == [place for place in range(length) if plain[place] != first[place]]
    assert start == first
    with pytest.raises(IndexError):
        long[length]


@pytest.mark.parametrize("at_once", [False, True])
def test_a_step_at_a_wide_node_takes_room_only_for_what_it_changes(at_once):
    module = fan(5000)
    start, relus, x = module.copy(), module.with_op("Relu"), named(module, "x").value()

    def bypass(node):
        editor = Editor(module)
        editor.redirect_all({node.value(): x}) if at_once else editor.redirect(node.value(), x)
        editor.remove(node)
        return editor.commit("rule", "why", [node.id])

    steps = [bypass(relus[0])]
    tracemalloc.start()
    steps += map(bypass, relus[1:500])
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert used / len(steps) < 3000, "a copy of the operands takes 40,000 bytes"
    assert [moved_operands(*step.changed[0]) for step in steps] == [[place] for place in range(500)]
    assert named(module, "sum").inputs == (*[x] * 500, *(node.value() for node in relus[500:]))
    assert Lineage(start, steps).successors(relus[77].id) == [x.node]


@pytest.mark.parametrize("count", [3, 100])
def test_values_that_are_redirected_together_can_trade_places(count):
    module = fan(count)
    one, other, third, *rest = named(module, "sum").inputs
    editor = Editor(module)
    editor.redirect_all({one: other, other: one, third: third})
    assert len(editor.commit("rule", "why").edits) == 1
    assert named(module, "sum").inputs == (other, one, third, *rest)
    assert module.uses(Value(one.node)) == [(named(module, "sum"), 1)]


def test_a_rewired_wide_concat_merges_into_its_reader(tmp_path):
    lines = [f"e{n} = Elu<alpha = {n + 1}.0>(x) i{n} = Identity(e{n})" for n in range(80)]
    lines += [f"c = Concat<axis = 0>({', '.join(f'i{n}' for n in range(80))})", "y = Concat<axis = 0>(x, c, x)"]
    head = '<ir_version: 8, opset_import: ["": 17]> g (float[1] x) => (float[82] y)'
    (path := tmp_path / "model.onnxtxt").write_text(f"{head} {{ {' '.join(lines)} }}")
    trace = passlens.run(path)
    assert trace.error is None and [len(node.inputs) for node in trace.result.with_op("Concat")] == [82]
