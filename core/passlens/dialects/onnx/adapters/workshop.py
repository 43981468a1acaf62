"""The sandbox's side of the exchange. It keeps the model, so that a weight crosses over once and never goes back."""

import ctypes
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from onnx import ModelProto, TensorProto

from passlens.dialects.onnx.payloads import SMALL_BYTES, new_token, tensors_of

T = TypeVar("T")

LIGHT_BYTES = 1 << 14
IDLE_SECONDS = 3
_SAMPLE = 64
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4

_weights: dict[bytes, bytes] = {}
_fresh: dict[bytes, bytes] = {}
"""Those that the latest work made, until it is known by which tokens they will go."""
_piece: "Workpiece | None" = None
_trimming: threading.Timer | None = None


def is_token(data: bytes) -> bool:
    return data in _weights


def raw_data_of(tensor: TensorProto) -> bytes:
    """Some tools list a weight's numbers one by one. They are moved to the raw data, where a token can stand in."""
    if tensor.data_type == TensorProto.FLOAT and len(tensor.float_data) * 4 > SMALL_BYTES:
        tensor.raw_data = np.asarray(tensor.float_data, "<f4").tobytes()
        tensor.ClearField("float_data")
    return tensor.raw_data


class Workpiece:
    """One state of the model."""

    def __init__(self, skeleton: bytes) -> None:
        self._skeleton = skeleton
        self._light: bytes | None = None
        self.kept: dict[str, Any] = {}
        """For a tool's own form of this state, while it is untouched."""

    def _filled(self, most_bytes: float) -> ModelProto:
        model = ModelProto.FromString(self._skeleton)
        for tensor in tensors_of(model):
            if (data := _weights.get(tensor.raw_data)) is not None and len(data) <= most_bytes:
                tensor.raw_data = data
        return model

    def whole(self) -> ModelProto:
        return self._filled(float("inf"))

    def light(self) -> ModelProto:
        """Large weights have their type and shape, and a token for data. Decoding one raises an exception."""
        self._light = self._light or self._filled(LIGHT_BYTES).SerializeToString()
        return ModelProto.FromString(self._light)


Work = Callable[[Workpiece], ModelProto | None]
"""It returns None if it knows that nothing changed."""


@contextmanager
def _reusing_memory() -> Iterator[None]:
    """Tools copy the model several times in each pass. With glibc, most of that time goes on getting fresh pages."""
    global _trimming
    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    if libc is None or not hasattr(libc, "malloc_trim"):
        yield
        return
    if _trimming:
        _trimming.cancel()
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        _trimming = threading.Timer(IDLE_SECONDS, libc.malloc_trim, [0])
        _trimming.start()


def take_weights(weights: dict[bytes, bytes]) -> None:
    _weights.update(weights)


def take_state(skeleton: bytes, tokens: Collection[bytes], renamed: dict[bytes, bytes]) -> None:
    global _piece
    _weights.update({token: _fresh[own] for token, own in renamed.items()})
    for token in _weights.keys() - tokens:
        del _weights[token]
    _piece = Workpiece(skeleton)


def examine(look: Callable[[Workpiece], T]) -> T:
    assert _piece is not None
    return look(_piece)


@_reusing_memory()
def perform(work: Work) -> tuple[bytes, dict[bytes, bytes]] | None:
    """The result as a skeleton, and its new weights by token."""
    assert _piece is not None
    _fresh.clear()
    if (model := work(_piece)) is None:
        return None
    alike: dict[object, list[bytes]] = {}
    for token, data in _weights.items():
        alike.setdefault(_outline(data), []).append(token)
    for tensor in tensors_of(model):
        if len(data := raw_data_of(tensor)) > SMALL_BYTES:
            known = next((token for token in alike.get(_outline(data), ()) if _weights[token] == data), None)
            tensor.raw_data = token = known or new_token()
            if known is None:
                _fresh[token] = data
    return model.SerializeToString(), _fresh


def _outline(data: bytes) -> object:
    return len(data), data[:: len(data) // _SAMPLE | 1]
