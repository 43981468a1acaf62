"""Substitutions on the nodes that order side effects."""

from passlens.dialects.anf.model import CALL, operands
from passlens.dialects.anf.rules.site import Site, substitution
from passlens.ir import Node, Role, Value
from passlens.passes import REST, Op, Var

_MAY_HOLD_EFFECTS = ("TupleGetItem", "Depend", "Partial", "MakeTuple", "UpdateState")


@substitution("depend_value_elim", Op("Depend", Var("value"), Var("after")))
def depend_value_elim(site: Site) -> str:
    """There is no need to wait for a constant."""
    site.require(
        site.node("after").role in (Role.CONSTANT, Role.GRAPH), "it waits for a computed value", near_miss=False
    )
    why = f"The Depend waits for the constant {site.called(site['after'])}, which is always there."
    site.replace(site["value"])
    return why


@substitution(
    "updatestate_useless_node_eliminater", Op("UpdateState", Var("state"), Op("Load|Partial", REST, name="a"))
)
def updatestate_useless(site: Site) -> str:
    """A Load or a Partial that nothing else reads need not be ordered."""
    attached = site.node("a")
    site.require(len(site.module.user_ids(attached.id)) == 1, f"the {attached.op} has other readers", near_miss=False)
    site.replace(site["state"])
    return f"Nothing else reads the {attached.op}, so the state need not wait for it."


@substitution("updatestate_pure_node_eliminater", Op("UpdateState", Var("state"), Op("*", REST, name="a")))
def updatestate_pure(site: Site) -> str:
    """A node that takes no state token has no effect to order."""
    attached = site.node("a")
    site.require(attached.op not in _MAY_HOLD_EFFECTS, "the node may stand for effects of others", near_miss=False)
    site.require(not _takes_state(site, attached), "the node takes a state token", near_miss=False)
    callee = site.module.producer(attached.input(0)) if attached.op == CALL else None
    if callee is not None and callee.op in ("Switch", "SwitchLayer", "switch_layer"):
        branches = [site.module[value.node] for value in operands(callee)[1:]]
        branches += [site.module[item] for each in branches if each.op == "MakeTuple" for item in each.references()]
        site.require(not any(_takes_state(site, branch) for branch in branches), "a branch takes a state token")
    site.replace(site["state"])
    return f"{attached.label} takes no state token, so it has no effect to order."


def _takes_state(site: Site, node: Node) -> bool:
    last = node.inputs[-1] if node.inputs else None
    return last is not None and site.monad_kind(last) is not None


@substitution(
    "updatestate_depend_eliminate",
    Op("UpdateState", Var("state"), Op("Depend", Var("value"), Var("later"), name="depend")),
)
def updatestate_depend(site: Site) -> str:
    """The state after a Depend on a state is that state."""
    kind = site.monad_kind(site["later"])
    site.require(kind is not None, "the Depend waits for no state", near_miss=False)
    site.require(kind == site.monad_kind(site["state"]), "the two states are of different kinds")
    site.substitute(site["depend"], site["value"])
    site.replace(site["later"])
    site.drop([site["depend"].node])
    return "The Depend already waits for a state of this kind, so that state carries on and the Depend goes."


@substitution("load_eliminater", Op("Load", Op("Load", Var("weight"), Var("earlier")), Var("state")))
def load_eliminater(site: Site) -> str:
    """A Load of a Load reads the weight itself, at the later state."""
    weight = site.called(site["weight"])
    is_safe = _only_reads_between(site, site["earlier"], site["state"])
    load = site.add("Load", [site["weight"], site["state"]])
    if not is_safe:
        site.warn(
            site.module[load.node],
            "load_eliminater",
            "A Load now reads a weight at a later state",
            f"if {weight} is written between the two states, the result changes. MindSpore does not check this.",
        )
    site.replace(load)
    return f"The outer Load can read {weight} directly."


def _only_reads_between(site: Site, earlier: Value, later: Value) -> bool:
    module = site.module
    while later != earlier and not (site.text(later) and site.text(later) == site.text(earlier)):
        node = module[later.node]
        if node.op != "UpdateState" or len(node.inputs) != 2:
            return False
        later, attached = operands(node)
        parts = operands(module[attached.node]) if module[attached.node].op == "MakeTuple" else [attached]
        if any(module[part.node].op != "Load" for part in parts):
            return False
    return True
