import pytest

from tests.dialects.dataset.pipelines import (
    FUNCTION,
    Compiled,
    batch,
    images,
    mapped,
    node,
    python_transform,
    repeat,
    stream,
)


def cached(child, operation="Resize"):
    return mapped(child, operation, cache=True)


@pytest.mark.parametrize(
    ("pipeline", "kind", "at"),
    [
        (cached(batch(images())), "cache_over_batch", "Batch"),
        (cached(node("Concat", images(), images())), "cache_over_concat", "Concat"),
        (cached(node("Filter", images())), "cache_over_filter", "Filter"),
        (cached(node("Skip", images(), count=0)), "cache_over_skip", "Skip"),
        (cached(node("Take", images(), count=-1)), "cache_over_take", "Take"),
        (cached(node("Zip", images(), stream())), "cache_over_zip", "Zip"),
        (cached(images(cache=True)), "cache_nested", "ImageFolderDataset"),
        (cached(images(), "RandomCrop"), "cache_random_op", "Map"),
        (cached(images(), "Dither"), "cache_random_op", "Map"),
        (cached(images(), None), "cache_random_op", "Map"),
        (cached(images(), python_transform("Compose")), "cache_random_op", "Map"),
        (cached(repeat(images(), 1)), "cache_over_mappable_repeat", "Repeat"),
        (cached(node("GeneratorDataset")), "cache_over_generator", "GeneratorDataset"),
        (batch(images(), cache=True), "cache_unsupported_node", "Batch"),
    ],
)
def test_refusals_sit_on_the_node_at_fault(pipeline, kind, at):
    result = Compiled(pipeline)
    assert result.error == (kind, at)
    assert (result.report["tree"], result.report["offload"], result.warnings) == (None, None, [])


@pytest.mark.parametrize("operation", [FUNCTION, python_transform("ToPIL", random=False)])
def test_python_code_that_is_not_known_to_be_random_is_cached(operation):
    assert Compiled(cached(images(), operation)).outline == "Top(CacheMerge(CacheLookup, Map(ImageFolder)))"


@pytest.mark.parametrize("name", ["CutOut", "RandomAutoContrast"])
def test_some_randomness_is_found_only_at_build(name):
    result = Compiled(cached(stream(), name))
    assert (result.error, result.report["error"]["pass"]) == (("cache_random_op", "Map"), "build")
    assert (result.outline, result.report["offload"]) == ("Top(Cache(Map(CSV)))", None)


def test_the_lookup_takes_the_sampler():
    result = Compiled(images("PKSampler", cache=True))
    assert result["CacheLookup"]["sampler"]["sampler_name"] == "PKSampler"
    assert result["ImageFolderDataset"]["sampler"]["sampler_name"] == "CacheLookup"


@pytest.mark.parametrize(
    ("source", "sampler", "warnings"),
    [
        (stream(num_samples=3), {"sampler_name": "SequentialSampler", "num_samples": 3, "start_index": 0}, []),
        (stream(shuffle=1), {"sampler_name": "RandomSampler", "replacement": True}, [("Q3", "Cache")]),
        (stream(shuffle=2, num_shards=4, shard_id=3), {"sampler_name": "DistributedSampler", "shard_id": 3}, []),
        (node("RandomDataset", total_rows=9), {"sampler_name": "SequentialSampler", "num_samples": 9}, []),
    ],
)
def test_a_stream_is_read_in_full_into_a_cache(source, sampler, warnings):
    result = Compiled({**source, "cache": True})
    assert result["Cache"]["sampler"].items() >= sampler.items()
    reset = result[source["op_type"]]
    assert (reset.get("num_samples", 0), reset.get("num_shards", 1), reset.get("shard_id", 0)) == (0, 1, 0)
    assert result.warnings == warnings


def test_every_cache_gets_the_last_streams_sampler():
    result = Compiled(node("Concat", stream(num_samples=2, cache=True), stream(num_samples=5, cache=True)))
    assert [child["sampler"]["num_samples"] for child in result["Concat"]["children"]] == [5, 5]
    assert result.warnings == [("Q1", "Cache")]


def test_the_transform_alone_counts_only_mappable_sources():
    def alone(*sources):
        return Compiled(cached(node("Zip", *sources)), passes=["cache-transform"])

    streams = alone(stream(), stream())
    assert (streams.outline, streams.warnings) == ("Cache(Map(Zip(CSV, CSV)))", [("Q2", "CSVDataset 2")])
    assert alone(stream(), images()).outline == "CacheMerge(CacheLookup, Map(Zip(CSV, ImageFolder)))"
    assert alone(images(), stream()).error == ("cache_multiple_leaves", "CSVDataset")


@pytest.mark.parametrize("other", [images(), node("GeneratorDataset", random_access=False)])
def test_a_mappable_source_of_an_earlier_branch_is_remembered(other):
    branch = cached(repeat(stream(), 2))
    refused = Compiled(node("Zip", other, branch))
    assert (refused.error, refused.warnings) == (("cache_over_mappable_repeat", "Repeat"), [("Q5", "Repeat")])
    assert Compiled(node("Zip", branch, other)).error is None


def test_what_validation_should_refuse_gets_a_warning():
    assert Compiled(cached(mapped(images(), "CutOut"))).warnings == [("Q7", "Map 1")]
    assert Compiled(cached(node("Project", images(), columns=["image"]))).warnings == [("Q9", "Project")]
    assert Compiled(cached(node("Project", stream(), columns=["image"]))).warnings == []
