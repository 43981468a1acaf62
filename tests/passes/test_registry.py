"""The registry, its config file and its settings."""

import json
from typing import Literal

import pytest

from passlens.errors import InputError
from passlens.passes import Config, PassEntry, Registry, Setting, Status
from tests.passes.toy_rules import NEUTRAL, idle, toy_registry


def running(registry, config):
    return [slot.name for slot in registry.plan(config).slots if slot.status is Status.PENDING]


def test_order_is_by_priority_and_then_as_registered():
    registry = Registry("toy", [idle("b"), idle("a"), idle("first", priority=9), idle("off", enabled=False)])
    assert running(registry, None) == ["first", "b", "a"]
    assert running(registry, registry.configure(enable=["off"], disable=["b"])) == ["first", "a", "off"]
    assert running(registry, registry.configure(passes=["a", "b", "a"])) == ["a", "b", "a"]
    assert running(registry, registry.configure(passes=[])) == []
    assert running(registry, registry.configure().moved(2, 0)) == ["a", "first", "b"]
    assert running(registry, registry.configure().moved(0, 1)) == ["b", "first", "a"]


def test_rules_are_switched_and_run_by_name():
    registry = toy_registry()
    assert [rule.name for rule in registry.plan(registry.configure(disable=["copy"])).slots[1].rules] == ["add-zero"]
    again = registry.configure(registry.configure(disable=["copy"]), enable=["copy"])
    assert again == registry.configure()
    assert [rule.name for rule in registry.plan(registry.configure(passes=["copy"])).slots[0].rules] == ["copy"]


def test_filters_and_automatic_passes():
    automatic = idle("auto", priority=9, automatic=lambda settings: settings[NEUTRAL] > 0)
    registry = toy_registry(automatic, accepts=lambda definition, priority, settings: definition.name != "drop-neg")
    assert [slot.status for slot in registry.plan().slots] == [Status.FILTERED, Status.PENDING]
    assert running(registry, Config(passes=(), settings={NEUTRAL.key: 1})) == ["auto"]
    with pytest.raises(InputError, match="cannot be listed or toggled"):
        registry.configure(disable=["auto"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"passes": ["drop-ned"]}, "Did you mean 'drop-neg'"),
        ({"enable": ["cpy"]}, "Did you mean 'copy'"),
        ({"enable": ["copy"], "disable": ["copy"]}, "both enabled and disabled"),
        ({"config": Config(settings={"max_round": 1})}, "Did you mean 'max_rounds'"),
        ({"config": Config(settings={"max_rounds": 0})}, "cannot be 0"),
        ({"config": Config(dialect="onnx")}, "for the dialect 'onnx'"),
        ({"config": Config(passes=(PassEntry("drop-neg", disabled_rules=("copy",)),))}, "rule of drop-neg"),
    ],
)
def test_nothing_is_ignored(options, message):
    with pytest.raises(InputError, match=message):
        toy_registry().configure(**options)


def test_a_name_is_registered_once():
    with pytest.raises(InputError, match="already registered"):
        toy_registry(idle("drop-neg"))


def test_a_config_is_read_back_as_written(tmp_path):
    registry, path = toy_registry(), tmp_path / "config.json"
    config = registry.configure(Config(settings={NEUTRAL.key: "3"}), disable=["copy", "drop-neg"]).moved(1, 0)
    config.write(path)
    assert json.loads(path.read_text())["settings"] == {NEUTRAL.key: 3}
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert registry.plan(Config.read(path)).config == config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"pases": []}', "Did you mean 'passes'"),
        ('{"passes": [{"name": "a", "enable": true}]}', r"passes\[0\].*Did you mean 'enabled'"),
        ('{"passes": [{"name": "a", "enabled": "no"}]}', "Expected `bool`"),
        ('{"version": 2}', "version 2"),
        ('{"format": "other"}', "not a pass config"),
        ('{"settings": {}, "settings": {}}', "given twice"),
        ('{"passes": [', "line 1"),
        ("[]", "Expected `object`"),
    ],
)
def test_bad_config_files(text, message, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=f"bad.json.*{message}"):
        Config.read(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("kind", "given", "value"),
    [
        (int, "12", 12),
        (bool, "false", False),
        (bool, "True", True),
        (float, "1e-3", 0.001),
        (str, "12", "12"),
        (str, "a, b", "a, b"),
        (tuple[str, ...], "a, b", ("a", "b")),
        (tuple[str, ...], "", ()),
        (tuple[int, ...], "[1, 2]", (1, 2)),
        (tuple[int, ...], "1,2", (1, 2)),
        (tuple[int, ...], "1", (1,)),
        (Literal["cpu", "gpu"], "gpu", "gpu"),
    ],
)
def test_settings_read_as_typed(kind, given, value):
    assert Setting("key", kind, None, "").check(given) == value


def test_a_wrong_choice_lists_the_right_ones():
    with pytest.raises(InputError, match="Choose from: cpu, gpu"):
        Setting("key", Literal["cpu", "gpu"], "cpu", "").check("tpu")
