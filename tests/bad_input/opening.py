"""All that the commands and the window do with a file that opens."""

import queue

from passlens import Document
from passlens.debugger.difference import compare
from passlens.debugger.document import save
from passlens.debugger.messages import Aim, Goal, View
from passlens.debugger.report import run_report
from passlens.debugger.session import Session
from passlens.errors import InputError
from passlens.json_text import indented
from passlens.picture.scene import Box, Side


def finished(session, config):
    """Waits for a run, and for the checks that follow it."""
    session.run(config, 1)
    session._runner._thread.join()
    return session.trace_of(View(1))


def use_fully(path, target="dpico"):
    """Gives the trace. Only opening may raise `InputError`."""
    document, events = Document(path), queue.SimpleQueue()
    try:
        session = Session(document, events.put)
        session.lay_out_start()
        trace = finished(session, session.configure({}).config)
        assert not (trace.error and trace.error.traceback), trace.error.traceback
        indented(run_report(document, trace), strict=True).encode()
        view = whole_view(trace)
        shown = session.show(view, Aim(Goal.START, Box(0, 0, 2000, 2000)), list(Side), None)
        session.findings(1, shown.view)
        session.groups(shown.view)
        session.text_diff(shown.view)
        session.search(shown.view, "a")
        for node in (None, *session.scenery(shown.view).span.latest):
            session.inspect(shown.view, node)
        if document.dialect.offloading():
            from passlens.debugger import offloading

            placement = offloading.place(trace.result, target)
            offloading.check_report(placement, offloading.rank_causes(placement), every_rule=True)
        if path.is_file():
            compare(path, path).report()
    except InputError as error:
        raise AssertionError("the file opened, and then could not be shown") from error
    try:
        save(trace.result, path.with_name(f"out{path.suffix}"))
    except InputError as error:
        assert str(path.parent) in str(error)
    return trace


def whole_view(trace):
    end = len(trace.steps)
    return View(1, start=0, end=end, before=0, after=end)
