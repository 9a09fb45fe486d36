"""A line chart as SVG."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_LEFT, _TOP, _WIDTH, _HEIGHT = 60, 12, 720, 320


@dataclass(frozen=True)
class Line:
    name: str
    values: np.ndarray
    colour: Sequence[float]
    dashed: bool = False


def line_chart(x: np.ndarray, lines: Sequence[Line], x_title: str, y_title: str) -> str:
    """Both axes start at zero. The legend names the solid lines."""
    y_ticks = _ticks(max((float(line.values.max()) for line in lines), default=1), cover=True)
    across, up, bottom = _WIDTH / x[-1], _HEIGHT / y_ticks[-1], _TOP + _HEIGHT
    parts = []
    for tick in _ticks(float(x[-1]), cover=False):
        parts.append(f'<path d="M{_LEFT + tick * across:.1f} {_TOP}v{_HEIGHT}" stroke="#e2e6ec"/>')
        parts.append(_text(_LEFT + tick * across, bottom + 18, f"{tick:g}", "middle"))
    for tick in y_ticks:
        parts.append(f'<path d="M{_LEFT} {bottom - tick * up:.1f}h{_WIDTH}" stroke="#e2e6ec"/>')
        parts.append(_text(_LEFT - 6, bottom - tick * up + 4, f"{tick:g}", "end"))
    parts.append(_text(_LEFT + _WIDTH / 2, bottom + 38, x_title, "middle"))
    parts.append(f'<g transform="rotate(-90)">{_text(-_TOP - _HEIGHT / 2, 16, y_title, "middle")}</g>')
    legend = _TOP
    for line in lines:
        stroke = 'stroke="rgb({:.0f},{:.0f},{:.0f})"'.format(*(230 * band for band in line.colour))
        points = " ".join(
            f"{_LEFT + a * across:.1f},{bottom - b * up:.1f}" for a, b in zip(x, line.values, strict=True)
        )
        style = 'stroke-width="3" stroke-dasharray="5 5"' if line.dashed else 'stroke-width="1.3"'
        parts.append(f'<polyline points="{points}" fill="none" {stroke} {style}/>')
        if not line.dashed:
            legend += 19
            parts.append(f'<path d="M{_LEFT + _WIDTH + 16} {legend - 4}h22" {stroke} stroke-width="3"/>')
            parts.append(_text(_LEFT + _WIDTH + 44, legend, line.name, "start"))
    height = max(bottom + 48, legend + 10)
    return f'<svg viewBox="0 0 1060 {height}" width="1060" font-size="13" role="img">{"".join(parts)}</svg>'


def _ticks(top: float, cover: bool) -> np.ndarray:
    top = max(top, 1e-6)
    step = min(size for size in 10 ** np.floor(np.log10(top / 8)) * np.array([1, 2, 5, 10]) if top / size <= 8)
    return step * np.arange((np.ceil(top / step - 1e-6) if cover else np.floor(top / step)) + 1)


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{html.escape(text)}</text>'
