"""A plot described as plain numbers, so that matplotlib and the report's script draw the same picture.

matplotlib takes about 0.1 s and 40 kB a figure, and a report has several figures for each of hundreds of modules.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unbraid.plotting import INK, axes_or_new, label, literal, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type Floats = NDArray[np.floating]
type Range = tuple[float, float]

LABEL_POINTS = 8.0
_LETTER_POINTS = 0.6 * LABEL_POINTS
_LINE_POINTS = 1.15 * LABEL_POINTS

# Where a label may go, nearest first: to which side of its point, and how many points sideways and upwards.
_SPOTS = sorted(
    ((side, across, rise) for side in (1, -1) for across in (6, 18, 34) for rise in range(-25, 26, 5)),
    key=lambda spot: np.hypot(spot[1], 1.3 * spot[2]),
)


@dataclass(frozen=True)
class Mark:
    """Dots at (x, y), a line through them, or upright stems from `base` to y. `size` is in points."""

    kind: Literal["dots", "line", "stems"]
    x: Floats
    y: Floats
    colour: str
    size: float
    base: Floats | None = None
    legend: str = ""
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Sketch:
    """Marks on axes of `size` inches. `rules` are dashed levels, and `dividers` faint upright lines.

    `labels` are (x, y, text), the most important first. They keep out of the levels in `crowded`.
    """

    size: tuple[float, float]
    x_label: str
    y_label: str
    x_range: Range
    y_range: Range
    marks: Sequence[Mark]
    rules: Sequence[float] = ()
    labels: Sequence[tuple[float, float, str]] = ()
    crowded: Range = (0, 0)
    x_ticks: Sequence[tuple[float, str]] | None = None
    slanted_ticks: bool = False
    dividers: Sequence[float] = ()


@dataclass(frozen=True)
class PlacedLabel:
    """Text that starts (`across` > 0) or ends at an offset, in points, from the place that it names."""

    x: float
    y: float
    text: str
    across: float
    rise: float


def padded_range(*values: ArrayLike, margin: float = 0.08) -> Range:
    """A range that holds all finite values, with some room."""
    joined = np.concatenate([np.ravel(part) for part in values])
    joined = joined[np.isfinite(joined)]
    low, high = (float(joined.min()), float(joined.max())) if len(joined) else (0.0, 1.0)
    room = margin * (high - low) or max(abs(high) * margin, 1e-6)
    return low - room, high + room


def share_of(values: ArrayLike, limits: Range) -> Floats:
    """Values as shares of an axis."""
    return (np.asarray(values, float) - limits[0]) / (limits[1] - limits[0])


def place_labels(sketch: Sketch, width: float, height: float) -> list[PlacedLabel]:
    """Put each label in the nearest spot that covers no other label or named mark; leave out those that find none."""
    if not sketch.labels:
        return []
    side, across, rise = np.array(_SPOTS, float).T
    crowd = [0, width, *height * share_of(sketch.crowded, sketch.y_range)]
    taken = np.vstack([crowd, *(_boxes(mark, sketch, width, height) for mark in sketch.marks if mark.names)])
    placed = []
    for x, y, name in sketch.labels:
        text = shortened(name)
        length = _LETTER_POINTS * len(text) + 2
        left = width * share_of(x, sketch.x_range) + side * across - length * (side < 0)
        bottom = height * share_of(y, sketch.y_range) + rise - _LINE_POINTS / 2
        boxes = np.column_stack([left, left + length, bottom, bottom + _LINE_POINTS])
        near = taken[(taken[:, 1] > left.min()) & (taken[:, 0] < left.max() + length)]
        inside = (left > 0) & (left + length < width) & (bottom > 0) & (bottom + _LINE_POINTS < height)
        if (free := inside & ~_overlapping(boxes, near)).any():
            spot = free.argmax()
            taken = np.vstack([taken, boxes[spot]])
            placed.append(PlacedLabel(x, y, text, side[spot] * across[spot], rise[spot]))
    return placed


def _boxes(mark: Mark, sketch: Sketch, width: float, height: float) -> Floats:
    """The left, right, bottom and top of each dot or stem."""
    x = width * share_of(mark.x, sketch.x_range)
    ends = height * share_of([mark.y, mark.y if mark.base is None else mark.base], sketch.y_range)
    return np.column_stack([x - mark.size / 2, x + mark.size / 2, ends.min(axis=0) - 2.5, ends.max(axis=0) + 2.5])


def _overlapping(boxes: Floats, others: Floats) -> NDArray[np.bool_]:
    left, right, bottom, top = boxes.T[:, :, None]
    return ((left < others[:, 1]) & (right > others[:, 0]) & (bottom < others[:, 3]) & (top > others[:, 2])).any(axis=1)


def draw(sketch: Sketch, ax: Axes | None, title: str = "") -> Axes:
    """Draw a sketch with matplotlib."""
    ax = axes_or_new(ax, sketch.size)
    for x in sketch.dividers:
        ax.axvline(x, color="#E4E4E4", linewidth=0.6, zorder=0)
    for y in sketch.rules:
        ax.axhline(y, color="#777777", linewidth=0.7, linestyle=(0, (4, 3)), zorder=0)
    for order, mark in enumerate(sketch.marks, 1):
        _draw_mark(ax, mark, order)
    ax.set(xlim=sketch.x_range, ylim=sketch.y_range, xlabel=sketch.x_label, ylabel=sketch.y_label)
    ax.locator_params(nbins=max(3, round(0.9 * ax.bbox.width / ax.figure.dpi)), axis="x")
    ax.set_title(literal(title), loc="left", fontsize=11)
    if sketch.x_ticks is not None:
        ax.set_xticks([x for x, _ in sketch.x_ticks], [label(text) for _, text in sketch.x_ticks])
    if sketch.slanted_ticks:
        for tick in ax.get_xticklabels():
            tick.set(rotation=70, ha="right", va="center", rotation_mode="anchor", fontsize=LABEL_POINTS)
    _draw_legend(ax, sum(bool(mark.legend) for mark in sketch.marks))
    _draw_labels(ax, sketch)
    return ax


def _draw_mark(ax: Axes, mark: Mark, order: int) -> None:
    if mark.kind == "stems" and mark.base is not None:
        ax.vlines(mark.x, mark.base, mark.y, colors=mark.colour, linewidth=mark.size, label=mark.legend, zorder=order)
    elif mark.kind == "line":
        ax.plot(mark.x, mark.y, color=mark.colour, linewidth=mark.size, label=mark.legend, zorder=order)
    else:
        ax.plot(
            mark.x,
            mark.y,
            "o",
            color=mark.colour,
            markersize=mark.size,
            markeredgewidth=0,
            label=mark.legend,
            zorder=order,
        )


def _draw_legend(ax: Axes, entries: int) -> None:
    """One row above the axes, where it hides nothing."""
    if not entries:
        return
    spacing: dict[str, Any] = {"borderaxespad": 0, "columnspacing": 1, "handlelength": 1.2, "handletextpad": 0.4}
    legend = ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=entries, frameon=False, fontsize=8, **spacing)
    for line in legend.get_lines():
        line.set_linewidth(np.clip(line.get_linewidth(), 1.5, 5))


def _draw_labels(ax: Axes, sketch: Sketch) -> None:
    if not sketch.labels:
        return
    figure = ax.figure.figure
    if (layout := figure.get_layout_engine()) is not None:
        layout.execute(figure)  # labels are placed in points, so the axes need their final size
    width, height = (72 * pixels / figure.dpi for pixels in (ax.bbox.width, ax.bbox.height))
    for placed in place_labels(sketch, width, height):
        to_right = placed.across > 0
        ax.annotate(
            literal(placed.text),
            (placed.x, placed.y),
            (placed.across, placed.rise),
            textcoords="offset points",
            ha="left" if to_right else "right",
            va="center",
            fontsize=LABEL_POINTS,
            color=INK,
            zorder=len(sketch.marks) + 1,
            arrowprops={
                "arrowstyle": "-",
                "color": "#999999",
                "lw": 0.4,
                "relpos": (0 if to_right else 1, 0.5),
                "shrinkA": 0,
                "patchA": None,
            },
        ).set_in_layout(False)
