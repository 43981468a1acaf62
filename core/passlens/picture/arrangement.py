"""The user's choices that change a layout."""

from __future__ import annotations

from msgspec import Struct

from passlens.picture.scene import Scope


class Folding(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Which scopes are folded: all from a depth on, except that those in `toggled` are the other way round."""

    depth: int | None = None
    toggled: frozenset[Scope] = frozenset()

    def is_folded(self, scope: Scope) -> bool:
        return (self.depth is not None and len(scope) >= self.depth) != (scope in self.toggled)

    def with_scope(self, scope: Scope, folded: bool) -> Folding:
        return self if self.is_folded(scope) == folded else Folding(self.depth, self.toggled ^ {scope})


class Arrangement(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    graph: int | None = None
    """None for the main graph."""
    horizontal: bool = False
    folding: Folding = Folding()
    fold_groups: bool = False
    changes_only: bool = False
    hide_plumbing: bool = False
