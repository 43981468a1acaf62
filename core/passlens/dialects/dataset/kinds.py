"""The kinds of node, by their `op_type`."""

import enum

BATCH = "Batch"
BUCKET_BATCH = "BucketBatchByLength"
CONCAT = "Concat"
FILTER = "Filter"
MAP = "Map"
PROJECT = "Project"
RENAME = "Rename"
REPEAT = "Repeat"
SHUFFLE = "Shuffle"
SKIP = "Skip"
SYNC_WAIT = "SyncWait"
TAKE = "Take"
TRANSFER = "Transfer"
ZIP = "Zip"
VOCABULARY_BUILDERS = ("BuildVocab", "BuildSentencePieceVocab")

TOP = "Top"
EPOCH_CTRL = "EpochCtrl"
CACHE = "Cache"
CACHE_LOOKUP = "CacheLookup"
CACHE_MERGE = "CacheMerge"

CSV = "CSVDataset"
GENERATOR = "GeneratorDataset"
MIND_DATA = "MindDataDataset"
RANDOM = "RandomDataset"
TF_RECORD = "TFRecordDataset"

CACHE_NODES = (CACHE, CACHE_LOOKUP, CACHE_MERGE)
COUNTERS = (REPEAT, EPOCH_CTRL)
JOINS = (CONCAT, ZIP, CACHE_MERGE)
OPERATORS = frozenset(
    {BATCH, BUCKET_BATCH, FILTER, MAP, PROJECT, RENAME, SHUFFLE, SKIP, SYNC_WAIT, TAKE, TRANSFER, TOP, CACHE}
    | {*COUNTERS, *JOINS, *VOCABULARY_BUILDERS}
)
"""The kinds that read from other nodes."""


class Source(enum.Enum):
    MAPPABLE = "mappable"
    """A sampler picks its rows."""
    STREAM = "non-mappable"
    RANDOM = "random"
    GENERATOR = "generator"


def _named(kind: Source, names: str) -> dict[str, Source]:
    return {f"{name}Dataset": kind for name in names.split()}


SOURCES = {
    **_named(
        Source.STREAM,
        """AGNews AmazonReview CLUE CSV CoNLL2000 DBpedia EnWik9 IWSLT2016 IWSLT2017 Multi30k PennTreebank SQuAD SST2
        SogouNews TFRecord TextFile UDPOS USPS WikiText YahooAnswers YelpReview""",
    ),
    **_named(Source.MAPPABLE, "CelebA Cifar10 Cifar100 Coco ImageFolder IMDB Manifest MindData Mnist VOC"),
    **dict.fromkeys(("CoNLL2000Node", "UDPOSNode"), Source.STREAM),  # As MindSpore writes these two.
    RANDOM: Source.RANDOM,
    GENERATOR: Source.GENERATOR,
}
"""Any other source is mappable, unless it has a stream's keys and no sampler."""

SPLIT_CSV = frozenset(_named(Source.STREAM, "AGNews AmazonReview DBpedia SogouNews SST2 YahooAnswers YelpReview"))
"""The sources that the CSV reader serves: from one file, or from two if their `usage` is `all`."""

API_NAMES = {"MindDataset": MIND_DATA, "NumpySlicesDataset": GENERATOR, "PaddedDataset": GENERATOR}
"""MindSpore 1.0 wrote the names of its Python classes."""


def modern_name(op_type: str) -> str:
    operator = op_type.removesuffix("Dataset")
    return operator if operator in OPERATORS else API_NAMES.get(op_type, op_type)
