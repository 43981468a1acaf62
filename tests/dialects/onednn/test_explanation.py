import pytest

from passlens.dialects.onednn.dialect import DIALECT
from passlens.ir import Outcome
from tests.dialects.onednn.graphs import POOL_AND_CONV, partitioned
from tests.support import named

LONG_CHAIN = "t0 = MatMul x w; " + "; ".join(f"t{place + 1} = ReLU t{place}" for place in range(20))
U8_WEIGHTS = "d = Dequantize x:u8; w = Dequantize q:u8; c = Convolution d w"
SHARED = "d = Dequantize x:u8; " + "; ".join(f"w{n} = Dequantize q{n}:s8; m{n} = MatMul d w{n}" for n in range(3))
GATE = "up = MatMul x a; gate = MatMul y b; p = Multiply gate up; down = MatMul p c"

CASES = {
    "claimed": (POOL_AND_CONV, "conv", {}, "claimed first (by fp_pool_post_ops at priority 9.9)", ["add", "pool"]),
    "reader": ("m = MatMul x w; r = ReLU m; e = End m", "r", {}, "other readers (End e)", ["m", "e"]),
    "operand": ("m = MatMul x w; s = Subtract y m", "s", {}, "wrong operand (operand 1, not 0)", []),
    "test": (U8_WEIGHTS, "c", {}, "the weights are u8, not s8", ["w"]),
    "cycle": ("m = MatMul x w; u = Wildcard m; a = Add m u", "m", {}, "would make a cycle", ["a", "u"]),
    "limit": (LONG_CHAIN, "t20", {}, "at its limit (19 ops)", []),
    "type": ("m:f16 = MatMul x:f16 w:f16", "m", {"settings": {"cpu": "avx512_core"}}, "lacks f16", []),
    "last of several readers": (SHARED, "m2", {}, "other readers (MatMul m0, MatMul m1)", ["d", "m0", "m1"]),
    "another tensor": (GATE, "gate", {}, "must read the same tensor", ["up"]),
    "policy": ("m = MatMul x w; r = ReLU m", "r", {"settings": {"policy": "debug"}}, "debug policy filters", []),
    "switched off": ("m = MatMul x w; r = ReLU m", "m", {"disable": ["fp_matmul_post_ops"]}, "switched off", []),
    "unsupported": ("r = ReduceSum x", "r", {}, "its axes are empty", []),
    "no pass": ("p = Pow x", "p", {}, "no pass takes a Pow", []),
    "no pattern": ("a = ReLU x; b = Tanh a", "a", {}, "No pattern joins ReLU with the Tanh b", ["b"]),
}


@pytest.mark.parametrize(("graph", "node", "options", "words", "related"), CASES.values(), ids=CASES)
def test_the_first_reason_is_the_telling_one(tmp_path, graph, node, options, words, related):
    trace = partitioned(tmp_path, graph, **options)
    module = trace.original
    first = DIALECT.explain(trace, named(module, node))[0]
    assert words in first.message
    assert (module[first.node].name, [module[other].name for other in first.related]) == (node, related)


def test_what_fused_fully_needs_no_reason(tmp_path):
    trace = partitioned(tmp_path, "m = MatMul x w; r = ReLU m")
    assert [remark for node in trace.original.nodes.values() for remark in DIALECT.explain(trace, node)] == []
    assert trace.remarks == []


def test_a_run_tells_its_near_misses(tmp_path):
    [remark] = partitioned(tmp_path, POOL_AND_CONV).remarks
    assert (remark.outcome, remark.pass_name) == (Outcome.DECLINED, "fp_conv_post_ops")
    assert remark.cause == "it was claimed first"
