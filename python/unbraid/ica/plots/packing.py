"""Sketches as compact JSON, for templates/sketch.js to draw."""

import base64
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unbraid.ica.plots.sketch import LABEL_POINTS, Floats, Mark, Range, Sketch, place_labels, share_of
from unbraid.plotting import shortened

# Coordinates are whole numbers on a grid that is finer than the eye resolves.
_GRID = 2000
_MOST_DOTS = 1500
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 10, 18, 36


class Packer:
    """Packs sketches. Lists that recur, such as the names of conditions, are stored once, in `pool`."""

    def __init__(self) -> None:
        self._place_in_pool: dict[Hashable, int] = {}

    @property
    def pool(self) -> list[Hashable]:
        return list(self._place_in_pool)

    def pack(self, sketch: Sketch) -> dict[str, Any]:
        """All sizes are in points."""
        named_ticks = [(x, shortened(text)) for x, text in sketch.x_ticks or ()]
        longest = max((len(text) for _, text in named_ticks), default=0) if sketch.slanted_ticks else 0
        width, height = 72 * sketch.size[0] - _LEFT - _RIGHT, 72 * min(sketch.size[1], 3.4) - _TOP - _BOTTOM
        x_ticks = _round_ticks(sketch.x_range, width / 60) if sketch.x_ticks is None else named_ticks
        y_ticks = _round_ticks(sketch.y_range, height / 30)
        return {
            "frame": [_LEFT, _TOP, width, height, _RIGHT, _BOTTOM + round(0.54 * LABEL_POINTS * longest)],
            "grid": _GRID,
            "axes": [sketch.x_label, sketch.y_label],
            "slanted": sketch.slanted_ticks,
            "xTicks": self._pooled(tuple((_on_grid(x, sketch.x_range), text) for x, text in x_ticks)),
            "yTicks": self._pooled(tuple((_on_grid(y, sketch.y_range), text) for y, text in y_ticks)),
            "dividers": self._coordinates(sketch.dividers, sketch.x_range),
            "rules": [_on_grid(y, sketch.y_range) for y in sketch.rules],
            "marks": [self._mark(mark, sketch, (width, height)) for mark in sketch.marks],
            "labels": [
                [
                    _on_grid(label.x, sketch.x_range),
                    _on_grid(label.y, sketch.y_range),
                    label.text,
                    label.across,
                    label.rise,
                ]
                for label in place_labels(sketch, width, height)
            ],
        }

    def _mark(self, mark: Mark, sketch: Sketch, frame: tuple[float, float]) -> dict[str, Any]:
        x, y = mark.x, mark.y
        if mark.kind == "dots" and len(x) > _MOST_DOTS and not mark.names:
            kept = _thinned(share_of(x, sketch.x_range) * frame[0], share_of(y, sketch.y_range) * frame[1], mark.size)
            x, y = x[kept], y[kept]
        return {
            "kind": mark.kind,
            "colour": mark.colour,
            "size": round(mark.size, 2),
            "legend": mark.legend,
            "x": self._coordinates(x, sketch.x_range),
            "y": self._coordinates(y, sketch.y_range),
            "base": self._coordinates([] if mark.base is None else mark.base, sketch.y_range),
            "names": self._pooled(tuple(mark.names)),
        }

    def _pooled(self, item: Hashable) -> int:
        return self._place_in_pool.setdefault(item, len(self._place_in_pool))

    def _coordinates(self, values: ArrayLike, limits: Range) -> int:
        """16-bit integers in base64 take half the room of decimals."""
        return self._pooled(
            base64.b64encode(np.rint(_GRID * share_of(values, limits)).astype("<i2").tobytes()).decode()
        )


def _on_grid(value: float, limits: Range) -> int:
    return round(_GRID * float(value - limits[0]) / (limits[1] - limits[0]))


def _thinned(x: Floats, y: Floats, diameter: float) -> np.ndarray:
    """Keep one dot in each cell of a grid. This thins the heap of genes along zero, and keeps those that stand out."""
    kept, cell = np.arange(len(x)), diameter / 2
    while len(kept) > _MOST_DOTS:
        cells = (x[kept] // cell).astype(int) * _GRID + (y[kept] // cell).astype(int)
        kept, cell = kept[np.unique(cells, return_index=True)[1]], 1.2 * cell
    return kept


def _round_ticks(limits: Range, count: float) -> list[tuple[float, str]]:
    """About `count` ticks at multiples of 1, 2 or 5."""
    rough = (limits[1] - limits[0]) / count
    power = int(np.floor(np.log10(rough)))
    step = min((factor * 10.0**power for factor in (1, 2, 5, 10)), key=lambda step: abs(np.log(step / rough)))
    decimals = max(0, -int(np.floor(np.log10(step) + 1e-9)))
    multiples = range(int(np.ceil(limits[0] / step)), int(np.floor(limits[1] / step)) + 1)
    return [(n * step, f"{n * step:,.{decimals}f}".replace("-", "−")) for n in multiples]
