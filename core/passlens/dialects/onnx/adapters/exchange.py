"""Sends a state to the sandbox, and reads what the work there made of it."""

import atexit
import threading
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from onnx import ModelProto, TensorProto

from passlens.dialects.onnx.adapters import workshop
from passlens.dialects.onnx.adapters.header import with_header_applied
from passlens.dialects.onnx.builder import build_skeleton
from passlens.dialects.onnx.external import ExternalData, hold_data
from passlens.dialects.onnx.model import Source
from passlens.dialects.onnx.payloads import SMALL_BYTES, Buffer, Payload, new_token, tensors_of
from passlens.dialects.onnx.writer import PROTOBUF_LIMIT
from passlens.ir import Module, Node
from passlens.isolation import Child, Sandbox
from passlens.passes import PassError
from passlens.printing import echo
from passlens.wording import byte_size

T = TypeVar("T")

BATCH_BYTES = 32 << 20


@dataclass
class _State:
    """What the sandbox has."""

    nodes: list[Node]
    skeleton: bytes
    weights: dict[bytes, Payload | ExternalData]
    external: dict[bytes, TensorProto]
    """How the file refers to each weight that is in another file."""
    equivalents: set[bytes] = field(default_factory=set)
    """Results that are known to be this state again."""

    @property
    def size(self) -> int:
        return len(self.skeleton) + sum(weight.length for weight in self.weights.values())


class Exchange:
    def __init__(self) -> None:
        self._sandbox = Sandbox()
        self.turn = threading.RLock()
        """Held from `perform` to `settle`."""
        self._child: Child | None = None
        self._state: _State | None = None
        self._held: set[bytes] = set()
        self._fresh: dict[bytes, bytes] = {}
        """For each weight of the latest result, the sandbox's own token."""
        self._external_tokens: dict[Hashable, bytes] = {}
        self._result = b""
        self._reached: tuple[list[Node], bytes] = ([], b"")
        atexit.register(self._sandbox.close)

    def ask(self, function: Callable[..., T], *arguments: Any) -> T:
        """A question that needs no model. It does not wait for a pass that is running."""
        if self.turn.acquire(blocking=False):
            try:
                return self._sandbox.call(function, *arguments)
            finally:
                echo(self._sandbox.output)
                self.turn.release()
        with Sandbox() as sandbox:
            return sandbox.call(function, *arguments)

    def perform(
        self,
        module: Module,
        work: workshop.Work,
        serializes: bool,
        is_cancelled: Callable[[], bool],
        keep_output: Callable[[str], object],
    ) -> Source | None:
        """None if nothing changed. `serializes` says that the work needs the model to fit in one protobuf."""
        state = self._send(module, serializes, is_cancelled)
        try:
            result = self._sandbox.call(workshop.perform, work, is_cancelled=is_cancelled)
        finally:
            self._fresh = {}
            keep_output(self._sandbox.output)
            echo(self._sandbox.output)
        if result is None or result[0] in state.equivalents:
            return None
        self._result = result[0]
        return self._source(module.extra, state, *result)

    def examine(self, module: Module, look: Callable[[workshop.Workpiece], T]) -> T:
        """What a function finds out about a state."""
        with self.turn:
            self._send(module, True, bool)
            try:
                return cast(T, self._sandbox.call(workshop.examine, look))
            finally:
                echo(self._sandbox.output)

    def settle(self, module: Module) -> None:
        """Notes that the latest result is now the module, so that an idle pass, which gives it again, costs little."""
        self._reached = list(module.nodes.values()), self._result

    def _send(self, module: Module, serializes: bool, is_cancelled: Callable[[], bool]) -> _State:
        if (child := self._sandbox.start()) is not self._child:
            self._child, self._state, self._held, self._fresh = child, None, set(), {}
        nodes = list(module.nodes.values())
        state = self._state if self._state and self._state.nodes == nodes else self._describe(module, nodes)
        if serializes and state.size > PROTOBUF_LIMIT:
            raise PassError("too_large", f"The model has {byte_size(state.size)}, and this tool is given at most 2 GB.")
        if self._reached[0] == nodes:
            state.equivalents.add(self._reached[1])
        if state is not self._state:
            self._state = None
            renamed = {token: own for token, own in self._fresh.items() if token in state.weights}
            tokens = set(state.weights)
            self._sandbox.call(workshop.take_state, state.skeleton, tokens, renamed, is_cancelled=is_cancelled)
            self._held, self._fresh = self._held & tokens | renamed.keys(), {}
            for batch in _batches({token: state.weights[token] for token in tokens - self._held}):
                self._sandbox.call(workshop.take_weights, batch, is_cancelled=is_cancelled)
                self._held.update(batch)
            self._state = state
        return state

    def _describe(self, module: Module, nodes: list[Node]) -> _State:
        source: Source = module.extra
        model, payloads = build_skeleton(with_header_applied(module))
        weights: dict[bytes, Payload | ExternalData] = {}
        external: dict[bytes, TensorProto] = {}
        for tensor in tensors_of(model):
            if tensor.data_location == TensorProto.EXTERNAL:
                data, reference = source.external.locate(tensor), TensorProto(external_data=tensor.external_data)
                if data.length <= SMALL_BYTES:
                    hold_data(tensor, data.read())
                else:
                    hold_data(tensor, token := self._external_tokens.setdefault(data, new_token()))
                    weights[token], external[token] = data, reference
            elif (token := tensor.raw_data) in payloads:
                weights[token] = payloads[token]
            elif len(raw := workshop.raw_data_of(tensor)) > SMALL_BYTES:
                tensor.raw_data = token = new_token()
                weights[token] = Payload(Buffer(memoryview(raw)))
        skeleton = model.SerializeToString()
        return _State(nodes, skeleton, weights, external, {skeleton})

    def _source(self, original: Source, state: _State, skeleton: bytes, fresh: dict[bytes, bytes]) -> Source:
        model = ModelProto.FromString(skeleton)
        payloads = {token: weight for token, weight in state.weights.items() if isinstance(weight, Payload)}
        for tensor in tensors_of(model):
            token = tensor.raw_data
            if token in fresh:
                tensor.raw_data = ours = new_token()
                payloads[ours], self._fresh[ours] = Payload(Buffer(memoryview(fresh[token]))), token
            elif token in state.external:
                tensor.ClearField("raw_data")
                tensor.data_location = TensorProto.EXTERNAL
                tensor.external_data.extend(state.external[token].external_data)
        return replace(original, skeleton=model, payloads=payloads)


def _batches(weights: dict[bytes, Payload | ExternalData]) -> Iterator[dict[bytes, bytes]]:
    batch: dict[bytes, bytes] = {}
    size = 0
    for token, weight in weights.items():
        batch[token] = weight.read() if isinstance(weight, ExternalData) else bytes(weight.view())
        size += weight.length
        if size >= BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


EXCHANGE = Exchange()
