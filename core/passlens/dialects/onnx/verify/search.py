"""Finds the first pass, and then the first step, that changes a model's results."""

from collections.abc import Iterator
from itertools import chain, islice, pairwise

from passlens.dialects.onnx.verify.bench import Bench
from passlens.dialects.onnx.verify.comparing import Difference, first_difference, telling_share
from passlens.dialects.onnx.verify.confirming import all_only_round, only_rounds
from passlens.dialects.onnx.verify.runtime import RunError
from passlens.dialects.verifier import Blame, Request, Verdict, Verification
from passlens.passes import PassRun, Trace
from passlens.wording import counted

NODES_PER_ROUND = 4096
"""A range of steps is split into as many parts as make about this many nodes to run: a small model, step by step."""
MOST_PARTS = 64
MOST_PROBES = 16
MOST_OVERSHOOT = 100


def verify(trace: Trace, request: Request) -> Verification:
    if trace.error and not trace.runs:
        return Verification(Verdict.COULD_NOT_RUN, trace.error.message)
    with Bench(trace, request) as bench:
        request.on_progress("Running the original")
        try:
            bench.choose_inputs()
        except RunError as error:
            on = "" if error.is_at_loading else f" on {bench.inputs_text}"
            advice = " Try inputs of your own." if on and bench.feeds and request.inputs is None else ""
            message = f"ONNX Runtime could not run the original model{on}. {error}{advice}"
            return Verification(Verdict.COULD_NOT_RUN, message, bench.inputs_text, runs=bench.runs)
        return _Search(bench).conclude()


def _spread(first: int, end: int, parts: int) -> range:
    stride = -(-(end - first) // parts)
    return range(first + stride, end, stride)


class _Search:
    """A state is named by how many steps lead to it."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._trace, self._request = bench, bench.trace, bench.request
        self._baseline = 0
        """The state that others must agree with: the original, or the latest that rounding has moved."""
        self._first_rounding: int | None = None
        self._parts = min(max(2, NODES_PER_ROUND // (bench.trace.original.operator_count or 1)), MOST_PARTS)

    def conclude(self) -> Verification:
        last = len(self._trace.steps)
        self._request.on_progress("Running the result")
        # Passes are taken in turn, not bisected: a later one may hide or undo what an earlier one did.
        for run in (run for run in self._trace.runs if run.steps):
            if not self._request.every_pass and not self._difference(self._baseline, last):
                break
            self._request.on_progress(f"Running the model after {run.name}")
            if culprits := self._culprits(run, run.first_step, run.end_step):
                return self._diverges(*culprits)
        if self._first_rounding is not None and (difference := self._difference(0, last)):
            blame = Blame.of(self._trace, self._first_rounding)
            message = (
                f"No step is at fault, but the model amplifies rounding, so {difference.text}. It starts at {blame}. "
                "Run alone on the same values, the nodes of each step that moves the results differ only by rounding."
            )
            return self._verification(Verdict.AMPLIFIED_ROUNDING, message, blame, difference)
        message = f"The results are the same after {counted(last, 'step')}." if last else "No step changed the model."
        if not isinstance(results := self._bench.results(0), RunError) and not telling_share(results):
            message += " But on these inputs an output is empty or has no finite entry, which proves little."
        return self._verification(Verdict.EQUAL, message)

    def _culprits(self, run: PassRun, first: int, end: int) -> tuple[int, int] | None:
        """The states around the first step to blame. The state `first` agrees with the baseline."""
        difference = self._difference(self._baseline, end)
        if difference is None:
            return None
        # Once the model is known to amplify rounding, a step at a time could take hundreds of runs.
        is_worth_a_try = self._first_rounding is not None or run.steps[0].inferred
        if is_worth_a_try and difference.may_be_rounding and end - first > 1:
            self._request.on_progress(f"Running the nodes of {counted(end - first, 'step')} of {run.name} alone")
            if all_only_round(self._bench, first, end):
                self._excuse(first, end)
                return None
        stops = self._stops(run, first, end)
        if (start := next(stops, None)) is None:
            return self._judge(run, first, end)
        for before, after in pairwise(chain([first, start], stops, [end])):
            if culprits := self._culprits(run, before, after):
                return culprits
        return None

    def _stops(self, run: PassRun, first: int, end: int) -> Iterator[int]:
        """The states at which to split a range, each run only when it is asked for."""
        is_split = False
        for state in _spread(first, end, self._parts):
            if self._is_a_model(run, state):
                is_split = True
                yield state
        if not is_split:
            others = sorted(_spread(first, end, MOST_PROBES), key=lambda state: abs(2 * state - first - end))
            yield from islice((state for state in others if self._is_a_model(run, state)), 1)

    def _is_a_model(self, run: PassRun, state: int) -> bool:
        """The tool never made the states amid inferred steps, and one may hold half of a rewrite.

        Such a state counts unless it is broken in a way that the pass's result is not.
        """
        self._request.on_progress(f"Running the model after step {state - run.first_step:,} of {run.name}")
        if not run.steps[0].inferred or (here := self._difference(self._baseline, state)) is None:
            return True
        if (at_end := self._difference(self._baseline, run.end_step)) is None:
            return False
        if here.relative_error is None or at_end.relative_error is None:
            return here.text == at_end.text or here.relative_error is not None
        return here.relative_error <= MOST_OVERSHOOT * at_end.relative_error

    def _judge(self, run: PassRun, first: int, end: int) -> tuple[int, int] | None:
        difference = self._difference(self._baseline, end)
        self._request.on_progress(f"Running the nodes of step {first - run.first_step + 1:,} of {run.name} alone")
        if difference and difference.may_be_rounding and only_rounds(self._bench, first, end):
            self._excuse(first, end)
            return None
        return first, end

    def _excuse(self, first: int, end: int) -> None:
        self._baseline = end
        self._first_rounding = first if self._first_rounding is None else self._first_rounding

    def _difference(self, old: int, new: int) -> Difference | None:
        wanted, found = self._bench.results(old), self._bench.results(new)
        assert not isinstance(wanted, RunError)
        if isinstance(found, RunError):
            text = f"the model no longer {'loads' if found.is_at_loading else 'runs'}. {found}".removesuffix(".")
            return Difference(None, text, may_be_rounding=False)
        return first_difference(wanted, found, self._request.tolerance)

    def _diverges(self, first: int, end: int) -> Verification:
        difference = self._difference(self._baseline, end)
        assert difference is not None
        blame = Blame.of(self._trace, first)
        others = f" and the next {end - first - 1:,}, which only work together" if end - first > 1 else ""
        message = f"After {blame}{others}, {difference.text}."
        if not self._difference(self._baseline, len(self._trace.steps)):
            message += " Later steps undo this."
        return self._verification(Verdict.DIVERGES, message, blame, difference)

    def _verification(
        self, verdict: Verdict, message: str, blame: Blame | None = None, difference: Difference | None = None
    ) -> Verification:
        found = (difference.output, difference.error, difference.relative_error) if difference else (None, None, None)
        return Verification(verdict, message, self._bench.inputs_text, blame, *found, self._bench.runs)
