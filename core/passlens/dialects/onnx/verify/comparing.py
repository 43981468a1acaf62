"""Whether two runs gave the same results, and by how much they differ."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from passlens.ir import ArrayTensor

Array = NDArray[Any]
Values = Mapping[str, Any]
"""By name: arrays, and for sequences, maps and empty optionals, lists, dicts and None."""

TOLERANCES = {"float64": 1e-10, "float32": 3e-5, "float16": 4e-3, "bfloat16": 3e-2}
"""Relative. All other types must be equal."""
SAMPLED_NUMBERS = 1 << 16


@dataclass(frozen=True)
class Difference:
    output: str | None
    text: str
    """A clause, such as "output 'y' is missing"."""
    error: float | None = None
    relative_error: float | None = None
    may_be_rounding: bool = True


def is_foreign(dtype: np.dtype[Any]) -> bool:
    """Whether NumPy knows the type only through ml_dtypes."""
    return dtype.type.__module__ == ml_dtypes.__name__


def is_number(array: Array) -> bool:
    return array.dtype.kind not in "OSU"


def parts(values: Values) -> dict[tuple[str, str], Array]:
    """Every array in them, by the value's name and the place in it."""
    return {(name, place): array for name, value in values.items() for place, array in _parts(value, "")}


def _parts(value: Any, place: str) -> Iterator[tuple[str, Array]]:
    if isinstance(value, dict):
        keys = sorted(value)
        yield f"{place}.keys", np.array(keys, object)
        yield place, np.array([value[key] for key in keys], np.float32 if _holds_floats(value) else object)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _parts(item, f"{place}[{index}]")
    elif value is not None:
        yield place, np.asarray(value)


def _holds_floats(entries: dict[Any, Any]) -> bool:
    return all(isinstance(entry, float) for entry in entries.values())


def gaps(wanted: Array, found: Array) -> Array:
    """How far apart each two entries are. NaN equals NaN, and an infinity its like; else they are infinitely far."""
    if not is_number(wanted):
        return np.where(wanted == found, 0, math.inf)
    if wanted.dtype.kind in "biu":
        # As floats, large integers that differ may be equal.
        return np.where(wanted == found, 0, np.maximum(np.abs(_wide(wanted) - _wide(found)), 1))
    one, other = _wide(wanted), _wide(found)
    with np.errstate(all="ignore"):
        apart = np.abs(one - other)
    return np.where((one == other) | (np.isnan(one) & np.isnan(other)), 0, np.where(np.isnan(apart), math.inf, apart))


def sizes(array: Array) -> Array:
    """The magnitude of each entry; 0 for one that is not finite."""
    return np.asarray(np.nan_to_num(np.abs(_wide(array)), nan=0, posinf=0))


def _wide(array: Array) -> Array:
    with np.errstate(all="ignore"):
        return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def typical(magnitudes: Array) -> float:
    """Unlike the peak, the median lets no huge entry, such as a mask's, hide errors in all the others."""
    present = magnitudes[magnitudes > 0]
    return float(np.median(present[:: 1 + present.size // SAMPLED_NUMBERS])) if present.size else 0


def peak(magnitudes: Array) -> float:
    return float(magnitudes.max(initial=0))


def first_difference(
    wanted: Values, found: Values, tolerance: float | None = None, scale: Callable[[Array], float] = typical
) -> Difference | None:
    """An entry may be off by the tolerance, times the sum of its own size and the `scale` of its output."""
    if list(wanted) != list(found):
        return _other_outputs(list(wanted), list(found))
    differences = []
    for name in wanted:
        old, new = parts({name: wanted[name]}), parts({name: found[name]})
        if old.keys() != new.keys():
            differences.append(Difference(name, f"output '{name}' is {_kind(found[name])}, not {_kind(wanted[name])}"))
        else:
            differences += filter(None, (_compare(*key, old[key], new[key], tolerance, scale) for key in old))
    return min(differences, key=lambda difference: difference.may_be_rounding, default=None)


def _other_outputs(wanted: list[str], found: list[str]) -> Difference:
    gone, new = [name for name in wanted if name not in found], [name for name in found if name not in wanted]
    if gone:
        name, text = gone[0], f"is now called '{new[0]}'" if new else "is missing"
    elif new:
        name, text = new[0], "is new"
    else:
        name, text = next(old for old, now in zip(wanted, found, strict=True) if old != now), "has changed places"
    return Difference(name, f"output '{name}' {text}", may_be_rounding=False)


def _kind(value: Any) -> str:
    if isinstance(value, list):
        return f"a sequence of {len(value):,}"
    return "absent" if value is None else "a map" if isinstance(value, dict) else str(ArrayTensor(value).type)


def _compare(
    name: str, place: str, wanted: Array, found: Array, tolerance: float | None, scale: Callable[[Array], float]
) -> Difference | None:
    subject = f"output '{name}'{place}"
    if wanted.dtype != found.dtype or wanted.shape != found.shape:
        text = f"{subject} is {_kind(found)}, not {_kind(wanted)}"
        return Difference(name, text, may_be_rounding=wanted.dtype == found.dtype and wanted.ndim == found.ndim)
    apart = gaps(wanted, found)
    if not apart.any():
        return None
    magnitudes = sizes(wanted) if is_number(wanted) else np.zeros(wanted.shape)
    allowed = TOLERANCES.get(wanted.dtype.name, 0)
    allowed = tolerance if allowed and tolerance is not None else allowed
    is_off = apart > allowed * magnitudes + allowed * scale(magnitudes)
    if not is_off.any():
        return None
    worst = np.unravel_index(np.argmax(np.where(is_off, apart, 0)), apart.shape)
    error, highest = float(apart[worst]), peak(magnitudes)
    relative = error / highest if highest else math.inf
    text = f"{subject} differs in {np.count_nonzero(is_off):,} of {apart.size:,} entries"
    if math.isfinite(error):
        text += f", by up to {error:.3g}" + (f" ({_share(relative)} its peak)" if highest else "")
    where = f"at [{', '.join(map(str, worst))}] " if worst else ""
    text += f": {where}it is {_entry(found[worst])}, not {_entry(wanted[worst])}"
    return Difference(name, text, *((error, relative) if is_number(wanted) else ()))


def _share(relative: float) -> str:
    if relative >= 10:
        return f"{relative:.3g} times"
    return f"{relative:.0%} of" if relative >= 0.1 else f"{100 * relative:.2g}% of"


def _entry(entry: Any) -> str:
    return repr(entry[:40]) if isinstance(entry, str) else str(entry).replace("nan", "NaN")


def telling_share(values: Values) -> float:
    """How much of the poorest output could show a difference: it is neither empty, NaN nor infinite."""
    arrays = [array for array in parts(values).values() if is_number(array)]
    return min((float(np.isfinite(_wide(array)).mean()) if array.size else 0 for array in arrays), default=1)
