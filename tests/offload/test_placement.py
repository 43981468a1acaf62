import pickle
import random

import msgspec
import networkx as nx
import pytest

from passlens.debugger.offloading import Target, Verdict, WhatIf, check_report, place, rank_causes
from passlens.ir import Group
from passlens.offload.checked_target import CheckedTarget
from passlens.offload.target import Assessment, Cut
from passlens.offload.verdict import Judgement
from tests.dialects.onnx.targets.models import (
    branch,
    failed_rules,
    graph_model,
    module_of,
    partition_names,
    placed,
    verdict,
)

X = {"x": [4]}
CHAIN = [
    ("a", "Relu", "x"),
    ("b", "Erf", "a"),
    ("c", "Relu", "b"),
    ("d", "Erf", "c"),
    ("e", "Relu", "d"),
    ("f", "Sin", "e"),
]


def taking(*ops, **fields):
    target = CheckedTarget(name="test", **fields)
    target.checkers.register(ops)
    return target


def random_module(seed):
    chance, lines = random.Random(seed), []
    for n in range(1, chance.randrange(5, 50)):
        operands = " ".join(f"v{chance.randrange(max(n - 8, 0), n)}" for _ in range(2))
        lines.append((f"v{n}", chance.choice(["Add", "Add", "Add", "Mul", "Div"]), operands))
    return module_of(graph_model(lines, {"v0": [4]}))


def contracted(placement, groups):
    homes = {node: -1 - index for index, nodes in enumerate(groups) for node in nodes}
    edges = [(value.node, node.id) for node in placement.nodes for value in node.inputs]
    pairs = [(homes.get(source, source), homes.get(reader, reader)) for source, reader in edges]
    return nx.DiGraph([pair for pair in pairs if pair[0] != pair[1]])


@pytest.mark.parametrize("seed", range(60))
def test_partitions_of_random_graphs(seed):
    module = random_module(seed)
    for least in (1, 3, 5):
        counts = {}
        for strategy in ("fewest", "depth-first", "file-order"):
            placement = place(module, taking("Add", strategy=strategy, min_nodes=least))
            groups = [group.nodes for group in placement.partitions]
            counts[strategy] = len(groups)
            assert nx.is_directed_acyclic_graph(contracted(placement, groups))
            assert all(len(nodes) >= least for nodes in groups)
            assert sum(map(len, groups)) == len(placement.offloaded)
            assert least > 1 or placement.offloaded == {node.id for node in module.with_op("Add")}
            for index in range(len(groups) - 1 if strategy == "fewest" else 0):
                merged = [*groups[:index], groups[index] + groups[index + 1], *groups[index + 2 :]]
                assert not nx.is_directed_acyclic_graph(contracted(placement, merged))
        assert least > 1 or counts["fewest"] == min(counts.values())


@pytest.mark.parametrize("seed", range(20))
def test_each_gain_is_what_its_what_if_gives(seed):
    module, target = random_module(seed), taking("Add", min_nodes=1 + seed % 3)
    placement = place(module, target)
    for gain in rank_causes(placement):
        assert gain.after == place(module, target, gain.what_if).summary
        if gain.cause == "Mul: not supported":
            assert gain.after == place(module, taking("Add", "Mul", min_nodes=target.min_nodes)).summary


def test_a_node_of_a_small_partition_joins_a_later_one_if_it_can():
    lines = [
        ("a", "Relu", "x"),
        ("side", "Relu", "x"),
        ("b", "Erf", "a"),
        ("c", "Add", "b side"),
        ("d", "Relu", "c"),
        ("e", "Relu", "d"),
    ]
    placement = placed(taking("Relu", "Add", min_nodes=3), lines, X)
    assert partition_names(placement) == ["side c d e"]
    assert failed_rules(placement, "a") == ["min_nodes"]


def test_the_cause_that_saves_most_partitions_comes_first():
    assert list(map(str, rank_causes(placed(taking("Relu"), CHAIN, X)))) == [
        "Erf: not supported (2 nodes): 3 partitions become 1, +2 offloaded",
        "Sin: not supported (1 node): 3 partitions stay 3, +1 offloaded",
    ]


def test_of_very_many_causes_the_commonest_are_ranked(monkeypatch):
    monkeypatch.setattr("passlens.offload.ranking.MOST_CAUSES", 1)
    assert [gain.cause for gain in rank_causes(placed(taking("Relu"), CHAIN, X))] == ["Erf: not supported"]


def test_causes_that_stop_the_same_nodes_are_also_ranked_together():
    target = taking("Relu", "Sin")
    target.checkers.register(
        "Erf", lambda check: check.require("a", False, "A"), lambda check: check.require("b", False, "B")
    )
    gains = rank_causes(placed(target, CHAIN, X))
    assert [(gain.cause, gain.after.partitions) for gain in gains] == [
        ("Together: Erf: A; Erf: B", 1),
        ("Erf: A", 3),
        ("Erf: B", 3),
    ]


def test_a_node_is_forced_by_its_name_before_its_operator():
    placement = placed(taking("Relu"), CHAIN, X, operators_on=("Erf",), nodes_off=("d",))
    assert partition_names(placement) == ["a b c", "e"]
    assert [verdict(placement, name) for name in "abd"] == [Verdict.OFFLOADED, Verdict.FORCED_ON, Verdict.FORCED_OFF]
    assert "what-if" in placement.label


def test_a_what_if_is_plain_data():
    what_if = WhatIf(nodes_on=("a", "b")).forcing(False, nodes=["a"], operators=["Erf"]).forcing(None, nodes=["b"])
    assert what_if == WhatIf(nodes_off=("a",), operators_off=("Erf",))
    assert (
        pickle.loads(pickle.dumps(what_if)) == msgspec.json.decode(msgspec.json.encode(what_if), type=WhatIf) == what_if
    )


def test_each_boundary_tensor_counts_once_on_each_side():
    lines = [("a", "Add", "x x"), ("b", "Erf", "a"), ("c", "Add", "a b")]
    placement = placed(taking("Add"), lines, X, "c a")
    sides = [
        [[each["name"] for each in group.details[side]] for side in ("inputs", "outputs")]
        for group in placement.partitions
    ]
    assert sides == [[["x"], ["a"]], [["a", "b"], ["c"]]]
    assert [group.details["bytes"] for group in placement.partitions] == [32, 48]
    assert placement.summary.crossing_bytes == 80


def test_branches():
    branches = {"then_branch": branch("t", ("p", "Erf", "a")), "else_branch": branch("e", ("q", "Relu", "a"))}
    lines, inputs = [("a", "Relu", "x"), ("n", "If", "c", branches), ("z", "Relu", "n")], {**X, "c": ("bool", [])}
    assert partition_names(placed(taking("Relu"), lines, inputs)) == ["a", "z", "q"]
    assert partition_names(placed(taking("Relu", subgraphs=False), lines, inputs)) == ["a", "z"]
    assert failed_rules(placed(taking("Relu", "If"), lines, inputs)) == ["body"]
    whole = placed(taking("Relu", "If", "Erf"), lines, inputs)
    assert (partition_names(whole), whole.summary.crossing_bytes) == (["a n z q p"], 16 + 1 + 16)


def test_a_placement_outlives_its_state():
    module = module_of(graph_model(CHAIN, X))
    placement = place(module, taking("Relu"))
    module.nodes.clear()
    assert partition_names(placement) == ["a", "c", "e"]
    assert rank_causes(placement)[0].after.partitions == 1


def test_a_target_can_supply_its_own_partitions():
    class Pairs(Target):
        name = title = rule_set = "pairs"

        def assess(self, survey):
            pair = Group("first two", tuple(survey.order[:2]), details={"pass": "pairing"})
            return Assessment(dict.fromkeys(survey.order, Judgement(Verdict.OFFLOADED)), lambda choice: Cut([pair]))

    report = check_report(placed(Pairs(), CHAIN, X), [])
    assert [(each["nodes"], each["pass"], each["bytes"]) for each in report["partitions"]] == [
        (["a", "b"], "pairing", 32)
    ]
    assert [node["offloaded"] for node in report["nodes"]] == [True, True, False, False, False, False]
