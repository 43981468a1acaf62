"""What ONNX's checker and type inference object to, each on its node."""

from collections.abc import Iterator

from onnx import FunctionProto, ModelProto, checker

from passlens.dialects.onnx.analysis.facts import Facts, facts_of
from passlens.dialects.onnx.analysis.operation import InvalidNodeError, plain_message
from passlens.dialects.onnx.analysis.queries import contradicts
from passlens.dialects.onnx.model import FIRST_IR_WITH_DEFAULTS, is_recursive
from passlens.ir import NO_GRAPH, Module, Node, Outcome, Remark, Role


def check_module(module: Module) -> list[Remark]:
    facts = facts_of(module)
    remarks = [_error(None, "header", "The model's header is invalid", message) for message in _header_faults(module)]
    never_run = _never_run(module, facts)
    for node in module.nodes.values():
        finding = facts.about(node)
        if node.id in never_run and not (finding.operation and finding.operation.fault):
            continue
        if error := finding.error or _tolerated_fault(facts, node):
            remarks.append(_error(node, "checker", f"{node.op or 'A constant'} is not valid ONNX", error))
        elif node.role is not Role.CONSTANT:
            remarks += _contradictions(module, facts, node)
    for graph in module.graphs():
        remarks += [_error(node, "graph", "A graph is not valid ONNX", fault) for node, fault in _faults(module, graph)]
    return sorted(remarks, key=lambda remark: -1 if remark.node is None else remark.node)


def _error(node: Node | None, rule: str, cause: str, message: str) -> Remark:
    return Remark(node.id if node else None, rule, Outcome.ERROR, message, cause=cause)


def _never_run(module: Module, facts: Facts) -> set[int]:
    """The nodes of branches that are never taken. Exporters guard with them what would not fit the shapes at hand."""
    return {
        member.id
        for node in module.with_op("If")
        if (condition := facts[node.input(0)].ints)
        for link in node.links
        if link.label == ("else_branch" if condition[0] else "then_branch")
        for member in module.descendants(link.node)
    }


def _tolerated_fault(facts: Facts, node: Node) -> str:
    """The analysis takes a list of one number for a bound of a Range. ONNX does not, if it can see the list."""
    if node.op == "Range" and all(facts.module[source].role is Role.CONSTANT for source in node.references()):
        try:
            facts.operation(node).infer(facts.inputs(node))
        except InvalidNodeError as error:
            return str(error)
    return ""


def _header_faults(module: Module) -> Iterator[str]:
    attrs = module[module.root].attrs
    stub = ModelProto(ir_version=attrs["ir_version"], metadata_props=module.extra.skeleton.metadata_props)
    stub.graph.name = "stub"
    for domain, version in attrs["opsets"].items():
        stub.opset_import.add(domain=domain, version=version)
    try:
        checker.check_model(stub)
    except checker.ValidationError as error:
        yield plain_message(error)


def _contradictions(module: Module, facts: Facts, node: Node) -> Iterator[Remark]:
    for index, port in enumerate(node.outputs):
        if port.type is None or (inferred := facts[node.value(index)].type) is None:
            continue
        is_told_at_producer = node.role is Role.OUTPUT and (
            (value := node.inputs[0])
            and module[value.node].role is Role.OPERATOR
            and module.type_of(value) == port.type
        )
        if contradicts(inferred, port.type) and not is_told_at_producer:
            message = f"'{port.name}' is declared as {port.type}, but it is {inferred}."
            yield _error(node, "declared-type", "A declared type is wrong", message)


def _faults(module: Module, graph: Node) -> Iterator[tuple[Node, str]]:
    if not graph.name:
        yield graph, "The graph has no name."
    if isinstance(graph.extra, FunctionProto) and graph.graph == NO_GRAPH and is_recursive(module, graph.id):
        yield graph, f"The function '{graph.name}' calls itself."
    if graph.id != module.root:
        return
    is_as_read = not module.steps_applied and graph.attrs["ir_version"] < FIRST_IR_WITH_DEFAULTS
    for node in module.nodes.values():
        if node.op or node.graph != graph.id:
            continue
        if node.role in (Role.INPUT, Role.OUTPUT) and "undefined" not in node.attrs:
            type_ = node.outputs[0].type
            if type_ is None or not (type_.text or (type_.dtype and type_.shape is not None)):
                yield (
                    node,
                    f"The {node.role.value} '{node.name}' declares no {'shape' if type_ and type_.dtype else 'type'}.",
                )
        elif node.role is Role.CONSTANT and is_as_read and node.extra is None:
            yield node, f"Before IR version 4, the initializer '{node.name}' must be listed as an input too."
