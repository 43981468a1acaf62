from PySide6.QtWidgets import QComboBox

from tests.window.conftest import start_window, user  # noqa: F401


def test_a_flag_that_is_edited_in_the_inspector_reruns_the_pipeline(user):  # noqa: F811
    user.open_example("split-offload").find("Map 2")
    assert "a later map on column 'image', Map 3," in user.inspector
    [flag] = [box for box in user.window.inspector.findChildren(QComboBox) if box.isVisible() and box.count() == 3]
    flag.textActivated.emit("False")
    user.settle()
    assert user.entry("unserialized")
    assert "its offload flag is False" in user.inspector
