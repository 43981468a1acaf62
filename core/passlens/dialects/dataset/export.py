"""Exports a live MindSpore pipeline together with what `mindspore.dataset.serialize` leaves out."""

import importlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from passlens.dialects.dataset.model import RUN_SETTINGS
from passlens.files import write_text
from passlens.json_text import indented


def export_pipeline(
    dataset: Any, path: str | os.PathLike[str] | None = None, *, num_epochs: int = -1
) -> dict[str, Any]:
    """The pipeline as Passlens reads it, also written to `path` if one is given.

    Call it where the iterator would be made, so that MindSpore's settings are those of the run.
    """
    api = importlib.import_module("mindspore.dataset")
    with _operations_kept_intact(dataset):
        document: dict[str, Any] = api.serialize(dataset)
    pending = [(dataset, document)]
    while pending:
        live, data = pending.pop()
        if getattr(live, "has_batch_sampler", False) and data["children"]:
            # MindSpore puts a Batch of its own above such a generator.
            data["batch_size_function"] = True
            [data] = data["children"]
        for key, value in _facts(api, live).items():
            data.setdefault(key, value)
        pending += zip(live.children, data["children"], strict=True)
    document[RUN_SETTINGS] = _run_settings(api.config, dataset, num_epochs)
    if path is not None:
        write_text(Path(path), indented(document) + "\n")
    return document


@contextmanager
def _operations_kept_intact(dataset: Any) -> Iterator[None]:
    """`serialize` overwrites fields of Python transforms with their JSON, which breaks them for training."""
    saved = []
    pending = [dataset]
    while pending:
        each = pending.pop()
        fields = getattr(each, "__dict__", {})
        if "transforms" in fields or "output_type" in fields:
            saved.append((fields, dict(fields)))
        for key in ("children", "operations", "transforms"):
            pending += fields[key] if isinstance(fields.get(key), list) else ()
    try:
        yield
    finally:
        for fields, before in saved:
            fields.update(before)


def _facts(api: Any, live: Any) -> dict[str, Any]:
    facts = {
        "offload": getattr(live, "offload", None),
        "cache": True if live.cache else None,
        "total_rows": getattr(live, "total_rows", None),
        "schema_columns": None if live.children else _columns(api, live) or None,
        "batch_size_function": True if getattr(live, "batch_size_func", None) else None,
        "pad_info": list(getattr(live, "pad_info", None) or ()) or None,
    }
    if hasattr(live, "bucket_boundaries"):
        facts["bucket_columns"] = list(live.column_names)
    if isinstance(live, api.GeneratorDataset):
        facts["random_access"] = hasattr(live.source, "__getitem__")
    if isinstance(live, api.MindDataset) or facts.get("random_access"):
        facts["sampler"] = _sampler(api, live.sampler)
    return {key: value for key, value in facts.items() if value is not None}


def _columns(api: Any, source: Any) -> list[str]:
    if listed := getattr(source, "columns_list", None) or getattr(source, "column_names", None):
        return list(listed)
    if not (schema := getattr(source, "schema", None)):
        return []
    columns = json.loads((schema if isinstance(schema, api.Schema) else api.Schema(schema)).to_json())["columns"]
    return [column["name"] for column in columns]


def _sampler(api: Any, sampler: Any) -> dict[str, Any] | None:
    if sampler is None:
        return None
    keys = ("num_samples", "start_index", "num_shards", "shard_id", "replacement")
    found = {key: value for key in keys if isinstance(value := getattr(sampler, key, None), int)}
    return found if isinstance(sampler, api.Sampler) else {"sampler_name": type(sampler).__name__, **found}


def _run_settings(config: Any, dataset: Any, num_epochs: int) -> dict[str, Any]:
    settings = {
        "num_epochs": num_epochs,
        "auto_offload": config.get_auto_offload(),
        "optimize": os.environ.get("OPTIMIZE") == "true",
        "auto_num_workers": config.get_auto_num_workers(),
        "cpu_threads": os.cpu_count() or 1,
        "num_parallel_workers": config.get_num_parallel_workers(),
        "fast_recovery": config.get_fast_recovery(),
        "mode": "debug" if config.get_debug_mode() else "iterator",
    }
    if step := dataset.get_init_step():
        settings |= {"init_step": step, "dataset_size": dataset.get_dataset_size()}
    return settings
