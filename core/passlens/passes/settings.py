"""Typed, named values that steer passes."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
import msgspec.inspect

from passlens.errors import InputError, unknown_name

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Setting(Generic[T]):
    key: str
    """`PASS.OPTION` for a setting of one pass; a bare word for one that several share."""
    kind: Any
    """A type that msgspec can check, such as `bool`, `Literal["a", "b"]` or `Annotated[int, Meta(ge=0)]`."""
    default: T
    help: str

    def check(self, given: object) -> T:
        """The typed value of what a config holds, or of text typed by the user: JSON, or else a bare word."""
        readings = [given]
        if isinstance(given, str):
            readings.append([word.strip() for word in given.split(",") if word.strip()])
            with suppress(msgspec.DecodeError):
                readings.insert(0, msgspec.json.decode(given))
        problems = []
        for reading in readings:
            try:
                value: T = msgspec.convert(reading, self.kind, strict=False)
            except msgspec.ValidationError as error:
                problems.append(error)
            else:
                return value
        choices = f" Choose from: {', '.join(self.choices)}." if self.choices else ""
        raise InputError(f"Setting '{self.key}' cannot be {given!r}: {problems[0]}.{choices}")

    @property
    def choices(self) -> tuple[str, ...]:
        info = msgspec.inspect.type_info(self.kind)
        return tuple(map(str, info.values)) if isinstance(info, msgspec.inspect.LiteralType) else ()


class Settings:
    """The checked values of one run."""

    def __init__(self, known: Iterable[Setting[Any]], given: Mapping[str, object]) -> None:
        by_key = {setting.key: setting for setting in known}
        for key in given:
            if key not in by_key:
                raise unknown_name("setting", key, by_key)
        self._values = {key: by_key[key].check(value) for key, value in given.items()}

    def __getitem__(self, setting: Setting[T]) -> T:
        value: T = self._values.get(setting.key, setting.default)
        return value

    def plain(self) -> dict[str, Any]:
        """The values that were given, as JSON holds them."""
        return {key: msgspec.json.decode(msgspec.json.encode(value)) for key, value in self._values.items()}
