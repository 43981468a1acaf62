"""Spellings that dumps of single releases have. The programs are made up."""

import pytest

import passlens
from passlens.dialects.anf.model import printed, variable_name
from passlens.dialects.anf.writer import program_text
from passlens.ir.matching import match
from tests.dialects.anf.programs import expression, read
from tests.support import named

HEADER = "#IR entry      : @top.1; %para1_x : <Tensor[Float32]x(2)>"


def read_back(text):
    reading = read(text)
    assert match(reading.module, read(program_text(reading.module)).module).is_same
    return reading


@pytest.mark.parametrize(
    ("callee", "expected"),
    [
        ("%0[2_✓f.7]", "call(Neg(y), y)"),
        ("%0[@@f]", "call(Neg(y), y)"),
        ("$(top.1:g)[3_f.9]", "call(Abs(x), y)"),
        ("0[3_f.9]", "call(0, y)"),
        ("x", "call(x, y)"),
        ("", "nameless(y)"),
        ("Tensor(shape=[], dtype=Float32, value=0)", "Tensor(shape=[], dtype=Float32, value=0)(y)"),
    ],
)
def test_callees(callee, expected):
    reading = read_back(f"""{HEADER}
        subgraph @inner.2(%para2_0, %para3_y) {{; %0(a) = Neg(%para3_y); %1(b) = {callee}(%para3_y); Return(%1); }}
        subgraph @top.1() {{; %0(g) = Abs(%para1_x); %1(c) = call @inner.2(%0, %0); Return(%1); }}""")
    assert (reading.remarks, expression(reading.module, named(reading.module, "b"))) == ((), expected)


@pytest.mark.parametrize(
    ("body", "lost"),
    [
        ("return(%0)", 1),
        ("%0(a) = Add(%0, %0); return(%0)", 2),
        (
            "%0(a) = F(); : () -> (<Bool>); %1(b) = Add(%0, %0); : (<Bool>, <Func>) -> (<null>); return(%1)",
            1,
        ),
        ("%0(a) = Neg(%para1); return(%0)", 0),
    ],
)
def test_release_1_0_prints_an_outer_node_as_zero(body, lost):
    reading = read_back(f"""#IR entry : @top.1; %para1 = x : <null>
        subgraph @inner.2() {{; {body}; }}; subgraph @top.1() {{; return(@inner.2); }}""")
    assert ([remark.rule for remark in reading.remarks], reading.fault) == (["outer-value"] * lost, None)


def test_a_parallel_strategy_before_the_types():
    reading = read_back(f"""{HEADER}; subgraph @top.1() {{
        %0(y) = ReLU(%para1_x) {{instance name: relu}}
         {{ strategy: ((4, 2)) }}      : (<Tensor[Float32]x(2)>) -> (<Tensor[Float16]x(2)>); Return(%0); }}""")
    node = named(reading.module, "y")
    assert (reading.remarks, node.attrs, str(node.outputs[0].type)) == ((), {"strategy": "((4, 2))"}, "float16[2]")


def test_a_parameter_whose_type_quotes_a_node():
    type_ = "<Tuple[Bool*2], sequence_nodes={node={ValueNode<ValueTuple> (true, false)}}>"
    node = named(read(f"%para1_x : {type_}  :  has_default; subgraph @f() {{; Return(%para1_x); }}").module, "x")
    assert (node.outputs[0].type.extra.decode(), printed(node).spelling) == (type_, "has_default")


@pytest.mark.parametrize(
    ("label", "name"), [("equivloss", "loss"), ("equiv[CNode]8", ""), ("541", ""), ("equivalent", "equivalent")]
)
def test_labels(label, name):
    assert variable_name(named(read(f"%0({label}) = Neg(%para1_x); Return(%0)").module, label)) == name


FAILED_IN_2_0 = """subgraph @top.1(
        %para1_x : <Tensor[Float32], ()>
        , %para2_y : <Ref[Tensor(F32)], (4)>  :  has_default
    ) {
#------------------------> 0
  %1(a) = DoSignaturePrimitive::S-Prim-Sub{prim_type=1}[names=["x", "y"], keep=Bool(0)](%para1_x, %para2_y)
      :(<Tensor[Float32], ()>, <Ref[Tensor(F32)], (4)>) -> (<null>)
  %2(b) = Switch(%1, call @then.2, call @else.3)
  Primitive::Return{prim_type=1}(%2)
}"""
FAILED_LATER = """# The following shows the last analyze fail log message.
----------------------
- Caught exception:
----------------------
The shapes
differ.
----------------------
    return (x - y)
# The following shows the IR when the function graphs evaluation fails.
# IR entry: @top_1
subgraph @top_1() {
#------------------------> 0
  %0(c) = call @absent_5()
  Return(%0)
}
subgraph @top_1(%para0_x, %para0_y) {
#------------------------> 1
  %0(a) = S-Prim-Sub[names: ["x", "y"], keep: Bool(0)](%para0_x, %para0_y)
  Return(%0)
}
No more function graphs."""


@pytest.mark.parametrize(("text", "ending"), [(FAILED_IN_2_0, "here."), (FAILED_LATER, "here. The shapes differ.")])
def test_a_report_of_failed_inference_has_one_error_on_its_node(text, ending):
    reading = read(text)
    node = reading.module[reading.fault.node]
    assert reading.remarks == (reading.fault,) and reading.fault.message.endswith(ending)
    assert expression(reading.module, node) == "S-Prim-Sub(x, y)"
    assert node.attrs == {"names": '["x", "y"]', "keep": "Bool(0)"}


def test_such_a_report_is_a_side_graph_of_its_folder(tmp_path):
    (tmp_path / "00_parse_0000.ir").write_text("# IR entry: @top_1\nsubgraph @top_1() {\nReturn(1)\n}")
    (tmp_path / "analyze_fail.ir").write_text(FAILED_LATER)
    trace = passlens.run(tmp_path)
    assert [slot.definition.details["lane"] for slot in trace.plan.slots] == ["front end", "side graphs"]
    assert [trace.result[remark.node].name for remark in trace.remarks] == ["a"]
