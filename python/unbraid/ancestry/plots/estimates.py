"""Proportions, and tract lengths against the date."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator
from numpy.typing import NDArray

from unbraid.ancestry.findings import generations_text
from unbraid.ancestry.painting import require_name
from unbraid.ancestry.plots import style
from unbraid.plotting import GREY, INK, label, say_empty
from unbraid.wording import counted

if TYPE_CHECKING:
    from unbraid.ancestry.painting import Painting

_MOST_GENOMES_POOLED = 100
_MOST_STEPS = 400
_MOST_POPULATIONS_NAMED = 12
_ENOUGH_FOR_MEDIAN = 20
_MARKERS = "osD^vP*X"


def proportions(painting: Painting, *, source: str | None = None, ax: Axes | None = None) -> Axes:
    """Each genome's share of a source, with its 95% interval. By default all sources, or the rarer of two."""
    if source is not None:
        sources = [require_name("source", source, painting.sources)]
    else:
        sources = painting.sources if len(painting.sources) > 2 else [style.source_or_rarest(painting, None)]
    ax = style.prepare(ax, proportions, painting)
    colours = dict(zip(painting.sources, style.source_colours(painting, backdrop=False), strict=True))
    by_source = {name: rows.set_index("target") for name, rows in painting.summary.groupby("source")}
    named = len(painting.targets) <= style.MOST_NAMED_ROWS
    order = by_source[sources[-1]].sort_values(["population"] if named else ["population", "proportion"], kind="stable")
    for index, name in enumerate(sources):
        rows = by_source[name].loc[order.index]
        place = np.arange(len(rows)) + named * 0.6 * ((index + 0.5) / len(sources) - 0.5)
        marker: dict[str, Any] = {"marker": _MARKERS[index % len(_MARKERS)], "color": colours[name], "linestyle": ""}
        if named:
            ax.hlines(place, rows["lower"], rows["upper"], color=colours[name], linewidth=1.4)
            ax.plot(rows["proportion"], place, markersize=4.5, **marker)
        else:
            width = min(1.5, 500 / len(rows))
            ax.vlines(place, rows["lower"], rows["upper"], color=colours[name], alpha=0.3, linewidth=width)
            ax.plot(place, rows["proportion"], markersize=2, **marker)
    _label_proportions(ax, order, named, f"Share of {label(sources[0])}" if len(sources) == 1 else "Share")
    if len(sources) > 1:
        style.add_key(ax, list(map(label, sources)), [colours[name] for name in sources], above=True)
    return ax


def _label_proportions(ax: Axes, order: pd.DataFrame, named: bool, quantity: str) -> None:
    shares = ax.xaxis if named else ax.yaxis
    shares.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.3g}%"))
    shares.set_label_text(quantity)
    shares.grid(color="#EEEEEE")
    limits = (0, float(np.clip(shares.get_data_interval()[1] * 1.08, 0.01, 1)))
    if named:
        ax.set_yticks(range(len(order)), [label(name) for name in order.index])
        ax.set(xlim=limits, ylim=(len(order) - 0.5, -0.5), axisbelow=True)
        return
    populations = pd.Series(np.arange(len(order))).groupby(order["population"].to_numpy(), sort=False)
    largest = populations.size().nlargest(_MOST_POPULATIONS_NAMED)
    middles = populations.mean()[largest[largest > len(order) / 40].index]
    tilt: dict[str, Any] = {"rotation": 35, "ha": "right"} if len(middles) > 3 else {}
    ax.set_xticks(middles, [label(name) for name in middles.index], **tilt)
    if populations.ngroups <= style.MOST_NAMED_ROWS:
        ax.vlines(populations.min().iloc[1:] - 0.5, *limits, color=GREY, linewidth=0.6)
    ax.set(ylim=limits, xlabel=f"{len(order):,} genomes, by population and share", axisbelow=True)
    ax.margins(x=0.01)


def tract_lengths(
    painting: Painting, *, population: str | None = None, source: str | None = None, ax: Axes | None = None
) -> Axes:
    """Lengths of a source's heterozygous tracts in one population, against those that the date predicts.

    After one pulse g generations ago, such a tract ends at a rate of g per Morgan whatever the proportions, so the
    share of tracts longer than d falls as exp(−g·d). At most 100 genomes are pooled.
    """
    fits = painting.populations.drop_duplicates("population").set_index("population")
    population, source = (
        style.only("population", population, list(fits.index)),
        style.source_or_rarest(painting, source),
    )
    ax = style.prepare(ax, tract_lengths, painting)
    members = painting.summary.loc[painting.summary["population"] == population, "target"].unique()
    tracts = painting.tracts(members[:_MOST_GENOMES_POOLED], source=source)
    lengths = np.sort(tracts.loc[tracts["zygosity"] == "heterozygous", "length_cm"].to_numpy())[::-1]
    if not len(lengths):
        return say_empty(ax, f"No heterozygous {label(source)} tract was called.")
    ranks = np.unique(np.geomspace(1, len(lengths), _MOST_STEPS).round().astype(int))
    ax.step(
        np.r_[lengths[0], lengths[ranks - 1], 0],
        np.r_[0.1, ranks, len(lengths)],
        where="post",
        color=style.source_colours(painting, backdrop=False)[painting.sources.index(source)],
        linewidth=2,
        label=f"Called: {counted(len(lengths), f'heterozygous {label(source)} tract')}",
    )
    longest = max(lengths[0], 1e-3) * 1.1
    if np.isfinite(fits.loc[population, "generations"]):
        _draw_expected(ax, lengths, longest, fits.loc[population])
    ax.set(yscale="log", xlim=(0, longest), ylim=(0.6, 2.5 * len(lengths)))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.0f}"))
    ax.yaxis.set_minor_locator(NullLocator())
    if len(lengths) < _ENOUGH_FOR_MEDIAN:
        ax.set_yticks([count for count in (1, 2, 5, 10, 20) if count < 2.5 * len(lengths)])
    ax.set(xlabel="Length (cM)", ylabel="Tracts at least this long")
    ax.set_title(f"{label(population)}: {counted(min(len(members), _MOST_GENOMES_POOLED), 'genome')}", loc="left")
    ax.legend(frameon=False, loc="upper right")
    return ax


def _draw_expected(ax: Axes, lengths: NDArray[np.float64], longest: float, fit: pd.Series) -> None:
    # Short tracts go uncalled, so the line is pinned to the median tract and only its slope is a prediction.
    enough = len(lengths) >= _ENOUGH_FOR_MEDIAN
    pin_cm, pin_count = (np.median(lengths), len(lengths) / 2) if enough else (0.0, len(lengths))
    cm = np.linspace(0, longest, 50)

    def expected(generations: float) -> NDArray[np.float64]:
        return pin_count * np.exp(np.clip(-generations * (cm - pin_cm) / 100, -30, 30))

    name = f"Expected after {generations_text(fit['generations'])} generations"
    ax.plot(cm, expected(fit["generations"]), color=INK, linestyle="--", linewidth=1.2, label=name)
    if np.isfinite(fit["generations_lower"]):
        band = expected(fit["generations_lower"]), expected(fit["generations_upper"])
        ax.fill_between(cm, *band, color=GREY, alpha=0.35, linewidth=0, label="95% interval of the date")
