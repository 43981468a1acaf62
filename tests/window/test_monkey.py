import pytest

from tests.window.monkey import Monkey


@pytest.mark.qt_log_level_fail("WARNING")
@pytest.mark.qt_log_ignore("This plugin does not support")
@pytest.mark.parametrize("example", ["branches", "dump-folder", "fusion-priority", "split-offload"])
def test_random_use_raises_nothing_and_keeps_the_graph_in_view(user, example):
    Monkey(user.open_example(example), seed=example).play(40)
