"""The partitions here are those that oneDNN 3.12.1 gives."""

import pytest

from passlens.passes import Config, PassEntry, Status
from tests.dialects.onednn.graphs import POOL_AND_CONV, claims, int8_residual_network, partitioned, rules

MATMUL, CONV, BINARY = "fp_matmul_post_ops", "fp_conv_post_ops", "fp_binary_post_ops"
UNARY, FALLBACK = "eltwise_fwd_pass", "wildcard_match_pass"
CAUSAL = "ge:boolean = GreaterEqual row col; sel = Select ge s low; p = SoftMax sel; o = MatMul p v"

CASES = {
    "priority": (POOL_AND_CONV, {"pool add relu": "fp_pool_post_ops", "conv": CONV}),
    "either operand of Add": ("m = MatMul x w; a = Add y m", {"m a": MATMUL}),
    "first operand of Subtract": ("m = MatMul x w; s = Subtract y m", {"m": MATMUL, "s": "binary_pass"}),
    "visiting order": ("a = MatMul x w; b = MatMul y w; s = Add b a", {"b s": MATMUL, "a": MATMUL}),
    "End is a reader": ("m = MatMul x w; r = ReLU m; e = End m", {"m": MATMUL, "r": UNARY, "e": FALLBACK}),
    "swish at the head": ("m = MatMul x w; s = Sigmoid m; y = Multiply m s", {"m s y": MATMUL}),
    "swish after a post-op": (
        "m = MatMul x w; r = ReLU m; s = Sigmoid r; y = Multiply r s",
        {"m r": MATMUL, "s y": "fp_eltwise_binary"},
    ),
    "cycle": (
        "n mean var = LayerNorm x; w = Wildcard mean; a = Add n w",
        {"n": "layernorm_post_ops_fusion_cpu", "a": "binary_pass", "w": FALLBACK},
    ),
    "optional side input": (
        "d = Dequantize x:u8; q:s8 = Quantize w; dw = Dequantize q; m = MatMul d dw",
        {"d q dw m": "x8x8x_matmul_post_ops"},
    ),
    "gate shares its input": (
        "up = MatMul x a; gate = MatMul x b; r = ReLU gate; p = Multiply r up; down = MatMul p c",
        {"up gate r p down": "gated_mlp"},
    ),
    "gate has another input": (
        "up = MatMul x a; gate = MatMul y b; r = ReLU gate; p = Multiply r up; down = MatMul p c",
        {"p down": "float_bmb", "gate r": MATMUL, "up": MATMUL},
    ),
    "causal mask": (
        f"s = MatMul q k; row:s32 = GenIndex s; col:s32 = GenIndex s; {CAUSAL}",
        {"s row col ge sel p o": "float_sdp_fusion"},
    ),
    "causal mask with the column first in the file": (
        f"s = MatMul q k; col:s32 = GenIndex s; row:s32 = GenIndex s; {CAUSAL}",
        {"s": MATMUL, "o": MATMUL, "p": "fp_softmax_post_ops", "sel": "binary_pass", "ge": "greater_equal_pass"}
        | dict.fromkeys(["row", "col"], "gen_index_pass"),
    ),
    "concat": (
        "a = Dequantize x:u8 zps=[0]; b = Dequantize y:u8 zps=[0]; c = Concat a b; q:u8 = Quantize c zps=[0]",
        {"a b c q": "int8_concat_fusion"},
    ),
    "pointwise, then 3 by 3": (
        "a = Convolution x w:f32:1x1x8x8; b = Convolution a v:f32:3x3x8x8",
        {"a b": "fp_conv_postops_depthwise_postops_cpu"},
    ),
    "training": ("r = ReLUBackward x g; b = BatchNormTrainingBackward r d mean var", {"r b": "fp_bnorm_bwd_relu_bwd"}),
}


@pytest.mark.parametrize(("graph", "expected"), CASES.values(), ids=CASES)
def test_claims(tmp_path, graph, expected):
    assert claims(partitioned(tmp_path, graph)) == expected


def test_a_chain_holds_19_post_ops(tmp_path):
    chain = "; ".join(f"t{place + 1} = ReLU t{place}" for place in range(21))
    trace = partitioned(tmp_path, f"t0 = MatMul x w; {chain}")
    assert [len(group.nodes) for group in trace.result.groups] == [20, 1, 1]


@pytest.mark.parametrize(
    ("stages", "groups", "name"),
    [([3], 1, "int8_resnet50_stage_2_fusion"), ([2, 3, 22, 2], 32, "int8_resnext101_backbone_fusion")],
)
def test_a_whole_quantized_network_is_one_partition(tmp_path, stages, groups, name):
    assert list(claims(partitioned(tmp_path, int8_residual_network(stages, groups))).values()) == [name]


def test_a_walk_along_shared_side_inputs_ends(tmp_path):
    count = 600
    lines = [f"d{place} = Dequantize x{place}:s8" for place in range(count + 1)]
    lines += [f"m{place} = MatMul d{place + 1} d{place}" for place in range(count)]
    assert set(claims(partitioned(tmp_path, "\n".join(lines))).values()) == {MATMUL, "quant_dequant_pass"}


def test_passes_that_do_not_run_are_told_apart(tmp_path):
    trace = partitioned(tmp_path, "m = MatMul x w; r = ReLU m", settings={"policy": "debug"}, disable=["binary_pass"])
    statuses = {slot.name: status for slot, status in zip(trace.plan.slots, trace.statuses, strict=True)}
    names = MATMUL, "binary_pass", "matmul_pass", "softmax_pass"
    assert [statuses[name] for name in names] == [Status.FILTERED, Status.DISABLED, Status.RAN, Status.STOPPED_EARLY]
    assert claims(trace) == {"r": UNARY, "m": "matmul_pass"}


def test_priorities_decide_and_the_fallback_stays_last(tmp_path):
    config = Config(passes=(PassEntry("fp_pool_post_ops", priority=-2), PassEntry(CONV, priority=-1)))
    assert claims(partitioned(tmp_path, POOL_AND_CONV, config=config)) == {"conv add relu": CONV, "pool": FALLBACK}


@pytest.mark.parametrize(
    ("cpu", "bias", "supported"),
    [("all", "b:bf16", [True]), ("avx2", "", [True, False]), ("avx2_vnni_2", "", [True])],
)
def test_the_cpus_data_types(tmp_path, cpu, bias, supported):
    graph = f"y = TypeCast c:bf16; c = Convolution x:bf16 w:bf16 {bias}"
    assert [each.accelerated for each in partitioned(tmp_path, graph, settings={"cpu": cpu}).result.groups] == supported


def test_the_librarys_crash_is_pointed_out(tmp_path):
    trace = partitioned(tmp_path, "d = Dequantize x:u8; c = Convolution d w; r = ReLU c")
    assert (claims(trace), rules(trace)) == ({"c r": CONV, "d": "quant_dequant_pass"}, ["library-crash"])
    assert rules(partitioned(tmp_path, "d = Dequantize x:u8; c = Convolution d w")) == []


SPARE_OPS = "; ".join(f"spare{place} = Wildcard unused" for place in range(20))
ROWS = "s = MatMul q k; row:s32 = GenIndex s"
PROBABILITIES = "s = MatMul q k; c = Subtract s stats; p = Exp c; dp = MatMul do v"
SCORES = "r = ReduceSum o; d = Subtract dp r; g = Multiply p d; ds = Multiply g scale"
CRASHES = {
    "no gate": "culprit = Wildcard; up = MatMul x w; p = Multiply culprit up",
    "no index": f"{ROWS}; culprit:s32 = Wildcard; ge:boolean = GreaterEqual row culprit",
    "no Select": f"{ROWS}; col:s32 = GenIndex s; ge:boolean = GreaterEqual row col; culprit = Wildcard ge",
    "no product": f"{PROBABILITIES}; culprit = ReLU y; {SCORES.replace('Sum o', 'Sum culprit')}",
    "no gradient of the key": f"{PROBABILITIES}; o = Multiply y do; {SCORES}; culprit = ReLU ds",
    "the same, past a swapped operand": f"{PROBABILITIES}; o = Multiply do y; {SCORES}; culprit = ReLU ds",
}


@pytest.mark.parametrize("graph", CRASHES.values(), ids=CRASHES)
def test_an_op_that_lacks_a_shared_operand_crashes_the_library(tmp_path, graph):
    trace = partitioned(tmp_path, f"{graph}; {SPARE_OPS}")
    assert {trace.result[each.node].name for each in trace.remarks if each.rule == "library-crash"} == {"culprit"}
    assert rules(partitioned(tmp_path, f"{graph}; {SPARE_OPS}", settings={"policy": "debug"})) == []


def test_a_pass_crashes_the_library_though_it_could_never_match(tmp_path):
    graph = f"d = Dequantize x:u8; c = Convolution d w; {SPARE_OPS}"
    assert rules(partitioned(tmp_path, graph, passes=["x8x8x8_conv_add_post_ops_cpu"])) == ["library-crash"]


def test_partitions_that_need_each_other_are_pointed_out(tmp_path):
    graph = "a ma va = LayerNorm x; b mb vb = LayerNorm y; p = Add a mb; q = Add b ma"
    trace = partitioned(tmp_path, graph)
    assert (set(claims(trace)), rules(trace)) == ({"a p", "b q"}, ["partition-cycle"])


def test_a_result_with_a_crowd_of_readers(tmp_path):
    branches = [f"m{place} = MatMul t w{place}; a{place} = Add m{place} t" for place in range(100)]
    trace = partitioned(tmp_path, f"t = MatMul x w; {';'.join(branches)}")
    assert claims(trace) == {"t": MATMUL} | {f"m{place} a{place}": MATMUL for place in range(100)}
