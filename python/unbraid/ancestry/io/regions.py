"""Regions in BED files: zero-based, with the end left out."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from unbraid.ancestry.io import columns
from unbraid.ancestry.io.dataset import site_keys
from unbraid.ancestry.io.karyotype import Karyotype
from unbraid.ancestry.io.site_lists import SiteList
from unbraid.errors import InputError
from unbraid.tables import TableSource, read_table
from unbraid.wording import listing

_STARTS = ("start", "chromStart", "begin")
_ENDS = ("end", "chromEnd", "stop")


def sites_in_regions(source: TableSource, sites: SiteList, karyotype: Karyotype) -> NDArray[np.bool_]:
    """Which of the sites lie in a region of the file."""
    table = read_table(source, known=(*columns.CHROMOSOME_NAMES, *_STARTS, *_ENDS), header=None, ragged=True)
    if table.frame.shape[1] < 3:
        raise InputError(f"{table.name}: expected the BED columns chromosome, start and end. Add the missing ones.")
    names = [table.find(*aliases) for aliases in (columns.CHROMOSOME_NAMES, _STARTS, _ENDS)]
    chromosome, start, end = names if all(names) else table.frame.columns[:3]
    table = replace(table, frame=table.frame[~table.text(chromosome).str.match(r"(track|browser)\b|#")])
    contigs, contig = columns.chromosomes(table, chromosome)
    starts, ends = columns.positions(table, start), columns.positions(table, end)
    if (backwards := ends < starts).any():
        raise columns.cell_error(table, end, backwards, "an end that is not before the start")

    number_of = {key: number for number, key in enumerate(sites.chromosomes)}
    numbers = np.array([number_of.get(key, -1) for key in karyotype.keys(contigs)], dtype=np.int64)[contig]
    if (numbers < 0).all():
        raise InputError(
            f"{table.name}: its chromosomes are {listing(contigs)}, but the genotypes are on "
            f"{listing(sites.chromosomes)}. Give regions on these chromosomes."
        )
    opened, closed = (np.sort(site_keys(numbers, edges)) for edges in (starts, ends))
    # Position p is the base [p - 1, p): it is inside if more regions have opened before p than have closed.
    return np.searchsorted(opened, sites.keys) > np.searchsorted(closed, sites.keys)
