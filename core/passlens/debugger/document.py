"""An opened file, and running pipelines on it. This is the Python API; it needs no worker."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passlens.dialects import dialect_named, dialect_of
from passlens.errors import InputError
from passlens.ir import Module, Remark
from passlens.passes import Config, Failure, Registry, Trace, run_pipeline
from passlens.passes.config import Stored
from passlens.passes.lineage import origin_names
from passlens.schema import parse_json

if TYPE_CHECKING:
    from passlens.debugger.extending import Extension

PathArgument = str | PathLike[str]


class Document:
    def __init__(self, path: PathArgument, *, mapped: bool = False) -> None:
        """With `mapped`, large files open sooner, but must stay as they are until `detach` is called."""
        self.path = Path(path)
        self.dialect = dialect_of(self.path)
        self._reading = self.dialect.read(self.path)
        self.module = self._reading.module
        self._source = self.path.absolute(), self.path.stat().st_mtime_ns
        self._config_remarks: list[Remark] = []
        self._extension: Extension | None = None
        self._is_mapped = True
        if not mapped:
            self.detach()

    def detach(self) -> None:
        if self._is_mapped:
            self._reading.detach()
            self._is_mapped = False

    @cached_property
    def _own_registry(self) -> Registry:
        return self.dialect.registry(self.module)

    @property
    def registry(self) -> Registry:
        """The dialect's passes, and those of the plugins that are loaded."""
        return self._extension.registry if self._extension else self._own_registry

    @property
    def files(self) -> list[Path]:
        """All that the graph and the loaded plugins were read from."""
        return [self.path, *self._reading.data_files, *self.plugin_files]

    @property
    def plugins(self) -> tuple[Path | str, ...]:
        """Those that are loaded, as `configure` takes them: the path of a file, or the name of an installed one."""
        return self._extension.names if self._extension else ()

    @property
    def plugin_files(self) -> list[Path]:
        """What to watch: the plugins' files, and those beside them that they import."""
        return [file for plugin in self._extension.plugins for file in plugin.files] if self._extension else []

    @property
    def plugin_output(self) -> str:
        """What the plugins printed as they were loaded."""
        return self._extension.output if self._extension else ""

    @cached_property
    def remarks(self) -> list[Remark]:
        """What is wrong with the file as it was read."""
        return [*self._reading.remarks, *self.dialect.check(self.module)]

    def configure(
        self,
        *,
        config: Config | Stored | PathArgument | None = None,
        passes: Sequence[str] | None = None,
        enable: Iterable[str] = (),
        disable: Iterable[str] = (),
        settings: Mapping[str, Any] | None = None,
        shapes: Mapping[str, Sequence[int]] | None = None,
        plugins: Sequence[PathArgument] | None = None,
    ) -> Config:
        """A checked config from the options that the command line also has.

        `plugins` are loaded afresh, in place of the earlier ones, which stay if it is None or if anything is refused.
        """
        self._config_remarks = []
        file, enable, disable = None, list(enable), list(disable)
        if isinstance(config, Stored):
            config, file = config
        elif isinstance(config, str) and config.lstrip().startswith("{"):
            config = Config.from_json(parse_json(config, "--config"), "--config")
        elif config is not None and not isinstance(config, Config):
            config, self._config_remarks = self.dialect.read_config(file := Path(config))
        extension = self._extended(plugins, [*(passes or ()), *enable])
        registry = extension.registry if extension else self._own_registry
        config = extension.carry_over(config or Config(), self._extension) if extension else config or Config()
        if file is not None:
            try:
                registry.plan(config)
            except InputError as error:
                raise InputError(f"{file}: {error}") from error
        config = config.with_settings(settings or {})
        if shapes:
            fixed = {name: tuple(shape) for name, shape in shapes.items()}
            config = config.with_settings(self.dialect.shape_settings(fixed))
        config = registry.configure(config, passes, enable, disable)
        _offer_targets(extension)
        self._extension = extension
        return config

    def _extended(self, plugins: Sequence[PathArgument] | None, pass_names: Sequence[str]) -> "Extension | None":
        unknown = [name for name in pass_names if not self._own_registry.offers(name)]
        if not (plugins or unknown or self._extension):
            return None
        from passlens.debugger.extending import extended

        named = [plugins] if isinstance(plugins, str | PathLike) else plugins
        return extended(self._extension, self.dialect, self._own_registry, named, unknown)

    def run(
        self,
        config: Config | None = None,
        *,
        previous: Trace | None = None,
        on_progress: Callable[[Trace], None] = lambda trace: None,
        is_cancelled: Callable[[], bool] = bool,
    ) -> Trace:
        fault = self._reading.fault
        trace = run_pipeline(
            self.module,
            self.registry.plan(config),
            notes=[*self.remarks, *self._config_remarks],
            refusal=Failure("read", fault.rule, fault.node, f"{self.path}: {fault.message}") if fault else None,
            previous=previous,
            on_progress=on_progress,
            is_cancelled=is_cancelled,
        )
        (trace.source, trace.source_time), trace.plugins = self._source, self.plugins
        return trace


def _offer_targets(extension: "Extension | None") -> None:
    plugins = [plugin for plugin in extension.plugins if plugin.has_targets] if extension else []
    if plugins or "passlens.debugger.plugin_targets" in sys.modules:
        from passlens.debugger.plugin_targets import install_targets

        install_targets(plugins)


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
