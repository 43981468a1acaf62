"""What is said about a node. The code that decides writes the remark, so the two cannot drift apart."""

import enum
from typing import Any

from msgspec import Struct


class Outcome(enum.Enum):
    ERROR = "error"
    """The graph is invalid here, or a pass failed here."""
    FAILED = "failed"
    """A checker's rule does not hold."""
    WARNING = "warning"
    """The result is what the real system gives, and it will surprise."""
    DECLINED = "declined"
    """A rewrite, fusion or offload nearly applied."""
    NOT_CHECKED = "not checked"
    NOTE = "note"
    NOT_APPLICABLE = "not applicable"
    PASSED = "passed"

    @property
    def is_problem(self) -> bool:
        return self in (Outcome.ERROR, Outcome.FAILED, Outcome.WARNING)


GRAVITY = {outcome: place for place, outcome in enumerate(Outcome)}
"""The gravest has the lowest."""


class Remark(Struct, frozen=True, gc=False):
    node: int | None
    """None for a remark on the whole module."""
    rule: str
    outcome: Outcome
    message: str
    value: Any = None
    limit: Any = None
    input: int | None = None
    """The index of the operand concerned."""
    related: tuple[int, ...] = ()
    """Other nodes that the message speaks of, such as the one that blocks this one."""
    cause: str = ""
    """The message less its particulars. Findings are grouped by it, or by `message` where it is empty."""
    pass_name: str = ""
