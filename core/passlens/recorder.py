"""From a script: snapshots of a model as it goes through any pipeline, and the window on them."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
import tempfile
import weakref
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from passlens.debugger.document import Document, save
from passlens.dialects import dialect_named
from passlens.errors import InputError
from passlens.ir import Module
from passlens.passes import Trace

T = TypeVar("T")

LONGEST_NAME = 60


class Recorder:
    """Writes each snapshot at once, as a numbered file, so that the pipeline may go on to edit the model, or crash."""

    def __init__(self, folder: str | PathLike[str] | None = None) -> None:
        """Without a folder, the snapshots last as long as the recorder."""
        if folder is None:
            folder = tempfile.mkdtemp(prefix="passlens-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.folder = Path(folder).absolute()
        self.files: list[Path] = []
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make {folder}: {error.strerror}.") from error
        if any(self.folder.glob("*.onnx")):
            raise InputError(f"{folder} holds snapshots already, which would mix with the new ones. Choose another.")

    def snapshot(self, name: str, model: T) -> T:
        """Takes a ModelProto, an onnx-ir model, a state of a trace, or the path of a model; and gives it back."""
        if not isinstance(name, str):
            raise InputError("The name of a snapshot comes first: recorder.snapshot('fused', model).")
        stem = re.sub(r"[^\w.+=-]+", "_", name)[:LONGEST_NAME]
        path = self.folder / f"{len(self.files):03}_{stem}.onnx"
        _write(model, path)
        self.files.append(path)
        return model

    def show(self, *options: str) -> None:
        show(self, *options)


def _write(model: Any, path: Path) -> None:
    if isinstance(model, str | PathLike):
        model = Document(model, mapped=True).module
    if isinstance(model, Module):
        save(model, path)
        return
    from passlens.dialects.onnx.adapters.in_memory import write_in_memory

    write_in_memory(model, path)


def show(subject: Any, *options: str) -> None:
    """Opens the window, and returns when it is closed. `options` are those of the command, such as `--passes=none`.

    It takes a recorder, a trace, a path, or anything that `Recorder.snapshot` takes.
    """
    with tempfile.TemporaryDirectory(prefix="passlens-") as name:
        command = [sys.executable, "-P", "-m", "passlens_app", "open", *_arguments(subject, Path(name)), *options]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, errors="replace", check=False)
    if done.returncode:
        reason = done.stderr.strip().rpartition("passlens: ")[2]
        raise InputError(reason or f"The window ended with status {done.returncode}.")
    sys.stderr.write(done.stderr)


def _arguments(subject: Any, folder: Path) -> list[str]:
    if isinstance(subject, Recorder):
        if not subject.files:
            raise InputError("The recorder has no snapshot yet.")
        return [str(subject.folder)]
    if isinstance(subject, str | PathLike):
        return [str(Path(subject).absolute())]
    if isinstance(subject, Trace):
        return _trace_arguments(subject, folder)
    suffix = dialect_named(subject.dialect).save_suffixes[0] if isinstance(subject, Module) else ".onnx"
    _write(subject, path := folder / f"model{suffix}")
    return [str(path)]


def _trace_arguments(trace: Trace, folder: Path) -> list[str]:
    """The window runs the same pipeline again, so that passes can be toggled there."""
    source, plugins = trace.source, [f"--plugin={plugin}" for plugin in trace.plugins]
    if source is None or not source.exists() or source.stat().st_mtime_ns != trace.source_time:
        source = folder / f"model{dialect_named(trace.original.dialect).save_suffixes[0]}"
        save(trace.original, source)
    trace.plan.config.write(config := folder / "pipeline.config")
    return [str(source), f"--config={config}", *plugins]
