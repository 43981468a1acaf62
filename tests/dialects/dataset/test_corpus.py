"""Against what MindSpore really did."""

import json

import pytest

from tests.support import corpus_files, passlens_command


def cut_to(expected, found):
    """`found`, with only the keys that MindSpore reported."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {key: value if key == "kernels" else cut_to(value, found.get(key)) for key, value in expected.items()}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(cut_to, expected, found))
    return found


@pytest.mark.parametrize("path", corpus_files("pipelines/**/*.expected.json"))
def test_the_result_is_mindspores(path):
    expected = json.loads(path.read_text())
    settings = [f"--set={key}={json.dumps(value)}" for key, value in expected["config"].items()]
    outcome = passlens_command("run", path.with_name(path.name.replace(".expected", "")), "--json", *settings)
    report = outcome.json
    assert outcome.status == (1 if expected["error"] else 0)
    assert (report["error"] or {}).get("kind") == (expected["error"] or {}).get("kind")
    assert cut_to(expected["tree"], report["tree"]) == expected["tree"]
    assert report["offload"] == expected["offload"]
    warned = {remark["rule"][:2] for remark in report["remarks"] if remark["outcome"] == "warning"}
    assert sorted(warned) == expected["quirks"]


@pytest.mark.parametrize(
    "path", [case for case in corpus_files("pipelines/**/*.json") if ".expected" not in str(case.values[0])]
)
def test_every_spelling_runs_and_is_written_back_unchanged(path, tmp_path):
    assert passlens_command("run", path, "--passes", "none", "-o", tmp_path / "out.json").status == 0
    written, original = (json.loads(each.read_text()) for each in (tmp_path / "out.json", path))
    assert json.dumps(written) == json.dumps(original)
    error = passlens_command("run", path, "--json", "--set", "auto_offload=true").json["error"]
    assert error is None or error["kind"].startswith(("cache_", "offload_"))
