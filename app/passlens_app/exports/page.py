"""The parts of an HTML page. It is built as a tree, so no name can become markup."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, tostring

from passlens.picture.sheets import legend
from passlens.picture.sheets.composing import bare_sheet, key_sheet, times
from passlens.picture.sheets.sheet import Figure, Phrase, Sheet
from passlens_app.exports.svg import FONT_RULE, svg_element, writable
from passlens_app.theme import Theme, theme_named
from passlens_resources import ROOT

Content = Element | str | None
INKS = ("text", "muted", "accent", "added", "removed", "changed", "error", "warning", "note")
SMALLEST_PICTURE = 0.6
"""As a share of its size. On a narrower screen it scrolls."""

_SURFACES = ("panel", "canvas", "border", "on_mark")
_PAINTS = ("fill", "stroke")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def tag(name: str, *contents: Content, style: str = "", **attributes: str) -> Element:
    """`style` is the names of its classes."""
    element = Element(name, {"class": style, **attributes} if style else attributes)
    for content in contents:
        if isinstance(content, Element):
            element.append(content)
        elif content and len(element):
            element[-1].tail = (element[-1].tail or "") + writable(content)
        elif content:
            element.text = (element.text or "") + writable(content)
    return element


def inked(name: str, phrases: Iterable[Phrase]) -> list[Element]:
    return [tag(name, text, style=f"ink-{ink}") for text, ink in phrases]


def table(columns: dict[str, str], rows: Iterable[Sequence[Content]], style: str = "") -> Element:
    """`columns` has the heading and the style of each."""
    head = tag("tr", *(tag("th", heading, style=kind) for heading, kind in columns.items()))
    body = (
        tag("tr", *(tag("td", cell, style=kind) for cell, kind in zip(row, columns.values(), strict=True)))
        for row in rows
    )
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body), style=style), style="wide")


def folded(summary: Sequence[Content], *contents: Content) -> Element:
    return tag("details", tag("summary", *summary), *contents)


class Page:
    """Its pictures follow the reader's choice of light or dark: each pair of colours becomes a class."""

    def __init__(self) -> None:
        self._themes = theme_named("light"), theme_named("dark")
        self._classes: dict[tuple[str, ...], str] = {}

    def figures(self, figures: Sequence[Figure]) -> Element:
        return tag("div", *map(self._figure, figures), style="figures")

    def _figure(self, figure: Figure) -> Element:
        count = tag("span", times(figure.count), style="times") if figure.count > 1 else None
        caption = tag("figcaption", tag("b", count, figure.heading), *inked("p", figure.remarks))
        element = tag("figure", caption if figure.heading else None)
        if figure.panes:
            sheet = bare_sheet(figure)
            picture = self._picture(sheet)
            picture.set("style", f"max-width:{sheet.width}px;min-width:{round(sheet.width * SMALLEST_PICTURE)}px")
            element.append(tag("div", picture, style="picture"))
            element.set("style", f"flex-basis:{sheet.width + 2}px")
        return element

    def legend(self, figures: Sequence[Figure]) -> list[Element]:
        return [
            tag("div", *(tag("span", self._picture(key_sheet(sample)), text) for sample, text in keys), style="legend")
            for keys in legend.keys(figures)
        ]

    def _picture(self, sheet: Sheet) -> Element:
        light, dark = (svg_element(sheet, theme) for theme in self._themes)
        del light.attrib["xmlns"]
        for element, twin in zip(light.iter(), dark.iter(), strict=True):
            if "fill" in element.attrib:
                paints = (
                    ";".join(f"{paint}:{each.attrib.pop(paint)}" for paint in _PAINTS if paint in each.attrib)
                    for each in (element, twin)
                )
                element.set("class", self._classes.setdefault(tuple(paints), f"p{len(self._classes)}"))
        return light

    def _colours(self, theme: Theme) -> str:
        variables = ";".join(f"--{name}:{theme[name].name()}" for name in (*INKS, *_SURFACES))
        side = self._themes.index(theme)
        return f":root{{{variables}}}" + "".join(f".{name}{{{both[side]}}}" for both, name in self._classes.items())

    def text(self, title: str, body: Iterable[Content]) -> str:
        content = tag("body", *body)
        light, dark = map(self._colours, self._themes)
        styles = [
            (ROOT / "report" / "style.css").read_text(encoding="utf-8"),
            *(f".ink-{ink}{{color:var(--{ink})}}" for ink in INKS),
            FONT_RULE,
            light,
            f"@media (prefers-color-scheme: dark){{{dark}}}",
        ]
        head = tag(
            "head",
            Element("meta", charset="utf-8"),
            Element("meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY}),
            Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", title),
            tag("style", "\n".join(styles)),
        )
        return f"<!DOCTYPE html>\n{tostring(tag('html', head, content, lang='en'), 'unicode', method='html')}\n"
