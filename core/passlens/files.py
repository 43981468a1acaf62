"""Reading and writing users' files, with failures turned into plain messages."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO

from passlens.errors import InputError

STANDARD_OUTPUT = ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
_LFS_MARK = "version https://git-lfs"


def unreadable(path: Path, error: OSError) -> InputError:
    # Windows calls opening a folder a lack of permission.
    cause = "it is a folder, not a file" if is_folder(path) else error.strerror or error
    return InputError(f"Cannot read {path}: {cause}.")


@contextmanager
def reading(path: Path) -> Iterator[BufferedReader]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise unreadable(path, error) from error


def require_content(path: Path, start: bytes | str) -> None:
    """Refuses a file that starts like this if it is empty, or only stands for the real one."""
    if not start:
        raise InputError(f"{path} is empty.")
    if start[: len(_LFS_MARK)] in ((_LFS_MARK,) if isinstance(start, str) else (_LFS_MARK.encode(),)):
        raise InputError(f"{path} is a Git LFS pointer, not the file itself. Fetch it with 'git lfs pull'.")


def read_text(path: Path) -> str:
    """UTF-8 text, with or without a byte-order mark, with any kind of line ending. It must hold something."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise unreadable(path, error) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
    require_content(path, "" if text.isspace() else text)
    return text


def real_path(path: Path) -> Path:
    """As `Path.resolve`, which fails on a loop of links in some Pythons."""
    return Path(os.path.realpath(path))


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Whether one of the others is the same file, by any name."""
    for other in others:
        with suppress(OSError, ValueError):
            if real_path(path) == real_path(other) or path.samefile(other):
                return True
    return False


def refuse_overwriting(output: Path | None, inputs: Iterable[Path | str | None]) -> None:
    if output is not None and is_among(output, (Path(each) for each in inputs if each)):
        raise InputError(f"{output} is an input, so it is not overwritten. Choose another name.")


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which has no place in a folder to take."""
    return _kind(path) not in (0, stat.S_IFREG, stat.S_IFDIR) or str(path) in STANDARD_OUTPUT


def is_there(path: Path) -> bool:
    """Unlike `Path.exists`, it never raises."""
    return bool(_kind(path))


def is_folder(path: Path) -> bool:
    """Unlike `Path.is_dir`, it never raises."""
    return _kind(path) == stat.S_IFDIR


def _kind(path: Path) -> int:
    try:
        return stat.S_IFMT(path.stat().st_mode)
    except (OSError, ValueError):
        return 0


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Writes `path` whole or not at all: the old file stays until the new one is complete. A link stays a link."""
    try:
        if str(path) in STANDARD_OUTPUT:
            # Opening it anew would empty a file that the shell appends to.
            with open(1, "wb", closefd=False) as file:
                yield file
        else:
            with path.open("wb") if is_stream(path) else _replacing(real_path(path)) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    mode = path.stat().st_mode if os.path.lexists(path) else None
    if mode is not None and (path.is_dir() or not os.access(path, os.W_OK)):
        raise OSError(errno.EACCES, "it is a folder" if path.is_dir() else "it is read-only")
    draft = path.parent / f".passlens-{os.urandom(6).hex()}.part"
    try:
        with draft.open("xb") as file:
            if mode is not None:
                draft.chmod(mode)
            yield file
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode(errors="backslashreplace"))
