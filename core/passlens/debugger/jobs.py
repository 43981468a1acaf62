"""Long work that a front end asks for. The worker does each job on a thread, and goes on serving pictures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from passlens.debugger import offloading, verifying
from passlens.debugger.messages import View
from passlens.passes.tools import DEFAULT
from passlens.wording import counted

if TYPE_CHECKING:
    from passlens.debugger.session import Session


@dataclass(frozen=True)
class Job:
    work: Callable[[Callable[[str], None], Callable[[], bool]], object]
    """Given a way to tell of progress, and a test of whether it is cancelled."""


def verify(session: Session, view: View, inputs: Path | None) -> Job:
    trace = session.trace_of(view)
    return Job(lambda tell, is_cancelled: verifying.verify(trace, inputs, on_progress=tell, is_cancelled=is_cancelled))


def save_reproducer(session: Session, view: View, nodes: Sequence[int], inputs: Path | None, path: Path) -> Job:
    """Of the nodes, in the state after if it has them all; with none, of the view's step."""
    trace = session.trace_of(view)
    state = view.after if all(node in session.scenery(view).state(view.after) for node in nodes) else view.before
    step = None if nodes else view.before
    return Job(
        lambda _, is_cancelled: verifying.save_reproducer(
            trace, path, step=step, nodes=nodes, state=state, inputs=inputs, is_cancelled=is_cancelled
        )
    )


def probe_targets(session: Session) -> Job:
    return Job(lambda tell, is_cancelled: offloading.target_titles(session.document.dialect.name, probe=True))


def tool_passes(session: Session, name: str) -> Job:
    """The name and summary of each pass of another optimizer, its default list first."""
    [tool] = [tool for tool in session.document.registry.tools() if tool.name == name]

    def listed(tell: Callable[[str], None], is_cancelled: Callable[[], bool]) -> list[tuple[str, str]]:
        default = f"{name}:{DEFAULT}", f"Its default list: {counted(len(tool.default), 'pass', 'passes')}"
        return [default, *((each.name, each.summary) for each in tool.passes.values())]

    return Job(listed)
