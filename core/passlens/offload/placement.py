"""Where each node of one state runs, and why. Whatever is not asked for is not worked out."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from passlens.ir import Group, Node, Outcome, Remark, Role, Value
from passlens.offload.boundaries import Boundary, Summary, boundaries, summarize
from passlens.offload.survey import Survey
from passlens.offload.target import DYNAMIC_INPUTS, Choice, Target
from passlens.offload.verdict import AS_IT_IS, BLOCKING, Judgement, Verdict, WhatIf, cause_of, judged

_FINDINGS = (*BLOCKING, Outcome.WARNING, Outcome.NOTE)
_ON = judged(Verdict.FORCED_ON, "what-if", Outcome.NOTE, "A what-if puts it on the device, whatever its rules say.")
_OFF = judged(Verdict.FORCED_OFF, "what-if", Outcome.NOTE, "A what-if keeps it off the device.")
_LEFT_OUT = judged(Verdict.GATED, "partition", Outcome.DECLINED, "No partition of the target takes it.")


class Assessed:
    """A target's assessment of one state, arranged so that each what-if costs little."""

    def __init__(self, survey: Survey, target: Target) -> None:
        self.survey = survey
        self.assessment = target.assess(survey)
        self.flow = self.assessment.flow or survey.flow
        alike: dict[Judgement, list[int]] = {}
        for node, judgement in self.assessment.judgements.items():
            alike.setdefault(judgement, []).append(node)
        self.accepted = {node for each, nodes in alike.items() if each.verdict.is_offloaded for node in nodes}
        self.stopped_by: dict[frozenset[str], list[int]] = {}
        for judgement, nodes in alike.items():
            if causes := judgement.causes:
                self.stopped_by.setdefault(causes, []).extend(nodes)


class Placement:
    """It stays true of its state when the module moves on to another."""

    def __init__(self, survey: Survey, target: Target, what_if: WhatIf = AS_IT_IS, earlier: Assessed | None = None):
        self.target = target
        self.what_if = what_if
        self.survey = survey
        assessed = earlier or Assessed(survey, target if what_if.conditions else target.without_conditions())
        self._assessed = assessed
        self._on, self._off = self._forced()
        waived = frozenset(what_if.waived)
        self._excused = {node for causes, nodes in assessed.stopped_by.items() if causes <= waived for node in nodes}
        accepted = (assessed.accepted | self._excused | self._on) - self._off
        self._cut = assessed.assessment.cut(Choice(accepted, self._on, waived))

    def supposing(self, what_if: WhatIf) -> Placement:
        """The same state under another what-if, without running the checkers again.

        To switch the conditions on or off, place the state anew.
        """
        return Placement(self.survey, self.target, replace(what_if, conditions=self.what_if.conditions), self._assessed)

    def _forced(self) -> tuple[set[int], set[int]]:
        what_if = self.what_if
        by_op = dict.fromkeys(what_if.operators_on, True) | dict.fromkeys(what_if.operators_off, False)
        by_name = dict.fromkeys(what_if.nodes_on, True) | dict.fromkeys(what_if.nodes_off, False)
        on: set[int] = set()
        off: set[int] = set()
        for node in map(self.survey.nodes.__getitem__, self._assessed.flow.reads if by_op or by_name else ()):
            if (side := by_name.get(node.label, by_op.get(node.op))) is not None:
                (on if side else off).add(node.id)
        return on, off

    # The whole model

    @property
    def label(self) -> str:
        """Says what kind of result this is. Show it with every result."""
        target = self.target
        supposed = "" if replace(self.what_if, conditions=True) == AS_IT_IS else ", under a what-if"
        conditions = "" if self.what_if.conditions else ", conditions off"
        basis = target.basis or f"Prediction by the rules of {target.rule_set or target.title or target.name}"
        return f"{basis}{conditions}{supposed}"

    @cached_property
    def model_remarks(self) -> list[Remark]:
        """What is said once, of the whole model. An error means that the target's tools would refuse it."""
        remarks = [*self._assessed.assessment.remarks, *self._refusals(), *self._cut.remarks]
        return [replace(remark, pass_name=self.target.name) for remark in remarks]

    def _refusals(self) -> Iterable[Remark]:
        judgements = self._assessed.assessment.judgements.items()
        unread = {node for node, each in judgements if each.verdict is Verdict.FAILS_IMPORT} - self._on - self._excused
        fatal = {node for node, each in judgements if each.verdict is Verdict.FATAL} & self.offloaded
        for found, what in ((unread, "cannot be imported"), (fatal, "is accepted but fatal")):
            if nodes := sorted(found):
                first = self.survey.nodes[nodes[0]]
                others = f", like {len(nodes) - 1:,} more" if len(nodes) > 1 else ""
                message = f"The conversion would fail: {first.label} ({first.op}) {what}{others}."
                yield Remark(None, "conversion", Outcome.ERROR, message, len(nodes), 0, related=tuple(nodes))

    @property
    def dynamic_inputs(self) -> list[Node]:
        """The inputs whose shapes the user should be offered to fix."""
        remarks = (each for each in self._assessed.assessment.remarks if each.rule == DYNAMIC_INPUTS)
        return [self.survey.nodes[node] for remark in remarks for node in remark.related]

    @cached_property
    def summary(self) -> Summary:
        return summarize(self._assessed.flow, self._cut.partitions, self._boundaries)

    # Nodes

    @property
    def nodes(self) -> list[Node]:
        """The operators that are placed: the main graph's, and then those of nested graphs."""
        return [self.survey.nodes[node] for node in self.survey.order]

    @cached_property
    def offloaded(self) -> frozenset[int]:
        return frozenset(node for group in self._cut.partitions for node in group.nodes)

    @cached_property
    def judgements(self) -> dict[int, Judgement]:
        judgements = dict(self._assessed.assessment.judgements)
        for node in (self._on | self._excused) - self._assessed.accepted:
            judgements[node] = _ON.followed_by(Judgement(Verdict.OFFLOADED, judgements[node].remarks))
        for node in self._off:
            judgements[node] = _OFF.followed_by(judgements[node])
        for node, later in self._cut.later.items():
            judgements[node] = judgements[node].followed_by(later)
        for node in judgements.keys() - self.offloaded:
            if judgements[node].verdict.is_offloaded:
                judgements[node] = judgements[node].followed_by(_LEFT_OUT)
        return judgements

    @cached_property
    def verdicts(self) -> dict[int, Verdict]:
        return {node: self.judgements[node].verdict for node in self.survey.order}

    def remarks(self, node: int) -> list[Remark]:
        """Every rule of a node, in the target's order; nothing for a node that is not placed."""
        return self._about(node, self.judgements[node].remarks) if node in self.judgements else []

    def reasons(self, node: int) -> list[Remark]:
        """Why a node is not offloaded, or is fatal. The real system stops at the first."""
        judgement = self.judgements.get(node)
        if judgement is None:
            return []
        if judgement.verdict is Verdict.FATAL:
            return self._about(node, (each for each in judgement.remarks if each.outcome is Outcome.ERROR))
        if judgement.verdict.is_offloaded:
            return []
        blockers = [each for each in judgement.blockers if cause_of(each) not in self.what_if.waived]
        is_overruled = judgement.verdict is Verdict.FORCED_OFF or not blockers
        return self._about(node, [*judgement.remarks[:1], *blockers] if is_overruled else blockers)

    @cached_property
    def problems(self) -> list[Remark]:
        """For badges and findings: the whole-model remarks, and each node's failures and notes. Group by `cause`."""
        found = list(self.model_remarks)
        listed: dict[Judgement, list[Remark]] = {}
        for node in self.survey.order:
            judgement = self.judgements[node]
            if (remarks := listed.get(judgement)) is None:
                remarks = listed[judgement] = [each for each in judgement.remarks if self._is_listed(each, judgement)]
            if remarks:
                found += self._about(node, remarks)
        return found

    def _is_listed(self, remark: Remark, judgement: Judgement) -> bool:
        if remark.outcome in BLOCKING and judgement.verdict in (Verdict.FORCED_ON, Verdict.FORCED_OFF):
            return False
        return remark.outcome in _FINDINGS and cause_of(remark) not in self.what_if.waived

    def _about(self, node: int, remarks: Iterable[Remark]) -> list[Remark]:
        return [replace(remark, node=node, pass_name=self.target.name) for remark in remarks]

    # Partitions

    @cached_property
    def _boundaries(self) -> list[Boundary]:
        return boundaries(self._assessed.flow, self._cut.partitions)

    @cached_property
    def partitions(self) -> list[Group]:
        """`details` has `inputs` and `outputs` (lists of name, type and bytes), `bytes` and `multiply_adds`.

        A figure is None where a size is unknown.
        """
        pairs = zip(self._cut.partitions, self._boundaries, strict=True)
        return [
            replace(group, label=group.label or f"Partition {number}", details=self._details(group, boundary))
            for number, (group, boundary) in enumerate(pairs, 1)
        ]

    @cached_property
    def regions(self) -> list[Group]:
        """The partitions to draw. Each also holds the removed nodes that hand on its values, to be in one piece."""
        homes = {node: index for index, group in enumerate(self.partitions) for node in group.nodes}
        added: dict[int, list[int]] = {}
        for node, value in self._assessed.flow.stand_ins.items():
            if value.node in homes and self.survey.nodes[node].graph == self.survey.nodes[value.node].graph:
                added.setdefault(homes[value.node], []).append(node)
        return [replace(each, nodes=(*each.nodes, *added.get(index, ()))) for index, each in enumerate(self.partitions)]

    def _details(self, group: Group, boundary: Boundary) -> dict[str, Any]:
        nodes = self.survey.nodes

        def graph_inputs_first(value: Value) -> tuple[bool, float]:
            node = nodes[value.node]
            return (False, node.order) if node.role is Role.INPUT else (True, 0)

        inputs = list(map(self._tensor, sorted(boundary.inputs, key=graph_inputs_first)))
        places = {node: place for place, node in enumerate(group.nodes)}
        outputs = list(map(self._tensor, sorted(boundary.outputs, key=lambda each: (places[each.node], each.index))))
        return {
            **group.details,
            "inputs": inputs,
            "outputs": outputs,
            "bytes": _total([tensor["bytes"] for tensor in (*inputs, *outputs)]),
            "multiply_adds": _total([self.survey.work.get(node, 0) for node in group.nodes]),
        }

    def _tensor(self, value: Value) -> dict[str, Any]:
        node = self.survey.nodes[value.node]
        name = node.outputs[value.index].name or node.label
        return {"name": name, "type": str(self.survey.types.get(value, "?")), "bytes": self.survey.byte_count(value)}


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
