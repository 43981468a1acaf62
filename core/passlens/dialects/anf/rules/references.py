"""The eight rewrites that do away with references. Five of them are one substitution, in which the first match wins."""

from passlens.dialects.anf import constants
from passlens.dialects.anf.model import CALL, operands, parameters, return_of
from passlens.dialects.anf.rules.calls import clone
from passlens.dialects.anf.rules.flow import KeyReaders
from passlens.dialects.anf.rules.site import Site, substitution
from passlens.ir import Node, Role
from passlens.passes import REST, Const, OneOf, Op, PassContext, Var

_MAKE_REF = Op("make_ref", Var("key"), Var("value"), Var("origin"), name="reference")


@substitution("make_ref_eliminate", _MAKE_REF)
def make_ref_eliminate(site: Site) -> str:
    """A make_ref is its value. Its key is lost, so get_ref_key must be gone by then."""
    key = site.called(site["key"])
    for reader in site.context.shared(KeyReaders).of.get(site.root.id, ()):
        if reader in site.module:
            site.warn(
                site.module[reader],
                "ordering-hazard",
                "A make_ref was removed while a get_ref_key could still reach it",
                f"the key {key} of {site.root.label} is lost, and no rule removes this get_ref_key. "
                "It takes get_make_ref_eliminate, run first, with the two side by side.",
                related=[site["value"].node],
            )
    why = f"The reference becomes its value, {site.called(site['value'])}; the key {key} is dropped."
    site.replace(site["value"])
    return why


def _unwrap(site: Site) -> str:
    why = f"What is left of get_ref_value is its operand, {site.called(site['operand'])}, whatever that is."
    site.replace(site["operand"])
    return why


@substitution("get_ref_param_eliminate", Op("get_ref_value", Var("operand")))
def get_ref_param_eliminate(site: Site) -> str:
    """A get_ref_value is its operand: any operand, despite the name."""
    return _unwrap(site)


@substitution("special_op_eliminate", Op("get_ref_value", Var("operand")))
def special_op_eliminate(site: Site) -> str:
    """Strips every get_ref_value, which leaves get_ref_param_eliminate nothing to do."""
    return _unwrap(site)


@substitution(
    "get_make_ref_eliminate",
    OneOf(
        Op("get_ref_key|get_ref_value", _MAKE_REF),
        Op("get_ref_value", Op("Switch", REST, name="switch")),
        Op("get_ref_value", Op(CALL, Var("callee"), REST, name="call")),
    ),
)
def get_make_ref_eliminate(site: Site) -> str:
    """Takes the key or the value straight from a make_ref, and moves get_ref_value past a Switch or into a callee."""
    if site.get("reference"):
        part = "key" if site.root.op == "get_ref_key" else "value"
        why = f"The {part} of this make_ref is its operand {site.called(site[part])}."
        site.replace(site[part])
        return why
    if site.get("switch"):
        site.replace(site["switch"])
        return "A get_ref_value of a Switch is the Switch itself."
    callee = site.node("callee")
    site.require(callee.role is Role.GRAPH, "its operand calls a computed function, not a known graph")
    return _drop_wrapper(site, callee) if site.is_recursive(callee) else _push_into_callee(site, callee)


def _drop_wrapper(site: Site, callee: Node) -> str:
    site.warn(
        site.node("call"),
        "recursive-callee",
        "A get_ref_value was dropped from a call of a recursive graph",
        f"@{callee.name} is not rewritten, so its readers now get the reference rather than its value.",
    )
    site.replace(site["call"])
    return f"@{callee.name} is recursive and cannot be cloned, so the get_ref_value is simply dropped."


def _push_into_callee(site: Site, callee: Node) -> str:
    call, copy = site.node("call"), clone(site, callee)
    end = return_of(site.module, copy.id)
    result = operands(end)[0]
    value_type = site.root.outputs[0].type
    site.edit.set_input(end, 0, site.add("get_ref_value", [result], like=end, type_=value_type))
    new_call = site.add(CALL, [copy.value(), *operands(call)[1:]], like=call, type_=value_type)
    site.replace(new_call)
    site.drop([result.node])
    if call.id in site.module:
        site.warn(
            site.module[new_call.node],
            "repeated-call",
            "A call now exists twice",
            f"{call.label} has other readers, so @{callee.name} runs once for them and once more as its clone.",
            related=[call.id],
        )
    return f"The get_ref_value moves into a clone of @{callee.name}, around its result."


def _top_parameters(context: PassContext) -> dict[str, Node]:
    return {node.name: node for node in reversed(parameters(context.module, context.module.root))}


@substitution("replace_refkey_by_param", Const("key"))
def replace_refkey_by_param(site: Site) -> str:
    """A RefKey is the first Parameter of the top graph that has its name."""
    name = constants.ref_key(site.constant("key"))
    if name is None:
        site.decline("it is no RefKey", near_miss=False)
    parameter = site.context.shared(_top_parameters).get(name)
    if parameter is None:
        site.warn(
            site.first_reader(),
            "unresolved-key",
            "A RefKey names no Parameter of the top graph",
            f"RefKey[{name}] stays in the program, and MindSpore reports no error.",
        )
        site.decline("the top graph has no Parameter of that name", near_miss=False)
    site.replace(parameter.value())
    return f"RefKey[{name}] names the Parameter {name} of the top graph."
