import shutil

import pytest
from PySide6.QtCore import QObject

from passlens_app.window.watch import Watch


@pytest.mark.parametrize("name", ["build/out/model.onnx", "link.onnx"])
def test_a_file_is_followed_through_a_clean_rebuild(name, qtbot, tmp_path):
    def build():
        (tmp_path / "build/out").mkdir(parents=True, exist_ok=True)
        with (tmp_path / "build/out/model.onnx").open("a") as file:
            file.write("more")

    build()
    (tmp_path / "link.onnx").symlink_to("build/out/model.onnx")
    watch = Watch(owner := QObject())
    watch.follow([tmp_path / name])
    assert not watch.has_changed
    for change in (lambda: shutil.rmtree(tmp_path / "build"), build, build):
        with qtbot.waitSignal(watch.changed):
            change()
    assert watch.has_changed and watch.parent() is owner
