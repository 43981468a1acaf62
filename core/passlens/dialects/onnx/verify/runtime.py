"""Runs modules in ONNX Runtime, in a child process. Each weight is written once, however many states share it."""

import hashlib
import math
import re
import time
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack
from typing import Any

from onnx import GraphProto, ModelProto, TensorProto, ValueInfoProto, helper

from passlens.dialects.onnx.builder import build_skeleton
from passlens.dialects.onnx.external import every_tensor, hold_data, refer_to_data
from passlens.dialects.onnx.model import Source
from passlens.dialects.onnx.payloads import SMALL_BYTES, Chunk, Payload
from passlens.dialects.onnx.remade import RemadeTensor
from passlens.dialects.onnx.scratch import scratch_folder
from passlens.dialects.onnx.types import DTYPE_NAMES, numpy_dtype
from passlens.dialects.onnx.verify.comparing import Values, is_foreign
from passlens.dialects.onnx.verify.session import LoadError, execute
from passlens.errors import InputError
from passlens.ir import Module
from passlens.isolation import CrashError, RemoteError, Sandbox
from passlens.passes import CancelledError

WEIGHTS = "weights.data"
ALIGNMENT = 4096
WIDENED = " (as float32)"
LONGEST_MESSAGE = 400
MOST_NODES_AT_ONCE = 20_000
"""Up to here a model runs whole and reuses buffers as it does for users, so a step that declares wrong shapes fails."""
_FAILING_NODE = r"Non-zero status code returned while running (\S+) node\. Name:('.*?') Status Message: "


class RunError(Exception):
    """The model does not load, fails, crashes ONNX Runtime or does not finish."""

    def __init__(self, message: str, is_at_loading: bool = False) -> None:
        super().__init__(message)
        self.is_at_loading = is_at_loading


class Runtime:
    def __init__(self, is_cancelled: Callable[[], bool], node_count: int) -> None:
        self.seconds_allowed = math.inf
        self._is_cancelled = is_cancelled
        self._is_large = node_count > MOST_NODES_AT_ONCE
        self._places: dict[Hashable, tuple[int, int]] = {}
        self._resources = ExitStack()
        try:
            self._folder = self._resources.enter_context(scratch_folder())
        except OSError as error:
            raise InputError(f"Cannot make a temporary folder: {error.strerror or error}.") from error
        self._sandbox = self._resources.enter_context(Sandbox())
        self._sandbox.start()

    def close(self) -> None:
        self._resources.close()

    def run(self, module: Module, feeds: Values) -> Values:
        path, feeds = self._folder / "model.onnx", dict(feeds)
        try:
            model = self._model(module)
            narrow_outputs = _widen(model.graph, feeds)
            path.write_bytes(model.SerializeToString())
        except OSError as error:
            raise InputError(f"Cannot write to {self._folder.parent}: {error.strerror or error}.") from error
        except (ValueError, TypeError, KeyError) as error:
            raise RunError(f"It cannot be written as ONNX: {error}.", is_at_loading=True) from error
        deadline = time.monotonic() + self.seconds_allowed
        try:
            results = self._sandbox.call(
                execute,
                path,
                feeds,
                self._is_large,
                is_cancelled=lambda: self._is_cancelled() or time.monotonic() > deadline,
            )
        except CancelledError:
            self._check_cancelled()
            raise RunError(f"It does not finish in {self.seconds_allowed:.0f} s.") from None
        except CrashError as error:
            raise RunError(str(error).replace("The process", "ONNX Runtime")) from error
        except RemoteError as error:
            is_at_loading = str(error).startswith(LoadError.__name__)
            raise RunError(_plain(str(error).replace(str(path), "MODEL")), is_at_loading) from error
        return {
            name.removesuffix(WIDENED): value.astype(narrow_outputs[name]) if name in narrow_outputs else value
            for name, value in results.items()
        }

    def _check_cancelled(self) -> None:
        if self._is_cancelled():
            raise CancelledError

    def _model(self, module: Module) -> ModelProto:
        source: Source = module.extra
        model, payloads = build_skeleton(module)
        for tensor in every_tensor(model):
            if tensor.data_location == TensorProto.EXTERNAL:
                data = source.external.locate(tensor)
                if data.length > SMALL_BYTES:
                    self._set_aside(tensor, data, data.blocks())
                else:
                    # Shape inference reads small tensors, and only from the model itself.
                    hold_data(tensor, data.read())
            elif (payload := payloads.get(token := tensor.raw_data)) is not None:
                # A weight that a pass made and holds has a new token in each state.
                is_lasting = token in source.payloads or isinstance(payload.buffer, RemadeTensor)
                key = token if is_lasting else hashlib.sha256(payload.view()).digest()
                self._set_aside(tensor, key, map(Payload.view, [payload]))
        return model

    def _set_aside(self, tensor: TensorProto, key: Hashable, blocks: Iterable[Chunk]) -> None:
        if key not in self._places:
            with (self._folder / WEIGHTS).open("ab") as file:
                file.write(bytes(-file.tell() % ALIGNMENT))
                offset = file.tell()
                for block in blocks:
                    self._check_cancelled()
                    file.write(block)
                self._places[key] = offset, file.tell() - offset
        refer_to_data(tensor, WEIGHTS, *self._places[key])


def _widen(graph: GraphProto, feeds: dict[str, Any]) -> dict[str, Any]:
    """ONNX Runtime exchanges only NumPy's own types, so the others go as float32. Gives the outputs' real types."""
    narrow_outputs = {}
    for info in filter(_is_foreign_to_numpy, graph.output):
        graph.node.append(helper.make_node("Cast", [info.name], [info.name + WIDENED], to=TensorProto.FLOAT))
        narrow_outputs[info.name + WIDENED] = numpy_dtype(DTYPE_NAMES[info.type.tensor_type.elem_type])
        info.name, info.type.tensor_type.elem_type = info.name + WIDENED, TensorProto.FLOAT
    for info in filter(_is_foreign_to_numpy, graph.input):
        if info.name in feeds:
            cast = helper.make_node("Cast", [info.name + WIDENED], [info.name], to=info.type.tensor_type.elem_type)
            graph.node.insert(0, cast)
            feeds[info.name + WIDENED] = feeds.pop(info.name).astype("float32")
            info.name, info.type.tensor_type.elem_type = info.name + WIDENED, TensorProto.FLOAT
    return narrow_outputs


def _is_foreign_to_numpy(info: ValueInfoProto) -> bool:
    name = DTYPE_NAMES.get(info.type.tensor_type.elem_type)
    return name is not None and is_foreign(numpy_dtype(name))


def _plain(message: str) -> str:
    """ONNX Runtime's message without its codes, and without the places in its own source."""
    message = re.sub(r"^\w+: (\[ONNXRuntimeError\] : \d+ : \w+ : )?(Load model from MODEL failed:)?", "", message)
    message = re.sub(r"\S+\.(cc|h|cpp):\d+ (.*?\)( const)?( \[with [^\]]*\])? (?=\S)|\w+ )", "", message)
    message = re.sub(_FAILING_NODE, lambda found: f"{found[1]} {found[2]}".replace(" ''", "") + " fails: ", message)
    message = " ".join(message.split()).rstrip(" .")
    return f"{message[:LONGEST_MESSAGE]}…" if len(message) > LONGEST_MESSAGE else f"{message}."
