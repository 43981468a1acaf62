"""An opened file, and running pipelines on it. This is the Python API; it needs no worker."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from passlens.dialects import dialect_named, dialect_of
from passlens.errors import InputError
from passlens.ir import Module, Remark
from passlens.passes import Config, Failure, Registry, Trace, run_pipeline
from passlens.passes.lineage import origin_names
from passlens.schema import parse_json

PathArgument = str | PathLike[str]


class Document:
    def __init__(self, path: PathArgument, *, mapped: bool = False) -> None:
        """With `mapped`, large files open sooner, but must stay as they are until `detach` is called."""
        self.path = Path(path)
        self.dialect = dialect_of(self.path)
        self._reading = self.dialect.read(self.path)
        self.module = self._reading.module
        self._config_remarks: list[Remark] = []
        self._is_mapped = True
        if not mapped:
            self.detach()

    def detach(self) -> None:
        if self._is_mapped:
            self._reading.detach()
            self._is_mapped = False

    @cached_property
    def registry(self) -> Registry:
        return self.dialect.registry(self.module)

    @cached_property
    def remarks(self) -> list[Remark]:
        """What is wrong with the file as it was read."""
        return [*self._reading.remarks, *self.dialect.check(self.module)]

    def configure(
        self,
        *,
        config: Config | PathArgument | None = None,
        passes: Sequence[str] | None = None,
        enable: Iterable[str] = (),
        disable: Iterable[str] = (),
        settings: Mapping[str, Any] | None = None,
        shapes: Mapping[str, Sequence[int]] | None = None,
    ) -> Config:
        """A checked config from the options that the command line also has."""
        self._config_remarks = []
        if isinstance(config, str) and config.lstrip().startswith("{"):
            config = Config.from_json(parse_json(config, "--config"), "--config")
        elif config is not None and not isinstance(config, Config):
            config = self._read_config(Path(config))
        config = (config or Config()).with_settings(settings or {})
        if shapes:
            fixed = {name: tuple(shape) for name, shape in shapes.items()}
            config = config.with_settings(self.dialect.shape_settings(fixed))
        return self.registry.configure(config, passes, enable, disable)

    def _read_config(self, path: Path) -> Config:
        config, self._config_remarks = self.dialect.read_config(path)
        try:
            self.registry.plan(config)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        return config

    def run(
        self,
        config: Config | None = None,
        *,
        previous: Trace | None = None,
        on_progress: Callable[[Trace], None] = lambda trace: None,
        is_cancelled: Callable[[], bool] = bool,
    ) -> Trace:
        fault = self._reading.fault
        return run_pipeline(
            self.module,
            self.registry.plan(config),
            notes=[*self.remarks, *self._config_remarks],
            refusal=Failure("read", fault.rule, fault.node, f"{self.path}: {fault.message}") if fault else None,
            previous=previous,
            on_progress=on_progress,
            is_cancelled=is_cancelled,
        )


def run(path: PathArgument, **options: Any) -> Trace:
    """Opens a file and runs its pipeline. The options are those of `Document.configure`."""
    document = Document(path)
    return document.run(document.configure(**options))


def save(module: Module, path: PathArgument, origins_from: Trace | None = None) -> None:
    """Writes any state of a trace in its dialect's format. With the trace, rewritten nodes say what they came from."""
    dialect = dialect_named(module.dialect)
    if origins_from is not None:
        module = dialect.with_origins(module, origin_names(origins_from, module))
    dialect.write(module, Path(path))
