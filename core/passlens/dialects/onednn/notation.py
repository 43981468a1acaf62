"""oneDNN's variety of JSON, in which infinity is a bare `inf`."""

import json
import re
from pathlib import Path
from typing import Any

from passlens.files import read_text
from passlens.schema import parse_json

_STRING = r'"(?:[^"\\\n]|\\.)*"'


def _respelt(text: str, words: dict[str, str]) -> str:
    """With some words replaced where they stand outside strings."""
    bare = f"(?:{'|'.join(words)})(?=\\s*[,\\]}}])"
    if not re.search(bare, text):
        return text
    return re.sub(f"{_STRING}|{bare}", lambda found: words.get(found[0], found[0]), text)


def load(path: Path) -> Any:
    text = _respelt(read_text(path), {"inf": "Infinity", "-nan": "NaN", "nan": "NaN"})
    return parse_json(text, path, allows_repeats=True)


def dump(document: dict[str, Any]) -> str:
    """One field to a line, and one op to a line."""

    def field(key: str, value: Any) -> str:
        if key == "graph" and value:
            return '  "graph": [\n    ' + ",\n    ".join(map(encode, value)) + "\n  ]"
        return f"  {encode(key)}: {encode(value)}"

    encode = json.JSONEncoder(ensure_ascii=False).encode
    text = "{\n" + ",\n".join(field(key, value) for key, value in document.items()) + "\n}\n"
    return _respelt(text, {"Infinity": "inf", "NaN": "nan"})
