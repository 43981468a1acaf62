"""The module path that an exporter recorded for a node."""

import re
from functools import lru_cache
from itertools import pairwise

from onnx import NodeProto

_TORCH_SCOPES = "pkg.torch.onnx.name_scopes"


def scope_of(node: NodeProto, name: str) -> tuple[str, ...]:
    for entry in node.metadata_props:
        if entry.key == _TORCH_SCOPES:
            return _from_dotted_paths(entry.value.rpartition(",")[0])
    # TensorFlow's converters join the names of fused nodes with semicolons.
    return _from_slashes(name.partition(";")[0].rpartition("/")[0])


@lru_cache(maxsize=4096)
def _from_slashes(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.split("/") if part)


@lru_cache(maxsize=4096)
def _from_dotted_paths(listed: str) -> tuple[str, ...]:
    """`['', 'encoder', 'encoder.layer.0'` gives `encoder`, `layer.0`."""
    paths = ["", *filter(None, re.findall(r"'([^']*)'", listed))]
    return tuple(inner.removeprefix(f"{outer}.") for outer, inner in pairwise(paths))
