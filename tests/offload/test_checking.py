import pytest

from passlens.ir import Outcome
from passlens.offload.checking import Check, Checkers
from passlens.offload.layouts import NCHW, NHWC, check_width, tensor_channel, vector_channel, width
from passlens.offload.limits import Limit, at_most, between, none_of, one_of
from passlens.offload.subject import Operand, Subject


def test_width_and_channels():
    assert (width((1, 2, 3, 4), NCHW), width((1, 2, 3, 4), NHWC), width((1, 2, 3), "other")) == (4, 3, 3)
    assert (tensor_channel((1, 2, 3, 4), NCHW), tensor_channel((1, 2, 3, 4), NHWC), vector_channel((1, 2))) == (2, 4, 2)


@pytest.mark.parametrize(
    ("function", "arguments", "word"),
    [
        (width, [()], "scalar"),
        (width, [(1, 2, 3, 4), "other"], "layout"),
        (tensor_channel, [(1, 2, 3)], "rank"),
        (tensor_channel, [(1, 2, 3, 4), "other"], "layout"),
        (vector_channel, [(1,)], "rank"),
    ],
)
def test_other_ranks_and_layouts_are_errors(function, arguments, word):
    with pytest.raises(ValueError, match=word):
        function(*arguments)


@pytest.mark.parametrize(
    ("operand", "layout", "expected"),
    [
        (Operand(shape=(1, 3, 8, 4096)), NCHW, Outcome.PASSED),
        (Operand(shape=(1, 3, 8, 4097)), NCHW, Outcome.FAILED),
        (Operand(shape=(1, 3, 5000, 8)), NCHW, Outcome.PASSED),
        (Operand(shape=(1, 3, 5000, 8)), NHWC, Outcome.FAILED),
        (Operand(shape=(1, 100000)), NCHW, Outcome.NOT_APPLICABLE),
        (Operand(shape=(1, 3, 8, None)), NCHW, Outcome.NOT_CHECKED),
        (Operand(shape=()), NCHW, Outcome.NOT_CHECKED),
        (Operand(), NCHW, Outcome.NOT_CHECKED),
        (Operand(shape=(1, 3, 8, 8)), "other", Outcome.FAILED),
        (None, NCHW, Outcome.FAILED),
    ],
)
def test_the_width_limit(operand, layout, expected):
    check = Check(Subject(op="Op", inputs=(operand,)))
    check_width(check, 0, 4096, layout)
    [remark] = check.remarks
    assert (remark.outcome, remark.input) == (expected, 0)
    assert check.verdict.is_offloaded == (expected is not Outcome.FAILED)


def test_a_failure_gives_value_limit_and_excess():
    check = Check(Subject(op="Op", inputs=(Operand(shape=(1, 3, 8, 4100)),)))
    check_width(check, 0, 4096)
    [remark] = check.remarks
    assert (remark.value, remark.limit, remark.cause) == (4100, 4096, "Op: the width of input 0 must be at most 4096")
    assert "4 too many" in remark.message


def test_names_are_exact_and_the_last_registration_is_kept():
    checkers = Checkers()
    checkers.register("Op", repr)
    checkers.register("Op", str)
    checkers.extend("Op", ascii, first=True)
    assert (checkers.get("Op"), checkers.get("op")) == ((ascii, str), None)


@pytest.mark.parametrize(
    ("limit", "value", "expected"),
    [
        (between(1, 7), (1, 7), True),
        (between(1, 7), (1, None), None),
        (between(1, 7), (8, None), False),
        (at_most(7), "word", False),
        (at_most(0.1), 0.10000000149011612, True),
        (one_of(0.1), 0.10000000149011612, True),
        (one_of((0, 1), (2, 3)), (2, 3), True),
        (one_of((0, 1), (2, 3)), (0, 3), False),
        (none_of(0), (1, 0), False),
        (Limit(multiple_of=8), 12, False),
    ],
)
def test_limits(limit, value, expected):
    assert limit.holds(value) is expected
