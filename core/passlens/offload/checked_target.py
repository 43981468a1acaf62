"""The usual kind of target: a checker for each operator, and a strategy for the partitions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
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
    large_values: dict[str, int] = field(default_factory=dict)
    """For an operator, the input whose `values` its rules need, however many there are."""
    has_conditions: bool = True

    def without_conditions(self) -> CheckedTarget:
        return replace(self, has_conditions=False)

    def assess(self, survey: Survey) -> Assessment:
        flow = Flow(survey)
        subjects = survey.subjects(flow, self.large_values)
        return Assessment(self.judge_all(flow, subjects), Cutter(self, flow, subjects), unknown_sizes(survey), flow)

    def judge_all(self, flow: Flow, subjects: Mapping[int, Subject]) -> dict[int, Judgement]:
        by_subject = {subject: self.judge(subject) for subject in dict.fromkeys(subjects.values())}
        judgements = {node: by_subject[subject] for node, subject in subjects.items()}
        for graph, nodes in flow.operators.items():
            if graph != flow.survey.root and self.has_conditions and not self.subgraphs:
                judgements.update((node, _NESTED.followed_by(judgements[node])) for node in nodes)
        return judgements

    def judge(self, node: Subject) -> Judgement:
        rules = self.checkers.get(node.op)
        if rules is None:
            return no_checker(node.op)
        check = Check(node)
        check.require("operator", True, f"the target has a checker for {node.op}")
        if self.has_conditions:
            self.apply(rules, check)
        else:
            check.not_checked("conditions", "the operator's conditions must hold", "conditions are switched off")
        return check.judgement

    def apply(self, rules: Sequence[Rule], check: Check) -> None:
        for rule in (*self.common, *rules):
            rule(check)

    def dependence(self, node: Subject) -> Dependence | None:
        """For a node that is offloaded only if some of its inputs are."""
        return None

    def objections(self, flow: Flow, nodes: Sequence[int]) -> Iterator[Remark]:
        """Why the target would not take this partition."""
        return iter(())


@dataclass(frozen=True)
class Dependence:
    rule: str
    demand: str
    inputs: Sequence[int] = (0,)


class Cutter:
    """Makes a `CheckedTarget`'s partitions, for one choice after another."""

    def __init__(self, target: CheckedTarget, flow: Flow, subjects: Mapping[int, Subject]) -> None:
        self._target, self._flow = target, flow
        self.orders = flow.operators
        if target.strategy == "depth-first":
            self.orders = {graph: depth_first_order(flow, graph) for graph in flow.operators}
        self._too_small = f"A partition must have at least {counted(target.min_nodes, 'node')}"
        needs = {each: target.dependence(each) for each in set(subjects.values()) if target.has_conditions}
        outcomes = {each: _outcomes(each, need) for each, need in needs.items() if need}
        self._dependents = {
            node: (self._sources(node, need), *outcomes[subject])
            for node, subject in subjects.items()
            if (need := needs.get(subject))
        }

    def _sources(self, node: int, need: Dependence) -> list[int | None]:
        values = map(self._flow.survey.nodes[node].input, need.inputs)
        return [None if value is None else self._flow.source(value).node for value in values]

    def __call__(self, choice: Choice) -> Cut:
        flow, survey = self._flow, self._flow.survey
        later: dict[int, Judgement] = {}
        accepted = self._settled(choice, later)
        least = 1 if self._too_small in choice.waived else self._target.min_nodes
        partitions: list[Group] = []
        carried: set[int] = set()
        for graph, order in self.orders.items():
            if not order or order[0] in carried:
                continue
            is_greedy = self._target.strategy == "fewest"
            for run in fewest_partitions(flow, graph, accepted, least) if is_greedy else unbroken_runs(order, accepted):
                owners = filter(survey.bodies.__contains__, run.nodes)
                inner = [node for owner in owners for node in survey.inside(owner) if node in flow.reads]
                objections = tuple(
                    each for each in self._objections(run.nodes + inner) if each.cause not in choice.waived
                )
                if objections and choice.forced.isdisjoint(run.nodes):
                    later.update(dict.fromkeys(run.nodes, Judgement(Verdict.GATED, objections)))
                else:
                    carried.update(inner)
                    partitions.append(_group(survey, run, inner))
        return Cut(partitions, later)

    def _settled(self, choice: Choice, later: dict[int, Judgement]) -> set[int]:
        """The accepted nodes, less those that need a producer or a nested node that is not accepted."""
        accepted = set(choice.accepted)
        for node, (sources, met, unmet) in self._dependents.items():
            if accepted.issuperset(sources):
                later[node] = met
            elif node not in choice.forced and unmet.remarks[0].cause not in choice.waived:
                later[node] = unmet
                accepted.discard(node)
        for owner, bodies in reversed(self._flow.survey.bodies.items()):
            is_whole = all(accepted.issuperset(self._flow.operators[body]) for body in bodies)
            if owner in accepted and not (is_whole or owner in choice.forced or _BODY.causes <= choice.waived):
                later[owner] = _BODY
                accepted.discard(owner)
        return accepted

    def _objections(self, nodes: Sequence[int]) -> Iterator[Remark]:
        if len(nodes) < (least := self._target.min_nodes):
            message = f"{self._too_small}: this one would have {len(nodes)}."
            yield Remark(None, "min_nodes", Outcome.FAILED, message, len(nodes), least, cause=self._too_small)
        if self._target.has_conditions:
            yield from self._target.objections(self._flow, nodes)


def _outcomes(node: Subject, need: Dependence) -> tuple[Judgement, Judgement]:
    met, unmet = Check(node), Check(node)
    unmet.failing_means = Verdict.GATED
    met.require(need.rule, True, need.demand, input=need.inputs[0])
    unmet.require(need.rule, False, need.demand, input=need.inputs[0])
    return met.judgement, unmet.judgement


def no_checker(op: str) -> Judgement:
    message = f"The target has no checker for {op}, so it stays on the CPU."
    remark = Remark(None, "operator", Outcome.DECLINED, message, op, cause=f"{op}: not supported")
    return Judgement(Verdict.NO_CHECKER, (remark,))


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


def unknown_sizes(survey: Survey) -> list[Remark]:
    if not survey.dynamic_inputs:
        return []
    return [dynamic_inputs_remark(survey, Outcome.NOTE, "some sizes are unknown")]
