"""Plots of the everyday analyses. Each takes what its analysis returned, and takes and returns matplotlib axes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from unbraid.ica.components import Kind
from unbraid.ica.study.enrichment import best_regulators
from unbraid.ica.study.figures import axes_for_rows, label_rows, legend_beside
from unbraid.plotting import GREY, INK, axes_or_new, colour, label, say_empty

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

ROWS = 40
_MARKED_CONDITIONS = 6


def plot_enrichment(table: pd.DataFrame, *, limit: int = ROWS, ax: Axes | None = None) -> Axes:
    """Show precision and recall of the best set of the `limit` best-matched modules of an `enrich` table."""
    if table.empty:
        return say_empty(ax, "No module is enriched for any set.")
    best = best_regulators(table)
    shown = best.nlargest(limit, "f1")
    ax = axes_for_rows(ax, len(shown))
    rows = np.arange(len(shown))
    ax.barh(rows, shown["f1"], 0.7, color="#E4E4E4", label="F1")
    ax.plot(shown["precision"], rows, "o", color=colour(0), markersize=5, label="precision")
    ax.plot(shown["recall"], rows, "x", color=colour(1), markersize=5, label="recall")
    marks = np.where(shown["circular"], " *", "")
    label_rows(
        ax, [f"{label(m)} · {label(s)}{mark}" for m, s, mark in zip(shown.index, shown["set"], marks, strict=True)]
    )
    note = "\n* given to the fit as its prior: not a validation" if shown["circular"].any() else ""
    ax.set(xlim=(0, 1.03), xlabel=f"Agreement of members and set ({len(shown)} of {len(best)} enriched modules){note}")
    _legend_above(ax)
    return ax


def plot_contrast(table: pd.DataFrame, *, limit: int = 25, ax: Axes | None = None) -> Axes:
    """Show the `limit` largest changes of a `contrast` table, significant ones first, with 90% intervals."""
    if table.empty:
        return say_empty(ax, "The fit has no modules.")
    by_size = table.sort_values(["significant", "difference"], key=abs, ascending=False)
    shown = by_size.head(limit).sort_values("difference", ascending=False, ignore_index=True)
    ax = axes_for_rows(ax, len(shown))
    ax.axvline(0, color=INK, linewidth=0.6)
    for significant, rows in shown.groupby("significant"):
        tint, name = (colour(1), "significant") if significant else ("#888888", "not significant")
        ax.hlines(rows.index, rows["lower"], rows["upper"], color=tint)
        ax.plot(rows["difference"], rows.index, "o", color=tint, markersize=5, label=name)
    label_rows(ax, map(label, shown["module"]))
    ax.set_xlabel(f"Activity, treatment minus baseline ({table['significant'].sum()} of {len(table)} significant)")
    _legend_above(ax)
    return ax


def plot_comparison(table: pd.DataFrame, *, limit: int = ROWS, ax: Axes | None = None) -> Axes:
    """Show how closely the pairs of a `compare` table agree: at most `limit`, spread from best to worst."""
    pairs = table[table["matched"]]
    if pairs.empty:
        return say_empty(ax, "No module has a match.")
    shown = pairs.iloc[np.linspace(0, len(pairs) - 1, min(limit, len(pairs))).round().astype(int)]
    ax = axes_for_rows(ax, len(shown))
    rows = np.arange(len(shown))
    ax.barh(rows, shown["correlation"].abs(), 0.7, color=colour(5), label="|correlation| of weights")
    if "member_jaccard" in shown:
        ax.plot(shown["member_jaccard"], rows, "o", color=INK, markersize=4, label="Jaccard index of members")
    label_rows(
        ax, [f"{label(own)} · {label(other)}" for own, other in zip(shown["module"], shown["other"], strict=True)]
    )
    alone = table.loc[~table["matched"], ["module", "other"]].count()
    counts = f"{len(shown)} of {len(pairs)} pairs; unmatched: {alone['module']} here, {alone['other']} in the other"
    ax.set(xlim=(0, 1.03), xlabel=f"Agreement ({counts})")
    _legend_above(ax)
    return ax


def plot_explained_variance(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Show the cumulative share of an `explained_variance` table, under the ceiling that PCA sets."""
    if table.empty:
        return say_empty(ax, "The fit has no components.")
    ax = axes_or_new(ax)
    count, modules = np.arange(len(table) + 1), (table["kind"] == Kind.MODULE).sum()
    cumulative, ceiling = (100 * np.append(0, table[name]) for name in ("cumulative", "principal_components"))
    ax.plot(count, ceiling, "--", color=GREY, label="principal components")
    ax.plot(count[: modules + 1], cumulative[: modules + 1], color=colour(0), label="modules")
    if modules < len(table):
        ax.plot(count[modules:], cumulative[modules:], color=colour(3), label="with the other components")
    ax.set(xlabel="Components", ylabel="Variance explained (%)", xlim=(0, len(table)), ylim=(0, 100))
    ax.locator_params(axis="x", integer=True)
    _legend_above(ax)
    return ax


def plot_activity_pair(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Show a `compare_activities` table as a scatter plot, with the most extreme conditions in colour."""
    ax = axes_or_new(ax, (7.5, 4.5))
    ax.hlines(table["y"], table["x_lower"], table["x_upper"], color="#DDDDDD", linewidth=0.7)
    ax.vlines(table["x"], table["y_lower"], table["y_upper"], color="#DDDDDD", linewidth=0.7)
    ax.plot(table["x"], table["y"], "o", color="#999999", markersize=3)
    points = table[["x", "y"]]
    extremity = (((points - points.median()) / points.std()) ** 2).sum(axis=1).groupby(table["condition"]).mean()
    extreme = extremity.nlargest(_MARKED_CONDITIONS).index
    legend_beside(ax, _mark_conditions(ax, table, extreme), extreme)
    ax.set(
        xlabel=f"Activity of {label(table['x_module'].iloc[0])}",
        ylabel=f"Activity of {label(table['y_module'].iloc[0])}",
    )
    ax.set_title(f"r = {table['x'].corr(table['y']):.2f} over {len(table):,} samples", fontsize=10)
    return ax


def _mark_conditions(ax: Axes, table: pd.DataFrame, conditions: Iterable[str]) -> list[Line2D]:
    groups = table.groupby("condition")
    return [
        ax.plot(*groups.get_group(name)[["x", "y"]].to_numpy().T, "os^Dv<"[i], color=colour(i), markersize=5)[0]
        for i, name in enumerate(conditions)
    ]


def _legend_above(ax: Axes) -> None:
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize=8)
