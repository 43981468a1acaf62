"""Sheets as SVG.

Qt's own generator repeats the painter's whole state for every shape, lets characters through that XML forbids, and
cannot tell a viewer how wide a text must be. So the painter's calls are taken down here instead.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import cast
from xml.etree.ElementTree import Element, SubElement, tostring

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPainterPath, QPen, QPolygonF

from passlens.picture.metrics import Font, text_width
from passlens.picture.sheets.sheet import Sheet
from passlens_app.exports.drawing import draw_sheet
from passlens_app.theme import FONT_FAMILY, Theme

COMMON_FONT = "Arial"
"""About as wide as ours. It is for simple viewers, which read no list of fonts."""
FONT_RULE = f"@supports (fill:red){{text{{font-family:{FONT_FAMILY},{COMMON_FONT},'Liberation Sans',sans-serif}}}}"

_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_UNMEASURED = re.compile("[\u0530-\u1dff\ufb00-\ufeff]")
"""Scripts whose width the layout only guesses, and whose letters may join."""
_CAPS = {Qt.PenCapStyle.RoundCap: "round", Qt.PenCapStyle.SquareCap: "square"}
_COMMANDS = {
    QPainterPath.ElementType.MoveToElement: "M",
    QPainterPath.ElementType.LineToElement: "L",
    QPainterPath.ElementType.CurveToElement: "C",
    QPainterPath.ElementType.CurveToDataElement: " ",
}


def writable(text: str) -> str:
    """With a mark in the place of each character that XML and HTML cannot hold."""
    return _UNWRITABLE.sub("\ufffd", text)


def svg_element(sheet: Sheet, theme: Theme) -> Element:
    size = {"width": str(sheet.width), "height": str(sheet.height), "viewBox": f"0 0 {sheet.width} {sheet.height}"}
    root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", **size, "role": "img", "font-family": COMMON_FONT})
    root.set("text-rendering", "geometricPrecision")
    SubElement(root, "title").text = writable(sheet.title)
    draw_sheet(cast(QPainter, _Recorder(root)), sheet, theme)
    return root


def svg_bytes(sheet: Sheet, theme: Theme) -> bytes:
    root = svg_element(sheet, theme)
    style = Element("style")
    style.text = FONT_RULE
    root.insert(1, style)
    for element in root.iterfind(".//*"):
        element.tail = "\n"
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'.encode()


@lru_cache(maxsize=1 << 14)
def _number(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}".rstrip("0").removesuffix(".")


def _geometry(rect: QRectF) -> dict[str, str]:
    return dict(zip(("x", "y", "width", "height"), map(_number, cast(tuple[float, ...], rect.getRect())), strict=True))


def _points(points: Iterable[QPointF]) -> str:
    return " ".join(f"{_number(point.x())},{_number(point.y())}" for point in points)


def _stroke(pen: QPen | QColor | Qt.PenStyle) -> dict[str, str]:
    if isinstance(pen, Qt.PenStyle):
        return {}
    if isinstance(pen, QColor):
        return {"stroke": pen.name()}
    width, dashes = pen.widthF() or 1, pen.dashPattern()
    stroke = {"stroke": pen.color().name()}
    if width != 1:
        stroke["stroke-width"] = _number(width)
    if dashes:
        stroke["stroke-dasharray"] = " ".join(_number(dash * width) for dash in dashes)
    if (cap := _CAPS.get(pen.capStyle())) and (dashes or cap == "round"):
        stroke["stroke-linecap"] = cap
    if pen.joinStyle() is Qt.PenJoinStyle.RoundJoin:
        stroke["stroke-linejoin"] = "round"
    return stroke


class _Recorder:
    """Stands in for a QPainter, with those of its methods that drawing a sheet calls."""

    def __init__(self, root: Element) -> None:
        self._parent, self._saved = root, list[Element]()
        self._stroke: dict[str, str] = {}
        self._fill = "none"
        self._font = Font(12, "regular")

    def _add(self, tag: str, attributes: dict[str, str]) -> Element:
        return SubElement(self._parent, tag, attributes)

    def save(self) -> None:
        self._saved.append(self._parent)

    def restore(self) -> None:
        self._parent = self._saved.pop()

    def translate(self, dx: float, dy: float) -> None:
        self._parent = self._add("g", {"transform": f"translate({_number(dx)} {_number(dy)})"})

    def setClipRect(self, rect: QRectF) -> None:
        """A viewport clips, and needs no id that another picture on the same page might have."""
        geometry = _geometry(rect)
        self._parent = self._add("svg", {**geometry, "viewBox": " ".join(geometry.values())})

    def setRenderHint(self, hint: QPainter.RenderHint) -> None:
        """Viewers smooth all shapes anyway."""

    def setPen(self, pen: QPen | QColor | Qt.PenStyle) -> None:
        self._stroke = _stroke(pen)

    def setBrush(self, brush: QColor | Qt.BrushStyle) -> None:
        self._fill = brush.name() if isinstance(brush, QColor) else "none"

    def setFont(self, font: QFont) -> None:
        self._font = Font(font.pixelSize(), "medium" if font.weight() == QFont.Weight.Medium else "regular")

    def fillRect(self, rect: QRectF, colour: QColor) -> None:
        self._add("rect", {**_geometry(rect), "fill": colour.name()})

    def drawRoundedRect(self, rect: QRectF, x_radius: float, y_radius: float) -> None:
        corner = {"rx": _number(x_radius)} if x_radius else {}
        self._add("rect", {**_geometry(rect), **corner, "fill": self._fill, **self._stroke})

    def drawLine(self, start: QPointF, end: QPointF) -> None:
        self.drawPolyline([start, end])

    def drawPolyline(self, points: QPolygonF | list[QPointF]) -> None:
        corners = points.toList() if isinstance(points, QPolygonF) else points
        self._add("polyline", {"points": _points(corners), "fill": "none", **self._stroke})

    def drawPolygon(self, points: list[QPointF]) -> None:
        self._add("polygon", {"points": _points(points), "fill": self._fill, **self._stroke})

    def strokePath(self, path: QPainterPath, pen: QPen) -> None:
        parts = map(path.elementAt, range(path.elementCount()))
        outline = "".join(f"{_COMMANDS[part.type]}{_number(part.x)},{_number(part.y)}" for part in parts)
        self._add("path", {"d": outline, "fill": "none", **_stroke(pen)})

    def drawText(self, start: QPointF, text: str) -> None:
        if not text.strip():
            return
        font = self._font
        element = self._add("text", {"x": _number(start.x()), "y": _number(start.y()), "font-size": str(font.size)})
        element.text = writable(text)
        element.set("fill", self._stroke["stroke"])
        if font.weight == "medium":
            element.set("font-weight", "500")
        if text != " ".join(text.split()):
            element.set("xml:space", "preserve")
        if not _UNMEASURED.search(text):
            # So that it fits its card in whichever font the viewer has.
            element.set("textLength", _number(text_width(text, font)))
            element.set("lengthAdjust", "spacingAndGlyphs")
