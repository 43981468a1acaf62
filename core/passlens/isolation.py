"""Child processes, for code that may print, hang or crash. It imports little, so that a child can start early."""

import faulthandler
import gc
import os
import pickle
import queue
import re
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
    """Other people's code raised. The message reads like the last line of its traceback."""

    kind = "exception"

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = traceback

    @classmethod
    def of(cls, error: BaseException) -> Self:
        """With a traceback that leaves out the frames of Passlens."""
        told = traceback.TracebackException.from_exception(error)
        ours = (os.path.dirname(__file__) + os.sep, "<frozen ")  # noqa: PTH120
        link: traceback.TracebackException | None = told
        while link is not None:
            link.stack[:] = [frame for frame in link.stack if not frame.filename.startswith(ours)]
            link = link.__cause__ or link.__context__
        return cls(f"{type(error).__name__}: {error}".removesuffix(": "), "".join(told.format()) if told.stack else "")


class CrashError(RemoteError):
    """The child ended in the middle of a call."""

    kind = "crash"


class TiedProcess:
    """`python -m MODULE ARGUMENTS`. On Linux it dies with this process, even if stuck in C code that holds the GIL."""

    def __init__(self, module: str, *arguments: str, **options: Any) -> None:
        """`options` are those of `Popen`."""
        # -P keeps the working directory, which may be a stranger's download, off the import path.
        # -u leaves nothing in a buffer, of Python or of C, when the child dies.
        command = [sys.executable, "-P", "-u", "-m", module, *arguments]
        self._lifeline = list(os.pipe()) if sys.platform == "linux" else []
        self.process = subprocess.Popen(command, pass_fds=self._lifeline[:1], **options)
        if sys.platform == "linux":
            import fcntl

            # The kernel sends the signal when our end of the pipe closes.
            theirs = self._lifeline.pop(0)
            fcntl.fcntl(theirs, fcntl.F_SETOWN, self.process.pid)
            fcntl.fcntl(theirs, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(theirs, fcntl.F_SETFL, os.O_ASYNC)
            os.close(theirs)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        while self._lifeline:
            os.close(self._lifeline.pop())


class Child(TiedProcess):
    """With pipes for requests and answers. Its module begins with `take_over_streams`."""

    def __init__(self, module: str, log: IO[bytes] | None = None) -> None:
        """What the child prints goes to `log`, or else to this process's standard error."""
        super().__init__(module, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        assert self.process.stdin is not None and self.process.stdout is not None
        self.requests: IO[bytes] = self.process.stdin
        self.answers: IO[bytes] = self.process.stdout

    def stop(self, listener: threading.Thread | None = None) -> None:
        """`listener` is the thread that uses the pipes: they are closed once it has ended."""
        self.kill()
        if listener is not None:
            listener.join()
        for pipe in (self.requests, self.answers):
            with suppress(OSError):
                pipe.close()


def expect_large_graphs() -> None:
    """For a process of our own. Building a large graph makes millions of objects and no garbage."""
    gc.set_threshold(200_000, 20, 20)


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
        request = (sys.path, _working_folder(), pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL))
        with self._turn:
            child = self.start()
            answer = None
            try:
                answer = self._ask(child, request, is_cancelled)
                if answer is None:
                    with suppress(subprocess.TimeoutExpired):
                        child.process.wait(1)
                    raise CrashError(f"Its process {describe_exit(child.process.returncode)}.")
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
        # Asked at least once, however quick the answer, so that a run of short calls can be cancelled too.
        while not is_cancelled():
            self._exchange.join(POLL_SECONDS)
            if not self._exchange.is_alive():
                return answers[0] if answers else None
        from passlens.passes import CancelledError

        raise CancelledError

    def _take_output(self) -> str:
        assert self._log is not None
        text = read_log(self._log)
        self._log.truncate(0)
        self._log.seek(0)
        return text


def read_log(log: IO[bytes], start: int = 0, end: int | None = None) -> str:
    """The text of a file that was printed to, without control codes; of a very long one, the end."""
    end = log.seek(0, os.SEEK_END) if end is None else end
    skipped = max(0, end - start - MOST_OUTPUT_BYTES)
    text = log.read(end - log.seek(start + skipped)).decode(errors="replace")
    # A tool may print a model's names, which must not drive the terminal.
    text = re.sub(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)
    return f"[{skipped:,} bytes left out]\n{text}" if skipped else text


def _working_folder() -> str:
    try:
        return os.getcwd()  # noqa: PTH109
    except OSError:
        return os.curdir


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
    except BaseException as error:
        failure = RemoteError.of(error)
        return pickle.dumps(("raised", str(failure), failure.traceback))


def _serve() -> None:
    requests, answers = take_over_streams()
    faulthandler.enable(all_threads=False)
    waiting: queue.SimpleQueue[tuple[list[str], str, bytes]] = queue.SimpleQueue()

    def receive() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                waiting.put(pickle.load(requests))
        os._exit(0)

    threading.Thread(target=receive, daemon=True).start()
    while True:
        sys.path[:], folder, call = waiting.get()
        with suppress(OSError):
            os.chdir(folder)
        pickle.dump(_answer(call), answers)
        answers.flush()


if __name__ == "__main__":
    # Under its own name, so that the exceptions are the very classes that called functions import.
    from passlens import isolation

    isolation._serve()
