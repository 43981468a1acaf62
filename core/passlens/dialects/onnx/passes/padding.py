"""Moving a Pad into the `pads` of the operator that reads it."""

import numpy as np

from passlens.dialects.onnx.analysis import sizes
from passlens.dialects.onnx.analysis.operands import fixed, pads_of
from passlens.dialects.onnx.passes.site import Site, onnx_rule
from passlens.passes import REST, Op, Var

_PAD = Op("Pad", Var("x"), REST, name="pad")


@onnx_rule("pad-conv", Op("Conv", _PAD, Var("weight"), REST))
def pad_conv(site: Site) -> str:
    """Zeros around the spatial axes become the pads of a Conv."""
    site.require(_filling(site) == 0, "it pads with another number than zero", at=site.node("pad"))
    pads = _combined_pads(site, len(site.shape(site["weight"])))
    _take_pads(site, pads)
    return f"Conv pads with zeros by itself, so its pads become {list(pads)}."


@onnx_rule("pad-average-pool", Op("AveragePool", _PAD))
def pad_average_pool(site: Site) -> str:
    """Zeros become the pads of an AveragePool, which then counts them."""
    attrs = site.attrs(site.root)
    site.require(_filling(site) == 0, "it pads with another number than zero", at=site.node("pad"))
    site.require(attrs["count_include_pad"] or not any(attrs.get("pads", ())), "the pool does not count its own pads")
    pads = _pool_pads(site)
    _take_pads(site, pads, count_include_pad=1)
    return f"With count_include_pad, the pool's own pads {list(pads)} count as zeros."


@onnx_rule("pad-max-pool", Op("MaxPool", _PAD))
def pad_max_pool(site: Site) -> str:
    """Padding that is never the maximum becomes the pads of a MaxPool."""
    filling, dtype, pool = _filling(site), site.result.dtype, site.root
    lowest = 0 if site.node("x").op == "Relu" else np.iinfo(dtype).min if "int" in dtype else -np.inf
    site.require(filling <= lowest, "the padding could be the maximum, and a MaxPool's own never is", value=filling)
    site.require(len(pool.outputs) == 1 or not site.module.uses(pool.value(1)), "its indices count the padding")
    pads = _pool_pads(site)
    _take_pads(site, pads)
    return f"No entry is below the padding of {filling:g}, so the pool's own pads {list(pads)} give the same maximum."


def _filling(site: Site) -> float:
    pad = site.node("pad")
    attrs = site.attrs(pad)
    site.require(attrs["mode"] == "constant", "it pads with the tensor's own entries", at=pad, detail=attrs["mode"])
    if pad.input(2) is None:
        return float(attrs.get("value", 0))
    value = site.tensor(pad.input(2), "the padding value")
    site.require(value.size == 1, "the padding value is not one number", at=pad)
    return float(value.array().item())


def _combined_pads(site: Site, rank: int) -> tuple[int, ...]:
    pad, attrs = site.node("pad"), site.attrs(site.root)
    site.require(attrs["auto_pad"] in ("NOTSET", "VALID"), "it chooses its own pads", detail=attrs["auto_pad"])
    before, after = (fixed(side, "pads") for side in zip(*pads_of(*site.call(pad), rank), strict=True))
    site.require(min(before + after) >= 0, "it crops, which pads cannot", at=pad)
    site.require(not any(before[:2] + after[:2]), "it pads the batch or the channels", at=pad)
    site.require(0 not in (site.fact("x").shape or ())[2:], "it pads an empty tensor", at=pad)
    added = before[2:] + after[2:]
    own = attrs.get("pads", (0,) * len(added))
    site.require(len(own) == len(added) and (attrs["auto_pad"] == "NOTSET" or not any(own)), "its own pads are unclear")
    return tuple(map(sum, zip(own, added, strict=True)))


def _pool_pads(site: Site) -> tuple[int, ...]:
    attrs = site.attrs(site.root)
    kernel = attrs["kernel_shape"]
    site.require(not attrs.get("ceil_mode"), "with ceil_mode, a last window in the pads would be dropped")
    site.require(set(attrs.get("dilations", ())) <= {1}, "a dilated window may cover nothing but pads")
    pads = _combined_pads(site, len(kernel) + 2)
    fits = all(pad < size for pad, size in zip(pads, kernel * 2, strict=True))
    site.require(fits, "a pool's pads must be smaller than its kernel", value=list(pads), limit=list(kernel))
    spatial = (site.fact("x").shape or (None,) * (len(kernel) + 2))[2:]
    for size, window, before, after in zip(spatial, kernel, pads, pads[len(kernel) :], strict=False):
        site.require(
            before + after < window or sizes.is_at_least(size, 1), "a pool cannot pad an axis that may be empty"
        )
    return pads


def _take_pads(site: Site, pads: tuple[int, ...], **changes: int) -> None:
    node = site.root
    attrs = {key: value for key, value in node.attrs.items() if key != "auto_pad"}
    site.edit.update(node, inputs=(site["x"], *node.inputs[1:]), attrs={**attrs, "pads": pads, **changes})


RULES = (pad_conv, pad_average_pool, pad_max_pool)
