"""The options that say how genotypes are to be read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import pandas as pd

from unbraid.checks import flag, require_choice, whole_number
from unbraid.errors import InputError
from unbraid.tables import TableSource

type Files = TableSource | Sequence[str | Path]

_CHOICES = {
    "ploidy": ("auto", "diploid", "pseudo-haploid"),
    "source_ploidy": ("auto", "diploid", "pseudo-haploid"),
    "field": ("auto", "GT", "AD", "PL", "GL"),
    "sex": ("auto", "male", "female"),
    "species": ("auto", "human", "other"),
    "map_unit": ("auto", "cM", "M"),
}
_HIGHEST = {"min_mapq": 255, "min_baseq": 93, "min_length": 1_000_000, "deam_bases": 100}


@dataclass(frozen=True)
class ReadOptions:
    """`read_cohort` describes them."""

    map: Files | None = None
    map_unit: str = "auto"
    regions: TableSource | None = None
    mask: TableSource | None = None
    par: TableSource | None = None
    species: str = "auto"
    ploidy: str = "auto"
    source_ploidy: str = "auto"
    sex: str = "auto"
    field: str = "auto"
    gt_mode: bool = False
    fasta: str | Path | None = None
    min_mapq: int | None = None
    min_baseq: int | None = None
    min_length: int | None = None
    deam_bases: int | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            require_choice(flag(name), getattr(self, name), choices)
        for name, highest in _HIGHEST.items():
            if (value := getattr(self, name)) is not None:
                whole_number(flag(name), value, 0, highest)

    def given(self) -> set[str]:
        """The options that are not at their default."""
        values = ((option, getattr(self, option.name)) for option in fields(self))
        return {o.name for o, value in values if (value is not None if o.default is None else value != o.default)}

    def describe(self) -> dict[str, object]:
        """The options as plain values, for the run's record."""
        return {name: _plain(value) for name, value in vars(self).items() if value is not None}

    def refuse(self, name: str, reason: str) -> None:
        """Stop if this option, which would do nothing, was given."""
        if name in self.given():
            raise InputError(f"{flag(name)} does not apply: {reason}. Leave it out.")


def _plain(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if isinstance(value, int) else "a DataFrame" if isinstance(value, pd.DataFrame) else str(value)
