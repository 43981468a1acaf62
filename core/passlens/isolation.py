"""Child processes, for code that may print, hang or crash. It imports little, so that a child can start early."""

import faulthandler
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, BinaryIO, Self, TypeVar

from passlens.errors import InputError

T = TypeVar("T")

POLL_SECONDS = 0.02
MOST_OUTPUT_BYTES = 1 << 20


class RemoteError(Exception):
    """The function raised in the child. The message reads like the last line of its traceback."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = traceback


class CrashError(RemoteError):
    """The child ended in the middle of a call."""


class Child:
    """`python -m MODULE`, with pipes for requests and answers. The module begins with `take_over_streams`."""

    def __init__(self, module: str, log: IO[bytes] | None = None) -> None:
        """What the child prints goes to `log`, or else to this process's standard error."""
        # -P keeps the working directory, which may be a stranger's download, off the import path.
        # -u leaves nothing in a buffer, of Python or of C, when the child dies.
        command = [sys.executable, "-P", "-u", "-m", module]
        self._lifeline = list(os.pipe()) if sys.platform == "linux" else []
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, pass_fds=self._lifeline[:1]
        )
        assert self.process.stdin is not None and self.process.stdout is not None
        self.requests, self.answers = self.process.stdin, self.process.stdout
        if sys.platform == "linux":
            import fcntl

            # The kernel kills the child when our end closes, even if it is stuck in C code that holds the GIL.
            theirs = self._lifeline.pop(0)
            fcntl.fcntl(theirs, fcntl.F_SETOWN, self.process.pid)
            fcntl.fcntl(theirs, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(theirs, fcntl.F_SETFL, os.O_ASYNC)
            os.close(theirs)

    def stop(self, listener: threading.Thread | None = None) -> None:
        """`listener` is the thread that uses the pipes: they are closed once it has ended."""
        self.process.kill()
        self.process.wait()
        if listener is not None:
            listener.join()
        for pipe in (self.requests, self.answers):
            with suppress(OSError):
                pipe.close()
        while self._lifeline:
            os.close(self._lifeline.pop())


def take_over_streams() -> tuple[BinaryIO, BinaryIO]:
    """In a child: the pipes of requests and of answers. From now on, whatever is printed goes to standard error."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return requests, answers


class Sandbox:
    """Runs functions, one at a time, in a child that starts with the first call and is kept for the next.

    It guards against accidents, not malice: the child has all the rights of its parent.
    """

    def __init__(self) -> None:
        self._child: Child | None = None
        self._exchange: threading.Thread | None = None
        self._log: IO[bytes] | None = None
        self._turn = threading.RLock()
        self.output = ""
        """What the latest call printed, whether or not it succeeded."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        """Ends the child. A later call starts another."""
        if self._child is not None:
            self._child.stop(self._exchange)
        if self._log is not None:
            self._log.close()
        self._child = self._exchange = self._log = None

    def start(self) -> Child:
        """The child. It keeps its globals from call to call, so a new one tells the caller that they are gone."""
        import tempfile

        with self._turn:
            if self._child is None or self._child.process.poll() is not None:
                self.close()
                self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
                self._child = Child(__name__, self._log)
            return self._child

    def call(self, function: Callable[..., T], *arguments: Any, is_cancelled: Callable[[], bool] = bool) -> T:
        """What the function returns in the child. It must be importable by name, and not from `__main__`.

        Raises `InputError` as it is, `RemoteError` for any other exception, `CrashError` and `CancelledError`.
        """
        request = (sys.path, pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL))
        with self._turn:
            child = self.start()
            answer = None
            try:
                answer = self._ask(child, request, is_cancelled)
                if answer is None:
                    with suppress(subprocess.TimeoutExpired):
                        child.process.wait(1)
                    raise CrashError(f"The process {describe_exit(child.process.returncode)}.")
            finally:
                self.output = self._take_output()
                if answer is None:
                    self.close()
        outcome, *details = pickle.loads(answer)
        if outcome != "returned":
            raise (InputError if outcome == "refused" else RemoteError)(*details)
        value: T = details[0]
        return value

    def _ask(self, child: Child, request: object, is_cancelled: Callable[[], bool]) -> bytes | None:
        answers: list[bytes] = []

        def exchange() -> None:
            with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
                pickle.dump(request, child.requests)
                child.requests.flush()
                answers.append(pickle.load(child.answers))

        self._exchange = threading.Thread(target=exchange, daemon=True)
        self._exchange.start()
        while self._exchange.is_alive():
            if is_cancelled():
                from passlens.passes import CancelledError

                raise CancelledError
            self._exchange.join(POLL_SECONDS)
        return answers[0] if answers else None

    def _take_output(self) -> str:
        assert self._log is not None
        text = read_log(self._log)
        self._log.truncate(0)
        self._log.seek(0)
        return text


def read_log(log: IO[bytes]) -> str:
    """The text of a file that was printed to; of a very long one, the end."""
    skipped = max(0, log.seek(0, os.SEEK_END) - MOST_OUTPUT_BYTES)
    log.seek(skipped)
    text = log.read(MOST_OUTPUT_BYTES).decode(errors="replace")
    return f"[{skipped:,} bytes left out]\n{text}" if skipped else text


def describe_exit(status: int | None) -> str:
    if status is None:
        return "stopped answering"
    if status < 0:
        return f"crashed ({signal.strsignal(-status) or f'signal {-status}'})"
    return f"ended with status {status}"


def _answer(call: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(call)
        return pickle.dumps(("returned", function(*arguments)), pickle.HIGHEST_PROTOCOL)
    except InputError as error:
        return pickle.dumps(("refused", str(error)))
    except RemoteError as error:
        return pickle.dumps(("raised", str(error), error.traceback))
    except BaseException as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        text = "".join(traceback.format_exception(type(error), error, frames))
        return pickle.dumps(("raised", f"{type(error).__name__}: {error}", text))


def _serve() -> None:
    requests, answers = take_over_streams()
    faulthandler.enable(all_threads=False)
    waiting: queue.SimpleQueue[tuple[list[str], bytes]] = queue.SimpleQueue()

    def receive() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                waiting.put(pickle.load(requests))
        os._exit(0)

    threading.Thread(target=receive, daemon=True).start()
    while True:
        sys.path[:], call = waiting.get()
        pickle.dump(_answer(call), answers)
        answers.flush()


if __name__ == "__main__":
    # Under its own name, so that the exceptions are the very classes that called functions import.
    from passlens import isolation

    isolation._serve()
