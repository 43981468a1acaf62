import pytest
from PySide6.QtCore import QSettings, QSize

from passlens_app import qt
from passlens_app.window.main_window import MainWindow
from tests.window.driver import Driver


@pytest.fixture
def start_window(qtbot, tmp_path):
    """Windows that share one file of settings."""
    qt.application()

    def start(size=(1500, 950)):
        window = MainWindow(QSettings(str(tmp_path / "settings.ini"), QSettings.Format.IniFormat), size=QSize(*size))
        qtbot.addWidget(window, before_close_func=lambda window: window.pipeline.forget())
        window.show()
        with qtbot.waitActive(window):
            window.activateWindow()
        return Driver(qtbot, window)

    return start


@pytest.fixture
def user(start_window):
    return start_window()


@pytest.fixture
def cnn(user):
    return user.open_example("cnn")
