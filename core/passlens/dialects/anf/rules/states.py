"""Which values are state tokens. A program without types shows its tokens by how it uses them."""

from passlens.dialects.anf import constants
from passlens.ir import Node, Role, Value
from passlens.ir.operands import WIDE
from passlens.passes import PassContext


class States:
    """It remembers, for one run of a pass, what would cost the length of a chain or a crowd of readers to ask again."""

    def __init__(self, context: PassContext) -> None:
        self._module = context.module
        self._starts: dict[int, tuple[int, bool]] = {}
        self._readings: dict[int, set[tuple[str, int]]] = {}

    def kind(self, value: Value) -> str | None:
        """`U` or `IO` for a state token."""
        start, is_updated = self._start(self._module[value.node])
        if type_ := start.outputs[0].type:
            return constants.monad(type_.text)
        if start.role is Role.CONSTANT:
            return constants.monad(start.attrs["value"])
        return "U" if is_updated or not self.readings(start).isdisjoint([("UpdateState", 0), ("Load", 1)]) else None

    def readings(self, node: Node) -> set[tuple[str, int]]:
        """The operators that read the node, each with the index of the operand."""
        if (found := self._readings.get(node.id)) is None:
            found = {(user.op, index) for user, index in self._module.uses(node.value())}
            if len(self._module.user_ids(node.id)) > WIDE:
                self._readings[node.id] = found
        return found

    def _start(self, node: Node) -> tuple[Node, bool]:
        """The start of the untyped UpdateState and Depend nodes that end here, and whether one is an UpdateState."""
        passed: list[tuple[int, bool]] = []
        while not node.outputs[0].type and node.op in ("UpdateState", "Depend") and (first := node.input(0)):
            earlier, is_updated = self._starts.get(node.id, (None, False))
            if earlier is None or earlier not in self._module:
                earlier, is_updated = first.node, node.op == "UpdateState"
            passed.append((node.id, is_updated))
            node = self._module[earlier]
        is_any_updated = False
        for each, is_updated in reversed(passed):
            is_any_updated = is_any_updated or is_updated
            self._starts[each] = node.id, is_any_updated
        return node, is_any_updated
