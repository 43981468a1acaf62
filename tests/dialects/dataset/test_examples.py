from passlens import run
from passlens.debugger.examples import example_named
from passlens.dialects.dataset.dialect import DIALECT
from tests.support import named


def test_the_split_offload_ends_in_a_device_group_in_the_order_applied():
    module = run(example_named("split-offload").path).result
    [group] = module.groups
    tail, label = (module[each] for each in group.nodes)
    assert (group.label, tail.label, label.label) == ("device", "Map 3 (tail)", "Map 4")
    assert (tail.inputs, label.inputs) == ((named(module, "Top").value(),), (tail.value(),))
    assert DIALECT.hints.lines(tail) == ["on image", "• Normalize", "• HwcToChw", "offload=True"]


def test_the_two_caches_show_their_samplers_and_the_link():
    module = run(example_named("two-caches").path).result
    [link] = named(module, "ImageFolderDataset").links
    assert (link.label, DIALECT.hints.lines(module[link.node])) == ("sampler", ["SequentialSampler"])
    assert DIALECT.hints.lines(named(module, "Cache")) == ["RandomSampler, with replacement"]
