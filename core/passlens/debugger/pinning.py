"""A state that is held on to, to be compared with any other: of this run, or of one with other passes."""

from msgspec.structs import replace

from passlens.debugger.messages import View
from passlens.debugger.stage import Scenery, Stage
from passlens.ir import Step
from passlens.passes import PassContext, Trace
from passlens.passes.snapshots import follow


class Pin:
    def __init__(self, scenery: Scenery) -> None:
        steps = self._steps = scenery.view.after
        self._last_step = scenery.trace.steps[steps - 1] if scenery.trace and steps else None
        self._module = scenery.state(steps).copy()
        self.stage = Stage(self._module, scenery.layout.hints)
        self.traces: dict[int, Trace] = {}
        """Made up, from the pinned state to another. Their numbers are negative."""
        self._compared: tuple[int, Step | None] | None = None

    def view_to(self, view: View, trace: Trace, stage: Stage) -> View:
        """The pinned state beside the state after `view`."""
        steps = self._steps
        if steps <= view.after and (self._last_step is None or trace.steps[steps - 1] is self._last_step):
            return replace(view, start=steps, before=steps, end=view.after, pinned=False, ends_only=True)
        last_step = trace.steps[view.after - 1] if view.after else None
        if self._compared is None or self._compared[1] is not last_step:
            context = PassContext("comparison", self._module.copy(), trace.plan.settings)
            follow(context, stage.state(trace, view.after))
            self._compared = (self._compared[0] - 1 if self._compared else -1), last_step
            self.traces = {self._compared[0]: Trace(self._module, trace.plan, context.module, [], steps=context.steps)}
        number = self._compared[0]
        count = len(self.traces[number].steps)
        return replace(view, trace=number, start=0, before=0, end=count, after=count, pinned=False, ends_only=True)
