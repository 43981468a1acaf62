"""A trace as the pass list shows it."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from passlens.debugger.document import Document
from passlens.debugger.messages import PassRow, RuleRow, SettingRow, StepRow, Summary
from passlens.errors import InputError
from passlens.ir import Step
from passlens.passes import PassRun, Plan, Registry, Setting, Status, Trace
from passlens.passes.config import Skip

LONGEST_LOG = 100_000


def summarize(number: int, trace: Trace, document: Document, running: bool) -> Summary:
    plan = trace.plan
    rows: list[PassRow] = []
    seen: Counter[str] = Counter()

    def setting_rows(settings: Iterable[Setting[Any]]) -> tuple[SettingRow, ...]:
        plain = msgspec.to_builtins
        return tuple(
            SettingRow(
                setting.key, setting.help, plain(plan.settings[setting]), plain(setting.default), setting.choices
            )
            for setting in settings
        )

    def add(index: int, run: PassRun | None) -> None:
        slot = plan.slots[index]
        definition = slot.definition
        status = trace.statuses[index]
        row = PassRow(
            slot.name,
            seen[slot.name],
            run.round if run else 1,
            slot.entry,
            Status.RAN if run and status is Status.FAILED and run is not trace.runs[-1] else status,
            definition.summary,
            slot.priority,
            definition.section,
            tuple(RuleRow(rule.name, rule.summary, rule in slot.rules) for rule in definition.rules),
            setting_rows(definition.settings),
            rows[-1].first_step + rows[-1].steps if rows else 0,
            *(_figures(run) if run else ()),
        )
        if status is Status.FILTERED:
            row = replace(row, filters=setting_rows(_filters(document.registry, plan).get(slot.name, ())))
        rows.append(row)
        seen[slot.name] += 1

    listed = 0
    for run in trace.passes:
        for index in range(listed, run.slot):
            add(index, None)
        add(run.slot, run)
        listed = max(listed, run.slot + 1)
    for index in range(listed, len(plan.slots)):
        add(index, None)
    nodes_before = trace.original.operator_count
    return Summary(
        number,
        plan.config,
        tuple(rows),
        setting_rows(document.registry.shared_settings),
        len(trace.steps),
        nodes_before,
        trace.runs[-1].nodes_after if trace.runs else nodes_before,
        running,
        trace.cancelled,
        trace.error,
        document.plugins,
        tuple(document.plugin_files),
        _log(document, trace),
    )


@lru_cache(maxsize=1)
def _filters(registry: Registry, plan: Plan) -> dict[str, list[Setting[Any]]]:
    """For each pass, the settings that have another value with which it is not filtered."""
    found: dict[str, list[Setting[Any]]] = {}
    for setting in registry.settings:
        names: set[str] = set()
        for value in _other_values(setting, plan.settings[setting]):
            with suppress(InputError):
                slots = registry.plan(plan.config.with_settings({setting.key: value})).slots
                names.update(slot.name for slot in slots if slot.status is not Status.FILTERED)
        for name in names:
            found.setdefault(name, []).append(setting)
    return found


def _other_values(setting: Setting[Any], now: object) -> list[object]:
    if isinstance(now, bool):
        return [not now]
    return [each for each in setting.choices if each != str(now)] or ([int(not now)] if isinstance(now, int) else [])


def _log(document: Document, trace: Trace) -> str:
    parts = [("loading", document.plugin_output), *((run.name, run.output) for run in trace.runs)]
    parts += [(f"{trace.error.pass_name} failed", trace.error.traceback)] if trace.error else []
    return "\n".join(f"[{source}]\n{text.rstrip()}" for source, text in parts if text)[-LONGEST_LOG:]


def _figures(run: PassRun) -> tuple[int, int, float, int, int, int]:
    problems = sum(remark.outcome.is_problem for remark in run.remarks)
    return (
        len(run.steps),
        run.nodes_after - run.nodes_before,
        run.seconds,
        problems,
        sum(len(step.groups) for step in run.steps),
        len(run.remarks),
    )


def skip_of(trace: Trace, index: int) -> Skip | None:
    """What a config needs in order to leave that step out; None for a step that is no run's."""
    run, step = trace.run_of(index), trace.steps[index]
    return Skip(run.name, step.rule, step.subject) if run else None


def step_row(step: Step, skip: Skip | None = None) -> StepRow:
    touched = {node.id: node for edit in step.edits for node in reversed(edit) if node is not None}
    subject = next((touched[node] for node in (*step.matched, *touched) if node in touched), None)
    if step.groups:
        name = step.groups[0].label
    elif subject is None or (not step.matched and len(touched) > 3):
        name = f"{len(touched):,} nodes"
    else:
        name = subject.label
    return StepRow(step.rule, name, f"{step.why} (inferred)" if step.inferred else step.why, skip)
