"""The entry point for arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unbraid.ancestry.array_checks import GENOTYPES, WholeNumbers
from unbraid.ancestry.cohort import Cohort
from unbraid.ancestry.io.assembly import assemble
from unbraid.ancestry.io.dataset import MAX_COUNT, MAX_POSITION, Dataset, Request, Sample, Variants
from unbraid.ancestry.io.options import ReadOptions
from unbraid.ancestry.io.selection import ChosenTarget, Group, Selection, check_source_names
from unbraid.errors import InputError

_POSITIONS = WholeNumbers("pos", ("sites",), np.int64, 0, MAX_POSITION)
_ANCESTRAL = WholeNumbers("ancestral", ("sites", "sources"), np.uint32, 0, MAX_COUNT)
_DERIVED = replace(_ANCESTRAL, name="derived")


class _Arrays(Dataset):
    name = "the arrays"
    paths = ()

    def __init__(self, variants: Variants, calls: NDArray[np.int8], counts: dict[str, NDArray[np.uint32]]) -> None:
        self._variants, self._calls, self._counts = variants, calls, counts

    def load(self, request: Request) -> Variants:
        return self._variants

    def calls(self, samples: Sequence[int], rows: NDArray[np.int64]) -> NDArray[np.int8]:
        return self._calls[list(samples)].take(rows, axis=1)

    def counts(self, population: str) -> NDArray[np.uint32]:
        return self._counts[population]


def cohort_from_arrays(
    genotypes: ArrayLike,
    ancestral: ArrayLike,
    derived: ArrayLike,
    *,
    pos: ArrayLike,
    chrom: ArrayLike | None = None,
    cm: ArrayLike | None = None,
    sources: Sequence[str] | None = None,
    targets: Sequence[str] | None = None,
    polarised: bool = False,
    ploidy: str = "auto",
    sex: str = "auto",
) -> Cohort:
    """Make a cohort whose targets are one population. Sites are sorted and checked as they are for files.

    Parameters
    ----------
    genotypes
        [targets, sites], or [sites] for one target: 0, 1 or 2 derived alleles, and -1 for missing.
    ancestral, derived
        [sites, sources] allele counts.
    pos, chrom, cm
        For each site: its position, its chromosome (by default all on one), and its genetic position.
    sources, targets
        Names; by default s1, s2, ... and t1, t2, ...
    polarised
        Whether `ancestral` really counts the ancestral allele, and not just one of the two.
    ploidy, sex
        As for `read_cohort`.
    """
    positions = _POSITIONS.checked(_shaped("pos", pos, (None,))).copy()
    calls = GENOTYPES.checked(_shaped("genotypes", genotypes, (None, len(positions)))).copy()
    first = _ANCESTRAL.checked(_shaped("ancestral", ancestral, (len(positions), None)))
    counts = np.array([first, _DERIVED.checked(_shaped("derived", derived, first.shape))])
    source_names, target_names = _names("sources", sources, first.shape[1]), _names("targets", targets, len(calls))
    check_source_names(source_names)
    variants = _variants(positions, chrom, cm)
    dataset = _Arrays(variants, calls, {name: counts[:, :, column] for column, name in enumerate(source_names)})
    dataset.samples, dataset.polarised = tuple(map(Sample, target_names)), bool(polarised)
    chosen = [ChosenTarget(dataset, sample, name, "targets") for sample, name in enumerate(target_names)]
    selection = Selection(dataset, chosen, [Group(name, (), (name,)) for name in source_names])
    has_map = variants.genetic is not None and (variants.genetic > 0).any()
    return assemble(selection, ReadOptions(ploidy=ploidy, sex=sex, map_unit="cM" if has_map else "auto"))


def _variants(pos: NDArray[np.int64], chrom: ArrayLike | None, cm: ArrayLike | None) -> Variants:
    labels = np.ones(len(pos), int) if chrom is None else _shaped("chrom", chrom, pos.shape)
    contigs, contig = np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)
    genetic = None
    if cm is not None:
        genetic = _shaped("cm", cm, pos.shape)
        if genetic.dtype.kind not in "iuf" or np.isinf(genetic).any():
            raise InputError("cm must hold finite numbers, or NaN where the genetic position is not known.")
        genetic = genetic.astype(np.float64)
    return Variants(tuple(map(str, contigs)), contig.astype(np.int32), pos, genetic=genetic)


def _shaped(name: str, values: ArrayLike, shape: tuple[int | None, ...]) -> NDArray[Any]:
    try:
        array = np.array(values, copy=None, ndmin=len(shape))
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array. Give its rows one length.") from error
    fits = array.ndim == len(shape) and all(size in (None, array.shape[axis]) for axis, size in enumerate(shape))
    if not fits or not array.size:
        expected = ", ".join("at least 1" if size is None else str(size) for size in shape)
        raise InputError(
            f"{name} has the shape {array.shape}, but ({expected}) was expected. Check the order of its axes."
        )
    return array


def _names(what: str, names: Sequence[str] | None, count: int) -> list[str]:
    listed = [f"{what[0]}{number + 1}" for number in range(count)] if names is None else list(map(str, names))
    if len(listed) != count or len(set(listed)) != count:
        raise InputError(f"The arrays hold {count:,} {what}; give that many different names in `{what}`.")
    return listed
