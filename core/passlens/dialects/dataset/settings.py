"""The settings of a run, and the facts about nodes that `serialize` leaves out."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType

from passlens.dialects.dataset.model import file_of
from passlens.errors import unknown_name
from passlens.passes import PassContext, Setting

T = TypeVar("T")
Natural = Annotated[int, Meta(ge=0)]

MOST_DEFAULT_WORKERS = 8


class Facts(Struct, frozen=True, forbid_unknown_fields=True):
    """Keys to set on one node."""

    path: tuple[Natural, ...]
    offload: bool | UnsetType | None = UNSET
    cache: bool | dict[str, Any] | UnsetType | None = UNSET
    total_rows: Natural | UnsetType = UNSET
    schema_columns: list[str] | UnsetType = UNSET
    random_access: bool | UnsetType = UNSET
    batch_size_function: bool | UnsetType = UNSET
    pad_info: list[str] | UnsetType = UNSET
    bucket_columns: list[str] | UnsetType = UNSET

    def keys(self) -> dict[str, Any]:
        return {key: value for key in FACT_KEYS if (value := getattr(self, key)) is not UNSET}


FACT_KEYS = Facts.__struct_fields__[1:]

NUM_EPOCHS: Setting[int] = Setting("num_epochs", int, -1, "The epochs that the iterator is made for; -1 is for ever.")
AUTO_OFFLOAD = Setting("auto_offload", bool, False, "Offload every map whose flag is unset (set_auto_offload).")
OPTIMIZE = Setting("optimize", bool, False, "Fuse operations (the environment variable OPTIMIZE=true).")
AUTO_NUM_WORKERS = Setting("auto_num_workers", bool, False, "Let MindSpore choose the workers (set_auto_num_workers).")
CPU_THREADS: Setting[int] = Setting(
    "cpu_threads", Annotated[int, Meta(ge=1)], 2, "The training machine's threads. If unset, the file's most workers."
)
NUM_PARALLEL_WORKERS: Setting[int] = Setting(
    "num_parallel_workers", Natural, 0, "The default workers (set_num_parallel_workers); 0 is one a thread, up to 8."
)
INIT_STEP: Setting[int] = Setting("init_step", Natural, 0, "The step that training resumes from.")
DATASET_SIZE: Setting[int] = Setting("dataset_size", int, -1, "The steps in an epoch, needed for resuming.")
FAST_RECOVERY = Setting("fast_recovery", bool, True, "Resume without replaying earlier epochs (set_fast_recovery).")
MODE: Setting[str] = Setting(
    "mode",
    Literal["iterator", "getter", "debug"],
    "iterator",
    "Compile for reading, for a size or shape query, or in debug mode (set_debug_mode).",
)
RELEASE: Setting[str] = Setting(
    "release",
    Literal["v2.10", "v2.0"],
    "v2.10",
    "The MindSpore to follow: 2.0 has no insert-map. A file in an older spelling follows 2.0.",
)
UNSERIALIZED: Setting[tuple[Facts, ...]] = Setting(
    "unserialized", tuple[Facts, ...], (), 'Facts that the file lacks, such as [{"path": [0], "offload": true}].'
)

_ALL: tuple[Setting[Any], ...] = (
    *(NUM_EPOCHS, AUTO_OFFLOAD, OPTIMIZE, AUTO_NUM_WORKERS, CPU_THREADS, NUM_PARALLEL_WORKERS),
    *(INIT_STEP, DATASET_SIZE, FAST_RECOVERY, MODE, RELEASE, UNSERIALIZED),
)


def with_defaults(defaults: Mapping[str, Any]) -> dict[str, Setting[Any]]:
    """Every setting by its key, with the defaults that a file gives."""
    found = {setting.key: setting for setting in _ALL}
    for key, value in defaults.items():
        if key not in found:
            raise unknown_name("setting", key, found)
        found[key] = replace(found[key], default=found[key].check(value))
    return found


def value_of(context: PassContext, setting: Setting[T]) -> T:
    """The value in this run: the one that was set, or else the file's."""
    value: T = context.setting(file_of(context.module).settings[setting.key])
    return value


def default_workers(context: PassContext) -> int:
    return value_of(context, NUM_PARALLEL_WORKERS) or min(MOST_DEFAULT_WORKERS, value_of(context, CPU_THREADS))
