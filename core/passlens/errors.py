"""The one exception that stands for bad input, and help with wording it."""

from collections.abc import Iterable


class InputError(Exception):
    """A file, option or setting cannot be used. The message is complete, and is shown as it is."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a misspelt name that suggests the nearest known one."""
    import difflib

    names = sorted(set(known))
    nearest = difflib.get_close_matches(name, names, n=1, cutoff=0.5)
    if nearest:
        hint = f"Did you mean '{nearest[0]}'?"
    elif names:
        hint = f"Choose from: {', '.join(names[:12])}{', …' if len(names) > 12 else '.'}"
    else:
        hint = "There are none."
    return InputError(f"Unknown {what} '{name}'. {hint}")
