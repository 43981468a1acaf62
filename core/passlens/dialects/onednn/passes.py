"""oneDNN's passes in the common registry. None rewrites the graph: each claim is a step that forms a group."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from passlens.dialects.onednn import gate
from passlens.dialects.onednn.catalog import FUSIONS, SINGLE_OP_PRIORITY, Fusion
from passlens.dialects.onednn.declines import near_miss_remark
from passlens.dialects.onednn.matcher import Crash, Matcher, Obstacle
from passlens.dialects.onednn.model import (
    BYPASS_POLICY,
    CPU,
    DIALECT_NAME,
    FALLBACK,
    GATE,
    LIBRARY_HASH,
    LIBRARY_VERSION,
    POLICY,
    RECORDED,
    SHOW_RECORDED,
    origin,
)
from passlens.dialects.onednn.partitions import chain_text, differences_from_file, mutual_dependences
from passlens.dialects.onednn.topology import Topology
from passlens.ir import Group, Module, Outcome, Remark
from passlens.passes import Config, Pass, PassContext, Plan, Registry, Setting, Settings, Status

HIGHEST_PRIORITY = {"fusion": 100, "debug": SINGLE_OP_PRIORITY}
LARGE_PATTERN_PRIORITY = 20


def _is_finished(module: Module) -> bool:
    return len(module.group_of) >= module.operator_count


def _claim(context: PassContext, ops: Sequence[int], why: str, supported: bool = True, **details: Any) -> None:
    """`ops` begins with the anchor."""
    module, name = context.module, context.name
    members = context.shared(_topology).in_order(ops)
    details = {"pass": name, "supported": supported, **details}
    group = Group(name if supported else "unsupported", members, why, supported, details)
    with context.step(name, why, map(module.__getitem__, ops)) as editor:
        editor.group(group)
    for remark in differences_from_file(module, group):
        context.remark(remark)
    for remark in mutual_dependences(module) if _is_finished(module) else ():
        context.remark(remark)


def _topology(context: PassContext) -> Topology:
    return Topology.of(context.module)


def _run_fusion(fusion: Fusion, context: PassContext) -> None:
    module = context.module
    matcher = Matcher(module, module.group_of.get)
    told: set[Obstacle] = set()
    for variant in fusion.variants:
        if len(variant.needs) > module.operator_count - len(module.group_of):
            continue
        can_match = matcher.could_match(variant)
        if not can_match and not matcher.could_crash(variant):
            continue
        for anchor in matcher.topology.visited(variant.anchor.kinds):
            if anchor in module.group_of:
                continue
            ops = matcher.match(variant, anchor)
            for crash in matcher.crashes:
                context.remark(_crash_warning(crash))
            if matcher.obstacles and can_match:
                misses = (each for each in matcher.near_misses(variant, anchor, ops) if each.obstacle not in told)
                if miss := next(misses, None):
                    told.add(miss.obstacle)
                    context.declines[anchor, fusion.name] = near_miss_remark(matcher, miss, fusion.name, module[anchor])
            if ops:
                chain = chain_text(module, matcher.topology.in_order(ops))
                why = f"Fuses {chain}." if len(ops) > 1 else f"Takes {chain} on its own."
                _claim(context, ops, why, kind=fusion.kind)
        context.check_cancelled()


def _crash_warning(crash: Crash) -> Remark:
    message = f"oneDNN {LIBRARY_VERSION} crashes here: {crash.cause}. Passlens counts no match."
    return Remark(crash.op, "library-crash", Outcome.WARNING, message)


def _run_gate(context: PassContext) -> None:
    module, cpu = context.module, context.setting(CPU)
    for node in context.shared(_topology).ops.values() if cpu != CPU.default else ():
        if not (dtype := gate.lacking_type(module, node, cpu)):
            continue
        if node.id in module.group_of:
            message = f"oneDNN would claim it a second time, for its {dtype}: {GATE} must keep the highest priority."
            context.remark(Remark(node.id, "claimed-twice", Outcome.WARNING, message))
        else:
            supported = node.op in gate.CONVERSIONS
            fate = "stays on its own" if supported else "is unsupported"
            why = f"An {cpu} CPU lacks {dtype}, so this {node.op} {fate}."
            _claim(context, [node.id], why, supported, **{"lacking type": dtype})


def _run_fallback(context: PassContext) -> None:
    module = context.module
    for op in context.shared(_topology).visited():
        if op not in module.group_of:
            _claim(context, [op], f"No pass took this {module[op].op}, so it is unsupported.", supported=False)


def _run_recorded(context: PassContext) -> None:
    module = context.module
    for op in context.shared(_topology).visited():
        if op not in module.group_of and (recorded := origin(module[op]).recorded):
            _claim(context, recorded.nodes, f"The library's partition {recorded}.", recorded.supported)


def _section(priority: float) -> str:
    if priority > LARGE_PATTERN_PRIORITY:
        return "Large patterns"
    return "Fusions" if priority > SINGLE_OP_PRIORITY else "Single ops"


@cache
def _passes() -> Iterable[Pass]:
    fusions = (
        Pass(
            fusion.name,
            fusion.summary,
            partial(_run_fusion, fusion),
            section=(_section(fusion.priority),),
            priority=fusion.priority,
            enabled=fusion.enabled,
        )
        for fusion in FUSIONS
    )
    return (
        Pass(GATE, "Isolates each op that uses a data type which the CPU lacks.", _run_gate, priority=50),
        *fusions,
        Pass(
            FALLBACK,
            "Makes each op that is left an unsupported partition. No config affects it.",
            _run_fallback,
            priority=0,
            automatic=lambda settings: True,
        ),
    )


def _accepts(definition: Pass, priority: float, settings: Settings) -> bool:
    return settings[BYPASS_POLICY] or priority <= HIGHEST_PRIORITY[settings[POLICY]]


class OnednnRegistry(Registry):
    def __init__(self, has_recorded_partitions: bool = False, is_refused: bool = False) -> None:
        self._is_refused = is_refused
        settings: list[Setting[Any]] = [POLICY, CPU, BYPASS_POLICY, LIBRARY_HASH]
        settings += [SHOW_RECORDED] if has_recorded_partitions else []
        super().__init__(DIALECT_NAME, _passes(), settings=settings, accepts=_accepts, is_finished=_is_finished)
        summary = "Groups the ops as the library did in this file."
        self.register(Pass(RECORDED, summary, _run_recorded, automatic=lambda settings: settings[SHOW_RECORDED]))

    def plan(self, config: Config | None = None) -> Plan:
        """The fallback is another backend's, so it is last whatever the priorities are."""
        plan, places = super().plan(config), {RECORDED: -1, FALLBACK: 1}
        slots = plan.slots
        if self._is_refused and all(slot.name == FALLBACK for slot in slots if slot.status is Status.PENDING):
            # With no pass asked for, such a graph is only read.
            slots = tuple(slot for slot in slots if slot.name != FALLBACK)
        return replace(plan, slots=tuple(sorted(slots, key=lambda slot: places.get(slot.name, 0))))
