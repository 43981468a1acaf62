"""Tells a step that computes something else from one that only rounds differently.

No fixed tolerance can: 1e-12 matters beside 0, and 1e-3 is rounding where large numbers cancel. So the step's nodes
are run alone, before and after it, on the values that reach them; and then again with noise of the size of rounding
errors. A difference is rounding if such noise moves that same entry about as far.
"""

import enum
import math
from contextlib import suppress
from functools import partial

import numpy as np

from passlens.dialects.onnx.verify.bench import Bench
from passlens.dialects.onnx.verify.comparing import Array, Values, first_difference, gaps, parts, peak, sizes
from passlens.dialects.onnx.verify.cutting import Excerpt, Region, captured
from passlens.dialects.onnx.verify.noise import NOISE, with_noise
from passlens.dialects.onnx.verify.runtime import RunError

TRIALS = 20
MARGIN = 4
SLACK = 30


class Evidence(enum.Enum):
    ROUNDING = enum.auto()
    REAL = enum.auto()
    NONE = enum.auto()
    """The nodes give equal numbers, or do not run alone."""


def only_rounds(bench: Bench, first: int, end: int) -> bool:
    """Whether the steps between two states, taken as one, change the results by rounding alone."""
    region = _region(bench, first, end)
    with suppress(RunError):
        region = region.bridged(partial(captured, bench))
    evidence = _examine(bench, region, math.inf)
    # Values between a step's nodes may also change and keep their shapes, as when a sign is moved past others.
    if evidence is not Evidence.ROUNDING and (closed := region.closed()).ids != region.ids:
        evidence = _examine(bench, closed, SLACK if evidence is Evidence.REAL else math.inf)
    if evidence is Evidence.NONE:
        with suppress(RunError):
            evidence = _weigh(bench, Excerpt(region.states, bench.feeds), math.inf)
    return evidence is Evidence.ROUNDING


def all_only_round(bench: Bench, first: int, end: int) -> bool:
    """A short cut for many steps. It says no where it is in doubt."""
    return _examine(bench, _region(bench, first, end), 1) is Evidence.ROUNDING


def _region(bench: Bench, first: int, end: int) -> Region:
    return Region.between(bench.state(first).copy(), bench.state(end).copy())


def _examine(bench: Bench, region: Region, slack: float) -> Evidence:
    try:
        return _weigh(bench, region.excerpt(partial(captured, bench)), slack)
    except RunError:
        return Evidence.NONE


def _weigh(bench: Bench, excerpt: Excerpt, slack: float) -> Evidence:
    """Over many nodes, noise can grow until it excuses anything. So results must be within `slack` tolerances too."""

    def are_within(times: float) -> bool:
        return first_difference(before, after, scale=lambda magnitudes: times * peak(magnitudes)) is None

    before, after = (bench.run(model, excerpt.feeds) for model in excerpt.models)
    difference = first_difference(before, after, 0)
    if difference is None:
        return Evidence.NONE
    if not difference.may_be_rounding or (slack < math.inf and not are_within(slack)):
        return Evidence.REAL
    doubts, has_tried = _Doubts(before, after), False
    for trial in range(TRIALS):
        if doubts.are_settled:
            break
        with suppress(RunError):
            noisy = bench.run(with_noise(excerpt.models[trial % 2], trial), excerpt.feeds)
            doubts.learn((before, after)[trial % 2], noisy)
            has_tried = True
    if not doubts.are_settled and (has_tried or not are_within(1)):
        return Evidence.REAL
    return Evidence.NONE if _flips_a_zero(before, after) else Evidence.ROUNDING


class _Doubts:
    """The differences that noise has not yet matched."""

    def __init__(self, before: Values, after: Values) -> None:
        old, new = parts(before), parts(after)
        self._shapes = _reshaped(old, new)
        self._gaps = {key: gaps(old[key], new[key]) for key in old if key[0] not in self._shapes}
        for key in list(self._gaps):
            self._settle(key, NOISE[name] / MARGIN * sizes(old[key]) if (name := old[key].dtype.name) in NOISE else 0)

    @property
    def are_settled(self) -> bool:
        return not self._shapes and not self._gaps

    def learn(self, plain: Values, noisy: Values) -> None:
        old, new = parts(plain), parts(noisy)
        reshaped = _reshaped(old, new)
        self._shapes -= reshaped
        for key in list(self._gaps):
            self._settle(key, math.inf if key[0] in reshaped else gaps(old[key], new[key]))

    def _settle(self, key: tuple[str, str], moved: Array | float) -> None:
        self._gaps[key] = np.where(self._gaps[key] / MARGIN <= moved, 0, self._gaps[key])
        if not self._gaps[key].any():
            del self._gaps[key]


def _reshaped(old: dict[tuple[str, str], Array], new: dict[tuple[str, str], Array]) -> set[str]:
    """The outputs that have a part of another shape, or a part on one side only."""
    shapes = [{(key, array.shape) for key, array in arrays.items()} for arrays in (old, new)]
    return {name for (name, _), _ in shapes[0] ^ shapes[1]}


def _flips_a_zero(before: Values, after: Values) -> bool:
    """Whether a result differs in nothing but the signs of zeros. That is no rounding, and 1/x would show it."""
    new = parts(after)
    return any(
        array.dtype.name in NOISE and np.array_equal(array, new.get(key, ())) and array.tobytes() != new[key].tobytes()
        for key, array in parts(before).items()
        if array.size
    )
