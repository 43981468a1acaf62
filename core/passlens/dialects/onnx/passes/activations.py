"""Activations that exporters spell out."""

import math

from passlens.dialects.onnx.passes.fusing import fuse, inner, is_close, require_fusable, require_numbers, scalar
from passlens.dialects.onnx.passes.site import Site, onnx_rule
from passlens.passes import ONLY_USE, REST, Const, OneOf, Op, Var
from passlens.passes.patterns import Pattern

_X = Var("x")


def _scaled_product(gate: Pattern, factor: str, divisor: str) -> OneOf:
    """`x * gate`, and a constant factor or divisor, in any order."""

    def scaled(operand: Pattern) -> OneOf:
        return OneOf(inner("Mul", operand, Const(factor)), inner("Div", operand, Const(divisor)))

    product = inner("Mul", _X, gate)
    return OneOf(
        Op("Mul", product, Const(factor), commutative=True),
        Op("Div", product, Const(divisor)),
        Op("Mul", scaled(_X), gate, commutative=True),
        Op("Mul", _X, scaled(gate), commutative=True),
    )


def _gelu_of(curve: Pattern) -> OneOf:
    return _scaled_product(inner("Add", curve, Const("one")), "half", "two")


_ERF = inner("Erf", OneOf(inner("Div", _X, Const("root")), inner("Mul", _X, Const("inverse_root"))))
_CUBE = OneOf(inner("Pow", _X, Const("three")), inner("Mul", inner("Mul", _X, _X), _X))
_TANH = inner("Tanh", inner("Mul", inner("Add", _X, inner("Mul", _CUBE, Const("cubic"))), Const("slope")))


@onnx_rule("gelu", _gelu_of(_ERF))
def gelu(site: Site) -> str:
    """x/2 · (1 + erf(x/√2)) becomes Gelu."""
    require_fusable(site)
    require_numbers(site, one=1, half=0.5, two=2, root=math.sqrt(2), inverse_root=math.sqrt(0.5))
    site.require_opset("Gelu", 20)
    fuse(site, site.root, "Gelu", [site["x"]])
    return "These nodes spell out x/2 · (1 + erf(x/√2)), which is Gelu."


@onnx_rule("gelu-tanh", _gelu_of(_TANH))
def gelu_tanh(site: Site) -> str:
    """x/2 · (1 + tanh(√(2/π) · (x + 0.044715 x³))) becomes Gelu with `approximate=tanh`."""
    require_fusable(site)
    require_numbers(site, one=1, half=0.5, two=2, cubic=0.044715, slope=math.sqrt(2 / math.pi))
    site.require(not site.get("three") or scalar(site, site["three"]) == 3, "the power is not a cube")
    site.require_opset("Gelu", 20)
    fuse(site, site.root, "Gelu", [site["x"]], approximate="tanh")
    return "These nodes spell out the tanh form of Gelu."


@onnx_rule("hard-swish", Op("Mul", _X, Op("HardSigmoid", _X, name="gate", where=[ONLY_USE]), commutative=True))
def hard_swish(site: Site) -> str:
    """x · HardSigmoid(x), with alpha 1/6 and beta 1/2, becomes HardSwish."""
    require_fusable(site)
    alpha, beta = (site.attrs(site.node("gate"))[name] for name in ("alpha", "beta"))
    fits = is_close(site, alpha, 1 / 6) and beta == 0.5
    site.require(fits, "HardSwish needs alpha 1/6 and beta 1/2", detail=f"they are {alpha:.6g} and {beta:.6g}")
    return _fuse_hard_swish(site)


_RELU6 = inner("Clip", inner("Add", _X, Const("three")), REST, name="clip")


@onnx_rule("hard-swish-clip", _scaled_product(_RELU6, "sixth", "six"))
def hard_swish_clip(site: Site) -> str:
    """x · Clip(x + 3, 0, 6) / 6 becomes HardSwish."""
    require_fusable(site)
    require_numbers(site, three=3, six=6, sixth=1 / 6)
    clip = site.node("clip")
    limits = [
        scalar(site, clip.input(index)) if clip.input(index) else clip.attrs.get(name)
        for index, name in enumerate(["min", "max"], 1)
    ]
    site.require(limits == [0, 6], "the Clip is not from 0 to 6", at=clip)
    return _fuse_hard_swish(site)


def _fuse_hard_swish(site: Site) -> str:
    site.require_opset("HardSwish", 14)
    fuse(site, site.root, "HardSwish", [site["x"]])
    return "These nodes spell out x · min(max(x/6 + 1/2, 0), 1), which is HardSwish."


RULES = (gelu, gelu_tanh, hard_swish, hard_swish_clip)
