"""The states of one trace, run on one set of inputs."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Self

from passlens.dialects.onnx.payloads import Payload
from passlens.dialects.onnx.tensors import StoredTensor
from passlens.dialects.onnx.verify.comparing import Values, telling_share
from passlens.dialects.onnx.verify.draws import Seeds
from passlens.dialects.onnx.verify.inputs import given_inputs, is_optional
from passlens.dialects.onnx.verify.runtime import RunError, Runtime
from passlens.dialects.onnx.verify.sampling import Sampler
from passlens.dialects.verifier import Request
from passlens.ir import ArrayTensor, Module, Role
from passlens.ir.contents import tensors_in
from passlens.passes import Cursor, Trace

LEAST_SECONDS_ALLOWED = 120
SLOWDOWN_ALLOWED = 100
"""A rewritten model that takes this many times as long as the original is taken to hang."""
ENOUGH_TO_TELL = 0.25
MOST_INPUTS_NAMED = 6


class Bench:
    def __init__(self, trace: Trace, request: Request) -> None:
        self.trace, self.request = _with_all_weights(trace), request
        self.feeds: Values = {}
        self.runs = 0
        self._cursor = Cursor(self.trace.original)
        self.seeds = Seeds(trace, request.seed)
        self._results: dict[int, Values | RunError] = {}
        self._runtime = Runtime(request.is_cancelled, trace.original.operator_count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._runtime.close()

    def state(self, steps: int) -> Module:
        """Valid until the next call."""
        return self._cursor.seek(self.trace.steps, steps)

    def run(self, module: Module, feeds: Values) -> Values:
        return self._runtime.run(self.seeds.seeded(module), feeds)

    def choose_inputs(self) -> None:
        """Settles `feeds`, and runs the original on them. Raises `RunError` if it runs on none."""
        # Inputs must also suit the shapes that the user has asked for.
        fixing = [run.end_step for run in self.trace.runs if run.name == "set-input-shapes"]
        module = self.state(max(fixing, default=0)).copy()
        if self.request.inputs is None:
            candidates = Sampler(module, self.request.seed).candidates()
        else:
            candidates = iter([given_inputs(self.request.inputs, module.members(module.root, Role.INPUT))])
        best, errors = -1.0, []
        for feeds in candidates:
            self.feeds, start = self.feeds or feeds, time.monotonic()
            self.runs += 1
            try:
                results = self.run(self.trace.original, feeds)
            except RunError as error:
                errors.append(error)
                if error.is_at_loading:
                    break
                continue
            if (share := telling_share(results)) > best:
                best, self.feeds, self._results[0] = share, feeds, results
                seconds = time.monotonic() - start
                self._runtime.seconds_allowed = max(LEAST_SECONDS_ALLOWED, SLOWDOWN_ALLOWED * seconds)
            if best >= ENOUGH_TO_TELL:
                return
        if 0 not in self._results:
            raise errors[0]

    def results(self, steps: int) -> Values | RunError:
        """What the state after so many steps gives, or why it gives nothing."""
        if steps not in self._results:
            self.runs += 1
            module = self.state(steps)
            try:
                self._require_inputs(module)
                self._results[steps] = self.run(module, self.feeds)
            except RunError as error:
                self._results[steps] = error
        return self._results[steps]

    def _require_inputs(self, module: Module) -> None:
        inputs = {node.name: node for node in module.members(module.root, Role.INPUT)}
        for name in self.feeds:
            if name not in inputs:
                raise RunError(f"It no longer has the input '{name}'.")
        for name, node in inputs.items():
            if name not in self.feeds and not is_optional(node):
                raise RunError(f"It needs a new input, '{name}'.")

    @property
    def inputs_text(self) -> str:
        given = self.request.inputs
        if not self.feeds:
            return "no inputs"
        origin = f"seeded inputs (seed {self.request.seed})" if given is None else "the given inputs"
        listed = [
            f"{name} {ArrayTensor(value).type}" if hasattr(value, "dtype") else name
            for name, value in self.feeds.items()
        ]
        rest = f" and {len(listed) - MOST_INPUTS_NAMED:,} more" if len(listed) > MOST_INPUTS_NAMED else ""
        return f"{given.name if isinstance(given, Path) else origin}: {', '.join(listed[:MOST_INPUTS_NAMED])}{rest}"


def _with_all_weights(trace: Trace) -> Trace:
    """Inferred steps bring nodes of other files, whose weights the original does not know."""
    brought = {
        tensor.proto.raw_data: tensor.data
        for step in trace.steps
        for _, node in (step.edits if step.inferred else ())
        for tensor in tensors_in(node and node.attrs)
        if isinstance(tensor, StoredTensor) and isinstance(tensor.data, Payload)
    }
    if not brought:
        return trace
    original = trace.original.copy()
    original.extra = replace(original.extra, payloads={**original.extra.payloads, **brought})
    return replace(trace, original=original)
