"""The usual kind of target: a checker for each operator, and a strategy for the partitions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Literal

from passlens.ir import Group, Outcome, Remark
from passlens.offload.checking import Check, Checkers, Rule
from passlens.offload.partitioning import Run, depth_first_order, fewest_partitions, unbroken_runs
from passlens.offload.subject import Subject
from passlens.offload.survey import Flow, Survey
from passlens.offload.target import DYNAMIC_INPUTS, Assessment, Choice, Cut, Target
from passlens.offload.verdict import Judgement, Verdict, judged
from passlens.wording import counted

Strategy = Literal["fewest", "depth-first", "file-order"]

_NESTED = judged(Verdict.GATED, "subgraph", Outcome.FAILED, "The target takes no nodes of branches and loop bodies.")
_BODY = judged(Verdict.GATED, "body", Outcome.FAILED, "A node runs on the device only if all of its bodies do.")


@dataclass(kw_only=True, eq=False)
class CheckedTarget(Target):
    name: str
    title: str = ""
    rule_set: str = ""
    caveat: str = ""
    checkers: Checkers = field(default_factory=Checkers)
    common: list[Rule] = field(default_factory=list)
    """The rules of every operator that has a checker. They come before its own."""
    strategy: Strategy = "fewest"
    min_nodes: int = 1
    """The size of the least partition."""
    subgraphs: bool = True
    """Whether nodes in branches and loop bodies can be offloaded."""
    defaults_are_constant: bool = False

    def without_conditions(self) -> Target:
        checkers = Checkers()
        checkers.register(self.checkers, _conditions_are_off)
        return replace(self, checkers=checkers, common=[], subgraphs=True)

    def assess(self, survey: Survey) -> Assessment:
        flow = survey.flow
        judgements = self.judge_all(flow)
        return Assessment(judgements, self.cutter(flow), _dynamic_inputs(survey), flow)

    # Judging

    def judge_all(self, flow: Flow) -> dict[int, Judgement]:
        survey = flow.survey
        subjects = survey.subjects(flow)
        by_subject = {subject: self.judge(subject) for subject in dict.fromkeys(subjects.values())}
        judgements = {node: by_subject[subject] for node, subject in subjects.items()}
        for graph, nodes in flow.operators.items():
            if graph != survey.root and not self.subgraphs:
                judgements.update((node, _NESTED.followed_by(judgements[node])) for node in nodes)
        return judgements

    def judge(self, node: Subject) -> Judgement:
        rules = self.checkers.get(node.op)
        if rules is None:
            return no_checker(node.op)
        check = Check(node)
        check.require("operator", True, f"the target has a checker for {node.op}")
        self.apply(rules, check)
        return check.judgement

    def apply(self, rules: Sequence[Rule], check: Check) -> None:
        for rule in (*self.common, *rules):
            rule(check)

    # Cutting

    def cutter(self, flow: Flow) -> Callable[[Choice], Cut]:
        orders = {graph: self.order(flow, graph) for graph in flow.operators}
        return lambda choice: self.cut(flow, orders, choice)

    def order(self, flow: Flow, graph: int) -> list[int]:
        return depth_first_order(flow, graph) if self.strategy == "depth-first" else flow.operators[graph]

    def cut(self, flow: Flow, orders: Mapping[int, list[int]], choice: Choice) -> Cut:
        survey = flow.survey
        accepted, later = _with_whole_bodies(flow, choice)
        too_small = f"A partition must have at least {counted(self.min_nodes, 'node')}"
        least = 1 if too_small in choice.waived else self.min_nodes
        partitions: list[Group] = []
        carried: set[int] = set()
        for graph, order in orders.items():
            if not order or order[0] in carried:
                continue
            is_greedy = self.strategy == "fewest"
            for run in fewest_partitions(flow, graph, accepted, least) if is_greedy else unbroken_runs(order, accepted):
                owners = [node for node in run.nodes if node in survey.bodies] if survey.bodies else []
                inner = [node for owner in owners for node in survey.inside(owner) if node in flow.reads]
                if (size := len(run.nodes) + len(inner)) < least and choice.forced.isdisjoint(run.nodes):
                    message = f"{too_small}: this one would have {size}."
                    remark = Remark(None, "min_nodes", Outcome.FAILED, message, size, least, cause=too_small)
                    later.update(dict.fromkeys(run.nodes, Judgement(Verdict.GATED, (remark,))))
                else:
                    carried.update(inner)
                    partitions.append(_group(survey, run, inner))
        return Cut(partitions, later)


def no_checker(op: str) -> Judgement:
    message = f"The target has no checker for {op}, so it stays on the CPU."
    remark = Remark(None, "operator", Outcome.DECLINED, message, op, cause=f"{op}: not supported")
    return Judgement(Verdict.NO_CHECKER, (remark,))


def _conditions_are_off(check: Check) -> None:
    check.not_checked("conditions", "the operator's conditions must hold", "conditions are switched off")


def _with_whole_bodies(flow: Flow, choice: Choice) -> tuple[Set[int], dict[int, Judgement]]:
    """The accepted nodes, less those with a nested node that is not accepted; and the judgements of the latter."""
    survey, accepted = flow.survey, choice.accepted
    later: dict[int, Judgement] = {}
    for owner, bodies in reversed(survey.bodies.items()):
        if owner in accepted:
            inner = (node for body in bodies for node in flow.operators[body])
            if not all(node in accepted and node not in later for node in inner):
                later[owner] = _BODY
    return (accepted - later.keys() if later else accepted), later


def _group(survey: Survey, run: Run, inner: list[int]) -> Group:
    if run.ended_by is None:
        return Group("", (*run.nodes, *inner), "Nothing on the CPU waits for it.")
    node = survey.nodes[run.ended_by]
    reason = f"It ends at {node.label} ({node.op}), which stays on the CPU."
    return Group("", (*run.nodes, *inner), reason, details={"ended_by": node.label})


def dynamic_inputs_remark(survey: Survey, outcome: Outcome, consequence: str) -> Remark:
    inputs = survey.dynamic_inputs
    listed = ", ".join(f"{node.name} is {survey.types[node.value()]}" for node in inputs)
    message = f"The model has dynamic inputs, so {consequence}: {listed}. Fix their shapes."
    names, ids = tuple(node.name for node in inputs), tuple(node.id for node in inputs)
    return Remark(None, DYNAMIC_INPUTS, outcome, message, names, related=ids, cause="The model has dynamic inputs")


def _dynamic_inputs(survey: Survey) -> list[Remark]:
    if not survey.dynamic_inputs:
        return []
    return [dynamic_inputs_remark(survey, Outcome.NOTE, "some sizes are unknown")]
