"""Small programs for the tests, an evaluator, and a maker of random programs."""

import operator
from dataclasses import dataclass, field
from pathlib import Path

from passlens.dialects.anf.dialect import DIALECT
from passlens.dialects.anf.model import parameters, return_of
from passlens.dialects.anf.reader import read_program
from passlens.ir import Role
from passlens.passes import run_pipeline


def read(text):
    return read_program(text.replace(";", "\n"), Path("test.ir"))


def rewritten(text, passes=None, **options):
    reading = read(text)
    assert reading.remarks == ()
    registry = DIALECT.registry(reading.module)
    trace = run_pipeline(reading.module, registry.plan(registry.configure(passes=passes, **options)))
    assert trace.error is None
    return trace


def expression(module, node=None):
    """What a small program returns, as nested text."""
    node = node or module.producer(return_of(module, module.root).inputs[0])
    if not node.op:
        return f"@{node.name}" if node.role is Role.GRAPH else node.name
    return f"{node.op}({', '.join(expression(module, module[value.node]) for value in node.inputs)})"


def findings(trace):
    return sorted({remark.rule for remark in trace.remarks if remark.outcome.is_problem})


class KeyLostError(Exception):
    pass


@dataclass(frozen=True)
class Ref:
    key: str
    value: int


@dataclass
class Frame:
    graph: int
    outer: "Frame | None"
    values: dict = field(default_factory=dict)


def plain(value):
    """What a caller sees. A weight stands for its key as well as for its number, so keys are compared apart."""
    return tuple(map(plain, value)) if isinstance(value, tuple) else value.value if isinstance(value, Ref) else value


def evaluate(module, inputs, weights):
    """A RefKey evaluates to the weight that it names, as it does once it has been replaced."""

    def call(graph, outer, arguments):
        frame = Frame(graph, outer)
        frame.values = {node.id: value for node, value in zip(parameters(module, graph), arguments, strict=True)}
        return value_of(return_of(module, graph).inputs[0].node, frame)

    def value_of(node_id, frame):
        node = module[node_id]
        if node.role is Role.GRAPH:
            return lambda *arguments: call(node.id, frame, arguments)
        if node.role is Role.CONSTANT:
            text = node.attrs["value"]
            if text.startswith("RefKey"):
                return Ref(text[7:-1], weights[text[7:-1]])
            return text == "true" if text in ("true", "false") else text if text == "U" else int(text)
        while frame.graph != node.graph:
            frame = frame.outer
        if node_id not in frame.values:
            frame.values[node_id] = PRIMITIVES[node.op](*(value_of(value.node, frame) for value in node.inputs))
        return frame.values[node_id]

    return plain(call(module.root, None, [*inputs, *(Ref(*weight) for weight in weights.items())]))


def key_of(reference):
    if not isinstance(reference, Ref):
        raise KeyLostError
    return Ref(reference.key, WEIGHTS[reference.key])


def on_numbers(function):
    return lambda *operands: function(*map(plain, operands))


WEIGHTS = {"w": 1009, "v": 2003}
PRIMITIVES = {
    "call": lambda callee, *arguments: callee(*arguments),
    "Partial": lambda callee, *bound: lambda *arguments: callee(*bound, *arguments),
    "Switch": lambda condition, then, otherwise: then if condition else otherwise,
    "make_ref": lambda key, value, origin: Ref(key.key, plain(value)),
    "get_ref_key": key_of,
    "get_ref_value": plain,
    "MakeTuple": lambda *items: items,
    "TupleGetItem": operator.getitem,
    "TupleSetItem": lambda items, index, value: tuple(
        value if place == index % len(items) else item for place, item in enumerate(items)
    ),
    "Depend": lambda value, after: value,
    "Load": lambda weight, state: plain(weight),
    "UpdateState": lambda state, after: state,
    "identity": lambda value: value,
    "Add": on_numbers(operator.add),
    "Mul": on_numbers(operator.mul),
    "Less": on_numbers(operator.lt),
}


class RandomProgram:
    """Numbers and references, through tuples, branches, closures, shared callees and loops.

    Every get_ref_key has a make_ref that the default passes can bring next to it.
    """

    def __init__(self, generator):
        self._random = generator
        self._count = 0
        self._graphs = []
        self._functions = []
        body = []
        names = ["%x", "%y", "%w"]
        key = self._put(body, f"get_ref_key({self._reference(body, names, 3)})")
        result = self._put(body, f"MakeTuple({key}, {self._number(body, names, 4)}, {self._number(body, names, 4)})")
        main = ["subgraph @main(%x, %y, %w, %v) {", *body, f"Return({result})", "}"]
        self.text = "\n".join([*main, *self._graphs])

    def _name(self):
        self._count += 1
        return f"n{self._count}"

    def _put(self, body, application):
        body.append(f"%{(name := self._name())} = {application}")
        return f"%{name}"

    def _graph(self, names, arity, make, depth):
        name, formal, body = self._name(), [f"%{self._name()}" for _ in range(arity)], []
        result = make(body, [*names, *formal], depth)
        self._graphs += [f"subgraph @{name}({', '.join(formal)}) {{", *body, f"Return({result})", "}"]
        return f"@{name}"

    def _through(self, body, names, depth, make):
        """A value of `make`, by a way that a rewrite can take away."""
        put, other = lambda text: self._put(body, text), self._random.choice(names)
        match self._random.randrange(8):
            case 0:
                return put(f"TupleGetItem({put(f'MakeTuple({other}, {make(body, names, depth)})')}, -1)")
            case 1:
                updated = put(f"TupleSetItem({put(f'MakeTuple({other}, 5)')}, 1, {make(body, names, depth)})")
                return put(f"TupleGetItem({updated}, 1)")
            case 2:
                return put(f"Switch(false, {other}, {make(body, names, depth)})")
            case 3:
                return put(f"Depend({make(body, names, depth)}, 3)")
            case 4:
                return put(f"call {self._graph(names, 1, make, depth)}({other})")
            case 5:
                return put(f"{put(f'Partial({self._graph(names, 2, make, depth)}, {other})')}(7)")
            case 6:
                maker = self._graph(names, 1, lambda _, inner, depth: self._graph(inner, 1, make, depth), depth)
                return put(f"{put(f'call {maker}({other})')}(2)")
        return put(f"identity({make(body, names, depth)})")

    def _reference(self, body, names, depth):
        if depth > 0 and self._random.random() < 0.7:
            return self._through(body, names, depth - 1, self._reference)
        value = self._put(body, f"Add({self._number(body, names, depth - 1)}, 11)")
        return self._put(body, f"make_ref(RefKey[{self._random.choice('wv')}], {value}, %w)")

    def _number(self, body, names, depth):
        if depth <= 0:
            return self._random.choice([*names, "0", "1", "2", "3"])
        names.append(self._put(body, self._application(body, names, depth - 1)))
        return names[-1]

    def _application(self, body, names, depth):
        def number():
            return self._number(body, names, depth)

        match self._random.randrange(9):
            case 0:
                return f"get_ref_value({self._reference(body, names, depth)})"
            case 1:
                return f"identity({self._through(body, names, depth, self._number)})"
            case 2:
                branches = ", ".join(self._graph(names, 0, self._number, depth) for _ in range(2))
                condition = self._put(body, f"Less({number()}, {number()})")
                return f"{self._put(body, f'Switch({condition}, {branches})')}()"
            case 3:
                if self._functions and self._random.random() < 0.6:
                    callee = self._random.choice(self._functions)
                else:
                    self._functions.append(callee := self._graph(["%x"], 1, self._reference, depth))
                return f"get_ref_value({self._put(body, f'call {callee}({number()})')})"
            case 4:
                return f"get_ref_value({self._put(body, f'call {self._loop(names, depth)}(0)')})"
            case 5:
                condition = self._put(body, f"Less({number()}, 2)")
                choice = f"Switch({condition}, {self._reference(body, names, depth)}, %v)"
                return f"get_ref_value({self._put(body, choice)})"
            case 6:
                load = self._put(body, "Load(%v, U)")
                total, state = self._put(body, f"Add({load}, {number()})"), self._put(body, f"UpdateState(U, {load})")
                return f"Depend({total}, {state})"
        return f"{self._random.choice(['Add', 'Mul'])}({number()}, {number()})"

    def _loop(self, names, depth):
        loop, counter = self._name(), f"%{self._name()}"

        def again(body, _, __):
            return self._put(body, f"call @{loop}({self._put(body, f'Add({counter}, 1)')})")

        branches = self._graph([], 0, again, 0), self._graph([*names, counter], 0, self._reference, depth)
        header = [f"%0 = Less({counter}, 2)", f"%1 = Switch(%0, {', '.join(branches)})", "%2 = %1()", "Return(%2)"]
        self._graphs += [f"subgraph @{loop}({counter}) {{", *header, "}"]
        return f"@{loop}"
