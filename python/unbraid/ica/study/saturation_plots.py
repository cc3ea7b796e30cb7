"""Plots of the saturation study: its curves, and the Sankey diagrams of genes and of condition weights."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from unbraid.errors import InputError
from unbraid.ica.study.figures import legend_beside
from unbraid.ica.study.stability import UNASSIGNED
from unbraid.plotting import GREY, INK, PALETTE, axes_or_new, colour, label, say_empty

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unbraid.ica.study.ablation import Saturation

_SIZE = (11.0, 9.0)
_HALF_NODE = 0.04
_GAP_SHARE = 0.12
_LABELS_PER_COLUMN = 75
_PALE = "#E2E2E2"
_BACKING = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.6}
_OTHER = "other modules"
_STABILITY = {
    "share_kept": "modules kept",
    "member_jaccard": "members (Jaccard)",
    "activity_correlation": "activities (r)",
}


def plot_saturation(study: Saturation, *, ax: Axes | None = None) -> Axes:
    """Show the number of modules at each stage (bars), and their agreement with the next stage (lines)."""
    ax = axes_or_new(ax, (7.5, 4.2))
    stages = study.table.groupby("conditions").mean()
    positions = np.arange(len(stages))
    bars = ax.bar(positions, stages["modules"], 0.6, color=_PALE, label="modules")
    ax.set_xticks(positions, stages.index)
    ax.set(xlabel="Conditions fitted", ylabel="Modules")
    ax.locator_params(axis="y", integer=True)
    shares = ax.twinx()
    lines = [
        shares.plot(positions, stages[column], marker="os^"[i], color=colour(i), label=name)[0]
        for i, (column, name) in enumerate(_STABILITY.items())
    ]
    shares.set(ylim=(0, 1.03), ylabel="Agreement with the next stage")
    shares.spines["top"].set_visible(False)
    ax.legend(handles=[bars, *lines], loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, fontsize=8)
    return ax


def plot_gene_flows(study: Saturation, *, repeat: int = 1, ax: Axes | None = None) -> Axes:
    """Draw the Sankey diagram of genes between modules, with the unassigned genes in grey.

    Every column has the same height. Genes that are unassigned throughout a step make a band that would dwarf the
    rest, so the part of it that all steps share is drawn at a fixed height; labels give the true counts.
    """
    flows = _of_repeat(study.gene_flows, repeat).copy()
    ax = axes_or_new(ax, _SIZE)
    idle = (flows["module"] == UNASSIGNED) & (flows["next_module"] == UNASSIGNED)
    steps = flows["conditions"].nunique()
    least_idle = flows.loc[idle, "genes"].min() if idle.sum() == steps else 0.0
    hidden = max(least_idle - 0.1 * max(flows["genes"].sum() / steps - least_idle, 1), 0.0)
    flows.loc[idle, "genes"] -= hidden

    leaving = flows.groupby(["conditions", "module"])["genes"].sum()
    arriving = flows.groupby(["next_conditions", "next_module"])["genes"].sum().rename_axis(leaving.index.names)
    heights = leaving.combine_first(arriving).unstack("conditions")
    order = heights.drop(UNASSIGNED, errors="ignore").sort_values(list(heights.columns[::-1]), ascending=False).index
    heights = heights.reindex([*order, UNASSIGNED])
    tints = pd.Series([*map(colour, range(len(order))), GREY], heights.index)
    tops = _stack(heights)
    for x, (stage, later) in enumerate(pairwise(heights.columns)):
        step = flows[flows["conditions"] == stage]
        start = _ports(step, "module", "next_module", tops[stage], tops[later])
        end = _ports(step, "next_module", "module", tops[later], tops[stage])
        # Genes that join a module take its colour, so that growth can be followed.
        names = step["module"].where(step["module"] != UNASSIGNED, step["next_module"])
        _ribbons(ax, x, (start, step["genes"]), (end, step["genes"]), list(tints[names]), 0.35)
    texts = pd.DataFrame({stage: [label(name) for name in heights.index] for stage in heights}, heights.index)
    texts.loc[UNASSIGNED] = [f"{genes + hidden:,.0f} unassigned" for genes in heights.loc[UNASSIGNED].fillna(0)]
    for x, stage in enumerate(heights):
        ax.bar(x, heights[stage], 2 * _HALF_NODE, tops[stage], color=list(tints))
    _finish(ax, heights, tops, texts, "Genes by module" + (" (unassigned band shortened)" if hidden else ""))
    return ax


def plot_condition_flows(study: Saturation, *, repeat: int = 1, ax: Axes | None = None) -> Axes:
    """Draw the Sankey diagram of condition weights: a box is a condition, a ribbon a module's weight in it."""
    from matplotlib.patches import Patch

    weights = _of_repeat(study.condition_weights, repeat)
    if weights.empty:
        return say_empty(ax, "No stage has a module.")
    ax = axes_or_new(ax, (_SIZE[0] + 1.5, _SIZE[1]))
    main = weights.groupby("module")["weight"].sum().nlargest(len(PALETTE)).index
    group = pd.Categorical(main.get_indexer(weights["module"]) % (len(main) + 1))
    joined = weights.groupby("condition")["conditions"].min().sort_values(kind="stable").index
    parts = weights.groupby(["condition", group, "conditions"], observed=True)["weight"].sum().unstack("conditions")
    parts = parts.reindex(joined, level="condition").fillna(0.0)
    heights = parts.groupby(level="condition", sort=False).sum().replace(0.0, np.nan)
    tops = _stack(heights)
    part_tops = parts.groupby(level="condition").cumsum() - parts + tops.reindex(parts.index, level="condition")
    palette = [*PALETTE[: len(main)], _PALE]
    tints = [palette[group] for group in parts.index.get_level_values(1)]
    for x, stage in enumerate(parts):
        bars = np.array([[-1, 1]]) * _HALF_NODE + x
        _bands(ax, bars, np.tile(part_tops[[stage]], 2), np.tile(parts[[stage]], 2), tints, 1.0)
        ax.bar(x, heights[stage], 2 * _HALF_NODE, tops[stage], fill=False, edgecolor=INK, linewidth=0.3)
    for x, (stage, later) in enumerate(pairwise(parts.columns)):
        _ribbons(ax, x, (part_tops[stage], parts[stage]), (part_tops[later], parts[later]), tints, 0.7)
    texts = pd.DataFrame({stage: [label(name) for name in heights.index] for stage in heights}, heights.index)
    _finish(ax, heights, tops, texts, "Weight of each module in each condition")
    names = [*main, _OTHER][: weights["module"].nunique()]
    legend_beside(ax, [Patch(color=tint) for tint in palette[: len(names)]], names)
    return ax


def _of_repeat(table: pd.DataFrame, repeat: int) -> pd.DataFrame:
    if len(table) and repeat not in table["repeat"].to_numpy():
        raise InputError(f"repeat is {repeat!r}; the study has repeats 1 to {table['repeat'].max()}.")
    return table[table["repeat"] == repeat]


def _stack(heights: pd.DataFrame) -> pd.DataFrame:
    """Place each column's nodes from the top down, with a gap after each. Absent nodes stay NaN."""
    padded = heights + _GAP_SHARE * heights.sum().max() / heights.count().max()
    return padded.cumsum() - padded


def _ports(step: pd.DataFrame, own: str, other: str, own_tops: pd.Series, other_tops: pd.Series) -> pd.Series:
    """Stack the flows of each node in the order of the nodes that they lead to, so that they cross least."""
    ordered = step.iloc[np.argsort(other_tops[step[other]].to_numpy(), kind="stable")]
    within = ordered.groupby(own)["genes"].cumsum() - ordered["genes"]
    return (within + ordered[own].map(own_tops))[step.index]


def _ribbons(
    ax: Axes, x: int, start: tuple[Any, Any], end: tuple[Any, Any], tints: Sequence[str], alpha: float
) -> None:
    """Join (top, height) at column `x` to (top, height) at the next along S-curves."""
    along = np.linspace(0, 1, 20)
    ease = along**2 * (3 - 2 * along)
    top, height = (np.outer(first, 1 - ease) + np.outer(last, ease) for first, last in zip(start, end, strict=True))
    _bands(ax, x + _HALF_NODE + along * (1 - 2 * _HALF_NODE), top, height, tints, alpha)


def _bands(ax: Axes, x: np.ndarray, top: np.ndarray, height: np.ndarray, tints: Sequence[str], alpha: float) -> None:
    from matplotlib.collections import PolyCollection

    x = np.broadcast_to(x, top.shape)
    outlines = np.stack([np.hstack([x, x[:, ::-1]]), np.hstack([top, (top + height)[:, ::-1]])], axis=-1)
    drawn = ~np.isnan(top).any(axis=1)
    ax.add_collection(PolyCollection(list(outlines[drawn]), facecolors=np.array(tints)[drawn], lw=0, alpha=alpha))


def _finish(ax: Axes, heights: pd.DataFrame, tops: pd.DataFrame, texts: pd.DataFrame, title: str) -> None:
    """Label the nodes, largest first, wherever a label has room."""
    bottom = (tops + heights).max().max()
    for x, stage in enumerate(heights):
        taken: list[float] = []
        for name in heights[stage].dropna().sort_values(ascending=False).index:
            middle = tops.loc[name, stage] + heights.loc[name, stage] / 2
            if all(abs(middle - other) > bottom / _LABELS_PER_COLUMN for other in taken):
                taken.append(middle)
                ax.text(x + 1.4 * _HALF_NODE, middle, texts.loc[name, stage], va="center", fontsize=6, bbox=_BACKING)
    ax.set(xlim=(-0.1, heights.shape[1] - 0.2), ylim=(1.01 * bottom, -0.01 * bottom), yticks=[])
    ax.set_xticks(range(heights.shape[1]), heights.columns)
    ax.set_xlabel("Conditions fitted")
    ax.set_title(title, fontsize=10)
    ax.spines["left"].set_visible(False)
