"""Where genes and conditions go along an x axis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unbraid.ica.compendium import Compendium, column_or_blank
from unbraid.ica.plots.sketch import Floats

_MOST_TICKS = 60
_UNPLACED = "unplaced"


@dataclass(frozen=True)
class GeneAxis:
    """Each gene's place. Without `ticks`, the places are numbers to be read off."""

    label: str
    positions: Floats
    ticks: list[tuple[float, str]] | None
    dividers: list[float]


@dataclass(frozen=True)
class Conditions:
    """Conditions at 0, 1, ..., grouped by project, and the condition of each sample."""

    names: list[str]
    of_sample: NDArray[np.intp]
    ticks: list[tuple[float, str]]
    dividers: list[float]
    axis_label: str


def lay_out_genome(genes: pd.DataFrame) -> GeneAxis | None:
    """Chromosomes end to end, then the genes without a `start`. None if those are the most."""
    if "start" not in genes or genes["start"].notna().mean() < 0.5:
        return None
    start, placed = genes["start"].to_numpy(float) / 1e6, genes["start"].notna().to_numpy()
    contig = column_or_blank(genes, "accession").str.partition(";")[0]
    code, names = pd.factorize(np.where(placed, contig, _UNPLACED))
    if len(names) == 1:
        return GeneAxis("Position (Mb)", start, None, [])
    start[~placed] = np.linspace(0, 0.04 * pd.Series(start).groupby(code).max().sum(), (~placed).sum())
    lengths = pd.Series(start).groupby(code).max().to_numpy()
    order = np.array(sorted(range(len(names)), key=lambda i: (names[i] == _UNPLACED, len(names[i]), names[i])))
    offsets = (np.cumsum(lengths[order]) - lengths[order])[np.argsort(order)]
    large = order[lengths[order] >= lengths.sum() / _MOST_TICKS]
    ticks = [(offsets[i] + lengths[i] / 2, names[i]) for i in large]
    dividers = sorted({*offsets[large], *(offsets + lengths)[large]})[1:-1]
    return GeneAxis("Position along the genome", start + offsets[code], ticks, dividers)


def lay_out_ranks(order: NDArray[np.intp], names: NDArray[np.object_], named: int) -> GeneAxis:
    """Genes in `order`: the first `named` side by side under their names, and the rest squeezed on a log scale."""
    rank, room = np.argsort(order), max(named / 3, 4)
    squeezed = named + room * np.log1p(np.maximum(rank - named, 0)) / np.log(max(len(order) - named, 2))
    ticks = [(float(place), names[gene]) for place, gene in enumerate(order[:named])]
    if named < len(order):
        ticks.append((named + room / 2, f"{len(order) - named:,} more"))
    return GeneAxis("Genes by size of weight", np.where(rank < named, rank, squeezed), ticks, [named - 0.5])


def lay_out_conditions(data: Compendium) -> Conditions:
    """Name conditions on the axis if they fit, and otherwise the projects that are wide enough."""
    project_code, project_names = pd.factorize(column_or_blank(data.samples, "project"))
    order = np.argsort(project_code, kind="stable")
    labels = pd.Index(data.conditions.iloc[order].unique())
    of_sample = labels.get_indexer(data.conditions)
    names = list(labels.str.removeprefix(f"{project_names[0]}:") if len(project_names) == 1 else labels)
    spans = pd.Series(of_sample).groupby(project_code).agg(["min", "max"]).to_numpy()
    dividers = list(spans[1:, 0] - 0.5)
    if len(names) <= _MOST_TICKS:
        return Conditions(names, of_sample, list(enumerate(names)), dividers, "")
    if len(project_names) == 1:
        return Conditions(names, of_sample, [], [], f"{len(names):,} conditions, in the order given")
    ticks: list[tuple[float, str]] = []
    for project in np.argsort(spans[:, 0] - spans[:, 1], kind="stable"):
        middle = spans[project].mean()
        if all(abs(middle - x) >= len(names) / _MOST_TICKS for x, _ in ticks):
            ticks.append((middle, project_names[project]))
    return Conditions(names, of_sample, sorted(ticks), dividers, f"{len(names):,} conditions, by project")
