"""Plots of whole activity profiles: heat maps, and replicates side by side."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from unbraid.checks import whole_number
from unbraid.ica.study.activities import cluster_activities, condition_activities
from unbraid.plotting import DIVERGING, INK, axes_or_new, colour, label, say_empty

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unbraid.ica.decomposition import Decomposition
    from unbraid.ica.study.projection import Projection
    from unbraid.ica.study.replication import Replicates

_MOST_LABELS = 220
_CELL_INCHES = 0.085
_FACET_COLUMNS = 4
_LABELLED_MODULES = 20


def plot_activity_clusters(
    result: Decomposition, clusters: pd.DataFrame | None = None, *, ax: Axes | None = None
) -> Axes:
    """Show the activity of each module in each condition, in the order of a `cluster_activities` table.

    Bars on the right span the clusters. Without `clusters`, the default clustering is used.
    """
    if result.A.empty:
        return say_empty(ax, "The fit has no modules.")
    clusters = cluster_activities(result) if clusters is None else clusters.reset_index(drop=True)
    ax = _heat_map(condition_activities(result).loc[clusters["module"]], ax)
    spans = clusters[clusters["cluster_size"] > 1].reset_index().groupby("cluster")["index"].agg(["min", "max"])
    beside = ax.get_yaxis_transform()
    ax.vlines(
        np.full(len(spans), 1.008), spans["min"] - 0.3, spans["max"] + 0.3, INK, lw=2.5, transform=beside, clip_on=False
    )
    return ax


def plot_projection(projection: Projection, *, limit: int = 40, ax: Axes | None = None) -> Axes:
    """Show the activities of new samples, for the `limit` modules that are most active in them."""
    if projection.table.empty:
        return say_empty(ax, "The fit has no modules.")
    activities = projection.A
    return _heat_map(activities.loc[activities.abs().max(axis=1).nlargest(limit).index], ax)


def _heat_map(values: pd.DataFrame, ax: Axes | None) -> Axes:
    cell = max(_CELL_INCHES, min(0.3, 7 / max(values.shape)))
    rows, columns = (min(count, _MOST_LABELS) for count in values.shape)
    ax = axes_or_new(ax, (3.2 + cell * max(columns, 6), 2.0 + cell * max(rows, 4)))
    extent = np.quantile(np.abs(values), 0.99)
    image = ax.imshow(values, cmap=DIVERGING, vmin=-extent, vmax=extent, aspect="auto", interpolation="nearest")
    box = ax.get_window_extent()
    for axis, names, pixels, rotation in (
        (ax.yaxis, values.index, box.height, 0),
        (ax.xaxis, values.columns, box.width, 90),
    ):
        points = 72 * pixels / ax.figure.dpi
        step = math.ceil(len(names) / min(_MOST_LABELS, points / 4.5))
        size = min(8, 0.85 * points * step / len(names))
        axis.set_ticks(range(0, len(names), step), map(label, names[::step]), fontsize=size, rotation=rotation)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, label="Activity", extend="both", shrink=min(1, 3 / (cell * rows)), pad=0.03)
    return ax


def plot_replicates(replicates: Replicates, *, limit: int = 16, ax: Axes | None = None) -> Axes:
    """Show the profiles of the `limit` worst conditions, one facet each and one line per replicate.

    The facets are drawn inside `ax`, and are its `child_axes`.
    """
    shown = replicates.table.head(whole_number("limit", limit, 1, 1000))
    columns = min(_FACET_COLUMNS, len(shown))
    rows = math.ceil(len(shown) / columns)
    ax = axes_or_new(ax, (0.6 + 3.4 * columns, 0.6 + 2.3 * rows))
    ax.set_axis_off()
    profiles = replicates.profiles.groupby("condition")
    for position, condition in enumerate(shown.itertuples()):
        row, column = divmod(position, columns)
        facet = ax.inset_axes(((column + 0.16) / columns, (rows - row - 0.78) / rows, 0.82 / columns, 0.6 / rows))
        # The facets have room enough inside `ax`, and measuring their labels would triple the time to draw.
        facet.set_in_layout(False)
        _draw_profiles(axes_or_new(facet), profiles.get_group(condition.condition))
        verdict = f"{'disagree, ' if condition.disagrees else ''}r = {condition.correlation:.2f}"
        title = f"{label(condition.condition)}\n{verdict}, most in {label(condition.module)}"
        facet.set_title(title, fontsize=8, color=colour(1) if condition.disagrees else INK, pad=3)
        if column == 0:
            facet.set_ylabel("Activity", fontsize=8)
    ax.set_title(f"One line per replicate: the {len(shown)} worst of {len(replicates.table)} conditions", fontsize=10)
    return ax


def _draw_profiles(facet: Axes, profiles: pd.DataFrame) -> None:
    modules = profiles["module"].unique()
    positions = np.arange(1, len(modules) + 1)
    for number, (_, profile) in enumerate(profiles.groupby("sample", sort=False)):
        facet.plot(positions, profile["activity"], color=colour(number), linewidth=0.9, alpha=0.85)
    facet.tick_params(labelsize=7)
    if len(modules) <= _LABELLED_MODULES:
        facet.set_xticks(positions, [label(module[:8]) for module in modules], rotation=90, fontsize=6)
    else:
        facet.set_xlabel("Module, in order", fontsize=7, labelpad=1)
