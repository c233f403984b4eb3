"""A report as one HTML file, with its charts drawn in SVG. All text is escaped here."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1rem 0 }
th, td { text-align: left; padding: .2rem 1rem .2rem 0; border-bottom: 1px solid #ddd }
td { white-space: pre-wrap; overflow-wrap: anywhere; vertical-align: top }
svg { width: 100%; font-size: 12px }
"""
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 620, 20, 240
BLUE, GREY = "#2457c5", "#b4b9c2"


def page(title: str, parts: Iterable[str]) -> str:
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    )
    head += f"<title>{escape(title)}</title><style>{_STYLE}</style>"
    return f'<!doctype html><html lang="en">{head}<h1>{escape(title)}</h1>{"".join(parts)}</html>\n'


def table(title: str, rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join([line("th", header), *(line("td", row) for row in rows)])
    return f"<h2>{escape(title)}</h2><table>{body}</table>"


@dataclass
class Chart:
    """Both axes start at 0."""

    title: str
    x_label: str
    y_label: str
    x_top: float
    y_top: float
    _marks: list[str] = field(default_factory=list)

    def line(self, points: Iterable[tuple[float, float]]) -> None:
        path = " ".join(f"{self._x(x)},{self._y(y)}" for x, y in points)
        self._marks.append(
            f'<polyline points="{path}" fill="none" stroke="{BLUE}" stroke-width="2"/>'
        )

    def dot(self, x: float, y: float) -> None:
        self._marks.append(f'<circle cx="{self._x(x)}" cy="{self._y(y)}" r="4" fill="{BLUE}"/>')

    def bar(self, left: float, right: float, low: float, high: float, colour: str) -> None:
        size = f'width="{self._x(right) - self._x(left) - 1:.1f}" '
        size += f'height="{self._y(low) - self._y(high):.1f}"'
        self._marks.append(
            f'<rect x="{self._x(left)}" y="{self._y(high)}" {size} fill="{colour}"/>'
        )

    def rule(self, x: float, label: str) -> None:
        at = self._x(x)
        self._marks.append(f'<path d="M{at} {_TOP}V{_BOTTOM}" stroke="#c33" stroke-dasharray="4"/>')
        self._marks.append(_text(at, _TOP - 6, label))

    def html(self) -> str:
        frame = [f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="#555"/>']
        frame += [_text(self._x(x), _BOTTOM + 16, f"{x:g}") for x in _ticks(self.x_top)]
        frame += [_text(_LEFT - 18, self._y(y) + 4, f"{y:g}") for y in _ticks(self.y_top)]
        frame.append(_text((_LEFT + _RIGHT) / 2, _BOTTOM + 36, self.x_label))
        frame.append(f'<g transform="rotate(-90)">{_text(-130, 14, self.y_label)}</g>')
        title, drawing = escape(self.title), "".join([*frame, *self._marks])
        opening = f'<svg viewBox="0 0 640 285" role="img" aria-label="{title}">'
        return f"<h2>{title}</h2>{opening}{drawing}</svg>"

    def _x(self, x: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * x / self.x_top, 1)

    def _y(self, y: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * y / self.y_top, 1)


def _text(x: float, y: float, text: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="middle">{escape(text)}</text>'


def _ticks(top: float) -> list[float]:
    unit = 10 ** math.floor(math.log10(top))
    step = next(unit * factor for factor in (0.2, 0.5, 1, 2) if top / (unit * factor) <= 6)
    step = max(step, 1) if top >= 2 else step
    return [round(step * number, 6) for number in range(int(top / step) + 1)]
