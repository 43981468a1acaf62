"""Colours and fonts, for the painter and the widgets alike."""

import tomllib
from functools import cache
from string import Template

from PySide6.QtGui import QColor, QFont, QPalette

from passlens.ir import Change, Outcome
from passlens.picture import metrics
from passlens.picture.hints import Family
from passlens.picture.scene import FALLBACK_TINT
from passlens_resources import THEMES

FONT_FAMILY = "Roboto"
MARKS = {Change.ADDED: "+", Change.REMOVED: "−", Change.CHANGED: "~"}

_CHANGE_COLOURS = {Change.ADDED: "added", Change.REMOVED: "removed", Change.NONE: "edge"}
_OUTCOME_COLOURS = {
    Outcome.ERROR: "error",
    Outcome.FAILED: "error",
    Outcome.WARNING: "warning",
    Outcome.NOT_CHECKED: "warning",
    Outcome.PASSED: "added",
}


def blend(under: QColor, over: QColor, share: float) -> QColor:
    channels = zip((under.red(), under.green(), under.blue()), (over.red(), over.green(), over.blue()), strict=True)
    red, green, blue = (round(low + (high - low) * share) for low, high in channels)
    return QColor(red, green, blue)


class Theme:
    def __init__(self, name: str) -> None:
        table = tomllib.loads((THEMES / f"{name}.toml").read_text(encoding="utf-8"))
        self.name = name
        self.is_dark: bool = table["is_dark"]
        self._colours = {key: QColor(value) for key, value in table["colours"].items()}
        self._families = {Family(key): QColor(value) for key, value in table["families"].items()}
        self._tints = [QColor(value) for value in table["tints"]]

    def __getitem__(self, key: str) -> QColor:
        return self._colours[key]

    def family(self, family: Family) -> QColor:
        return self._families[family]

    def change(self, change: Change) -> QColor:
        return self[_CHANGE_COLOURS.get(change, "changed")]

    def outcome(self, outcome: Outcome) -> QColor:
        return self[_OUTCOME_COLOURS.get(outcome, "muted")]

    def tint(self, tint: int) -> QColor:
        return self["faint"] if tint == FALLBACK_TINT else self._tints[tint % len(self._tints)]

    def style_sheet(self) -> str:
        template = Template((THEMES / "widgets.qss").read_text(encoding="utf-8"))
        colours = {key: colour.name() for key, colour in self._colours.items()}
        images = {key: (THEMES / f"{key}-{self.name}.svg").as_posix() for key in ("check", "up", "down")}
        return template.substitute(colours | images)

    def palette(self) -> QPalette:
        palette = QPalette(self["panel"], self["window"])
        role = QPalette.ColorRole
        for key, roles in {
            "text": (role.WindowText, role.Text, role.ButtonText, role.HighlightedText, role.ToolTipText),
            "panel": (role.Base, role.Button, role.ToolTipBase),
            "chosen": (role.Highlight,),
            "accent": (role.Accent, role.Link),
            "muted": (role.PlaceholderText,),
        }.items():
            for each in roles:
                palette.setColor(each, self[key])
        for each in (role.WindowText, role.Text, role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, each, self["faint"])
        return palette


@cache
def theme_named(name: str) -> Theme:
    return Theme(name)


@cache
def scene_font(font: metrics.Font) -> QFont:
    """Unhinted, so that text is as wide at every zoom as the layout measured it."""
    result = QFont(FONT_FAMILY)
    result.setPixelSize(font.size)
    result.setWeight(QFont.Weight.Medium if font.weight == "medium" else QFont.Weight.Normal)
    result.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    result.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    result.setKerning(False)
    return result
