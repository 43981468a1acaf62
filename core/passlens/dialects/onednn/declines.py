"""A near miss of the matcher, in words."""

from collections.abc import Callable

from msgspec.structs import replace

from passlens.dialects.onednn.conditions import input_types
from passlens.dialects.onednn.language import CHAIN_LIMIT
from passlens.dialects.onednn.matcher import Hindrance, Matcher, NearMiss
from passlens.dialects.onednn.model import GATE, named
from passlens.dialects.onednn.partitions import chain_text
from passlens.ir import Node, Remark
from passlens.passes import ONLY_USE, Decline
from passlens.wording import first_of

MOST_RELATED = 3


def _decline_of(matcher: Matcher, miss: NearMiss, pass_text: Callable[[str], str]) -> Decline:
    module, (hindrance, op, other, ports, test) = matcher.module, miss.obstacle
    if hindrance is Hindrance.CLAIMED:
        claim = matcher.claim_of(op)
        assert claim
        if claim.details.get("pass") == GATE:
            return Decline(op, "the CPU lacks a data type", claim.details["lacking type"])
        detail = f"by {pass_text(claim.details.get('pass', claim.label))}"
        return Decline(op, "it was claimed first", detail, related=tuple({claim.nodes[0]} - {op}))
    if hindrance is Hindrance.OTHER_READER:
        outside = [
            user for user in dict.fromkeys(user for user, _ in matcher.topology.uses[op]) if user not in miss.ops
        ]
        if not outside:
            return Decline(op, "a chain of post-ops ends at a result that is read more than once")
        readers = first_of([named(module[each]) for each in outside], MOST_RELATED)
        return Decline(op, ONLY_USE.otherwise, readers, related=tuple(outside[:MOST_RELATED]))
    if hindrance is Hindrance.LIMIT:
        return Decline(op, "the chain of post-ops is at its limit", f"{CHAIN_LIMIT} ops", CHAIN_LIMIT + 1, CHAIN_LIMIT)
    if ports:
        return Decline(op, "the chain enters at the wrong operand", f"operand {ports[0]}, not {ports[1]}")
    if test:
        is_about_types = any(dtype in test.otherwise for dtype in ("f32", "bf16"))
        dtypes = ", ".join(input_types(module, module[op])) if is_about_types else ""
        return Decline(op, test.otherwise, dtypes and f"it reads {dtypes}")
    assert other is not None
    if hindrance is Hindrance.CYCLE:
        detail = f"it reads {named(module[other])}, which is outside the partition and depends on it"
        return Decline(op, "fusing it would make a cycle", detail, related=(other,))
    return Decline(
        op, "it must read the same tensor as another op of the pattern", named(module[other]), related=(other,)
    )


def near_miss_remark(
    matcher: Matcher, miss: NearMiss, name: str, node: Node, pass_text: Callable[[str], str] = str
) -> Remark:
    """As it is shown on `node`. `pass_text` gives the words for a pass."""
    remark = _decline_of(matcher, miss, pass_text).remark(matcher.module, node, name, name)
    return replace(remark, message=would_have(matcher, pass_text(name), miss.ops, but=remark.message))


def would_have(matcher: Matcher, pass_text: str, ops: tuple[int, ...], but: str) -> str:
    aim = f"fuse {chain_text(matcher.module, matcher.topology.in_order(ops))}" if len(ops) > 1 else "take it"
    return f"{pass_text} would {aim}, but {but}."
