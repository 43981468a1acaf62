"""Tensor data that is kept in files beside a model."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from google.protobuf.message import Message
from onnx import TensorProto, TypeProto

from passlens.errors import InputError
from passlens.files import reading, require_content

BLOCK_BYTES = 16 << 20


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class ExternalData:
    path: Path
    offset: int
    length: int
    stamp: tuple[int, int]

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        with reading(self.path) as file:
            if _stamp(os.fstat(file.fileno())) != self.stamp:
                raise InputError(f"{self.path} has changed since the model was opened. Open the model again.")
            file.seek(self.offset)
            for done in range(0, self.length, size):
                yield file.read(min(size, self.length - done))

    def read(self) -> bytes:
        return b"".join(self.blocks(max(self.length, 1)))


class ExternalFiles:
    """Finds the data that a model's tensors name. A model cannot name a file outside its own folder."""

    def __init__(self, model: Path) -> None:
        self.model = model
        # In a Hugging Face cache, the model and its data are both links into a folder of blobs.
        self._folders = (model.parent.resolve(), model.resolve().parent)
        self._found: dict[str, tuple[Path, tuple[int, int]]] = {}
        self.is_used = False

    @property
    def paths(self) -> list[Path]:
        return [path for path, _ in self._found.values()]

    def locate(self, tensor: TensorProto) -> ExternalData:
        self.is_used = True
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location = entries.get("location", "")
        try:
            if location not in self._found:
                self._found[location] = self._find(location)
            path, stamp = self._found[location]
            offset = int(entries.get("offset") or 0)
            length = int(entries.get("length") or stamp[0] - offset)
            if offset < 0 or length < 0 or offset + length > stamp[0]:
                raise ValueError(f"it has {stamp[0]:,} bytes, and {length:,} are wanted from byte {offset:,}")
        except (ValueError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"Cannot use the external data '{location}' in {self._folders[0]}: {cause}.") from error
        return ExternalData(path, offset, length, stamp)

    def _find(self, location: str) -> tuple[Path, tuple[int, int]]:
        either_system = PureWindowsPath(location)
        if not location or either_system.anchor or ".." in either_system.parts:
            raise ValueError("a location must be a relative path without '..'")
        candidates = [folder.joinpath(*either_system.parts) for folder in self._folders]
        path = next((path for path in candidates if path.is_file()), None)
        if path is None:
            raise ValueError("there is no such file")
        path = path.resolve()
        if not any(path.is_relative_to(folder) for folder in self._folders):
            raise ValueError("it is a link that leads out of the model's folder")
        with reading(path) as file:
            if start := file.read(64):
                require_content(path, start)
            return path, _stamp(os.fstat(file.fileno()))


def refer_to_data(tensor: TensorProto, location: str, offset: int, length: int) -> None:
    tensor.ClearField("raw_data")
    tensor.ClearField("external_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, "offset": offset, "length": length}.items():
        tensor.external_data.add(key=key, value=str(value))


def hold_data(tensor: TensorProto, data: bytes) -> None:
    """The reverse of `refer_to_data`."""
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")
    tensor.raw_data = data


def every_tensor(message: Message) -> Iterator[TensorProto]:
    """Wherever it is: any of them may be external."""
    if isinstance(message, TensorProto):
        yield message
    elif not isinstance(message, TypeProto):
        for field, value in message.ListFields():
            if field.message_type is not None:
                for inner in [value] if isinstance(value, Message) else value:
                    yield from every_tensor(inner)
