"""Stretches of a genome, written as in a genome browser."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from unbraid.errors import InputError
from unbraid.wording import suggest

_SPAN = re.compile(r"(?P<chrom>.+):\s*(?P<first>\d[\d,_]{0,20})\s*-\s*(?P<last>\d[\d,_]{0,20})")
_FARTHEST = 2**62


@dataclass(frozen=True)
class Region:
    """The positions `first` to `last` of a chromosome, one-based and inclusive."""

    chrom: str
    first: int = 1
    last: int = _FARTHEST

    @classmethod
    def parse(cls, region: str | int | Region, chromosomes: Collection[str]) -> Region:
        """Read "9" or "9:90,000,000-115,000,000". The prefix "chr" is optional."""
        if isinstance(region, Region):
            return region
        text = str(region).strip()
        if text in chromosomes or ":" not in text:
            return cls(_chromosome(text, chromosomes))
        if span := _SPAN.fullmatch(text):
            first, last = (min(int(re.sub("[,_]", "", span[end])), _FARTHEST) for end in ("first", "last"))
            if first <= last:
                return cls(_chromosome(span["chrom"], chromosomes), first, last)
        raise InputError(f"The region {text!r} is not CHROM or CHROM:FIRST-LAST in bp, as in 9:90000000-115000000.")


def _chromosome(name: str, known: Collection[str]) -> str:
    for spelling in (name, name.removeprefix("chr"), f"chr{name}"):
        if spelling in known:
            return spelling
    raise InputError(f"This painting has no chromosome {name!r}. {suggest(name, known)}")
