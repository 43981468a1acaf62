"""The entries of a map's `operations`, in any spelling."""

from collections.abc import Iterable, Mapping
from typing import Any

from passlens.ir import Node
from passlens.wording import first_of

Operation = Mapping[str, Any] | None
"""None stands for a whole map that runs in Python worker processes."""

PYTHON = "PyFuncOp"

RANDOM_ONCE_BUILT = frozenset(
    {
        *("AutoAugment", "BoundingBoxAugment", "CutMixBatch", "CutOut", "FrequencyMasking", "GriffinLim"),
        *("InverseMelScale", "MixUpBatch", "RandAugment", "RandomAdjustSharpness", "RandomAutoContrast"),
        *("RandomResizedCropWithBBox", "TimeMasking", "TrivialAugmentWide", "UniformAugment"),
    }
)
"""Random, though MindSpore finds out only when it makes their kernels."""
_RANDOM_BY_ANOTHER_NAME = ("Dither", "MaskAlongAxisIID")
_CLASS_NAMES = {"HWC2CHW": "HwcToChw"}
_MOST_NAMED = 4


def operations_of(node: Node) -> list[Operation]:
    return node.attrs.get("operations") or []


def built_in(name: str, params: Any = None) -> Operation:
    return {"tensor_op_name": name, "tensor_op_params": params}


def python_function(name: str) -> Operation:
    return {"python_module": "mindspore.dataset.transforms.py_transforms_util", "tensor_op_name": name}


def composed(parts: list[Operation], random: bool) -> Operation:
    """Python operations as the one that MindSpore makes of neighbours."""
    params = {"random": random, "transforms": parts}
    module = "mindspore.dataset.transforms.transforms"
    return {"python_module": module, "tensor_op_name": "Compose", "tensor_op_params": params}


def parts_of(operation: Operation) -> list[Operation]:
    """Undoes `composed`."""
    inner = params_of(operation).get("transforms")
    is_composed = is_python(operation) and _written_name(operation) == "Compose" and isinstance(inner, list)
    return inner if is_composed and inner and all(isinstance(each, dict) for each in inner) else [operation]


def params_of(operation: Operation) -> Mapping[str, Any]:
    if operation is None or "tensor_op_module" not in operation:
        return (operation or {}).get("tensor_op_params") or {}
    return {key: value for key, value in operation.items() if not key.startswith("tensor_op_")}


def is_python(operation: Operation) -> bool:
    if operation is None or "python_module" in operation:
        return True
    return not (operation.get("tensor_op_module") or "c_transforms").endswith(("c_transforms", "text.transforms"))


def is_user_function(operation: Operation) -> bool:
    if operation is None or not is_python(operation):
        return False
    if module := operation.get("tensor_op_module"):
        return not module.endswith("py_transforms")
    return "tensor_op_params" not in operation


def _written_name(operation: Operation) -> str:
    return (operation or {}).get("tensor_op_name") or "function"


def name_of(operation: Operation) -> str:
    """The name that the passes see."""
    name = _written_name(operation)
    return PYTHON if is_python(operation) else _CLASS_NAMES.get(name, name)


def shown_name(operation: Operation) -> str:
    """The name that the user knows it by."""
    if operation is None:
        return "Python worker pool"
    if not is_python(operation):
        return name_of(operation)
    return f"{' + '.join(str(_written_name(each)) for each in parts_of(operation))} (Python)"


def listed(operations: Iterable[Operation]) -> str:
    names = [shown_name(operation) for operation in operations]
    return first_of(names, _MOST_NAMED if len(names) > _MOST_NAMED + 1 else len(names))


def is_declared_random(operation: Operation) -> bool:
    """Whether cache validation takes it for random."""
    if operation is None:
        return True
    if is_user_function(operation):
        return False
    if "python_module" in operation:
        return params_of(operation).get("random") is not False
    name = _written_name(operation)
    return name not in RANDOM_ONCE_BUILT and (name.startswith("Random") or name in _RANDOM_BY_ANOTHER_NAME)


def is_random(operation: Operation) -> bool:
    return is_declared_random(operation) or name_of(operation) in RANDOM_ONCE_BUILT
