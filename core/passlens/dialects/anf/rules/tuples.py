"""Substitutions on the items of tuples and lists."""

import re

from passlens.dialects.anf import constants
from passlens.dialects.anf.model import operands
from passlens.dialects.anf.rules.site import Site, substitution
from passlens.dialects.anf.rules.states import States
from passlens.dialects.anf.syntax import split
from passlens.ir import Value
from passlens.passes import REST, Const, OneOf, Op, Var

MAKE = "MakeTuple|MakeList"
GET = "TupleGetItem|ListGetItem"
SET = "TupleSetItem|ListSetItem"


def _index(site: Site, name: str, length: int | None) -> int:
    """The constant index bound to `name`, counted from the start."""
    index = constants.integer(site.constant(name))
    if index is None:
        site.decline("the index is no integer")
    if length is None:
        site.require(index >= 0, "the index is negative, and the length is not known")
        return index
    site.require(-length <= index < length, "the index is out of range", value=index, limit=length)
    return index % length


def _constant_items(site: Site) -> tuple[str, ...]:
    items = constants.items(site.constant("items"))
    if items is None:
        site.decline("the constant is no tuple or list", near_miss=False)
    return items


def _length(site: Site, sequence: Value) -> int | None:
    node = site.module[sequence.node]
    while node.op in SET.split("|") and node.inputs and not node.outputs[0].type:
        node = site.module[operands(node)[0].node]
    if node.op in MAKE.split("|"):
        return len(node.inputs)
    if (items := constants.items(site.text(node.value()))) is not None:
        return len(items)
    type_ = node.outputs[0].type
    if (
        type_
        and b"dynamic" not in type_.extra.lower()
        and (listed := re.fullmatch(r"(?:Tuple|List)\[(.*)\]", type_.text))
    ):
        return sum(int(times[1]) if (times := re.search(r"\*(\d{1,19})$", item)) else 1 for item in split(listed[1]))
    return None


@substitution("tuple_list_get_item_eliminator", Op(GET, Op(MAKE, REST, name="items"), Const("index")))
def get_item(site: Site) -> str:
    """An item of a tuple that is made on the spot is that operand."""
    maker = site.node("items")
    index = _index(site, "index", len(maker.inputs))
    item = maker.inputs[index]
    assert item is not None
    why = f"Item {index} of this {maker.op} is {site.called(item)}."
    site.replace(item)
    return why


@substitution("tuple_list_get_item_const_eliminator", Op(GET, Const("items"), Const("index")))
def get_constant_item(site: Site) -> str:
    """An item of a constant tuple is a constant."""
    items = _constant_items(site)
    index = _index(site, "index", len(items))
    site.require(items[index][:1] not in ("", "@", "%"), "the item is not printed as a constant")
    site.replace(site.add_constant(items[index], site.root.outputs[0].type))
    return f"Item {index} of the constant is {items[index]}."


@substitution(
    "tuple_list_set_item_eliminator",
    Op(SET, OneOf(Op(MAKE, REST, name="made"), Const("items")), Const("index"), Var("value")),
)
def set_item(site: Site) -> str:
    """Setting an item of a tuple that is made on the spot, or constant, makes a new one."""
    if site.get("made"):
        items, temporary = operands(site.node("made")), []
    else:
        items = temporary = [site.add_constant(item) for item in _constant_items(site)]
    index = _index(site, "index", len(items))
    op = "MakeList" if site.root.op.startswith("List") else "MakeTuple"
    site.replace(site.add(op, [*items[:index], site["value"], *items[index + 1 :]]))
    site.drop(value.node for value in temporary)
    return f"All the items are known, so a {op} can take the new item {index} directly."


@substitution(
    "tuple_list_get_set_item_eliminator",
    Op(GET, Op(SET, Var("before"), Const("set index"), Var("value"), name="after"), Const("index")),
)
def get_set_item(site: Site) -> str:
    """An item that was just set is the new value; any other is as it was before."""
    is_negative = any((constants.integer(site.constant(name)) or 0) < 0 for name in ("set index", "index"))
    length = _length(site, site["after"]) or _length(site, site["before"]) if is_negative else None
    written, read = _index(site, "set index", length), _index(site, "index", length)
    if written == read:
        site.replace(site["value"])
        return f"Item {read} was just set."
    site.replace(site.add(site.root.op, [site["before"], site["index"]]))
    return f"Setting item {written} leaves item {read} as it was."


@substitution(
    "tuple_list_get_item_depend_reorder",
    Op(GET, Op("Depend", Var("items"), Var("after"), name="depend"), Const("index")),
)
def get_item_before_depend(site: Site) -> str:
    """An item is taken before a Depend rather than after it, where other rules can see the tuple."""
    readings = site.context.shared(States).readings(site.node("depend"))
    item = site.add(site.root.op, [site["items"], site["index"]])
    if site.node("after").op == "UpdateState" and any(op == "UpdateState" for op, _ in readings):
        site.replace(item)
        return "The item needs no Depend: the chain of states already keeps the order."
    site.replace(site.add("Depend", [item, site["after"]]))
    return "The item is taken first, and then waits for the same node as the tuple did."


@substitution(
    "float_tuple_getitem_switch",
    Op("TupleGetItem", Op("Switch", Var("condition"), Var("then"), Var("else")), Const("index")),
)
def get_item_before_switch(site: Site) -> str:
    """An item of a Switch between tuples is a Switch between their items."""
    items = [site.add("TupleGetItem", [site[branch], site["index"]]) for branch in ("then", "else")]
    site.replace(site.add("Switch", [site["condition"], *items]))
    return "The item is taken from each tuple, and the Switch selects between the two."


TUPLE_RULES = (get_item, get_constant_item, set_item, get_set_item, get_item_before_depend)
