"""What a pass is, and what it is given to work with."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from passlens.ir import Editor, Module, Node, Outcome, Remark, Step
from passlens.passes.config import Skip
from passlens.passes.settings import Setting, Settings

if TYPE_CHECKING:
    from passlens.passes.rules import Rule

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Pass:
    name: str
    summary: str
    run: Callable[[PassContext], None]
    priority: float = 5
    """Higher runs first; ties run in the order listed."""
    enabled: bool = True
    repeat_group: str = ""
    """Neighbours that name the same group run round after round, until none of them changes anything."""
    settings: tuple[Setting[Any], ...] = ()
    rules: tuple[Rule, ...] = ()
    """Each can be switched off on its own."""
    automatic: Callable[[Settings], bool] | None = None
    """Set for a pass that users do not toggle: it runs exactly when this holds."""
    section: tuple[str, ...] = ()
    """The headings that it is listed under."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Plain facts to report with each run of it."""
    once: bool = False
    """In a repeated group, it runs in the first round only."""
    plugin: str = ""
    """The name of the plugin that it comes from."""
    version: Hashable = None
    """Set for code that can be loaded again: a run stays good for any pass of the same name and version."""


class PassError(Exception):
    """A pass refuses the graph, as the system that it models would."""

    def __init__(self, kind: str, message: str, node: Node | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.node = node


class CancelledError(Exception):
    pass


class PassContext:
    """One run of one pass."""

    def __init__(
        self,
        name: str,
        module: Module,
        settings: Settings,
        rules: tuple[Rule, ...] = (),
        is_cancelled: Callable[[], bool] = bool,
        skips: tuple[Skip, ...] = (),
    ) -> None:
        self.name = name
        self.module = module
        self.rules = rules
        """The pass's rules that are switched on."""
        self.steps: list[Step] = []
        self.remarks: list[Remark] = []
        self.declines: dict[tuple[int, str], Remark] = {}
        """The latest near miss of each rule at each node."""
        self.following: Iterable[str] = ()
        """The names of the passes that are to run after it."""
        self.output = ""
        """What other people's code printed."""
        self.settings_read: dict[Setting[Any], Any] = {}
        self.current_node: int | None = None
        """Where an unexpected exception is blamed."""
        self._shared: dict[Any, Any] = {}
        self._settings = settings
        self.is_cancelled = is_cancelled
        self._skips = skips

    def setting(self, setting: Setting[T]) -> T:
        value = self.settings_read[setting] = self._settings[setting]
        return value

    def shared(self, make: Callable[[PassContext], T]) -> T:
        """What `make` gives, made once in this run: an analysis or an index that the pass's rules have in common."""
        if make not in self._shared:
            self._shared[make] = make(self)
        made: T = self._shared[make]
        return made

    def remark(self, remark: Remark) -> None:
        self.remarks.append(replace(remark, pass_name=self.name))

    def check_cancelled(self) -> None:
        if self.is_cancelled():
            raise CancelledError

    def keep(self, step: Step, said: int) -> bool:
        """Records a step just committed. If the user skips it, it is taken back, with the remarks from `said` on."""
        if self._skips and any(skip.covers(step, self.module) for skip in self._skips):
            self.module.revert(step)
            del self.remarks[said:]
            node = step.subject.id if step.subject.id in self.module else None
            self.remark(Remark(node, step.rule, Outcome.NOTE, f"Skipped: {step.why}", cause="A step is skipped"))
            return False
        self.steps.append(step)
        return True

    @contextmanager
    def step(self, rule: str, why: str, matched: Iterable[Node] = (), inferred: bool = False) -> Iterator[Editor]:
        """One named step, which commits whole when the block ends, or not at all."""
        self.check_cancelled()
        ids = [node.id for node in matched]
        self.current_node = ids[0] if ids else None
        editor, said = Editor(self.module), len(self.remarks)
        try:
            yield editor
            step = editor.commit(rule, why, ids, inferred)
        except BaseException:
            editor.roll_back()
            raise
        if step is not None:
            self.keep(step, said)
        self.current_node = None
