"""A pass with a deliberate bug, for verify to find: Relu(x·c) equals Relu(x)·c only where c is not negative."""

from passlens import plugins
from passlens.dialects.onnx.passes.site import Site
from passlens.plugins import ONLY_USE, Const, Op, Var


@plugins.rule(Op("Relu", Op("Mul", Var("x"), Const("scale"), where=[ONLY_USE])))
def sink_scale(site: Site) -> str:
    """Moves a constant scale past a Relu."""
    relu = site.edit.add("Relu", [site["x"]], beside=site.root, name=site.root.name)
    site.edit.update(site.root, op="Mul", inputs=(relu.value(), site["scale"]), name=f"{site.root.name}_scale")
    return "The scale is a constant, so it can be applied after the Relu."
