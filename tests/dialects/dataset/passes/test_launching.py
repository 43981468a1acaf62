"""The results here are those of MindSpore 2.10."""

import pytest

from tests.dialects.dataset.pipelines import Compiled, images, mapped, node, stream


@pytest.mark.parametrize(
    ("kind", "keys", "workers"),
    [
        ("CSVDataset", {"dataset_files": ["a.csv"]}, 1),
        ("CSVDataset", {"dataset_files": list("abcde")}, 4),
        ("AGNewsDataset", {"usage": "test"}, 1),
        ("YelpReviewDataset", {"usage": "all"}, 2),
        ("SST2Dataset", {"usage": "dev"}, 1),
        ("TextFileDataset", {"dataset_files": ["a.txt"]}, 4),
    ],
)
def test_the_csv_reader_has_a_worker_for_each_file_at_most(kind, keys, workers):
    assert Compiled(stream(kind, num_parallel_workers=4, **keys))[kind]["workers"] == workers


def renamed(child, old, new):
    return node("Rename", child, input_columns=[old], output_columns=[new])


def test_a_bucket_batch_needs_its_columns_if_the_file_has_them():
    source = renamed(images(), "image", "x")
    assert Compiled(node("BucketBatchByLength", source)).error is None
    assert Compiled(node("BucketBatchByLength", source, bucket_columns=["x"])).error is None
    result = Compiled(node("BucketBatchByLength", source, bucket_columns=["image"]))
    assert result.error == ("bucket_missing_column", "BucketBatchByLength")


@pytest.mark.parametrize(
    ("below", "ending"),
    [
        (node("Zip", stream("TextFileDataset"), images()), "columns 'text', 'image', 'label'."),
        (mapped(node("Zip", stream("TextFileDataset"), images()), "Resize", on=[], to=["a"]), "'a', 'image', 'label'."),
        (mapped(images(), "Resize", on=["label"], to=["a", "b"]), "columns 'a', 'b', 'image'."),
        (node("Zip", renamed(stream(), "z", "a"), images()), "gone after Rename."),
        (node("Zip", renamed(stream(), "z", "a"), stream()), None),
    ],
)
def test_columns_are_followed_in_their_order(below, ending):
    error = Compiled(mapped(below, "Resize", on=["z"])).trace.error
    assert error.message.endswith(ending) if ending else error is None
