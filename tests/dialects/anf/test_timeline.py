import json
import shutil

import pytest

import passlens
from passlens import Document
from passlens.debugger.difference import compare
from passlens.debugger.examples import example_named
from passlens.dialects.anf.model import printed
from passlens.ir import Module
from tests.support import corpus_files, passlens_command


def folder_of(tmp_path, files):
    """Each file is given as its entry graph and a chain of operators."""
    for name, (entry, *ops) in ((name, text.split()) for name, text in files.items()):
        lines = [f"  %{n + 1}(CNode_{len(name) + n}) = {op}(%{n or 'para1_x'})" for n, op in enumerate(ops)]
        text = [
            f"# IR entry: @{entry}",
            "%para1_x: <null>",
            f"subgraph @{entry}() {{",
            *lines,
            f"  Return(%{len(ops)})",
        ]
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("\n".join([*text, "}"]))
    return tmp_path


def test_order_nesting_and_lanes(tmp_path):
    files = {
        "00_bootstrap_0000.ir": "f_1 A B C",
        "opt_a.r1.a_2.inline_0003.ir": "f_1 A C",
        "opt_substep_opt_a_r1_j0_4_a_2_0004.ir": "2_f_9 A C",
        "opt_pass_2_opt_a_0005.ir": "2_f_9 A C",
        "13_optimize_0006.ir": "2_f_9 A C",
        "hwopt_before_mindrt_unify_mindir_graph_f_0007.ir": "g_3 Z",
        "graph_build_0_9999.ir": "kernel_graph0 K",
        "graph_build_1_10000.ir": "kernel_graph1 K L",
        "verbose_ir_files/hwopt_final_opt_0_fuse_10001.ir": "kernel_graph0 K M",
        "verbose_ir_files/expand_SumExt_10002.ir": "_anonymous__162 Y",
        "24_execute_10003.ir": "2_f_9 A C",
    }
    folder_of(tmp_path, files)
    (tmp_path / "actors.ir").write_text("Base Block")
    (tmp_path / "._13_optimize_0006.ir").write_text("# IR entry: @f")
    runs = passlens_command("run", tmp_path, "--json").json["passes"]
    assert [run["file"] for run in runs] == list(files)
    assert [run["nodes_after"] for run in runs] == [len(text.split()) for text in files.values()]
    assert [run["steps"] for run in runs] == [0, 1, 0, 0, 0, 1, 2, 1, 1, 1, 0]
    document = Document(tmp_path)
    assert document.dialect.hides_idle_passes(document.module)
    assert [("/".join(each.section), each.name) for each in document.registry.passes][:5] == [
        ("front end", "0000_bootstrap"),
        ("front end/optimize/opt_a/round 1/a_2", "0003_inline"),
        ("front end/optimize/opt_a/round 1/a_2", "0004_a_2"),
        ("front end/optimize/opt_a", "0005_opt_a"),
        ("front end/optimize", "0006_optimize"),
    ]
    assert document.registry.passes[8].section == ("kernel graph 0", "final_opt")


def test_a_new_compilation_starts_without_the_old_kernel_graphs(tmp_path):
    files = {"00_parse_0000.ir": "f A", "graph_build_0_0001.ir": "kernel_graph0 K", "00_parse_0002.ir": "g B B"}
    trace = passlens.run(folder_of(tmp_path, files))
    assert trace.result.operator_counts() == {"B": 2, "Return": 1}
    assert [slot.definition.section[0] for slot in trace.plan.slots] == ["compilation 1"] * 2 + ["compilation 2"]


def test_each_rank_has_its_own_counter(tmp_path):
    files = {f"rank_{rank}/0{n}_stage_000{n}.ir": "f A" for rank in (2, 10) for n in (1, 2)}
    assert [
        run["file"] for run in passlens_command("run", folder_of(tmp_path, files), "--json").json["passes"]
    ] == list(files)


def test_a_broken_dump_does_not_end_the_timeline(tmp_path):
    folder_of(tmp_path, {"0000_0_parse.ir": "f A", "0002_2_late.ir": "f A B"})
    (tmp_path / "0001_1_cut.ir").write_text("#IR entry : @f\n#Total par")
    report = passlens_command("run", tmp_path, "--json").json
    assert (report["error"], report["nodes_after"]) == (None, 3)
    assert "0001_1_cut.ir" in report["remarks"][0]["message"]


def test_a_folder_of_nothing(tmp_path):
    assert "holds neither" in passlens_command("run", tmp_path).err


def test_saving_gives_the_last_front_end_dump_even_if_some_are_skipped(tmp_path):
    folder = shutil.copytree(example_named("dump-folder").path, tmp_path / "dumps")
    assert passlens_command("run", folder, "--disable", "0042_a_1", "-o", tmp_path / "out.ir").status == 0
    assert not compare(tmp_path / "out.ir", next(folder.glob("24_execute*")))


def lane_shown(state, entry):
    key = (
        ""
        if entry["lane"] == "frontend"
        else entry["lane"].replace("other", "side graphs").replace("kernel_graph", "graph ")
    )
    graphs = [g for g in state.graphs() if (printed(g).lane.endswith(key) if key else not printed(g).lane)]
    nodes = [node for graph in graphs for node in (graph, *state.members(graph.id))]
    return Module("anf", nodes, next((graph.id for graph in graphs if printed(graph).is_entry), state.root))


@pytest.mark.parametrize("expected", corpus_files("anf/*/expected.json"))
def test_the_corpus_as_timelines(expected):
    entries = [entry for entry in json.loads(expected.read_text("utf-8"))["files"] if entry["lane"] != "not_a_graph"]
    document = Document(expected.parent)
    trace = document.run()
    runs = document.dialect.report(trace)["passes"]
    assert [(run["file"], run["nodes_after"]) for run in runs] == [(each["file"], each["cnodes"]) for each in entries]
    for run, entry in zip(trace.runs, entries, strict=True):
        if entry["text_changed"] is False and not entry["omitted_changes_before"]:
            assert not run.steps, entry["file"]
        if run.steps:
            assert not compare(lane_shown(trace.state(run.end_step), entry), expected.parent / entry["file"])


def test_a_plugins_pass_is_reported_among_the_files(tmp_path):
    plugin = tmp_path / "idle.py"
    plugin.write_text("from passlens import plugins\n@plugins.graph_pass(dialect='anf')\ndef idle(context): pass\n")
    folder = folder_of(tmp_path, {"00_parse_0000.ir": "f Neg Abs", "01_inline_0001.ir": "f Neg"})
    passes = passlens_command("run", folder, "--plugin", plugin, "--json").json["passes"]
    assert [(each["name"], each["nodes_after"]) for each in passes] == [
        ("0000_parse", 3),
        ("0001_inline", 2),
        ("idle", 2),
    ]
