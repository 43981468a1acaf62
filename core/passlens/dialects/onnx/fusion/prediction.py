"""oneDNN's passes run on a lowered model, with the results put in terms of its ONNX nodes."""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from msgspec.structs import replace

from passlens.dialects.onednn.explanation import Explainer
from passlens.dialects.onednn.model import LIBRARY_VERSION
from passlens.dialects.onednn.partitions import in_library_order
from passlens.dialects.onednn.passes import OnednnRegistry
from passlens.dialects.onnx.fusion.lowering import WILDCARD, Lowered
from passlens.ir import Group, Outcome, Remark
from passlens.passes import CancelledError, Config, PassError, run_pipeline

RULE_SET = f"oneDNN Graph {LIBRARY_VERSION} on a CPU"
CAVEAT = "oneDNN has no ONNX importer: a runtime may map the operators in another way than Passlens does."


class Prediction:
    def __init__(
        self,
        lowered: Lowered,
        config: Config | None = None,
        withheld: Collection[int] = (),
        is_cancelled: Callable[[], bool] = bool,
    ) -> None:
        """The `withheld` nodes are made Wildcards."""
        self._lowered, self._onnx_nodes = lowered, lowered.flow.survey.nodes
        module = lowered.module.copy() if withheld else lowered.module
        for node in withheld:
            module.swap(module[node], replace(module[node], op=WILDCARD))
        self.trace = run_pipeline(module, OnednnRegistry().plan(config), is_cancelled=is_cancelled)
        if self.trace.cancelled:
            raise CancelledError
        if error := self.trace.error:
            raise PassError(error.kind, f"{error.pass_name}: {error.message}")

    @cached_property
    def partitions(self) -> list[Group]:
        """In the library's order, without the End ops, which are no nodes of the model."""
        groups = in_library_order(self.trace.result)
        return [group for group in groups if all(node in self._onnx_nodes for node in group.nodes)]

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.trace)

    def remarks(self) -> Iterator[Remark]:
        """The near misses, and the warnings of the library's faults."""
        return map(self._in_model, self.trace.remarks)

    def why_unsupported(self, node_id: int) -> Remark:
        op = self._onnx_nodes[node_id].op
        if misfit := self._lowered.misfits.get(node_id):
            message = f"This {op} does not fit its oneDNN op: {misfit}."
            return Remark(node_id, "mapping", Outcome.FAILED, message, cause=f"{op}: {misfit}")
        if self._lowered.module[node_id].op == WILDCARD:
            message = f"oneDNN Graph has no op for {op}."
            return Remark(node_id, "operator", Outcome.DECLINED, message, op, cause=f"{op}: not supported")
        remark = self._explainer.explain(self.trace.original[node_id])[0]
        return replace(self._in_model(remark), cause=f"{op}: {remark.cause}")

    def _in_model(self, remark: Remark) -> Remark:
        return replace(remark, related=tuple(node for node in remark.related if node in self._onnx_nodes))
