"""A temporary folder for copies of a model, which does not outlast this process even if that is killed."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Its input ends when this process does, by whatever means.
_SWEEPER = "import sys; sys.stdin.read(); import shutil; shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """ONNX Runtime takes files by name, so they cannot be nameless ones. A small process removes what a kill leaves."""
    scratch = tempfile.TemporaryDirectory(prefix="passlens-", ignore_cleanup_errors=True)
    with (
        scratch as folder,
        subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _SWEEPER, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as sweeper,
    ):
        try:
            yield Path(folder)
        finally:
            scratch.cleanup()
            sweeper.kill()
