import pytest

import passlens
from passlens.debugger.difference import compare
from passlens.debugger.examples import example_named
from passlens.ir import Outcome
from tests.dialects.anf.programs import expression, findings, rewritten
from tests.support import corpus_files

F32 = "<Tensor[Float32], (2)>"
SCALAR = "<Tensor[Float32], ()>"
LOOP = """
subgraph @loop(%i) {; %0 = Switch(%i, @again, @done); %1 = %0(); Return(%1); }
subgraph @again() {; %0 = call @loop(%i); Return(%0); }
subgraph @done() {; Return(%i); }"""
TWICE = "subgraph @twice(%t) {; %0 = Add(%t, %t); Return(%0); }"


def tensor(value, shape=""):
    return f"Tensor(shape=[{shape}], dtype=Float32, value={value})"


def program(statements, others=""):
    """The statements are numbered from 0, and the last is returned. `::` starts a line of types."""
    lines = [f"%{number} = {text.replace('::', ';:')}" for number, text in enumerate(statements.split(";"))]
    return f"subgraph @main(%x, %y, %w, %u) {{; {';'.join(lines)}; Return(%{len(lines) - 1}); }}\n{others}"


REWRITES = {
    "make_ref_eliminate": [("make_ref(RefKey[w], %x, %w)", "x"), ("make_ref(RefKey[w], %x)", None)],
    "get_ref_param_eliminate": [("Neg(%x); get_ref_value(%0)", "Neg(x)")],
    "get_make_ref_eliminate": [
        ("make_ref(RefKey[w], %x, %w); get_ref_key(%0)", "RefKey[w]"),
        ("make_ref(RefKey[w], %x, %w); get_ref_value(%0)", "x"),
        ("Switch(%x, %y, %w); get_ref_value(%0)", "Switch(x, y, w)"),
        ("Switch(%x, %y, %w); %0(); get_ref_value(%1)", None),
        ("get_ref_value(%w)", None),
    ],
    "replace_refkey_by_param": [("Neg(RefKey[w])", "Neg(w)"), ("Neg(RefKey[absent])", None)],
    "tuple_list_get_item_eliminator": [
        ("MakeTuple(%x, %y); TupleGetItem(%0, I64(-2))", "x"),
        ("make_list(%x, %y); list_getitem(%0, 1)", "y"),
        ("MakeTuple(%x, %y); TupleGetItem(%0, 2)", None),
        ("MakeTuple(%x, %y); TupleGetItem(%0, F32(1))", None),
    ],
    "tuple_list_get_item_const_eliminator": [("TupleGetItem((I64(4), (5, 6)), -1)", "(5, 6)")],
    "tuple_list_set_item_eliminator": [
        ("TupleSetItem((4, 5), 0, %x)", "MakeTuple(x, 5)"),
        ("MakeList(%x, %x); ListSetItem(%0, -1, %y)", "MakeList(x, y)"),
    ],
    "tuple_list_get_set_item_eliminator": [
        ("TupleSetItem(%x, 1, %y); TupleGetItem(%0, 1)", "y"),
        ("TupleSetItem(%x, 1, %y); TupleGetItem(%0, 0)", "TupleGetItem(x, 0)"),
        ("TupleSetItem(%x, 1, %y); TupleGetItem(%0, -1)", None),
        ("TupleSetItem(%x, 2, %y) :: () -> (<Tuple[Bool,Tensor[Int64]*2], NoShape>); TupleGetItem(%0, -1)", "y"),
    ],
    "tuple_list_get_item_depend_reorder": [
        ("Depend(%x, %y); TupleGetItem(%0, 0)", "Depend(TupleGetItem(x, 0), y)"),
        (
            "UpdateState(%u, %y); Depend(%x, %0); UpdateState(%0, %1); TupleGetItem(%1, 0); F(%3, %2)",
            "F(TupleGetItem(x, 0), UpdateState(UpdateState(u, y), Depend(x, UpdateState(u, y))))",
        ),
    ],
    "float_tuple_getitem_switch": [
        ("Switch(%w, %x, %y); TupleGetItem(%0, 1)", "Switch(w, TupleGetItem(x, 1), TupleGetItem(y, 1))")
    ],
    "switch_simplify": [
        ("Switch(Bool(1), %x, %y)", "x"),
        ("Switch(false, %x, %y)", "y"),
        ("Switch(Tensor(shape=[], dtype=Bool, value=True), %x, %y)", None),
    ],
    "partial_eliminate": [
        ("Partial(%w, %x); %0(%y)", "call(w, x, y)"),
        ("Partial(%w); %0(%y)", None),
        ("Partial(%w, UMonad[U]); %0(%y)", None),
    ],
    "arithmetic_simplify": [
        ("Add(0, %x)", "x"),
        ("identity(%x)", "x"),
        (f"Pow(%x, {tensor(1)}) :: ({F32}, {SCALAR}) -> ({F32})", "x"),
        (f"PrimFunc_Mul(%x, {tensor('[1 1]', 2)}) :: ({F32}, {F32}) -> ({F32})", "x"),
        (f"Mul(%x, {tensor('[1 1]', 2)}) :: ({SCALAR}, {F32}) -> ({F32})", None),
        (f"Mul(%x, {tensor('[1 2]', 2)}) :: ({F32}, {F32}) -> ({F32})", None),
        (f"Add(%x, {tensor(0)}) :: (<Tensor[Int32], (2)>, {SCALAR}) -> ({F32})", None),
        (f"Add(%x, {tensor('[0 0]', 2)})", None),
        ("Pow(1, %x)", None),
        ("Mul(3, %x); Mul(%0, 4)", "Mul(x, 12)"),
        (f"Mul(%x, {tensor('[2 3]', 2)}); Mul({tensor(0.5)}, %0)", f"Mul(x, {tensor('[1.0 1.5]', 2)})"),
    ],
    "arithmetic_simplify2": [
        (f"Mul(%x, {tensor(0)}) :: ({F32}, {SCALAR}) -> ({F32})", tensor(0, 2)),
        (f"Load(%w, %u); Mul(%0, {tensor(0)}) :: ({F32}, {SCALAR}) -> ({F32})", None),
        ("Mul(%x, 0)", None),
    ],
    "depend_value_elim": [("Depend(%x, None)", "x"), ("Depend(%x, %y)", None)],
    "updatestate_useless_node_eliminater": [
        ("Load(%w, %u); UpdateState(%u, %0)", "u"),
        ("Load(%w, %u); UpdateState(%u, %0); Depend(%0, %1)", None),
    ],
    "updatestate_pure_node_eliminater": [
        ("Neg(%x); UpdateState(%u, %0)", "u"),
        ("Assign(%w, %x, %u); UpdateState(%u, %0)", None),
        ("MakeTuple(%x); UpdateState(%u, %0)", None),
        ("Partial(%w, %u); Switch(%x, %y, %0); %1(); UpdateState(%u, %2)", None),
    ],
    "updatestate_depend_eliminate": [
        ("UpdateState(U, %y); Depend(%x, %0); UpdateState(U, %1); F(%1, %2)", "F(x, UpdateState(U, y))"),
        ("Depend(%x, IOMonad[IO]); UpdateState(UMonad[U], %0)", None),
    ],
    "load_eliminater": [("Load(%w, U); Load(%0, %u)", "Load(w, u)")],
}


@pytest.mark.parametrize(
    ("rule", "statements", "expected"), [(rule, *case) for rule, cases in REWRITES.items() for case in cases]
)
def test_each_substitution(rule, statements, expected):
    trace = rewritten(program(statements), [rule])
    assert [step.rule for step in trace.steps] == ([rule] if expected else [])
    assert expression(trace.result) == (expected or expression(trace.original))
    assert all(trace.result.is_used(node.id) for node in trace.result.nodes.values() if "value" in node.attrs)


@pytest.mark.parametrize(
    ("statements", "others", "expected"),
    [
        ("call @twice(%x)", TWICE, "Add(x, x)"),
        ("call @twice(%x); call @twice(%0)", TWICE, "Add(Add(x, x), Add(x, x))"),
        ("call @twice(%x, %y)", TWICE, "the call and the callee differ in their number of arguments"),
        ("call @twice(%x)", f"subgraph attr:; defer_inline: 1; {TWICE}", "the callee has the flag defer_inline"),
        ("call @loop(%x)", LOOP, "the callee is recursive"),
        (
            "call @f(%x); call @f(%0)",
            "subgraph @f(%c) {; %0 = Switch(%c, 1, 2); Return(%0); }",
            "the callee has other users, and it branches",
        ),
        (
            "call @f(%x)",
            "subgraph @f(%c) {; %0 = call @f(%c); Return(%0); }",
            "the callee always calls itself, so inlining would never end",
        ),
    ],
)
def test_inlining(statements, others, expected):
    trace = rewritten(program(statements, others), ["inline"])
    declines = {remark.cause for remark in trace.remarks if remark.outcome is Outcome.DECLINED}
    assert expected in ({expression(trace.result)} if trace.steps else declines)


def test_a_block_of_a_loop_moves_into_its_parent():
    others = """
    subgraph @loop(%i) {; %0 = call @block(); Return(%0); }
    subgraph @block() {; %0 = Neg(%i); %1 = Switch(%0, @loop, %y); %2 = %1(%0); Return(%2); }"""
    assert [graph.name for graph in rewritten(program("call @loop(%x)", others)).result.graphs()] == ["main", "loop"]


def test_a_loop_that_nothing_reaches_any_more_is_gone():
    trace = rewritten(program("call @loop(%x); Switch(true, %y, %0)", LOOP))
    assert (len(trace.result.graphs()), trace.result.operator_count) == (1, 1)


def test_other_users_keep_the_callee_and_the_call():
    trace = rewritten(program("call @twice(%x); get_ref_value(%0); F(%0, %1)", TWICE), ["get_make_ref_eliminate"])
    _, original, clone = trace.result.graphs()
    assert expression(trace.result) == f"F(call(@twice, x), call(@{clone.name}, x))"
    assert [node.graph for node in trace.result.with_op("get_ref_value")] == [clone.id]
    assert trace.result.members(original.id) == trace.original.members(original.id)
    assert findings(trace) == ["repeated-call"]


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("make_ref(RefKey[w], %x, %w); get_ref_key(%0)", []),
        ("make_ref(RefKey[w], %x, %w); Switch(%y, %0, %w); get_ref_key(%1)", ["ordering-hazard"]),
        ("make_ref(RefKey[w], %x, %w); call @loop(%0); get_ref_key(%1)", ["ordering-hazard"]),
        ("make_ref(RefKey[w], %x, %w); MakeTuple(%0, %w); call @loop(%1); TupleGetItem(%2, 1); get_ref_key(%3)", []),
        ("Neg(RefKey[absent])", ["unresolved-key"]),
        ("call @loop(%w); get_ref_value(%0)", ["recursive-callee"]),
        (f"Mul(%x, {tensor(0)}) :: ({F32}, {SCALAR}) -> ({F32})", ["arithmetic_simplify2"]),
        ("Mul(%x, 0) :: (<null>, <null>) -> (<Tensor[Int32], (2)>)", []),
        (f"Add(%x, {tensor('[0 0]', 2)}) :: ({SCALAR}, {F32}) -> ({F32})", ["arithmetic_simplify"]),
        ("Load(%w, %u); Assign(%w, %x, %u); UpdateState(%u, %1); Load(%0, %2)", ["load_eliminater"]),
        ("Load(%w, %u); UpdateState(%u, %0); Load(%0, %1)", []),
    ],
)
def test_findings(statements, expected):
    assert findings(rewritten(program(statements, LOOP))) == expected


def test_users_are_met_before_their_operands():
    trace = rewritten(program("Add(%x, 0); Neg(%0); Mul(%1, 1)"), ["a_1"])
    assert [trace.original[step.matched[0]].op for step in trace.steps] == ["Mul", "Add"]


def test_rule_mode_takes_one_substitution_at_a_time():
    trace = rewritten(program("Switch(true, %x, %y); Neg(%0); Depend(%1, 1)"), ["a_2"])
    assert [step.rule for step in trace.steps] == ["switch_simplify", "depend_value_elim"]


def test_a_substitution_is_switched_off_in_every_list():
    assert not rewritten(program("call @twice(%x)", TWICE), disable=["inline"]).steps


def test_a_deep_chain_of_calls_needs_no_recursion():
    graphs = [
        f"subgraph @f{n}(%a{n}) {{; %0 = Neg(%a{n}); %1 = call @f{n + 1}(%0); Return(%1); }}" for n in range(1200)
    ]
    trace = rewritten("\n".join([*graphs, "subgraph @f1200(%z) {; Return(%z); }"]))
    assert trace.result.operator_counts() == {"Neg": 1200, "Return": 1}


def test_the_example_fires_all_eight_rewrites():
    example = example_named("references")
    steps = passlens.run(example.path, **example.pipeline).steps
    assert {"make_ref_eliminate", "get_ref_param_eliminate", "replace_refkey_by_param"} <= {step.rule for step in steps}
    said = " ".join(step.why for step in steps if step.rule == "get_make_ref_eliminate")
    assert all(words in said for words in ("The key of", "The value of", "of a Switch", "a clone of", "is recursive"))


@pytest.mark.parametrize("start", corpus_files("anf/ms1_refs/0009_*.ir"))
@pytest.mark.parametrize(("name", "counter"), [("a_1", "0013"), ("b_1", "0039"), ("b_2", "0040")])
def test_each_list_gives_what_mindspore_dumped_next(start, name, counter):
    assert not compare(passlens.run(start).after(name), next(start.parent.glob(f"{counter}_*.ir")))


@pytest.mark.parametrize("start", corpus_files("anf/ms1_ref_flow/0009_*.ir"))
def test_a_switch_and_a_recursive_call_lose_their_wrappers_as_in_mindspore(start):
    difference = compare(passlens.run(start).after("a_1"), next(start.parent.glob("0013_*.ir")))
    assert ([entry.node.op for entry in difference.removed], difference.added) == (["Cast"], [])


def test_wide_nodes_are_rewritten_at_every_operand():
    count = 200
    lines = [f"%a{place} = Mul(%x, 1); %b{place} = Add(%a{place}, {place + 1})" for place in range(count)]
    lines.append(f"%made = MakeTuple({', '.join(f'%b{place}' for place in range(count))})")
    lines += [f"%g{place} = TupleGetItem(%made, {count - 1 - place})" for place in range(count)]
    lines.append(f"%all = F({', '.join(f'%g{place}' for place in range(count))})")
    trace = rewritten(f"subgraph @f(%x) {{; {';'.join(lines)}; Return(%all); }}")
    assert expression(trace.result) == f"F({', '.join(f'Add(x, {count - place})' for place in range(count))})"
    assert [len(run.steps) for run in trace.runs if run.steps] == [2 * count]


def test_a_long_untyped_chain_of_states_keeps_its_writes():
    lines = [
        f"%w{n} = Assign(%w, %x, %u{n}); %v{n} = UpdateState(%u{n}, %w{n}); %p{n} = Neg(%x); "
        f"%u{n + 1} = UpdateState(%v{n}, %p{n})"
        for n in range(100)
    ]
    result = rewritten(f"subgraph @f(%x, %w, %u0) {{; {';'.join(lines)}; Return(%u100); }}").result
    assert result.operator_counts() == {"Assign": 100, "UpdateState": 100, "Return": 1}
