"""Any passes, in any order, on any tree: a refusal at worst, and every step can be shown and undone."""

import random

import pytest

import passlens
from passlens.dialects.dataset.dialect import DIALECT
from passlens.passes import Config, Cursor
from passlens.passes.config import Skip
from tests.dialects.dataset.pipelines import (
    FUNCTION,
    Compiled,
    batch,
    images,
    mapped,
    node,
    open_pipeline,
    outline,
    records,
    stream,
)

PASSES = [each.name for each in open_pipeline(images()).registry.passes if not each.automatic]
OPERATIONS = ["Decode", "RandomResizedCrop", "Rescale", "HwcToChw", "TypeCast", "CutOut", FUNCTION, None]
OTHERS = ["Repeat", "Take", "Skip", "Shuffle", "Project", "Rename", "Filter", "Transfer", "Warp"]
MISPLACED = ["Top", "Cache", "CacheMerge", "CacheLookup", "EpochCtrl", "Map", "Batch", "Skip", "TFRecordDataset"]


def random_tree(rng, depth):
    cache = {"cache": True} if rng.random() < 0.2 else {}
    if depth == 0:
        others = [node(kind) for kind in ("GeneratorDataset", "RandomDataset", "MindDataDataset")]
        return {**rng.choice([images(), stream(shuffle=2), records(), *others]), **cache}
    child, roll = random_tree(rng, depth - 1), rng.random()
    if roll < 0.45:
        operations, on = rng.choices(OPERATIONS, k=rng.randrange(4)), rng.choice([["image"], ["image"], ["label"], []])
        return mapped(child, *operations, on=on, offload=rng.choice([None, True, False]), **cache)
    if roll < 0.55:
        return batch(child, rng.choice([-1, 2]))
    if roll < 0.65:
        return node(rng.choice(["Zip", "Concat"]), child, random_tree(rng, rng.randrange(depth)))
    if roll < 0.72:
        return node(rng.choice(MISPLACED), *[child] * rng.randrange(3), once_only=True, **cache)
    columns = {"columns": ["image"], "input_columns": ["label"], "output_columns": ["y"]}
    return node(rng.choice(OTHERS), child, count=rng.choice([-1, 0, 1, 2]), buffer_size=2, **columns)


@pytest.mark.parametrize("seed", range(8))
def test_nothing_crashes(seed, tmp_path):
    rng = random.Random(seed)
    for _ in range(50):
        passes = [name for name in PASSES if rng.random() < 0.7]
        if rng.random() < 0.4:
            passes = rng.choices(passes, k=len(passes))
        settings = {key: rng.random() < 0.5 for key in ("auto_offload", "optimize", "auto_num_workers")}
        settings |= {"num_epochs": rng.choice([-1, 1, 3, 3]), "init_step": rng.choice([0, 0, 2]), "dataset_size": 4}
        trace = Compiled(random_tree(rng, rng.randrange(6)), passes, **settings).trace
        assert not (trace.error and trace.error.traceback)
        cursor = Cursor(trace.original)
        for count in range(len(trace.steps), -1, -1):
            module = cursor.seek(trace.steps, count)
            for each in module.nodes.values():
                assert all(isinstance(line, str) for line in DIALECT.hints.lines(each))
                assert bool(DIALECT.hints.facts(each)) == bool(each.op)
        assert module.nodes == trace.original.nodes
        passlens.save(trace.result, tmp_path / "out.json")
        assert passlens.Document(tmp_path / "out.json").module.operator_count == trace.result.operator_count


@pytest.mark.parametrize(
    "pipeline",
    [
        batch(mapped(mapped(images(), "Resize", "Rescale", offload=True), "TypeCast", on=["label"], offload=True)),
        mapped(mapped(records(shuffle=2), "Resize", cache=True), "Resize"),
        batch(records(), per_batch_map="pyfunc"),
    ],
)
def test_any_step_can_be_skipped(pipeline):
    document = open_pipeline(pipeline)
    config = Config(settings={"num_epochs": 2, "init_step": 1, "dataset_size": 4})
    for run in document.run(config).runs:
        for step in run.steps:
            skip = Skip(run.name, step.rule, step.subject)
            trace = document.run(Config(settings=config.settings, skips=(skip,)))
            skipping = trace.find(run.name)
            assert trace.error is None and any(each.message.startswith("Skipped") for each in skipping.remarks)
            known = trace.before(run.name).nodes.keys() | {new.id for each in skipping.steps for new in each.added}
            assert all(known.issuperset({each.node, *each.related} - {None}) for each in skipping.remarks)


def test_a_node_that_a_plugin_adds(tmp_path):
    plugin = tmp_path / "limit.py"
    plugin.write_text("""from passlens import plugins
@plugins.graph_pass(dialect="dataset", before="deep-copy")
def limit(context):
    [source] = context.module.with_op("ImageFolderDataset")
    with context.step("limit", "Fewer rows.", [source]) as edit:
        take = edit.add("Take", [source.value()], beside=source, attrs={"count": 5})
        edit.redirect(source.value(), take.value())
""")
    document = open_pipeline(batch(images()))
    trace = document.run(document.configure(plugins=[plugin], settings={"num_epochs": 1}))
    assert (trace.error, outline(DIALECT.report(trace)["tree"])) == (None, "Top(Batch(Take(ImageFolder)))")
