"""What a painter is given: plain shapes and text, with no colours and no graph behind them."""

import enum
from bisect import bisect_left, bisect_right
from functools import reduce

from msgspec import Struct

from passlens.ir import Change, Outcome
from passlens.picture.hints import Family

Scope = tuple[str, ...]
DETAIL_ZOOM = 0.05
"""From further away, only the outline is drawn."""
BEND = 0.6
"""How far along the flow a curve's control points lie from its ends."""
NO_TINT = -1
FALLBACK_TINT = -2
"""For a group that is not accelerated."""


class Side(enum.Enum):
    BEFORE = "before"
    AFTER = "after"
    OVERLAY = "overlay"


class Kind(enum.Enum):
    NODE = "node"
    FOLD = "fold"
    """A folded scope."""
    GROUP = "group"
    """A folded group."""
    OUTER = "outer"
    """A value of an enclosing graph."""
    FROM = "from"
    """The end of a long edge that is not drawn; it leads to the start."""
    TO = "to"
    """The start of such edges."""


class Box(Struct, frozen=True, gc=False):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    def holds(self, x: float, y: float) -> bool:
        return self.x <= x <= self.right and self.y <= y <= self.bottom

    def meets(self, other: "Box") -> bool:
        return self.x < other.right and other.x < self.right and self.y < other.bottom and other.y < self.bottom

    def joined(self, other: "Box") -> "Box":
        x, y = min(self.x, other.x), min(self.y, other.y)
        return Box(x, y, max(self.right, other.right) - x, max(self.bottom, other.bottom) - y)

    def grown(self, margin: float) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)


class Cell(Struct, frozen=True, gc=False):
    """A constant or a remark in a card's body."""

    line: int
    x: float
    name: str
    text: str
    changed: bool = False


class Card(Struct, frozen=True, gc=False):
    node: int
    """The node that a click selects: for a fold its first member, for a stub the other end."""
    kind: Kind
    box: Box
    title: str
    family: Family
    cells: tuple[Cell, ...] = ()
    change: Change = Change.NONE
    ghost: bool = False
    """It is not in this state, but in the one that this is compared with."""
    changes_inside: int = 0
    problems: int = 0
    tint: int = NO_TINT
    tag: str = ""
    """The label of its group, on the group's first card in each piece."""
    scope: Scope = ()
    opens: int | None = None
    """The first graph that can be entered from it."""
    tooltip: str = ""
    note: int = 0
    """The number of the user's note on it."""
    gravest: Outcome | None = None
    """Of its problems and near misses."""
    tag_box: Box = Box(0, 0, 0, 0)

    @property
    def is_stub(self) -> bool:
        return self.kind is Kind.FROM or self.kind is Kind.TO

    @property
    def is_marked(self) -> bool:
        return self.change in (Change.ADDED, Change.REMOVED, Change.CHANGED)


class Edge(Struct, frozen=True, gc=False):
    """Part of the way from a value to its readers. Readers share the way for as long as they can."""

    points: tuple[tuple[float, float], ...]
    """Joined by curves that leave and arrive in the direction of flow."""
    source: int
    targets: tuple[int, ...]
    """The nearest first."""
    change: Change = Change.NONE
    dashed: bool = False
    arrow: bool = False
    tint: int = NO_TINT


class Label(Struct, frozen=True, gc=False):
    box: Box
    text: str
    source: int
    changed: bool = False
    tint: int = NO_TINT


class Frame(Struct, frozen=True, gc=False):
    """The outline of an open scope."""

    box: Box
    caption: str
    scope: Scope


class Sticky(Struct, frozen=True, gc=False):
    """A user's note, in the margin beside its card."""

    number: int
    box: Box
    lines: tuple[str, ...]


class Piece(Struct, frozen=True, gc=False):
    """A band of the picture. Bands follow each other in the direction of flow, and never overlap."""

    index: int
    box: Box
    cards: tuple[Card, ...]
    edges: tuple[Edge, ...]
    labels: tuple[Label, ...]
    frame: Frame | None
    notes: tuple[Sticky, ...] = ()

    @property
    def extent(self) -> Box:
        return reduce(Box.joined, (note.box for note in self.notes), self.box)


class Band(Struct, frozen=True, gc=False):
    """What is known of a piece before it is laid out."""

    start: float
    end: float
    breadth: float
    """An estimate."""
    caption: str


class Outline(Struct, frozen=True, gc=False):
    """The whole picture from afar. It is centred on 0 across the flow, and starts at 0 along it."""

    horizontal: bool
    bands: tuple[Band, ...]
    silhouette: tuple[float, ...]
    """The breadth at even intervals."""

    @property
    def length(self) -> float:
        return self.bands[-1].end if self.bands else 0

    @property
    def box(self) -> Box:
        breadth = max((band.breadth for band in self.bands), default=0)
        return oriented(self.horizontal, -breadth / 2, 0, breadth, self.length)

    def bands_in(self, box: Box) -> range:
        start, end = (box.x, box.right) if self.horizontal else (box.y, box.bottom)
        first = bisect_right(self.bands, start, key=lambda band: band.end)
        return range(first, bisect_left(self.bands, end, key=lambda band: band.start))


class Mark(Struct, frozen=True, gc=False):
    """Something to show on the minimap."""

    along: float
    change: Change
    """NONE for a problem."""


def oriented(horizontal: bool, across: float, along: float, breadth: float, length: float) -> Box:
    return Box(along, across, length, breadth) if horizontal else Box(across, along, breadth, length)
