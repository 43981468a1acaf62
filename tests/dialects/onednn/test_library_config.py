import json

import pytest

from passlens.dialects.onednn.library_config import write_library_config
from passlens.errors import InputError
from passlens.passes import Config, PassEntry
from tests.dialects.onednn.graphs import POOL_AND_CONV, claims, partitioned, rules

COMMIT = "0123456789abcdef" * 2 + "01234567"
CONV, POOL = '"pass_name": "fp_conv_post_ops"', '"pass_name": "fp_pool_post_ops"'
DEFAULT, CONV_WINS, NOTHING = {"pool add relu", "conv"}, {"conv add relu", "pool"}, {"conv", "pool", "add", "relu"}


def config_text(*entries, head='"version": "3.12.1", "hash": "N/A"', tail=""):
    return f'{{{head}, "passes": [{", ".join(f"{{{entry}}}" for entry in entries)}]{tail}}}'


def run_with(folder, text, **options):
    (folder / "dnnl_graph_passes.json").write_text(text, encoding="utf-8")
    return partitioned(folder, POOL_AND_CONV, config=folder / "dnnl_graph_passes.json", **options)


CASES = {
    "ties go by the file": (config_text(CONV, POOL), CONV_WINS, "config-priority"),
    "priorities are 32-bit": (
        config_text(f'{CONV}, "priority": 9.9', f'{POOL}, "priority": 9.90000001'),
        CONV_WINS,
        "config-incomplete",
    ),
    "true ends the reading": (config_text(f'{POOL}, "enable": true', CONV), NOTHING, "config-empty"),
    "what came before it runs": (config_text(CONV, f'{POOL}, "enable": true'), CONV_WINS, "config-cut-short"),
    "so does an unknown field": (config_text(f'{CONV}, "why": "speed"', POOL), CONV_WINS, "config-cut-short"),
    "an unknown field first": (
        config_text(CONV, head='"a": "b", "version": "1", "hash": "N/A"'),
        DEFAULT,
        "config-ignored",
    ),
    "no hash": (config_text(CONV, head='"version": "3.12.1"'), DEFAULT, "config-ignored"),
    "too many entries": (config_text(*[CONV] * 120), DEFAULT, "config-ignored"),
    "the last priority counts": (
        config_text(f'{CONV}, "priority": 1', f'{POOL}, "priority": 2', f'{CONV}, "priority": 3'),
        CONV_WINS,
        "config-repeated",
    ),
}


@pytest.mark.parametrize(("text", "partitions", "rule"), CASES.values(), ids=CASES)
def test_a_config_does_what_it_does_in_the_library(tmp_path, text, partitions, rule):
    trace = run_with(tmp_path, text)
    assert set(claims(trace)) == partitions
    assert rule in rules(trace)


def test_a_byte_order_mark_is_read_past_and_pointed_out(tmp_path):
    trace = run_with(tmp_path, "\ufeff" + config_text(CONV))
    assert set(claims(trace)) == CONV_WINS
    assert "byte-order mark" in trace.remarks[0].message


def test_an_accepted_config_overrides_the_policy(tmp_path):
    assert (
        set(claims(run_with(tmp_path, config_text(f'{CONV}, "priority": 9'), settings={"policy": "debug"})))
        == CONV_WINS
    )


@pytest.mark.parametrize("entry", ['"pass_name": "fp_conv_postops"', '"priority": 3', '"pass_name": "a\\u0041"'])
def test_what_would_crash_the_library_is_an_error(tmp_path, entry):
    with pytest.raises(InputError, match="would crash"):
        run_with(tmp_path, config_text(entry))


def test_our_own_format_is_accepted_too(tmp_path):
    Config(passes=(PassEntry("fp_conv_post_ops"),), settings={"library_hash": "N/A"}).write(tmp_path / "ours.json")
    assert set(claims(partitioned(tmp_path, POOL_AND_CONV, config=tmp_path / "ours.json"))) == CONV_WINS


@pytest.mark.parametrize("options", [{"disable": ["fp_pool_post_ops"]}, {"settings": {"policy": "debug"}}])
def test_an_export_gives_the_same_partitions(tmp_path, options):
    trace = partitioned(tmp_path, POOL_AND_CONV, **options)
    with pytest.raises(InputError, match="ONEDNN_GRAPH_DUMP=pattern"):
        write_library_config(trace.plan, tmp_path / "out.json")
    config = trace.plan.config.with_settings({"library_hash": "N/A"})
    write_library_config(partitioned(tmp_path, POOL_AND_CONV, config=config).plan, tmp_path / "out.json")
    again = partitioned(tmp_path, POOL_AND_CONV, config=tmp_path / "out.json")
    assert (claims(again), rules(again)) == (claims(trace), [])


def test_an_export_has_the_users_hash_and_every_pass_once(tmp_path):
    trace = run_with(tmp_path, config_text(CONV, CONV, head=f'"version": "3.12.1", "hash": "{COMMIT}"'))
    write_library_config(trace.plan, tmp_path / "out.json")
    written = json.loads((tmp_path / "out.json").read_text())
    assert (written["hash"], len(written["passes"])) == (COMMIT, 119)
    assert sorted(repr(entry["enable"]) for entry in written["passes"]) == ["0"] * 118 + ["1"]
