"""An inspection as rich text. Its links are `graph:ID`, `node:ID` and `node:ID@STEPS`."""

import re
from html import escape

from passlens.debugger.messages import Inspection, Row
from passlens.ir import Change
from passlens.picture.metrics import Font, text_width
from passlens_app.theme import MARKS, Theme

WIDEST_NAME = 150
LONGEST_BESIDE = 110
_NAME_FONT = Font(12, "medium")


def _text(text: str) -> str:
    return re.sub(r" (?= )", "&nbsp;", escape(text)).replace("\n", "<br>")


def _spaced(text: str) -> str:
    """Lets a shape with named sizes wrap between them."""
    return re.sub(r"\[[^\]]*[a-zA-Z][^\]]*\]", lambda shape: shape[0].replace("×", " × "), text)


def _span(text: str, theme: Theme, colour: str, style: str = "") -> str:
    return f"<span style='color: {theme[colour].name()}; {style}'>{_text(text)}</span>"


def _link(target: str, text: str, theme: Theme) -> str:
    return f"<a href='{target}' style='color: {theme['accent'].name()}; text-decoration: none'>{_text(text)}</a>"


def page_html(inspection: Inspection, theme: Theme) -> str:
    change = inspection.change
    title = f"<span style='font-size: 17px; font-weight: 500'>{_text(inspection.title)}</span>"
    if change is not Change.NONE:
        words = f"{MARKS.get(change, '')}&nbsp;{change.value}"
        title += f"&nbsp; <span style='color: {theme.change(change).name()}'>{words}</span>"
    parts = [f"<div>{title}</div>"]
    if inspection.name != inspection.title:
        parts.append(f"<div style='margin-top: 2px'>{_span(inspection.name, theme, 'muted')}</div>")
    for graph, name in inspection.graphs:
        parts.append(f"<div style='margin-top: 5px'>{_link(f'graph:{graph}', f'Enter {name} ›', theme)}</div>")
    for heading, rows in inspection.sections:
        words = _span(heading.upper(), theme, "muted", "font-size: 11px; font-weight: 500")
        rule = f"padding: 15px 0 4px 0; border-bottom: 1px solid {theme['border'].name()}"
        longest = max((text_width(_row_name(row), _NAME_FONT) for row in rows if not _is_wide(row)), default=0)
        parts += [
            "<table width='100%' cellspacing='0' cellpadding='0' style='font-size: 12px'>",
            f"<tr><td colspan='2' style='{rule}'>{words}</td></tr>",
            *(_row(row, theme, round(min(longest + 12, WIDEST_NAME))) for row in rows),
            "</table>",
        ]
    return "".join(parts)


def _is_wide(row: Row) -> bool:
    """Whether its text goes under its name, for want of room beside it."""
    is_long = len(row.text) > LONGEST_BESIDE or text_width(row.name, _NAME_FONT) > WIDEST_NAME
    return row.outcome is not None or is_long or not (row.name or row.text)


def _row_name(row: Row) -> str:
    return row.name if row.change is Change.NONE else f"{MARKS.get(row.change, '~')} {row.name}"


def _row(row: Row, theme: Theme, name_width: int) -> str:
    target = "" if row.node is None else f"node:{row.node}" + ("" if row.step is None else f"@{row.step}")
    lines = [_link(target, row.text, theme) if target else _text(row.text)] if row.text else []
    if row.note:
        lines.append(_span(_spaced(row.note), theme, "muted"))
    if row.was is not None:
        lines.append(_span("was ", theme, "muted") + _span(_spaced(row.was), theme, "removed"))
    if row.outcome is not None:
        verdict = (
            f"<span style='color: {theme.outcome(row.outcome).name()}; font-weight: 500'>{row.outcome.value}</span>"
        )
        body = "<br>".join([f"{verdict}&nbsp; {_span(row.name, theme, 'muted')}", *lines])
        return f"<tr><td colspan='2' style='padding-top: 6px'>{body}</td></tr>"
    name = _span(row.name, theme, "muted")
    if row.change is not Change.NONE:
        words = _text(_row_name(row))
        name = f"<span style='color: {theme.change(row.change).name()}; font-weight: 500'>{words}</span>"
    if _is_wide(row):
        body = "<br>".join([name, *lines] if row.name else lines)
        return f"<tr><td colspan='2' style='padding-top: 6px'>{body}</td></tr>"
    body, top = "<br>".join(lines), "style='padding-top: 5px'"
    return f"<tr><td width='{name_width}' style='padding: 5px 6px 0 0'>{name}</td><td {top}>{body}</td></tr>"
