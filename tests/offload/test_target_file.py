import re

import pytest

from passlens import InputError
from passlens.debugger.offloading import Verdict, find_target, target_titles
from passlens.ir import Outcome
from tests.dialects.onnx.targets.models import failed_rules, node_id, one_node, verdict, weight
from tests.support import REPOSITORY

X = [1, 2, 8, 8]
CONV = 'version = 1\n[[operators]]\nnames = ["Conv"]\n'
MANUAL = (REPOSITORY / "docs/target-files.md").read_text(encoding="utf-8")


@pytest.fixture
def target(tmp_path):
    def read(text, name="npu.toml"):
        (tmp_path / name).write_bytes(text.encode())
        return find_target("onnx", str(tmp_path / name))

    return read


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ('inputs.all.dtype = "float32"', "passed, passed"),
        ('inputs.computed.dtype = ["int8", "float16"]', "failed"),
        ("inputs.0.rank = { max = 3 }", "failed"),
        ("inputs.0.dims.-1 = { max = 8 }", "passed"),
        ("inputs.0.dims.1 = { multiple_of = 8 }", "failed"),
        ("inputs.0.dims.0 = 1", "not checked"),
        ("inputs.0.dims.4 = 1", "not applicable"),
        ("inputs.0.static = true", "failed"),
        ("inputs.0.max_width = 7", "failed"),
        ("inputs.1 = { constant = true, elements = 36, values = 1 }", "passed, passed, passed"),
        ("inputs.2.constant = true", "not applicable"),
        ("inputs.2.rank = 1", "not applicable"),
        ("inputs.2.present = true", "failed"),
        ("outputs.0.dims.all = { max = 7 }", "failed"),
        ("attributes.group = { min = 2 }", "failed"),
        ("attributes.kernel_shape = [[1, 1], [5, 5]]", "failed"),
        ("attributes.pads = { max = 0 }", "failed"),
        ("attributes.strides = 1", "passed"),
        ("opset = { max = 17 }", "failed"),
        ("when.attributes.group = { min = 2 }\ninput_count = 3", "not applicable"),
        ("when.attributes.group = 1\ninput_count = 3", "failed"),
        ("when.inputs.0.dims.0 = 1\ninput_count = 3", "not checked"),
        ('note = "Slow."', "note"),
        ("attributes.auto_pad = \"__import__('os').abort()\"", "failed"),
    ],
)
def test_conditions(target, condition, expected):
    placement = one_node(target(CONV + condition), "Conv", ["N", 2, 8, 8], weight(2, 2, 3, 3), auto_pad="SAME_UPPER")
    assert ", ".join(remark.outcome.value for remark in placement.remarks(node_id(placement))[1:]) == expected
    assert verdict(placement) is (Verdict.REJECTED if "failed" in expected else Verdict.OFFLOADED)


def test_absent_attributes_can_be_skipped(target):
    placement = one_node(
        target(f'absent_attributes = "skip"\n{CONV}attributes.group = 2'), "Conv", X, weight(2, 2, 1, 1)
    )
    assert placement.remarks(node_id(placement))[-1].outcome is Outcome.NOT_CHECKED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("operators = []", "no key 'version'"),
        ("version = 2\nnew = 1", "has version 2"),
        ("version = 1\noperators = [", "not valid TOML"),
        ("version = 1", "`operators`"),
        ("titel = 'x'\n" + CONV, "Unknown key 'titel'. Did you mean 'title'?"),
        (CONV.replace("Conv", "conv"), "at operators[0].names: Unknown operator 'conv'. Did you mean 'Conv'?"),
        (
            CONV + "attributes.stride = 1",
            "at operators[0].attributes: Unknown attribute 'stride'. Did you mean 'strides'?",
        ),
        (CONV + "attributes.group = { maxx = 1 }", "at operators[0].attributes.group: Unknown key 'maxx'"),
        (CONV + "attributes.group = { max = 'a' }", "at operators[0].attributes.group.max: Expected"),
        (
            CONV + "attributes.group = { min = 2, max = 1 }",
            "at operators[0].attributes.group: min (2) is above max (1)",
        ),
        (CONV + "attributes.group = {}", "at operators[0].attributes.group: A limit needs"),
        (CONV + "attributes.group = []", "at operators[0].attributes.group: Expected a value"),
        (CONV + "attributes.group = 2024-01-01", "at operators[0].attributes.group: Expected a value"),
        (CONV + "inputs.first.rank = 4", "at operators[0].inputs.first: Expected a position"),
        (CONV + "inputs.0 = 4", "at operators[0].inputs.0: Expected"),
        (CONV + "inputs.0.rank = '4'", "at operators[0].inputs.0.rank: Expected a whole number"),
        (CONV + "inputs.0.constant = 'yes'", "at operators[0].inputs.0.constant: Expected"),
        (CONV + "inputs.0.dtype = 'float'", "at operators[0].inputs.0.dtype: Unknown data type 'float'"),
        (CONV + "outputs.0.constant = true", "at operators[0].outputs.0: Unknown key 'constant'"),
        (CONV + "[partitions]\nmin_nodes = 0", "at partitions.min_nodes: Expected"),
        (CONV + "[partitions]\nstrategy = 'best'", "at partitions.strategy: "),
    ],
)
def test_an_error_names_the_file_and_the_key(target, text, expected):
    with pytest.raises(InputError, match=f"npu.toml.*{re.escape(expected)}"):
        target(text)


def test_the_manuals_file_reads_as_windows_saves_it(target):
    text = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
    npu = target("\ufeff" + text.replace("\n", "\r\n"), "NPU.TOML")
    assert failed_rules(one_node(npu, "Conv", X, weight(2, 2, 1, 1), strides=[4, 4])) == ["strides"]


def test_the_manuals_python_runs(tmp_path, monkeypatch):
    (tmp_path / "my-npu.toml").write_text(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    registered = []
    monkeypatch.setattr(
        "passlens.debugger.offloading.register_target", lambda dialect, target: registered.append(target)
    )
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], {})
    assert failed_rules(one_node(registered[0], "Conv", [1, 2, 8, 2048], weight(2, 2, 5, 5))) == ["buffer"]


def test_built_in_targets_have_the_titles_that_are_listed():
    titles = target_titles("onnx")
    assert {"coreml", "dpico", "nnapi"} <= titles.keys()
    assert titles == {name: find_target("onnx", name).title for name in titles}
