"""Axes and labels that the plots of the analyses share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from unbraid.plotting import axes_or_new, label

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes


def axes_for_rows(ax: Axes | None, rows: int) -> Axes:
    """Axes that, if new, are tall enough for a line of text in each row."""
    return axes_or_new(ax, (7.5, 1.4 + 0.18 * rows))


def label_rows(ax: Axes, labels: Iterable[str]) -> None:
    """Name rows 0, 1, ... from the top down."""
    labels = list(labels)
    ax.set_yticks(range(len(labels)), labels, fontsize=8)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def legend_beside(ax: Axes, handles: Sequence[Artist], names: Iterable[object]) -> None:
    """Put a legend of users' names to the right of the axes."""
    ax.legend(handles, map(label, names), loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
