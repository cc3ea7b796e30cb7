"""Sizes, colours, legends and default choices that the ancestry plots share."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy

from unbraid.ancestry.model.states import state_pairs
from unbraid.ancestry.painting import require_name
from unbraid.errors import InputError
from unbraid.plotting import PALETTE, axes_or_new, colour, label
from unbraid.wording import listing

if TYPE_CHECKING:
    from unbraid.ancestry.painting import Painting

WIDTH = 9.0
MOST_NAMED_ROWS = 40
MOST_CHROMOSOMES = 40
MOST_STATES = len(PALETTE)

# A source that makes up nearly everything is drawn pale, so that thin tracts of the others stand out.
_BACKDROP_SHARE = 0.7
_BACKDROP = "#C9D9E6"
_LEGEND_CHARACTERS = 90
_LINE_INCHES = 0.22


def figure_size(plot: Callable[..., Axes], painting: Painting) -> tuple[float, float]:
    """The width and height in inches that suit one of the plots."""
    genomes, sources = min(len(painting.targets), MOST_NAMED_ROWS), len(painting.sources)
    states = state_labels(painting)[:MOST_STATES]
    key = _LINE_INCHES * _legend_rows(list(map(label, painting.sources)))
    each_named = len(painting.targets) <= MOST_NAMED_ROWS
    heights = {
        "karyogram": 1.2 + 0.23 * min(len(painting.chromosomes), MOST_CHROMOSOMES) + key,
        "cohort_tracts": 1.2 + 0.18 * genomes + key,
        "proportions": (1.1 + 0.1 * sources * genomes if each_named else 4.0) + key,
        "posterior_areas": 2.4 + _LINE_INCHES * _legend_rows(states),
        "posterior_facets": 1.0 + 0.5 * len(states),
        "tract_lengths": 3.4,
        "site_losses": 1.0 + 0.35 * (2 + sum(map(bool, painting.record.dropped.values()))),
        "emissions": 1.4 + 0.08 * len(painting.emissions) + (sources > 3),
    }
    return WIDTH, heights[plot.__name__]


def prepare(ax: Axes | None, plot: Callable[..., Axes], painting: Painting) -> Axes:
    return axes_or_new(ax, figure_size(plot, painting))


def mean_shares(painting: Painting) -> dict[str, float]:
    means = painting.summary.groupby("source")["proportion"].mean()
    return {source: float(means[source]) for source in painting.sources}


def source_colours(painting: Painting, *, backdrop: bool = True) -> list[str]:
    return [
        _BACKDROP if backdrop and share > _BACKDROP_SHARE else colour(index)
        for index, share in enumerate(mean_shares(painting).values())
    ]


def state_colours(painting: Painting) -> list[str]:
    """A homozygous state has its source's colour, and the others take those that are left."""
    sources = source_colours(painting)
    unused = map(colour, count(max(3, len(sources))))
    return [sources[first] if first == second else next(unused) for first, second in state_pairs(len(sources))]


def state_labels(painting: Painting) -> list[str]:
    names = [label(source, letters=18) for source in painting.sources]
    return [f"{names[first]}/{names[second]}" for first, second in state_pairs(len(names))]


def add_key(ax: Axes, labels: Sequence[str], colours: Sequence[str], *, above: bool = False) -> None:
    """A legend under the x label or over the axes, where it covers no data."""
    figure: Any = ax.figure
    ax.legend(
        [Patch(facecolor=fill) for fill in colours],
        labels,
        loc="lower center" if above else "upper center",
        bbox_to_anchor=(0.5, int(above)),
        bbox_transform=offset_copy(ax.transAxes, figure, y=0 if above else -33, units="points"),
        ncols=math.ceil(len(labels) / _legend_rows(labels)),
        frameon=False,
        handlelength=1.2,
        columnspacing=1.5,
    )


def _legend_rows(labels: Sequence[str]) -> int:
    return math.ceil(len(labels) / max(1, _LEGEND_CHARACTERS // (max(map(len, labels)) + 5)))


def only(kind: str, name: str | None, known: Sequence[str]) -> str:
    """The target or population named, which may be left out if there is just one."""
    if name is None and len(known) > 1:
        raise InputError(f"This plot shows one {kind}. Name one of {listing(known)} with --{kind} ({kind}=).")
    return known[0] if name is None else require_name(kind, name, known)


def source_or_rarest(painting: Painting, source: str | None) -> str:
    shares = mean_shares(painting)
    return min(shares, key=shares.__getitem__) if source is None else require_name("source", source, painting.sources)
