import re
from html.parser import HTMLParser

import numpy as np
import pytest

from passlens.debugger.examples import examples
from passlens_resources import EXAMPLES
from tests.exports.reading import CNN, FAILING_PLUGIN, options_of, save_awkward, save_chain, save_workspace
from tests.support import AWKWARD_NAME, passlens_command

pytestmark = pytest.mark.usefixtures("qapp")
WRONG_PLUGIN = """
from passlens import plugins

@plugins.model_pass()
def wrong(model):
    next(node for node in model.graph.node if node.op_type == "Relu").op_type = "Tanh"
    return model
"""


class Report(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.sections, self._section = source, [], {}, ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._section = dict(attributes)["id"] if tag == "section" else self._section

    def handle_data(self, data):
        self.sections.setdefault(self._section, []).append(data)

    def __getitem__(self, section):
        return "|".join(self.sections[section])


@pytest.fixture
def report(tmp_path):
    def make(*arguments, status=0):
        outcome = passlens_command("report", *arguments, "-o", tmp_path / "out.html")
        assert outcome.status == status, outcome.err
        return Report((tmp_path / "out.html").read_text(encoding="utf-8"))

    return make


def test_it_has_the_pipeline_the_counts_the_pictures_and_the_verdict(report):
    page = report(CNN)
    assert "fuse-conv-bn|6|−6|19" in page["pipeline"]
    assert "BatchNormalization|6|0|−6" in page["operator-counts"]
    assert "× 6|conv-bn" in page["passes"]
    assert "Equal" in page["verify"]
    assert "--target" in page["partitions"]


@pytest.mark.parametrize("example", examples(), ids=lambda example: example.name)
def test_it_stands_alone_and_its_links_lead_somewhere(report, example):
    page = report(example.path, *options_of(example), "--no-verify")
    assert not {"script", "link", "img", "iframe", "object"} & {tag for tag, _ in page.tags}
    assert not re.search(r"url\(|@import|https?:|src=", page.source)
    assert str(EXAMPLES) not in page.source
    anchors = {f"#{attributes['id']}" for _, attributes in page.tags if "id" in attributes}
    assert {attributes["href"] for _, attributes in page.tags if "href" in attributes} <= anchors
    assert any(tag == "svg" for tag, _ in page.tags)


def test_partitions_and_findings_of_a_target(report):
    page = report(EXAMPLES / "npu-segments.onnxtxt", "--target", "dpico", "--no-verify")
    assert "7 partitions" in page["partitions"] and "Partition 7" in page["partitions"]
    assert "HardSwish" in page["findings"] and "× 3" in page["findings"]
    assert "--no-verify" in page["verify"]


def test_a_dialect_with_groups_of_its_own_that_cannot_be_run(report):
    page = report(EXAMPLES / "fusion-priority.json")
    assert "fp_conv_post_ops" in page["partitions"]
    assert "cannot run" in page["verify"]


def test_names_and_notes_are_text(report, tmp_path):
    note = "</style></svg><script>alert(1)</script>\x01"
    page = report(save_workspace(tmp_path / "w.passlens", save_awkward(tmp_path / "m.onnx"), {"relu": note}))
    assert AWKWARD_NAME in page.sections["passes"]
    assert note[:-1] in page["notes"]
    assert "<script" not in page.source and '<b>"a' not in page.source


def test_given_inputs_are_used(report, tmp_path):
    np.savez(tmp_path / "mine.npz", x=np.ones(2, np.float32))
    model = save_chain(tmp_path / "m.onnx", ["Identity", "Relu"])
    assert "mine.npz" in report(model, "--inputs", tmp_path / "mine.npz")["verify"]


def test_results_that_differ_and_a_pass_that_fails_are_reported(report, tmp_path):
    (tmp_path / "wrong.py").write_text(WRONG_PLUGIN)
    (tmp_path / "failing.py").write_text(FAILING_PLUGIN)
    assert {"Diverges", "Relu", "Tanh"} <= set(
        report(CNN, "--plugin", tmp_path / "wrong.py", status=1).sections["verify"]
    )
    page = report(CNN, "--plugin", tmp_path / "failing.py", "--no-verify", status=1)
    assert "it <went> wrong" in page[""] and "not reached" in page["pipeline"]


def test_with_no_pass(report):
    assert "No pass changed the graph." in report(CNN, "--passes", "none")["passes"]


@pytest.mark.parametrize("options", [["-o", "out.png"], ["--inputs", "none.npz"], ["--inputs", "x.npz", "--no-verify"]])
def test_bad_usage(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert passlens_command("report", CNN, "-o", "out.html", *options).status == 2
    assert list(tmp_path.iterdir()) == []
