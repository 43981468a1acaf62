"""The real library's results."""

import json

import pytest

from passlens.debugger.document import Document
from passlens.dialects.onednn.partitions import partitions_report
from tests.support import corpus_files, passlens_command

EXPECTED = [*corpus_files("onednn/*.expected.json"), *corpus_files("onednn/generated/*.expected.json")]


def graph_of(expected):
    return expected.with_name(expected.name.replace(".expected", ""))


def outline(partitions, *keys):
    return [(each.get("ops", each.get("nodes")), each["supported"], *map(each.get, keys)) for each in partitions]


@pytest.mark.parametrize("path", EXPECTED)
def test_partitions_and_steps_are_the_librarys(path):
    expected, document = json.loads(path.read_text()), Document(graph_of(path))

    def partitions(**settings):
        return partitions_report(document.run(document.configure(settings=settings)).result)

    assert not [remark for remark in document.remarks if remark.outcome.is_problem]
    assert outline(partitions(), "pass") == outline(expected["partitions"], "pass")
    assert outline(partitions(policy="debug")) == outline(expected["debug_policy_partitions"])
    assert outline(partitions(cpu="avx2")) == outline(expected.get("partitions_with_isa_gate", expected["partitions"]))
    assert [run.name for run in document.run().runs if run.steps] == [step["pass"] for step in expected["steps"]]


@pytest.mark.parametrize("path", corpus_files("onednn/rejected/*.expected.json"))
def test_a_rejected_graph_fails_on_the_op_at_fault(path):
    outcome = passlens_command("run", graph_of(path), "--json")
    error = outcome.json["error"]
    kind = {"add_op": "invalid-op", "graph_finalize": "inconsistent-tensor"}[
        json.loads(path.read_text())["rejected_by"]
    ]
    assert (outcome.status, error["kind"], outcome.json["partitions"]) == (1, kind, [])
    assert error["node"] in error["message"]


@pytest.mark.parametrize("path", corpus_files("onednn/pass-config/cases.json"))
def test_config_cases_are_reproduced_or_explained(path, tmp_path):
    cases = json.loads(path.read_text())
    graph, config = path.parent.parent / cases["graph"], tmp_path / "dnnl_graph_passes.json"
    for case in cases["cases"]:
        config.write_text(json.dumps(case["config"], indent=2))
        outcome = passlens_command("run", graph, "--json", "--config", config, "--set", f"policy={case['policy']}")
        if case["outcome"] == "crash":
            assert outcome.status == 2
            assert "would crash" in outcome.err
        else:
            assert outline(outcome.json["partitions"]) == outline(case["partitions"]), case["name"]
            is_ignored = any(remark["rule"] == "config-ignored" for remark in outcome.json["remarks"])
            assert is_ignored == (case["outcome"] == "ignored"), case["name"]


@pytest.mark.parametrize("path", corpus_files("onednn/pass-config/dnnl_graph_passes.json"))
def test_the_default_export_is_the_librarys_own_dump(path, tmp_path):
    document = Document(path.parent.parent / "generated/small_cnn.json")
    [export] = document.dialect.config_exports().values()
    export(document.registry.plan(document.configure(settings={"library_hash": "N/A"})), tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == json.loads(path.read_text())
