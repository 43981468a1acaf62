"""A user's inputs: reading them, checking them against the model, and writing them."""

import warnings
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from passlens.dialects.onnx.types import DTYPE_CODES, numpy_dtype
from passlens.dialects.onnx.verify.comparing import Array, Values, is_foreign
from passlens.errors import InputError, unknown_name
from passlens.files import reading, require_content, writing
from passlens.ir import ArrayTensor, Node, Type
from passlens.wording import counted

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, MemoryError, ValueError)
_BAD_ARRAY = (ValueError, TypeError, OverflowError, SyntaxError, TokenError)
"""NumPy reads an array's header as Python text."""


def given_inputs(given: Path | Mapping[str, Any], inputs: Sequence[Node]) -> Values:
    """Raises `InputError` unless they suit the model's inputs."""
    values = _read(given) if isinstance(given, Path) else given
    by_name = {node.name: node for node in inputs}
    try:
        for name in values:
            if name not in by_name:
                raise unknown_name("input", name, by_name)
        for node in inputs:
            if node.name not in values and not is_optional(node):
                raise InputError(f"There is no array for the input '{node.name}', which is {node.outputs[0].type}.")
        return {name: _fitted(name, value, by_name[name].outputs[0].type or Type()) for name, value in values.items()}
    except InputError as error:
        raise InputError(f"{given}: {error}" if isinstance(given, Path) else str(error)) from error


def is_optional(node: Node) -> bool:
    type_ = node.outputs[0].type
    return "default" in node.attrs or (type_ is not None and type_.text.startswith("optional"))


def _read(path: Path) -> dict[str, Array]:
    with reading(path) as file, warnings.catch_warnings(action="ignore"):
        require_content(path, file.read(64))
        if not zipfile.is_zipfile(file):
            raise InputError(f"{path} is not an .npz file. Write one with numpy.savez(path, NAME=array, …).")
        try:
            with zipfile.ZipFile(file) as archive:
                return {name.removesuffix(".npy"): _read_array(path, archive, name) for name in archive.namelist()}
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged: {error}.") from error


def _read_array(path: Path, archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as content:
        try:
            return np.lib.format.read_array(content, allow_pickle=False)
        except _BAD_ARRAY as error:
            is_pickled = "allow_pickle" in str(error)
            fault = "holds Python objects, which are never loaded" if is_pickled else "is not a whole NumPy array"
            raise InputError(f"{path}: '{name.removesuffix('.npy')}' {fault}.") from error


def _fitted(name: str, value: Any, wanted: Type) -> Any:
    if wanted.text:
        # A file cannot hold a list, so there the first axis runs through a sequence.
        is_stacked = wanted.text.startswith("sequence") and isinstance(value, np.ndarray) and value.ndim
        return list(map(np.asarray, value)) if is_stacked else value
    array = np.asarray(value)
    if array.dtype.kind in "SU":
        array = (np.char.decode(array, errors="replace") if array.dtype.kind == "S" else array).astype(object)
    elif wanted.dtype in DTYPE_CODES and array.dtype == f"V{numpy_dtype(wanted.dtype).itemsize}":
        array = array.view(numpy_dtype(wanted.dtype))
    array = array.astype(array.dtype.newbyteorder("="), order="C", copy=False)
    found = ArrayTensor(array).type
    mismatch = f"The input '{name}' must be {wanted}, and this is {found}"
    if wanted.dtype and found.dtype != wanted.dtype:
        raise InputError(f"{mismatch}: the types differ.")
    if wanted.shape is not None and len(wanted.shape) != array.ndim:
        raise InputError(f"{mismatch}: it has {counted(array.ndim, 'axis', 'axes')}, not {len(wanted.shape)}.")
    for axis, (size, given) in enumerate(zip(wanted.shape or (), array.shape, strict=False)):
        if isinstance(size, int) and size != given:
            raise InputError(f"{mismatch}: axis {axis} differs.")
    return array


def write_inputs(values: Values, path: Path) -> None:
    """`numpy.savez` would take an input called `file` for its own argument."""
    with writing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in values.items():
            array = np.asarray(value)
            array = array.view(f"V{array.itemsize}") if is_foreign(array.dtype) else array
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array.astype(str) if array.dtype == object else array)
