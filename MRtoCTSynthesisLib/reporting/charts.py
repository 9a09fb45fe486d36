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


def line_chart(x: np.ndarray, lines: Sequence[Line], x_title: str, y_title: str, from_zero: bool = True) -> str:
    """The legend names the solid lines. A line may end before `x` does."""
    values = np.concatenate([line.values for line in lines] or [np.ones(1)])
    y_ticks = _ticks(0 if from_zero else values.min(), values.max())
    x_ticks = [tick for tick in _ticks(0, x[-1]) if tick <= x[-1]] if from_zero else x
    left, bottom, parts = 0 if from_zero else x[0], _TOP + _HEIGHT, []

    def across(value: float) -> float:
        return float(_LEFT + _WIDTH * (value - left) / (x[-1] - left))

    def up(value: float) -> float:
        return float(bottom - _HEIGHT * (value - y_ticks[0]) / (y_ticks[-1] - y_ticks[0]))

    for tick in x_ticks:
        parts.append(f'<path d="M{across(tick):.1f} {_TOP}v{_HEIGHT}" stroke="#e2e6ec"/>')
        parts.append(_text(across(tick), bottom + 18, f"{tick:g}", "middle"))
    for tick in y_ticks:
        parts.append(f'<path d="M{_LEFT} {up(tick):.1f}h{_WIDTH}" stroke="#e2e6ec"/>')
        parts.append(_text(_LEFT - 6, up(tick) + 4, f"{tick:g}", "end"))
    parts.append(_text(_LEFT + _WIDTH / 2, bottom + 38, x_title, "middle"))
    parts.append(f'<g transform="rotate(-90)">{_text(-_TOP - _HEIGHT / 2, 16, y_title, "middle")}</g>')
    legend = _TOP
    for line in lines:
        stroke = 'stroke="rgb({:.0f},{:.0f},{:.0f})"'.format(*(230 * band for band in line.colour))
        points = " ".join(f"{across(a):.1f},{up(b):.1f}" for a, b in zip(x, line.values, strict=False))
        style = 'stroke-width="3" stroke-dasharray="5 5"' if line.dashed else 'stroke-width="1.3"'
        parts.append(f'<polyline points="{points}" fill="none" {stroke} {style}/>')
        if not line.dashed:
            legend += 19
            parts.append(f'<path d="M{_LEFT + _WIDTH + 16} {legend - 4}h22" {stroke} stroke-width="3"/>')
            parts.append(_text(_LEFT + _WIDTH + 44, legend, line.name, "start"))
    height = max(bottom + 48, legend + 10)
    return f'<svg viewBox="0 0 1060 {height}" width="1060" font-size="13" role="img">{"".join(parts)}</svg>'


def _ticks(low: float, high: float) -> np.ndarray:
    """Round values that cover the range."""
    span = max(high - low, 1e-4)
    step = min(size for size in 10 ** np.floor(np.log10(span / 8)) * np.array([1, 2, 5, 10]) if span / size <= 8)
    return step * np.arange(np.floor(low / step), np.ceil((low + span) / step - 1e-6) + 1)


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{html.escape(text)}</text>'
