"""Examples, target profiles and themes."""

from pathlib import Path

ROOT = Path(__file__).parent
EXAMPLES = ROOT / "examples"
"""Each example has a `NAME.example.toml`, which gives its question, its file and how to open it."""
THEMES = ROOT / "themes"
