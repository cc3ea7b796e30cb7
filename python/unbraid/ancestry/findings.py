"""What a painting found, in sentences: for the command's last lines, the report and `repr`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from unbraid.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from unbraid.ancestry.painting import Painting

_MOST_LINES = 6


def as_text(painting: Painting) -> str:
    return "\n  ".join([headline(painting), *details(painting)])


def headline(painting: Painting) -> str:
    *others, last = painting.sources
    return (
        f"Painted {counted(len(painting.targets), 'genome')} as {', '.join(others)} and {last}, at "
        f"{counted(len(painting.sites), 'site')} on {counted(len(painting.chromosomes), 'chromosome')}."
    )


def details(painting: Painting) -> list[str]:
    """A line for each genome while they are few, and one for each population."""
    lines = []
    genome_by_genome = len(painting.targets) <= _MOST_LINES
    populations = painting.populations.drop_duplicates("population")
    for fit in populations.head(_MOST_LINES).itertuples():
        rows = painting.summary[painting.summary["population"] == fit.population]
        date = _date(fit)
        if genome_by_genome:
            lines += [f"{name}: {_own_shares(own)}" for name, own in rows.groupby("target", sort=False)]
            lines += [f"{fit.population}: {date}" if len(populations) > 1 else date.capitalize()] if date else []
        else:
            shares = f"{fit.population}, {counted(rows['target'].nunique(), 'genome')}: {_mean_shares(rows)}"
            lines.append(f"{shares}; {date}" if date else shares)
    if (more := len(populations) - _MOST_LINES) > 0:
        lines.append(f"The summary table has {counted(more, 'more population')}.")
    return lines


def generations_text(generations: float) -> str:
    return f"{generations:.1f}" if generations < 10 else f"{float(f'{generations:.3g}'):,.0f}"


def _percent(share: float) -> str:
    return f"{share:.1%}"


def _with_interval(text: str, lower: float, upper: float, show: Callable[[float], str]) -> str:
    return text if math.isnan(lower) or math.isnan(upper) else f"{text} ({show(lower)} to {show(upper)})"


def _own_shares(rows: pd.DataFrame) -> str:
    return ", ".join(
        _with_interval(f"{_percent(row.proportion)} {row.source}", row.lower, row.upper, _percent)
        for row in rows.itertuples()
    )


def _mean_shares(rows: pd.DataFrame) -> str:
    means = rows.groupby("source", sort=False)["proportion"].mean()
    return "on average " + ", ".join(f"{_percent(share)} {source}" for source, share in means.items())


def _date(fit: Any) -> str:
    if math.isnan(fit.generations):
        return "no date of admixture can be estimated" if fit.generations_status == "not identifiable" else ""
    date = f"admixture {generations_text(fit.generations)} generations earlier"
    status = "" if fit.generations_status == "fitted" else f", {fit.generations_status}"
    return _with_interval(date, fit.generations_lower, fit.generations_upper, generations_text) + status
