"""The installed command, in a real window on a virtual screen, driven from outside."""

import os
import shutil
import subprocess
import sys
import time

import pytest

import passlens
from passlens_resources import EXAMPLES

pytestmark = pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")


@pytest.fixture
def screen(tmp_path):
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        display = f":{server.stdout.readline().strip()}"
        yield {**os.environ, "DISPLAY": display, "QT_QPA_PLATFORM": "xcb", "XDG_CONFIG_HOME": str(tmp_path)}
        server.terminate()


def test_step_toggle_and_save_by_keyboard(screen, tmp_path):
    def xdotool(*arguments, check=True):
        done = subprocess.run(
            ["xdotool", *arguments], env=screen, capture_output=True, text=True, timeout=20, check=check
        )
        return done.stdout.strip()

    def focus(title):
        # A search fails if any window goes away under it, as a closing dialog does.
        found = (xdotool("search", "--sync", "--onlyvisible", "--name", title, check=False) for _ in range(5))
        xdotool("windowfocus", "--sync", next(filter(None, found)))

    def saved_operators(name):
        xdotool("key", "ctrl+g")
        focus("Save the graph")
        xdotool("key", "ctrl+a")
        xdotool("type", str(tmp_path / name))
        xdotool("key", "Return")
        deadline = time.monotonic() + 20
        while not (tmp_path / name).exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        focus("cnn.onnx")
        return passlens.Document(tmp_path / name).module.operator_counts()

    def eventually(norms):
        """The window may still be at work when the keys arrive."""
        return any(
            saved_operators(f"{norms}-{attempt}.onnx").get("BatchNormalization", 0) == norms for attempt in range(8)
        )

    command = [sys.executable, "-m", "passlens_app", EXAMPLES / "cnn.onnx", "--pass", "fuse-conv-bn", "--step", "2"]
    with subprocess.Popen(command, env=screen, stderr=subprocess.PIPE, text=True) as app:
        try:
            focus("cnn.onnx")
            assert eventually(4)
            xdotool("key", "bracketright")
            assert eventually(3)
            xdotool("key", "t")
            assert eventually(6)
            xdotool("key", "ctrl+q")
            assert app.wait(60) == 0
            assert "Traceback" not in app.stderr.read()
        finally:
            app.kill()
