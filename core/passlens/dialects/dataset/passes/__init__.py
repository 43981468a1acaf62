"""MindSpore's passes, in its order."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from passlens.dialects.dataset import settings
from passlens.dialects.dataset.model import DIALECT_NAME, file_of
from passlens.dialects.dataset.passes import (
    cache_transform,
    cache_validation,
    counting,
    input_validation,
    launching,
    offload,
    preparing,
    resuming,
    rewrites,
)
from passlens.ir import Module
from passlens.passes import Pass, PassContext, Registry, Setting, Settings

BUILD = "build"
OFFLOAD_MODEL = "offload-model"

_ALL_MODES = ("iterator", "getter", "debug")
_NOT_DEBUG = ("iterator", "getter")
_ITERATOR = ("iterator",)
_DEBUG = ("debug",)


@dataclass(frozen=True)
class _Entry:
    name: str
    run: Callable[[PassContext], None]
    summary: str
    modes: tuple[str, ...] = _ALL_MODES
    needs: Setting[Any] | None = None
    """A setting that must be on, or above 0."""
    uses: tuple[Setting[Any], ...] = ()
    unless: Setting[Any] | None = None
    """A setting that must be off, or 0."""


def _parsing(name: str, modes: tuple[str, ...], when: str = "") -> _Entry:
    summary = f"Moves the parsing of TFRecord records into a map.{when}"
    return _Entry(
        name, rewrites.insert_parsing_maps, summary, modes, uses=(settings.RELEASE, settings.NUM_PARALLEL_WORKERS)
    )


_SECTIONS: Mapping[str, tuple[_Entry, ...]] = {
    "Pre passes": (
        _Entry(
            "debug-hooks",
            preparing.insert_debug_hooks,
            "In debug mode, puts a hook around each operation of a map.",
            _DEBUG,
            uses=(settings.MODE,),
        ),
        _Entry("deep-copy", preparing.deep_copy, "Copies the pipeline and puts Top above it."),
        _Entry(
            "node-offload",
            offload.offload_maps,
            "Moves maps, or their tails, to the device.",
            uses=(settings.AUTO_OFFLOAD,),
        ),
        _Entry("input-validation", input_validation.validate_input, "Checks each node's parameters."),
        _Entry(
            "cache-validation", cache_validation.validate_caches, "Checks what comes before each cache.", _NOT_DEBUG
        ),
        _parsing("debug-insert-map", _DEBUG, " Debug mode does so before it drops idle nodes."),
        _Entry("node-removal", rewrites.remove_idle_nodes, "Drops repeat(1), skip(0) and take(-1)."),
        _parsing("insert-map", _NOT_DEBUG),
        _Entry(
            "add-skip",
            resuming.add_skip,
            "When init_step is above 0, skips the steps that are done.",
            _ITERATOR,
            settings.INIT_STEP,
            (settings.DATASET_SIZE, settings.FAST_RECOVERY),
        ),
        _Entry(
            "skip-pushdown",
            resuming.push_skip_down,
            "When init_step is above 0, moves that skip towards the source.",
            _ITERATOR,
            settings.INIT_STEP,
            (settings.FAST_RECOVERY,),
        ),
        _Entry(
            "epoch-ctrl",
            rewrites.control_epochs,
            "Adds the node that restarts the pipeline for each epoch.",
            ("iterator", "debug"),
            uses=(settings.NUM_EPOCHS,),
        ),
        _Entry(
            "getter",
            preparing.clear_callbacks,
            "In getter mode, clears the callbacks of maps.",
            ("getter",),
            uses=(settings.MODE,),
        ),
        _Entry("debug-mode", preparing.drop_caches, "In debug mode, drops every cache.", _DEBUG, uses=(settings.MODE,)),
        _Entry(
            "cache-transform",
            cache_transform.transform_caches,
            "Turns each cache into the nodes that serve it.",
            _NOT_DEBUG,
        ),
    ),
    "Optional passes": (
        _Entry(
            "tensor-op-fusion",
            rewrites.fuse_operations,
            "When optimize is on, fuses Decode with RandomResizedCrop.",
            _NOT_DEBUG,
            settings.OPTIMIZE,
        ),
    ),
    "Post passes": (
        _Entry(
            "auto-worker",
            counting.choose_workers,
            "When auto_num_workers is on, shares the threads among the nodes. Not when resuming.",
            _ITERATOR,
            settings.AUTO_NUM_WORKERS,
            (settings.CPU_THREADS,),
            unless=settings.INIT_STEP,
        ),
        _Entry(
            "generator-node",
            counting.link_generators,
            "Links generators to the nodes that restart them for ever.",
            _NOT_DEBUG,
        ),
        _Entry("repeat", counting.count_repeats, "Counts how often each node goes through its data."),
    ),
    "Launch": (
        _Entry(BUILD, launching.build, "Makes the host's operators, which can still refuse a cache or a column."),
        _Entry(OFFLOAD_MODEL, launching.build_device_model, "Makes the device's model of the offloaded maps."),
    ),
}
_ENTRIES = {entry.name: entry for entries in _SECTIONS.values() for entry in entries}


def make_registry(module: Module) -> Registry:
    own = file_of(module).settings

    def accepts(definition: Pass, priority: float, values: Settings) -> bool:
        entry = _ENTRIES.get(definition.name)
        if entry is None:
            return True
        if settings.RELEASE in entry.uses and values[own[settings.RELEASE.key]] != settings.RELEASE.default:
            return False
        if entry.unless and values[own[entry.unless.key]]:
            return False
        return values[own[settings.MODE.key]] in entry.modes and (not entry.needs or bool(values[own[entry.needs.key]]))

    facts = Pass(
        "unserialized",
        "Sets the flags, caches and other facts that the file does not record.",
        preparing.apply_facts,
        priority=1001,
        automatic=lambda values: bool(values[own[settings.UNSERIALIZED.key]]),
    )
    passes = [
        Pass(
            entry.name,
            entry.summary,
            entry.run,
            section=(section,),
            settings=tuple(own[setting.key] for setting in (entry.needs, *entry.uses, entry.unless) if setting),
        )
        for section, entries in _SECTIONS.items()
        for entry in entries
    ]
    return Registry(DIALECT_NAME, [facts, *passes], settings=own.values(), accepts=accepts)
