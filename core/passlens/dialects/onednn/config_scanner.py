"""Reads a `dnnl_graph_passes.json` as oneDNN does.

The library's reader is no JSON parser. It checks nothing, and where it meets what it does not expect it goes on out of
step. What it has collected by then decides what runs, so that is reproduced here, and the first slip is noted.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

_SPACE = re.compile(r"[ \t\n\v\f\r]*")
_STRING_REST = re.compile(r'((?:[^"\\\r\n]|\\[rnt"\\])*)"')
_FLOAT = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_INTEGER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
_WORD = re.compile(r"[^\s,\]}]{0,20}")
LARGEST_FLOAT = 3.4028235e38


@dataclass
class Entry:
    line: int
    name: str = ""
    priority: float | None = None
    enabled: bool = True


@dataclass
class Scan:
    fields: set[str] = field(default_factory=set)
    """The top-level fields that were reached."""
    hash: str = ""
    entries: list[Entry] = field(default_factory=list)
    slip: str = ""
    """Where and why the reader first lost its way."""
    throws: bool = False


class _ThrownError(Exception):
    pass


class _Scanner:
    def __init__(self, text: str) -> None:
        self.scan = Scan()
        self._text, self._at = text, 0
        self._counts: list[int] = []
        self._key = ""

    def run(self) -> None:
        def read_hash() -> None:
            self.scan.hash = self._string() or ""

        try:
            self.scan.fields = self._object({"version": self._string, "hash": read_hash, "passes": self._entries})
        except _ThrownError:
            self.scan.throws = True

    @property
    def _line(self) -> int:
        return self._text.count("\n", 0, self._at) + 1

    def _slip(self, cause: str) -> None:
        self.scan.slip = self.scan.slip or f"line {self._line}, where {cause}"

    def _peek(self) -> str:
        space = _SPACE.match(self._text, self._at)
        self._at = space.end() if space else self._at
        return self._text[self._at : self._at + 1]

    def _take(self, expected: str) -> bool:
        """Uses up one character, whichever it is."""
        if (found := self._peek()) != expected:
            self._slip(f"it expects {expected} and finds {found or 'the end of the file'}")
        self._at += len(found)
        return found == expected

    def _has_item(self, closer: str) -> bool:
        if not self._counts:
            return False
        if self._peek() == closer or (self._counts[-1] and not self._peek()):
            self._take(closer)
            self._counts.pop()
            return False
        if self._counts[-1] and not self._take(","):
            return False
        self._counts[-1] += 1
        return True

    def _string(self) -> str | None:
        if not self._take('"'):
            return None
        if not (rest := _STRING_REST.match(self._text, self._at)):
            self._slip("a string does not end, or has an escape that it does not know")
            raise _ThrownError
        self._at = rest.end()
        return rest[1]

    def _number(self, form: re.Pattern[str], wanted: str, is_valid: Callable[[float], bool]) -> float:
        self._peek()
        found = form.match(self._text, self._at)
        if found and is_valid(value := float(found[0])):
            self._at = found.end()
            return value
        word = _WORD.match(self._text, self._at)
        self._slip(f'"{self._key}" is {word and word[0]}, and must be {wanted}')
        self._text = self._text[: self._at]  # A C++ stream that has failed gives nothing more.
        return max(-LARGEST_FLOAT, min(LARGEST_FLOAT, float(found[0]))) if found else 0

    def _object(self, readers: Mapping[str, Callable[[], object]]) -> set[str]:
        if self._take("{"):
            self._counts.append(0)
        seen, key = set(), ""
        while self._has_item("}"):
            key = self._key = key if (read := self._string()) is None else read
            if not self._take(":"):
                break
            if key in readers:
                readers[key]()
                seen.add(key)
            else:
                self._slip(f'it meets the unknown field "{key}"')
        return seen

    def _entries(self) -> None:
        self.scan.entries = []
        if self._take("["):
            self._counts.append(0)
        while self._has_item("]"):
            self.scan.entries.append(self._entry())

    def _entry(self) -> Entry:
        def name() -> None:
            entry.name = self._string() or entry.name

        def priority() -> None:
            entry.priority = self._number(_FLOAT, "a number", lambda value: abs(value) <= LARGEST_FLOAT)

        def enable() -> None:
            entry.enabled = bool(self._number(_INTEGER, "1 or 0", lambda value: value in (0, 1)))

        self._peek()
        entry = Entry(self._line)
        ignored = dict.fromkeys(("pass_backend", "kind"), self._string)
        self._object({"pass_name": name, "priority": priority, "enable": enable, **ignored})
        return entry


def scan_config(text: str) -> Scan:
    scanner = _Scanner(text)
    scanner.run()
    return scanner.scan
