"""What is asked of an export."""

import enum

from msgspec import Struct

from passlens.ir.node import NodeName
from passlens.picture.scene import Box, Side

SIDES = {
    "side-by-side": (Side.BEFORE, Side.AFTER),
    "overlay": (Side.OVERLAY,),
    "before": (Side.BEFORE,),
    "after": (Side.AFTER,),
}


class Extent(enum.Enum):
    SUMMARY = "summary"
    """What a pass or a step changes, with a change that repeats shown once."""
    CHANGES = "changes"
    """Every change, with its neighbours."""
    GRAPH = "graph"
    SELECTION = "selection"
    VIEW = "view"


class Room(Struct, frozen=True):
    """How large a picture may be."""

    side: float
    area: float

    def holds(self, width: float, height: float) -> bool:
        return max(width, height) <= self.side and width * height <= self.area


class Request(Struct, frozen=True):
    extent: Extent = Extent.SUMMARY
    sides: tuple[Side, ...] = SIDES["side-by-side"]
    selection: NodeName | None = None
    region: Box | None = None
    """For `Extent.VIEW`."""
    room: Room | None = None
    """With it, a graph that is too large is folded or cut short, and its caption says so."""
    is_embedded: bool = False
    """True for one picture of a page that itself names the file, tells of a failure and lists the notes."""
    also_selected: tuple[int, ...] = ()
