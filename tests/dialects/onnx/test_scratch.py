import os
import subprocess
import sys
import time

import onnx

from passlens.dialects.onnx.scratch import scratch_folder
from tests.dialects.onnx.helpers import model

WAIT_AFTER_FIRST_RUN = """
import sys, passlens
from passlens.debugger.verifying import verify

verify(passlens.run(sys.argv[1]), on_progress=lambda text: "result" in text and input("ready\\n"))
"""


def test_the_folder_goes_with_its_files():
    with scratch_folder() as folder:
        (folder / "weights").write_bytes(b"1")
    assert not folder.exists()


def test_no_weights_stay_behind_when_verify_is_killed(tmp_path):
    path, temporary = tmp_path / "model.onnx", tmp_path / "temporary"
    temporary.mkdir()
    onnx.save(model("(float[64, 64] x) => (float[64, 64] y) { y = Add(x, w) }", w=(64, 64)), path)
    command, pipe = [sys.executable, "-c", WAIT_AFTER_FIRST_RUN, path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | {"TMPDIR": str(temporary)}) as process:
        assert process.stdout.readline().strip() == b"ready"
        assert list(temporary.glob("passlens-*/weights.data"))
        process.kill()
    deadline = time.monotonic() + 30
    while list(temporary.glob("passlens-*")) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not list(temporary.glob("passlens-*"))
