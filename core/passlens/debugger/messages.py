"""What a front end asks a session, and the small things that it gets back."""

import enum
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from passlens.dialects import SUFFIXES
from passlens.dialects.base import NodeOption as NodeOption
from passlens.ir import Change, Outcome, Remark
from passlens.ir.node import NodeName as NodeName
from passlens.offload.verdict import WhatIf
from passlens.passes import Config, Failure, Status
from passlens.passes.config import Skip
from passlens.picture.arrangement import Arrangement
from passlens.picture.hints import Family
from passlens.picture.scene import Box, Mark, Outline, Piece, Side

OPENABLE_SUFFIXES = tuple(dict.fromkeys(suffix for suffixes in SUFFIXES.values() for suffix in suffixes))


class Mode(enum.Enum):
    SIDE_BY_SIDE = "side-by-side"
    OVERLAY = "overlay"
    AFTER = "after"
    TEXT = "text"


class Note(Struct, frozen=True, forbid_unknown_fields=True):
    node: NodeName
    text: str


class Offload(Struct, frozen=True):
    target: str
    what_if: WhatIf
    revision: int = 0
    """Changes when a target file must be read again."""


class Position(Struct, frozen=True, forbid_unknown_fields=True):
    """A place in a trace. It names its pass, so it still means the same after a rerun."""

    name: str = ""
    repeat: int = 0
    step: int | None = None
    """From 0 within the pass; None for the pass as a whole."""


class Opened(Struct, frozen=True):
    path: Path
    nodes: int
    save_suffixes: tuple[str, ...]
    plumbing_name: str
    hides_idle_passes: bool
    config_exports: tuple[str, ...]
    can_verify: bool


class SettingRow(Struct, frozen=True):
    key: str
    help: str
    value: Any
    default: Any
    choices: tuple[str, ...]

    @property
    def title(self) -> str:
        return self.key.rpartition(".")[2].replace("_", " ")


class RuleRow(Struct, frozen=True):
    name: str
    summary: str
    enabled: bool


class PassRow(Struct, frozen=True):
    """One run of a pass, or a pass that did not run."""

    name: str
    repeat: int
    """How many earlier rows have this name."""
    round: int
    entry: int | None
    """Its index in the config; None if it cannot be toggled."""
    status: Status
    summary: str
    priority: float
    section: tuple[str, ...]
    rules: tuple[RuleRow, ...]
    settings: tuple[SettingRow, ...]
    first_step: int
    steps: int = 0
    node_change: int = 0
    seconds: float = 0
    problems: int = 0
    groups: int = 0
    remarks: int = 0
    filters: tuple[SettingRow, ...] = ()
    """For a filtered pass, the settings of which any one could let it run."""

    @property
    def filter_text(self) -> str:
        names = " or ".join(f"“{setting.title}”" for setting in self.filters)
        return f"the setting {names}" if names else "the pipeline’s settings"

    @property
    def short_name(self) -> str:
        """Without the tool's name, where the heading above it gives that."""
        tool, colon, own = self.name.partition(":")
        return own if colon and tool in self.section else self.name


class Summary(Struct, frozen=True):
    """A trace, finished or not, as the pass list shows it."""

    trace: int
    config: Config
    rows: tuple[PassRow, ...]
    settings: tuple[SettingRow, ...]
    steps: int
    nodes_before: int
    nodes_after: int
    running: bool
    cancelled: bool = False
    error: Failure | None = None
    plugins: tuple[Path | str, ...] = ()
    plugin_files: tuple[Path, ...] = ()
    log: str = ""

    @property
    def is_ranked(self) -> bool:
        """Whether priorities are what orders the passes, and so worth showing."""
        return len({row.priority for row in self.rows if row.entry is not None}) > 3

    def stopped(self) -> "Summary":
        """As it is once its run is known to go no further."""
        rows = (replace(row, status=Status.NOT_REACHED) if row.status is Status.PENDING else row for row in self.rows)
        return replace(self, rows=tuple(rows), running=False, cancelled=True)


class ToolRow(Struct, frozen=True):
    name: str
    title: str
    install_command: str
    """Empty if it is installed."""


class StepRow(Struct, frozen=True):
    rule: str
    subject: str
    why: str
    skip: Skip | None = None


class View(Struct, frozen=True):
    """Two states of a trace on one layout. All four numbers count the trace's steps."""

    trace: int = 0
    start: int = 0
    end: int = 0
    """The layout has room for every state from `start` to `end`."""
    before: int = 0
    after: int = 0
    arrangement: Arrangement = Arrangement()
    offload: Offload | None = None
    notes: tuple[Note, ...] = ()
    ends_only: bool = False
    """No state between `start` and `end` will be shown, so the layout needs no room for one."""
    pinned: bool = False
    """Asks for the pinned state in the place of the state before."""


class Goal(enum.Enum):
    START = enum.auto()
    CHANGE = enum.auto()
    """The step's match, or the pass's first change; with neither, as `KEEP`."""
    NODE = enum.auto()
    """The first of `nodes`, entering and unfolding what hides it."""
    KEEP = enum.auto()
    """The first of `nodes` that is still in the picture."""
    NEXT_CHANGE = enum.auto()
    PREVIOUS_CHANGE = enum.auto()


class Aim(Struct, frozen=True):
    """Where the user is looking, and where to look next."""

    goal: Goal
    region: Box
    """The part of the scene that is in view now."""
    zoom: float = 1
    nodes: tuple[int, ...] = ()
    sought: NodeName | None = None
    """In the place of `nodes`, for one that is known by its name."""
    since: int = 0
    """The first step of the pass or step that the user is on."""


class OffloadSummary(Struct, frozen=True):
    label: str
    caveat: str
    figures: str
    partitions: tuple[int, int]
    """Before and after."""
    gained: int
    lost: int
    """Nodes that both states have, and only one offloads."""
    problems: tuple[str, ...]
    has_dynamic_inputs: bool


class Crumb(Struct, frozen=True):
    title: str
    holder: int
    """A node that leads into the graph; for one that has none, the main graph."""


class Shown(Struct, frozen=True):
    view: View
    """As asked for, except that it may have entered a graph or unfolded a scope."""
    layout: int
    """Equal numbers mean equal coordinates."""
    outline: Outline
    marks: tuple[Mark, ...]
    crumbs: tuple[Crumb, ...]
    """The graphs from the main one to the one shown."""
    step: StepRow | None
    matched: tuple[int, ...]
    counts: dict[Change, int]
    nodes: tuple[int, int]
    """Before and after."""
    offload: OffloadSummary | None
    goal: Goal
    focus: int | None
    box: Box | None
    """Of what was aimed at; for `START`, the whole region to show."""
    selection: NodeName | None
    pieces: dict[tuple[Side, int], Piece]


class Row(Struct, frozen=True):
    name: str
    text: str
    note: str = ""
    was: str | None = None
    """The text in the state before, where that differs."""
    change: Change = Change.NONE
    outcome: Outcome | None = None
    node: int | None = None
    """Where a click leads."""
    step: int | None = None


class Inspection(Struct, frozen=True):
    node: int
    op: str
    title: str
    name: str
    family: Family
    change: Change
    sections: tuple[tuple[str, tuple[Row, ...]], ...]
    graphs: tuple[tuple[int, str], ...] = ()
    """Those that can be entered from it."""
    options: tuple[NodeOption, ...] = ()
    source: int | None = None
    """The node at the other end of its first edge in; `reader` is that of its first edge out."""
    reader: int | None = None


class Hit(Struct, frozen=True):
    node: int | None
    title: str
    text: str
    position: Position | None = None
    """Where in the trace it was found."""


class Finding(Struct, frozen=True):
    outcome: Outcome
    cause: str
    source: str
    """The pass or rule."""
    count: int
    hits: tuple[Hit, ...]


class GroupRow(Struct, frozen=True):
    label: str
    tint: int
    size: int
    reason: str
    crossing: str
    hits: tuple[Hit, ...]


class Fix(Struct, frozen=True):
    """A cause that keeps nodes off the device, and what removing it would gain."""

    cause: str
    count: int
    effect: str
    what_if: WhatIf
    hits: tuple[Hit, ...]


class Verdict(Struct, frozen=True):
    """What a rule makes of a node."""

    pass_name: str
    remark: Remark


class Line(Struct, frozen=True):
    """Of the text diff. One without a node is a heading."""

    change: Change
    node: int | None
    text: str
