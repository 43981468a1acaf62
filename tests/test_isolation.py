import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from passlens.errors import InputError
from passlens.isolation import CrashError, RemoteError, Sandbox
from passlens.passes import CancelledError


def chatter():
    print("from Python")
    ctypes.CDLL(None).printf(b"from C\n")
    os.write(2, b"\xff on standard error\n")
    return sys.stdin.read()


def divide(a, b):
    return a / b


def refuse():
    raise InputError("No good.")


def crash():
    print("last words")
    ctypes.string_at(0)


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


def test_one_child_serves_many_calls_and_ends_with_the_block():
    with Sandbox() as sandbox:
        assert sandbox.call(os.getpid) == sandbox.call(os.getpid) != os.getpid()
        assert sandbox.call(bytes.upper, b"a" * 3_000_000) == b"A" * 3_000_000
        process = sandbox.start().process
    assert process.poll() is not None


def test_output_is_captured_call_by_call(sandbox, capfd):
    assert sandbox.call(chatter) == ""
    assert sandbox.output == "from Python\nfrom C\n\ufffd on standard error\n"
    sandbox.call(print, "next")
    assert sandbox.output == "next\n"
    assert capfd.readouterr() == ("", "")


def test_exceptions_come_with_their_traceback(sandbox):
    with pytest.raises(RemoteError, match=r"^ZeroDivisionError") as raised:
        sandbox.call(divide, 1, 0)
    assert "return a / b" in raised.value.traceback and "/isolation.py" not in raised.value.traceback
    with pytest.raises(InputError, match=r"^No good\.$"):
        sandbox.call(refuse)
    with pytest.raises(RemoteError, match="SystemExit"):
        sandbox.call(sys.exit, 3)
    with pytest.raises(RemoteError, match="pickle"):
        sandbox.call(memoryview, b"")


def test_a_crash_is_survived(sandbox):
    with pytest.raises(CrashError, match="Segmentation fault"):
        sandbox.call(crash)
    assert sandbox.output.startswith("last words\n") and "in crash" in sandbox.output
    with pytest.raises(CrashError, match="status 7"):
        sandbox.call(os._exit, 7)
    assert sandbox.call(divide, 6, 3) == 2


def test_cancelling_kills_the_child(sandbox):
    process = sandbox.start().process
    polls = iter([False, False, True])
    with pytest.raises(CancelledError):
        sandbox.call(time.sleep, 600, is_cancelled=lambda: next(polls))
    assert process.poll() is not None
    assert sandbox.call(divide, 6, 3) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_child_that_holds_the_gil_dies_with_an_unguarded_script(tmp_path):
    script, started = tmp_path / "script.py", tmp_path / "started"
    script.write_text(
        "import os, sys\n"
        "from passlens.isolation import Sandbox\n"
        "sandbox = Sandbox()\n"
        "print(sandbox.call(os.getpid), flush=True)\n"
        "hang = f'import ctypes; ctypes.PyDLL(None).system(b\"touch {sys.argv[1]}\"); ctypes.PyDLL(None).sleep(60)'\n"
        "sandbox.call(exec, hang, is_cancelled=lambda: os.path.exists(sys.argv[1]) and os._exit(0))\n"
    )
    child = int(subprocess.run([sys.executable, script, started], capture_output=True, check=True).stdout)

    def is_running():
        try:
            return Path(f"/proc/{child}/stat").read_text().split()[2] != "Z"
        except OSError:
            return False

    assert any(not is_running() or time.sleep(0.05) for _ in range(100))
