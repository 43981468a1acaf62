"""Where ONNX Runtime really puts each node: a session is made in the sandbox, and asked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from msgspec.structs import replace

from passlens.dialects.onnx.adapters import placement
from passlens.dialects.onnx.adapters.exchange import EXCHANGE
from passlens.dialects.onnx.adapters.placement import Assignment
from passlens.dialects.onnx.targets.catalog import PROVIDER_PREFIX, provider_title
from passlens.errors import InputError, unknown_name
from passlens.ir import Editor, Group, Outcome, Remark
from passlens.isolation import RemoteError
from passlens.offload.partitioning import fewest_partitions
from passlens.offload.placement import Placement
from passlens.offload.survey import Survey
from passlens.offload.target import Assessment, Choice, Cut, Target
from passlens.offload.verdict import Judgement, Verdict, judged
from passlens.passes import PassError

NETWORKED = ("AzureExecutionProvider",)
_LABEL = "passlens-node-"
_VARIANTS: dict[str, tuple[dict[str, str], str]] = {
    "CoreMLExecutionProvider": ({"ModelFormat": "MLProgram"}, "coreml"),
    "CoreMLExecutionProvider:NeuralNetwork": ({"ModelFormat": "NeuralNetwork"}, "coreml-neuralnetwork"),
    "NnapiExecutionProvider": ({}, "nnapi"),
}
"""A provider's options, and the target that predicts it."""


@cache
def installed_providers() -> tuple[str, list[str]]:
    """ONNX Runtime's version, and the providers that can be targets."""
    version, installed = EXCHANGE.ask(placement.providers)
    local = [name for name in installed if name not in NETWORKED]
    return version, list(dict.fromkeys([*local, *(name for name in _VARIANTS if name.partition(":")[0] in local)]))


def provider_target(name: str, find_target: Callable[[str], Target]) -> ProviderTarget:
    variant = name.removeprefix(PROVIDER_PREFIX)
    if variant in NETWORKED:
        raise InputError(f"{variant} sends work over a network, so Passlens does not start it.")
    version, installed = installed_providers()
    if variant not in installed:
        names = [PROVIDER_PREFIX + each for each in installed]
        raise InputError(f"{unknown_name('target', name, names)} This ONNX Runtime has {', '.join(installed)}.")
    options, predictor = _VARIANTS.get(variant, ({}, ""))
    return ProviderTarget(
        name, version, variant.partition(":")[0], options, find_target(predictor) if predictor else None
    )


@dataclass(eq=False)
class ProviderTarget(Target):
    name: str
    version: str
    provider: str
    options: Mapping[str, str] = field(default_factory=dict)
    predictor: Target | None = None

    def __post_init__(self) -> None:
        self.title = provider_title(self.name.removeprefix(PROVIDER_PREFIX))
        self.rule_set = f"ONNX Runtime {self.version} itself"
        self.basis = f"Real placement by ONNX Runtime {self.version} on {self.provider}"
        self.caveat = "Its own optimizers were off. A default session places what the pass onnxruntime:basic leaves."

    def assess(self, survey: Survey) -> Assessment:
        try:
            assignments = self._ask(survey)
        except (RemoteError, PassError) as error:
            message = f"ONNX Runtime makes no session for this model: {error}"
            refused = judged(Verdict.FAILS_IMPORT, "session", Outcome.FAILED, "ONNX Runtime makes no session.")
            remarks = [Remark(None, "session", Outcome.ERROR, message)]
            return Assessment(dict.fromkeys(survey.order, refused), partial(_cut, survey, []), remarks)
        return self.compared(survey, assignments)

    def _ask(self, survey: Survey) -> list[Assignment]:
        # Nodes may have no name, or share one.
        named = survey.module.copy()
        editor = Editor(named)
        for node in survey.order:
            editor.update(named[node], name=f"{_LABEL}{node}")
        editor.commit("names", "")
        try:
            return EXCHANGE.examine(named, partial(placement.assignments, self.provider, dict(self.options)))
        except RemoteError as error:
            message = str(error)
            for node in sorted((node for node in survey.order if f"{_LABEL}{node}" in message), reverse=True):
                message = message.replace(f"{_LABEL}{node}", survey.nodes[node].label)
            raise RemoteError(message) from error

    def compared(self, survey: Survey, assignments: Sequence[Assignment]) -> Assessment:
        ids = {f"{_LABEL}{node}": node for node in survey.order}
        homes = {ids[name]: provider for provider, names in assignments for name in names if name in ids}
        of_new_nodes = {provider for provider, names in assignments if not ids.keys() >= set(names)}
        judgements = {node: self._judge(survey.nodes[node].op, homes.get(node), of_new_nodes) for node in survey.order}
        remarks = self._add_predictions(survey, judgements) if self.predictor else []
        runs = [[ids[name] for name in names if name in ids] for home, names in assignments if home == self.provider]
        return Assessment(judgements, partial(_cut, survey, runs), remarks)

    def _judge(self, op: str, home: str | None, of_new_nodes: set[str]) -> Judgement:
        how = "ONNX Runtime put it"
        if home is None and len(of_new_nodes) == 1:
            how, [home] = "ONNX Runtime replaced it by other nodes, and put those", of_new_nodes
        if home is None:
            message = "ONNX Runtime replaced or removed it, and does not say what became of it."
            return judged(Verdict.REMOVED, "placement", Outcome.NOTE, message)
        if home == self.provider:
            return judged(Verdict.OFFLOADED, "placement", Outcome.PASSED, f"{how} on {home}.")
        cause = f"{op}: {self.provider} did not take it"
        return Judgement(
            Verdict.REJECTED, (Remark(None, "placement", Outcome.FAILED, f"{how} on {home}.", cause=cause),)
        )

    def _add_predictions(self, survey: Survey, judgements: dict[int, Judgement]) -> list[Remark]:
        assert self.predictor is not None
        predicted, name, wrong = Placement(survey, self.predictor), self.predictor.name, []
        for node, real in judgements.items():
            is_offloaded = predicted.verdicts[node].is_offloaded
            differs = real.verdict is not Verdict.REMOVED and is_offloaded != real.verdict.is_offloaded
            reason = next((f" {remark.message}" for remark in predicted.reasons(node)), "")
            message = f"The rules of {name} predict that it {'is offloaded' if is_offloaded else 'is not'}.{reason}"
            outcome, cause = (Outcome.WARNING, "The prediction differs") if differs else (Outcome.PASSED, "")
            remark = Remark(None, "prediction", outcome, message, is_offloaded, cause=cause)
            judgements[node] = replace(real, remarks=(*real.remarks, remark))
            wrong += [node] * differs
        message = f"The rules of {name} agree on {len(judgements) - len(wrong):,} of {len(judgements):,} nodes."
        return [Remark(None, "prediction", Outcome.WARNING if wrong else Outcome.NOTE, message, related=tuple(wrong))]


def _cut(survey: Survey, runs: Sequence[Sequence[int]], choice: Choice) -> Cut:
    """A provider that compiles has partitions of its own. One that has a kernel for each node has none."""
    if any(len(run) > 1 for run in runs) and {node for run in runs for node in run} == choice.accepted:
        return Cut([Group("", tuple(run), "ONNX Runtime made this partition.") for run in runs if run])
    found = (run for graph in survey.operators for run in fewest_partitions(survey.flow, graph, choice.accepted))
    return Cut(
        [Group("", tuple(run.nodes), "These can run with no step on another provider between.") for run in found]
    )
