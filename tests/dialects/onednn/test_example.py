from passlens.debugger.document import Document
from passlens.debugger.examples import example_named
from tests.dialects.onednn.graphs import claims


def test_raising_the_priority_settles_the_examples_conflict_the_other_way():
    document = Document(example_named("fusion-priority").path)
    config = document.configure()
    first = document.run(config)
    assert claims(first)["shortcut_pool merge merge_relu"] == "fp_pool_post_ops"
    place = [entry.name for entry in config.passes].index("fp_conv_post_ops")
    second = document.run(config.with_entry(place, priority=10), previous=first)
    assert claims(second)["conv1 bn1 merge merge_relu"] == "fp_conv_post_ops"
