import random

import numpy as np
import pytest

from passlens import Document, InputError
from passlens.ir import ArrayTensor, Change, Role
from passlens.ir.matching import match
from tests.benchmarks.matching import residual_chain, scrambled, with_change
from tests.support import benchmark_model, named, toy_module


def summary(old, new):
    matching = match(old, new)
    found = {f"-{node.name}" for node in matching.removed} | {f"+{node.name}" for node in matching.added}
    marks = {Change.CHANGED: "~", Change.REWIRED: ">", Change.ANNOTATED: ":"}
    return found | {f"{marks[change]}{old[node].name}" for node, change in matching.changes.items()}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a = Relu x; b = Relu a; c = Relu b; o = output c", "a = Relu x; c = Relu a; o = output c", "-b >c"),
        ("a = Relu x; b = Neg a; o = output b", "p = Tanh x; q = Neg p; o = output q", "~a"),
        ("a = Relu x; o = output a", "p = Relu x; q = Neg p; o = output q", "+q >o"),
        ("a = Sub x y; o = output a", "a = Sub y x; o = output a", ">a"),
        ("k = const 1; a = Add x k; o = output a", "j = const 2; b = Add x j; o = output b", "~k"),
        ("k = const 0.0; a = Add x k; o = output a", "k = const -0.0; a = Add x k; o = output a", "~k"),
        ("k = const NaN; a = Add x k; o = output a", "k = const NaN; a = Add x k; o = output a", ""),
        ("a = Neg x; b = Neg x; c = Add a b; o = output c", "a = Neg x; c = Add a a; o = output c", "-b >c"),
        ("a = Neg x; b = Neg x; o = output y", "p = Neg x; q = Neg x; o = output y", ""),
        ("a = Neg x; o = output y", "p = Abs x; o = output y", "~a"),
        ("a = Clip x _; o = output a", "a = Clip x; o = output a", ""),
        ("a = Conv x; b = Relu a; o = output b", "f = Fused x; o = output f", "-a -b +f >o"),
    ],
)
def test_small_differences(old, new, expected):
    modules = (toy_module(f"x = input; y = input; {text}") for text in (old, new))
    assert summary(*modules) == set(expected.split())


def test_swapped_operands_differ_whatever_the_names():
    old = toy_module("x = input; y = input; a = Sub x y; o = output a")
    new = toy_module("p = input; q = input; b = Sub q p; r = output b")
    assert not match(old, new).is_same
    assert match(old, new, ordered_interface=False).is_same


def test_unread_inputs_go_by_place_when_their_names_are_dealt_out_anew():
    old = toy_module("x = input; y = input; k = const 1; o = output k")
    assert match(old, toy_module("y = input; z = input; k = const 1; o = output k")).is_same


def test_the_name_tells_which_of_two_merged_nodes_is_left():
    rest = "p = F a; q = G {0}; r = H {0}; s = Sum p q r; o = output s"
    old = toy_module(f"x = input; a = Neg x; b = Neg x; {rest.format('b')}")
    assert summary(old, toy_module(f"x = input; a = Neg x; {rest.format('a')}")) == {"-b", ">q", ">r"}


def random_module(generator, size):
    lines, names = ["x = input", "y = input"], ["x", "y"]
    unread = set()
    for index in range(size):
        op, arity = generator.choice([("Add", 2), ("Mul", 2), ("Relu", 1), ("Neg", 1), ("const 1", 0), ("const 2", 0)])
        operands = generator.choices(names[-8:], k=arity)
        lines.append(f"n{index} = {op} {' '.join(operands)}")
        names.append(f"n{index}")
        unread = unread - set(operands) | {f"n{index}"}
    return toy_module("\n".join(lines + [f"o{name} = output {name}" for name in sorted(unread)]))


@pytest.mark.parametrize("seed", range(60))
def test_scrambling_is_no_change_and_a_planted_change_is_found(seed):
    generator = random.Random(seed)
    module = random_module(generator, 60)
    twin, ids = scrambled(module, seed)
    assert match(module, twin).pairs == ids
    planted = generator.choice(module.with_op("Add", "Relu"))
    op = {"Add": "Mul", "Relu": "Neg"}[planted.op]
    assert summary(module, scrambled(with_change(module, planted, op=op), seed)[0]) == {f"~{planted.name}"}


def test_a_deep_chain_of_equal_blocks():
    module = residual_chain(1500)
    changed = with_change(module, named(module, "r700"), attrs={"alpha": 1})
    assert summary(module, scrambled(changed, 0)[0]) == {"~r700"}


def test_piper_scrambled():
    old, new = (Document(benchmark_model("piper")).module for _ in range(2))
    planted = new.with_op("Softmax")[2]
    twin, ids = scrambled(with_change(new, planted, attrs={"axis": 0}), 0)
    matching = match(old, twin)
    assert sum(matching.pairs.get(node) == ids[node] for node in old.nodes) >= 0.99 * len(old.nodes)
    assert (matching.changes, matching.added, matching.removed) == ({planted.id: Change.CHANGED}, [], [])


class Unreadable(ArrayTensor):
    def compact(self):
        raise InputError("gone")


def weighted(*tensors):
    lines = [f"w{index} = const 0; n{index + 1} = Mul n{index} w{index}" for index in range(len(tensors))]
    module = toy_module(f"n0 = input; {'; '.join(lines)}; o = output n{len(tensors)}")
    for node, tensor in zip(module.members(module.root, Role.CONSTANT), tensors, strict=True):
        module = with_change(module, node, attrs={"value": tensor})
    return module


@pytest.mark.parametrize("copies", [1, 3])
def test_one_number_of_a_large_weight(copies):
    zeros = np.zeros(200_000, np.float32)
    other = zeros.copy()
    other[199_999] = 1e-30
    old = weighted(*(ArrayTensor(zeros) for _ in range(copies)))
    assert summary(old, weighted(ArrayTensor(other), *(ArrayTensor(zeros) for _ in range(copies - 1)))) == {"~w0"}
    assert summary(old, weighted(*(ArrayTensor(zeros[:1], zeros.shape) for _ in range(copies)))) == set()


def test_weights_are_read_only_when_that_can_tell_something():
    shared, lonely = Unreadable(np.zeros(5)), Unreadable(np.zeros(6))
    assert not match(weighted(shared, lonely), weighted(shared)).contents.unreadable
    assert summary(weighted(shared), weighted(Unreadable(np.zeros(5)))) == {"~w0"}


def test_weights_tell_which_of_equal_layers_went():
    first, second, third = (ArrayTensor(np.full(100, number)) for number in range(3))
    new, _ = scrambled(weighted(first, third), 0)
    assert summary(weighted(first, second, third), new) == {"-w1", "-n2", ">n3"}
