import json
import random

import pytest

import passlens
from passlens import Document, InputError
from passlens.debugger.examples import example_named
from passlens.dialects.anf.dialect import DIALECT
from passlens.dialects.anf.model import parameters
from passlens.dialects.anf.writer import program_text
from passlens.ir import Outcome
from passlens.ir.matching import match
from tests.dialects.anf.programs import expression, read
from tests.support import corpus_files, named, passlens_command

RELEASE_1_5 = """#IR entry      : @top.3
#attrs         :
check_once : 1
#Total params  : 1

%para1_x : <Tensor[Float32]x[const vector][2, -1]>

#Total subgraph : 2

subgraph attr:
subgraph @inner.4(%para2_y) {
  %0([CNode]9) = Add($(top.3:[CNode]7), %para1_x) {instance name: add} primitive_attrs: {names: [x, y], text: "a, (b"}
      : (<Tensor[Float32]x(2)>, <Tensor[Float32]x(2)>) -> (<Tensor[Float32]x(2)>)
      # In file /lib/mindspore/ops/add_impl.py(129)/    return F.add(x, y)/
      # In file net.py(14)/        return a / b + x/
      # In file net.py(30)/        self.inner()/
  Return(%0)
}

subgraph attr:
subgraph @top.3() {
  %0([CNode]7) = Mul(%para1_x, Tensor(shape=[2, 2], dtype=Float32, value=
[[ 1.0  2.0]
 [ 3.0  4.0]]))
  %1([CNode]8) = call @inner.4(%0)
  Return(%1)
}
# order:
#   1: @top.3:[CNode]7{[0]: Mul, [1]: x, [2]: Tensor(shape=[2, 2], dtype=Float32, value=
[[ 1.0  2.0]
 [ 3.0  4.0]])}
"""


def test_the_spelling_of_release_1_5():
    reading = read(RELEASE_1_5)
    module, [add] = reading.module, reading.module.with_op("Add")
    assert reading.remarks == ()
    assert (
        expression(module, add)
        == "Add(Mul(x, Tensor(shape=[2, 2], dtype=Float32, value= [[ 1.0  2.0] [ 3.0  4.0]])), x)"
    )
    assert add.attrs == {"names": "[x, y]", "text": '"a, (b"'}
    assert str(named(module, "x").outputs[0].type) == "float32[2×?]"
    assert dict(DIALECT.hints.facts(add))["Python line"] == "net.py:14\nreturn a / b + x"
    assert "subgraph @inner.4 parent: [subgraph @top.3](%para2_y) {" in program_text(module)


@pytest.mark.parametrize(
    "text",
    [
        "subgraph @f(%x) {; %0 = Neg(%x); Return(%0); }",
        "subgraph @f(%para_x){; %y=Neg( %para_x )  # a note; return(%y); }",
        "subgraph @f(%x: <Tensor[Float32], (2, 3)>) {; %0(y) = PrimFunc_Neg(%x); Return(%0); }",
        "subgraph @f() {; %0(y) = Neg(%para1_x); Return(%0); }",
        "%0 = Neg(%para1_x); Return(%0)",
        "%para1 = x : <null>; subgraph @f() {; %0 = Neg(%para1); return(%0); }",
        "# IR entry: @f; %para1_x; subgraph @f(%para1_x) {; %0 = Neg(%para1_other); Return(%0); }",
        "subgraph @g() {; Return(1); }; subgraph @f(%x) {; %0 = Neg(%x); %1 = call @g(); Return(%0); }",
    ],
)
def test_programs_typed_by_hand(text):
    reading = read(text)
    assert (reading.remarks, expression(reading.module)) == ((), "Neg(x)")
    assert len(parameters(reading.module, reading.module.root)) == 1


def test_an_unknown_line_is_skipped_and_reported():
    reading = read("subgraph @f(%x) {; what is this; %0 = Neg(%x; Return(%x); }")
    assert [remark.message[:24] for remark in reading.remarks] == [
        "Line 2 is not understood",
        "Line 3 is not understood",
    ]
    assert reading.fault is None


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("Return(%7)", "Line 2: a name is used that nothing defines (%7)."),
        ("%0 = call @g(); Return(%0)", "Line 2: a name is used that nothing defines (@g)."),
        ("%0 = Neg(%x)", "Line 1: a graph has no Return (f)."),
        ("Return(%x, %x)", "Line 2: a Return takes one operand (it has 2)."),
        ("%0 = Neg(%x); %0 = Abs(%x); Return(%0)", "Line 3: a name is defined twice (%0)."),
        ("%0 = Neg(%0); Return(%0)", "Line 2: a node depends on its own result (%0)."),
        ("Return($(@g:y)); }; subgraph @g(%y) {; Return(%y)", "Line 4: a graph's values are used where"),
    ],
)
def test_a_broken_program_is_shown_but_not_rewritten(body, message, tmp_path):
    (tmp_path / "a.ir").write_text(f"subgraph @f(%x) {{; {body}; }}".replace(";", "\n"))
    trace = passlens.run(tmp_path / "a.ir")
    assert message in trace.error.message and not trace.runs


def closure(first, second):
    return read(f"""subgraph @f(%x) {{
        %0(v) = Neg(%x); : (<null>) -> (<{first}>)
        %1(v) = Abs(%x); : (<null>) -> (<Bool>)
        %2 = F(%0, {second}, @g); Return(%2); }}
        subgraph @g() {{; Return($(@f:v)); : (<Bool>); }}""")


@pytest.mark.parametrize(("first", "second"), [("Int64", "%1"), ("Bool", "%x")])
def test_a_free_variable_is_narrowed_by_type_and_by_use(first, second):
    reading = closure(first, second)
    assert reading.remarks == ()
    assert expression(reading.module, reading.module.with_op("Return")[1]) == "Return(Abs(x))"


def test_an_ambiguous_free_variable_is_marked_and_written_without_doubt():
    reading = closure("Bool", "%1")
    [remark] = reading.remarks
    assert (remark.rule, remark.outcome, len(remark.related)) == ("ambiguous-free-variable", Outcome.WARNING, 2)
    again = read(program_text(reading.module))
    assert again.remarks == () and match(reading.module, again.module).is_same


@pytest.mark.parametrize(
    ("name", "words"), [("net.MindIR", "is MindIR, MindSpore's export format"), ("actors.ir", "is not an ANF dump")]
)
def test_other_files_get_a_message(name, words, tmp_path):
    (tmp_path / name).write_text("Base Block : kernel_graph_5\n%0 = EntranceActor(\n")
    outcome = passlens_command("run", tmp_path / name)
    assert outcome.status == 2 and words in outcome.err


def test_a_file_saved_on_windows(tmp_path):
    (tmp_path / "A.IR").write_bytes(RELEASE_1_5.replace("\n", "\r\n").encode("utf-8-sig"))
    assert program_text(Document(tmp_path / "A.IR").module) == program_text(read(RELEASE_1_5).module)


@pytest.mark.parametrize("seed", range(80))
def test_a_damaged_file_never_raises(seed, tmp_path):
    generator = random.Random(seed)
    folder = example_named("dump-folder").path
    text = generator.choice([example_named("references").path, next(folder.glob("*0410.ir"))]).read_text("utf-8")
    for _ in range(generator.randint(1, 3)):
        place = generator.randrange(len(text))
        text = (
            text[:place] + generator.choice(["", ",", ")", "%1", "\n"]) + text[place + generator.choice([1, 4, 60]) :]
        )
    (tmp_path / "a.ir").write_text(text, "utf-8")
    try:
        trace = passlens.run(tmp_path / "a.ir")
    except InputError:
        return
    assert trace.error is None or trace.error.pass_name == "read"
    assert read(program_text(trace.result)).module.operator_count > 0


@pytest.mark.parametrize("expected", corpus_files("anf/*/expected.json"))
def test_the_corpus_reads_and_writes(expected):
    for entry in json.loads(expected.read_text("utf-8"))["files"]:
        if entry["lane"] != "not_a_graph":
            document = Document(expected.parent / entry["file"])
            module = document.module
            assert (len(module.graphs()), module.operator_count) == (entry["graphs"], entry["cnodes"])
            assert (module[module.root].name, document.remarks) == (entry["entry"], [])
            matching = match(module, read(program_text(module).replace(";", ",")).module)
            assert matching.is_same and not matching.changes
