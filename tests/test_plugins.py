import os
import re
import shlex
import sys
import textwrap
from pathlib import Path

import onnx
import pytest

import passlens
from passlens import Document, InputError
from passlens.debugger import offloading
from passlens.debugger.examples import example_named
from passlens.debugger.why_not import verdicts
from passlens.passes import Config
from passlens_resources import EXAMPLES
from tests.dialects.onnx.helpers import model, optimize, written
from tests.support import REPOSITORY, named, passlens_command, run_process

MANUAL = (REPOSITORY / "docs/plugins.md").read_text(encoding="utf-8")
LISTINGS = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
GRAPH = """(float[2] x) => (float[2] y) {
    [copy] i = Identity(x)  [first] a = Relu(i)  [flip] n = Neg(a)  [size] s = Abs(n)  [second] b = Relu(s)
    [power] y = Pow(b, two)
}"""
HEAD = "import ctypes, os, sys\nfrom passlens import plugins\nfrom passlens.plugins import *\n"


def rule(name="soften", op="Relu", to="Softplus", options="", body="pass"):
    return (
        f"@plugins.rule(Op('{op}', Var('x')), {options})\n"
        f"def {name}(site):\n    {body}\n    site.become(site.root, '{to}', [site['x']])\n"
    )


def model_pass(body, options=""):
    return f"@plugins.model_pass({options})\ndef whole(model):\n    {body}\n"


def write(text, name="mine.py"):
    Path(name).write_text(HEAD + textwrap.dedent(text), encoding="utf-8")
    return name


def enabled(config):
    return [entry.name for entry in config.passes if entry.enabled]


def ops(trace):
    return [node.op_type for node in written(trace.result).graph.node]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(model(GRAPH, two=2.0), "model.onnx")
    yield
    Document(tmp_path / "model.onnx").configure()


def test_the_manual_goes_from_an_empty_file_to_a_working_rule():
    assert len(LISTINGS[0].splitlines()) < 20
    Path("my_pass.py").write_text(LISTINGS[0], encoding="utf-8")
    command = re.search(r"^passlens (run .*)", MANUAL, re.MULTILINE)[1]
    assert passlens_command(*shlex.split(command)).status == 0
    assert onnx.load("out.onnx").graph.node[-1].op_type == "Mul"
    assert optimize(model(GRAPH, two=2.0), plugins=["my_pass.py"], passes=["square"]).fired == {"square": 1}
    assert optimize(model(GRAPH, two=3.0), plugins=["my_pass.py"]).declined("not the scalar 2")


def test_the_manual_wraps_a_function_an_ir_pass_and_an_onnxscript_rule():
    Path("mine.py").write_text(LISTINGS[1], encoding="utf-8")
    trace = passlens.run("model.onnx", plugins=["mine.py"], passes=["leaky", "abs-neg", "sweep"])
    assert ops(trace) == ["Identity", "LeakyRelu", "Abs", "LeakyRelu", "Pow"]
    assert all(step.inferred for step in trace.steps)


def test_the_manual_adds_a_target():
    Path("npu.py").write_text(LISTINGS[2], encoding="utf-8")
    text = "(float[1,2,4,4] x) => (float[1,2,4,4] y) { [a] c = Conv(x, w) [b] y = Conv<group=2>(c, v) }"
    onnx.save(model(text, w=(2, 2, 1, 1), v=(2, 1, 1, 1)), "convs.onnx")
    result = passlens.run("convs.onnx", plugins=["npu.py"]).result
    placement = offloading.place(result, "my-npu")
    assert placement.offloaded == {named(result, "a").id}
    assert "one group" in placement.reasons(named(result, "b").id)[0].message


def test_a_checker_on_a_built_in_target_goes_with_its_plugin():
    write("@plugins.checker('coreml', 'Relu')\ndef never(check):\n    check.require('no', False, 'it must not be')")
    document = Document("model.onnx")
    first = named(document.module, "first").id
    for _ in range(2):
        document.configure(plugins=["mine.py"])
        assert [each.rule for each in offloading.place(document.module, "coreml").reasons(first)] == ["no"]
    write("@plugins.checker('coreml', 'Relu')\ndef never(check):\n    1 / 0")
    document.configure(plugins=["mine.py"])
    with pytest.raises(InputError, match=r"mine\.py, line 6: ZeroDivisionError"):
        offloading.place(document.module, "coreml")
    document.configure(plugins=[])
    assert first in offloading.place(document.module, "coreml").offloaded


def test_the_example_runs_and_keeps_its_results():
    example = example_named("own-pass")
    result = optimize(onnx.parser.parse_model(example.path.read_text()), **example.pipeline)
    assert result.ops == "Sub Mul Abs Pow Mul Add Mul"
    assert "half divides by two" in result.trace.find("multiply-by-reciprocal").output


def test_passes_take_the_places_that_they_ask_for():
    write(
        rule("last")
        + rule("one", options="after='infer-shapes'")
        + rule("two", options="after='infer-shapes'")
        + rule("early", options="before='inline-functions'")
        + rule("off", options="enabled=False")
    )
    names = enabled(Document("model.onnx").configure(plugins=["mine.py"]))
    assert (names[0], names[-1]) == ("early", "last")
    assert names[names.index("infer-shapes") :][1:3] == ["one", "two"]


def test_a_function_runs_once_among_passes_that_repeat():
    write(model_pass("model.doc_string += 'x'", "after='infer-shapes'"))
    trace = passlens.run("model.onnx", plugins=["mine.py"])
    assert written(trace.result).doc_string == "x"
    assert max(run.round for run in trace.runs if run.name == "lift-constants") > 1


def test_names_and_metadata_that_a_function_changes_are_written():
    body = "model.metadata_props.add(key='k', value='v'); n = model.graph.node; n[1].name = 'new'; n[2].op_type = 'Exp'"
    write(model_pass(body + "; n[3].doc_string = 'told'"))
    saved = written(passlens.run("model.onnx", plugins=["mine.py"], passes=["whole", "eliminate-identity"]).result)
    assert [(entry.key, entry.value) for entry in saved.metadata_props] == [("k", "v")]
    assert (saved.graph.node[0].name, saved.graph.node[1].op_type, saved.graph.node[2].doc_string) == (
        "new",
        "Exp",
        "told",
    )


def test_a_graph_pass_with_a_setting():
    write("""
        OP = Setting("swap.op", str, "Exp", "")
        @plugins.graph_pass(settings=[OP])
        def swap(context):
            for node in context.module.with_op("Neg"):
                with context.step("swap", "Why not.", [node]) as edit:
                    edit.update(node, op=context.setting(OP))
    """)
    assert "Sin" in ops(passlens.run("model.onnx", plugins=["mine.py"], settings={"swap.op": "Sin"}))


def test_a_rule_for_another_dialect():
    write("@plugins.graph_pass(dialect='dataset')\ndef count(context):\n    print(context.module.operator_count)")
    trace = passlens.run(example_named("two-caches").path, plugins=["mine.py"], passes=["count"])
    assert int(trace.find("count").output) > 0
    with pytest.raises(InputError, match="no pass for an ONNX model"):
        passlens.run("model.onnx", plugins=["mine.py"])


def test_reloading_keeps_the_users_choices_and_reuses_earlier_runs():
    write(rule("kept") + rule("off") + rule("gone", "Abs", "Sin"))
    document = Document("model.onnx")
    config = document.configure(plugins=["mine.py"], disable=["off", "fuse-pad"])
    config = config.moved([entry.name for entry in config.passes].index("kept"), 1)
    first = document.run(config)
    write(rule("kept", to="Softsign") + rule("off") + rule("new", "Neg", "Cos"))
    again = document.configure(config=config, plugins=document.plugins)
    assert enabled(again) == ["new" if name == "gone" else name for name in enabled(config)]
    second = document.run(again, previous=first)
    assert ops(second) == ["Softsign", "Cos", "Abs", "Softsign", "Pow"]
    assert second.runs[0].seconds == first.runs[0].seconds
    assert Document("model.onnx").configure(config=config, plugins=["mine.py"]) == again


def test_a_plugin_that_is_unchanged_is_not_run_again():
    document = Document("model.onnx")
    files = [write(rule()), write(rule("other", "Neg", "Cos"), "other.py")]
    first = document.run(document.configure(plugins=files))
    write(rule("other", "Neg", "Sin"), "other.py")
    second = document.run(document.configure(plugins=files), previous=first)
    assert second.find("soften").steps[0] is first.find("soften").steps[0]
    assert "Sin" in ops(second)


@pytest.mark.parametrize(
    "use",
    [rule(to="' + beside.OP + '"), model_pass("model.graph.node[1].op_type = beside.OP")],
    ids=["rule", "function"],
)
def test_a_module_beside_the_plugin_is_never_stale(use, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write("import beside\n" + use)
    document = Document("model.onnx")
    trace = None
    for op in ("Sin", "Cos"):
        Path("beside.py").write_text(f"OP = '{op}'")
        os.utime("beside.py", (1, 1))
        trace = document.run(document.configure(plugins=["mine.py"]), previous=trace)
        assert op in ops(trace)
    assert [file.name for file in document.plugin_files] == ["mine.py", "beside.py"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def broken(:", r"mine\.py, line 4: SyntaxError"),
        ("\nimport no_such_module", r"mine\.py, line 5: ModuleNotFoundError"),
        ("sys.exit(3)", r"line 4: SystemExit: 3"),
        ("x = 1", "registers nothing"),
        ("plugins.add(3)", "neither a pass nor a rule"),
        ("@plugins.rule\ndef f(site): pass", "needs a pattern"),
        (rule(options="afterr='x'"), "no option 'afterr'"),
        (rule(options="after='fold-constant'"), r"mine\.py: Unknown pass .*'fold-constants'"),
        (rule("fuse_pad"), "already registered"),
    ],
)
def test_a_broken_plugin_is_refused_and_the_loaded_one_stays(text, message):
    document = Document("model.onnx")
    config = document.configure(plugins=[write(rule())])
    with pytest.raises(InputError, match=message):
        document.configure(plugins=[write(text)])
    assert "Softplus" in ops(document.run(config))


def test_a_file_as_people_save_it():
    Path("Mine.PY").write_bytes(b"\xef\xbb\xbf" + (HEAD + rule() + "# \u56fe\n").replace("\n", "\r\n").encode())
    assert "Softplus" in ops(passlens.run("model.onnx", plugins=["Mine.PY"]))


def test_a_config_names_a_plugin_and_never_runs_it():
    write("open('ran', 'w').close()\n" + rule())
    assert passlens_command("passes", "--plugin", "mine.py", "--write-config", "c.json").status == 0
    Path("ran").unlink()
    assert "mine.py" not in Path("c.json").read_text()
    refused = passlens_command("run", "model.onnx", "--config", "c.json")
    assert refused.status == 2 and "from the plugin 'mine'" in refused.err and not Path("ran").exists()
    assert "soften" in enabled(Document("model.onnx").configure(config="c.json", plugins=["mine.py"]))


@pytest.mark.parametrize("entry", ["acme_passes", "acme_passes:register"])
def test_an_installed_plugin_runs_only_when_it_is_named(entry, monkeypatch, tmp_path):
    site = tmp_path / "site"
    (site / "acme-1.dist-info").mkdir(parents=True)
    (site / "acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    (site / "acme-1.dist-info/entry_points.txt").write_text(f"[passlens.plugins]\nacme = {entry}\n")
    text = rule() + model_pass("model.graph.node[-1].op_type = 'Add'")
    text = "def register():\n" + textwrap.indent(text, "    ") if ":" in entry else text
    write("open('ran', 'w').close()\n" + text, site / "acme_passes.py")
    monkeypatch.syspath_prepend(site)
    passlens.run("model.onnx")
    with pytest.raises(InputError, match="--plugin"):
        passlens.run("model.onnx", config='{"passes": [{"name": "acme:soften"}]}')
    assert not Path("ran").exists()
    assert enabled(Document("model.onnx").configure(enable=["acme:soften"]))[-1] == "acme:soften"
    for options in ({"plugins": ["acme"]}, {"passes": ["acme:default"]}):
        assert {"Softplus", "Add"} <= set(ops(passlens.run("model.onnx", **options)))
    del sys.modules["acme_passes"]


def test_an_exception_is_shown_at_its_node_with_the_users_frames():
    write(rule(body="assert site.root.name != 'second', 'not this one'"))
    trace = passlens.run("model.onnx", plugins=["mine.py"], passes=["soften"])
    assert (trace.error.message, len(trace.steps)) == ("AssertionError: not this one", 1)
    second = trace.result[trace.error.node]
    assert second.name == "second"
    assert re.findall(r'File ".*/(.*)", line (\d+)', trace.error.traceback) == [("mine.py", "6")]
    [verdict] = verdicts(trace.result, trace.plan, second, "soften")
    assert "not this one" in verdict.remark.message


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("1 / 0", "exception", "ZeroDivisionError"),
        ("return 3", "exception", "returned a int"),
        ("del model.graph.node[1]", "invalid_result", "nothing defines it"),
        ("model.graph.node[1].input[0] = 'y'", "invalid_result", "cycle"),
        ("model.Clear()", "invalid_result", "no graph"),
        ("ctypes.string_at(0)", "crash", "Segmentation fault"),
    ],
)
def test_a_function_that_fails_loses_nothing(body, kind, words):
    trace = passlens.run("model.onnx", plugins=[write(model_pass(body))])
    assert (trace.error.pass_name, trace.error.kind) == ("whole", kind) and words in trace.error.message
    assert trace.find("eliminate-identity").steps


@pytest.mark.parametrize("make", [lambda body: rule(body=body), model_pass], ids=["rule", "function"])
def test_a_pass_that_hangs_is_cancelled(make):
    write("import time\n" + make("open('started', 'w').close()\n    while True: time.sleep(0.01)"))
    document = Document("model.onnx")
    trace = document.run(document.configure(plugins=["mine.py"]), is_cancelled=Path("started").exists)
    assert trace.cancelled and not trace.error and trace.find("eliminate-identity").steps
    assert "Softplus" in ops(document.run(document.configure(plugins=[write(rule())]), previous=trace))


NOISE = "print('python'); ctypes.CDLL(None).printf(b'c\\n'); os.write(1, b'raw\\n')"


@pytest.mark.parametrize("command", [["run"], ["passes"], ["check", "--target", "coreml"]], ids=lambda words: words[0])
def test_what_a_plugin_prints_never_corrupts_json(command):
    write(f"import atexit\natexit.register(print, 'bye')\n{NOISE}\n" + rule(body=NOISE) + model_pass(NOISE))
    done = run_process(command[0], "model.onnx", *command[1:], "--plugin", "mine.py", "--json")
    assert done.status == 0 and done.json
    assert done.err.count("python\n") == done.err.count("c\n") == (1 if command == ["passes"] else 4)


def test_what_a_plugin_prints_is_logged():
    document = Document("model.onnx")
    trace = document.run(
        document.configure(plugins=[write("print('loaded')\n" + rule(body=NOISE) + model_pass(NOISE))])
    )
    assert document.plugin_output == "loaded\n"
    assert sorted(trace.find("soften").output.split()) == ["c", "c", "python", "python", "raw", "raw"]
    assert trace.find("whole").output == "python\nc\nraw\n"


@pytest.mark.parametrize("death", ["ctypes.string_at(0)", "os._exit(0)"])
def test_a_rule_that_crashes_the_command_still_gives_a_report(death):
    write(rule(body=f"site.root.name == 'second' and (print('last words'), {death})"))
    done = run_process("run", "model.onnx", "--plugin", "mine.py", "--json", "-o", "out.onnx")
    error = done.json["error"]
    assert (done.status, error["pass"], error["kind"], error["node"]) == (1, "soften", "crash", "second")
    assert done.json["passes"][-1]["steps"] == 1 and "last words" in error["traceback"]
    assert not Path("out.onnx").exists()


def test_a_crash_on_loading_is_bad_input():
    done = run_process("run", "model.onnx", "--plugin", write("os.abort()"))
    assert done.status == 2 and "mine.py: Its process crashed" in done.err


def test_a_partial_config_stays_exact():
    config = Config.from_json({"passes": [{"name": "fuse-pad"}]}, "test")
    assert enabled(Document("model.onnx").configure(config=config, plugins=[write(rule())])) == ["fuse-pad"]


def test_check_finds_the_target_that_a_plugin_brings(tmp_path):
    (tmp_path / "npu.py").write_text(next(listing for listing in LISTINGS if "my-npu" in listing))
    done = run_process("check", EXAMPLES / "cnn.onnx", "--plugin", tmp_path / "npu.py", "--target", "my-npu", "--json")
    assert {node["op"] for node in done.json["nodes"] if node["offloaded"]} == {"Conv", "Relu", "Add"}
