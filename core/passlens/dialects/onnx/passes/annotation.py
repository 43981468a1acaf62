"""Types on edges: inferring them, and fixing the shapes of inputs."""

from collections.abc import Mapping, Sequence

from passlens.dialects.onnx.analysis import facts_of, infer_types
from passlens.dialects.onnx.analysis.queries import contradicts
from passlens.dialects.onnx.model import INPUT_SHAPES
from passlens.errors import InputError, unknown_name
from passlens.ir import Dim, Module, Node, Port, Role, Type, Value
from passlens.passes import PassContext
from passlens.wording import counted


def infer_shapes(context: PassContext) -> None:
    module = context.module
    facts, types = facts_of(module), infer_types(module)
    news = []
    for value, type_ in types.items():
        node = module.nodes[value.node]
        if node.role is Role.OPERATOR and node.outputs[value.index].type != type_ and not facts.about(node).error:
            news.append((value.node, value.index, type_))
    with context.step("infer-shapes", f"Worked out the type and shape of {counted(len(news), 'value')}.") as edit:
        for node_id, index, type_ in sorted(news, key=lambda new: new[:2]):
            node = module.nodes[node_id]
            edit.update(node, outputs=_retyped(node, index, type_))


def _retyped(node: Node, index: int, type_: Type) -> tuple[Port, ...]:
    ports = node.outputs
    return (*ports[:index], Port(ports[index].name, type_), *ports[index + 1 :])


def set_input_shapes(context: PassContext) -> None:
    module, wanted = context.module, context.setting(INPUT_SHAPES)
    inputs = {node.name: node for node in module.members(module.root, Role.INPUT)}
    named = _named_sizes(inputs, wanted)
    told = ", ".join(f"{name} is {_spelled(shape)}" for name, shape in wanted.items())
    with context.step("set-input-shapes", f"As asked, {told}.", [inputs[name] for name in wanted]) as edit:
        for node in list(module.descendants(module.root)):
            for index, port in enumerate(node.outputs if node.role is not Role.CONSTANT else ()):
                if inputs.get(node.name) is node and node.name in wanted:
                    type_: Type | None = Type(port.type.dtype if port.type else "", tuple(wanted[node.name]))
                else:
                    type_ = _with_sizes(port.type, named)
                if type_ is not None and type_ != port.type:
                    edit.update(node, outputs=_retyped(module[node.id], index, type_))
        for value, type_ in _refreshed_types(module):
            edit.update(module[value.node], outputs=_retyped(module[value.node], value.index, type_))


def _named_sizes(inputs: Mapping[str, Node], wanted: Mapping[str, Sequence[int]]) -> dict[Dim, int]:
    """Checks the wanted shapes, and gives the sizes that they settle for other inputs too."""
    sizes: dict[Dim, set[int]] = {}
    for name, shape in wanted.items():
        if name not in inputs:
            raise unknown_name("input", name, inputs)
        type_, asked = inputs[name].outputs[0].type or Type(), f"The input '{name}' cannot be {_spelled(shape)}"
        if type_.text:
            raise InputError(f"{asked}: it is {type_}, not a tensor.")
        if type_.shape is not None and len(type_.shape) != len(shape):
            raise InputError(f"{asked}: it is {type_}, which has {counted(len(type_.shape), 'axis', 'axes')}.")
        if (default := inputs[name].attrs.get("default")) and default.shape != tuple(shape):
            raise InputError(f"{asked}: its default value is {default.type}.")
        for axis, (declared, size) in enumerate(zip(type_.shape or (), shape, strict=False)):
            if isinstance(declared, int) and declared != size:
                raise InputError(f"{asked}: it is {type_}, and axis {axis} is fixed at {declared}.")
            if isinstance(declared, str):
                sizes.setdefault(declared, set()).add(size)
    # Runtimes let one name have several sizes. Such a name settles nothing.
    return {name: min(found) for name, found in sizes.items() if len(found) == 1}


def _with_sizes(type_: Type | None, named: Mapping[Dim, int]) -> Type | None:
    if type_ is None or type_.shape is None:
        return type_
    return Type(type_.dtype, tuple(named.get(size, size) for size in type_.shape))


def _refreshed_types(module: Module) -> list[tuple[Value, Type]]:
    """New types for all that declare one, since the declarations were made for other inputs."""
    facts = facts_of(module)
    declared = [
        (node, index, port.type)
        for node in module.descendants(module.root)
        if node.role in (Role.OPERATOR, Role.OUTPUT)
        for index, port in enumerate(node.outputs)
        if port.type and port.type.shape
    ]
    inferred = [facts[node.value(index)].type for node, index, _ in declared]
    is_stale = any(new and contradicts(new, old) for (*_, old), new in zip(declared, inferred, strict=True))
    refreshed = []
    for (node, index, old), new in zip(declared, inferred, strict=True):
        # Once one fixed size has proved wrong, those that cannot be checked are not believed either.
        kept = tuple(None if is_stale and isinstance(size, int) else size for size in old.shape or ())
        if new and new.shape is not None and len(new.shape) == len(kept):
            kept = tuple(size if isinstance(size, int) else was for size, was in zip(new.shape, kept, strict=True))
        elif new and new.shape is not None:
            kept = new.shape
        if kept != old.shape:
            refreshed.append((node.value(index), Type(old.dtype, kept)))
    return refreshed


def _spelled(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape)) or "a scalar"
