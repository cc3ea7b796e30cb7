"""What every genotype format is turned into. Alleles keep the file's order: the first is REF, the second ALT."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from unbraid.ancestry.cohort import ReadCounts, Sex

type Evidence = Literal["calls", "reads", "likelihoods"]

POSITION_BITS = 36
MAX_POSITION = 2**POSITION_BITS - 1
MAX_COUNT = 10_000_000
UNKNOWN_ALLELE = 0
ABSENT = -1  # in place of the row of a site that a file lacks

_CALLS_IN_BATCH = 1 << 25
_FORMAT_SUFFIXES = {".gz", ".xz", ".bz2", ".zst", ".in", ".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".bam", ".cram"}


class Fault(IntEnum):
    """Why a row of a file cannot be used. cpp/genotypes/vcf.hpp has the same numbers."""

    NONE = 0
    FAILED_FILTER = 1
    NOT_A_SNP = 2
    MULTIALLELIC = 3
    REFERENCE_BLOCK = 4
    UNPLACED = 5


@dataclass(frozen=True)
class Sample:
    name: str
    population: str | None = None
    sex: Sex = "unknown"


@dataclass(frozen=True)
class Variants:
    """A file's sites, in its own order. What the format does not hold is None."""

    contigs: tuple[str, ...]
    contig: NDArray[np.int32]  # places in `contigs`
    pos: NDArray[np.int64]
    alleles: NDArray[np.uint8] | None = None  # [2, rows] upper-case letters, or UNKNOWN_ALLELE
    ancestral: NDArray[np.uint8] | None = None
    fault: NDArray[np.uint8] | None = None
    genetic: NDArray[np.float64] | None = None  # as written, in cM or Morgans; NaN where not given


@dataclass(frozen=True)
class Request:
    """What will be read from a dataset, so that one pass over it is enough."""

    samples: Sequence[int] = ()
    counted: Sequence[str] = ()
    field_of: Mapping[int, str] = field(default_factory=dict)  # VCF fields that the user chose, by sample
    # For a format that has no sites of its own: the sorted sites to look at, and how their contigs were named.
    panel: Variants | None = None
    chromosome_keys: Callable[[Sequence[str]], list[str]] = list


class Dataset(ABC):
    """One input. Opening it reads the names; `load` reads the sites; observations can be fetched after that."""

    options: ClassVar[tuple[str, ...]] = ()  # the format's own options
    needs_panel: ClassVar[bool] = False
    in_morgans: ClassVar[bool] = False  # the unit that the format prescribes for genetic positions

    name: str
    paths: tuple[Path, ...]
    samples: tuple[Sample, ...] = ()
    counted: tuple[str, ...] = ()  # populations that the file holds as allele counts
    anonymous = False  # it has one sample, and no name for it
    polarised = False  # its first allele is the ancestral one
    provisional_ref = False  # its first allele may be the commoner one, and not the assembly's
    only_covered_sites = False  # a site that it leaves out is one without data
    warnings: tuple[str, ...] = ()
    settings: Mapping[str, object] = {}  # its options' values, for the run's record

    @abstractmethod
    def load(self, request: Request) -> Variants: ...

    def evidence(self, sample: int) -> Evidence:
        """Which one of the next three methods serves this sample."""
        return "calls"

    def calls(self, samples: Sequence[int], rows: NDArray[np.int64]) -> NDArray[np.int8]:
        """A new array [samples, rows], missing where the row is ABSENT."""
        raise NotImplementedError

    def reads(self, sample: int) -> ReadCounts:
        """Read counts whose `site` is the row of the file, in any order."""
        raise NotImplementedError

    def likelihoods(self, sample: int) -> NDArray[np.float32]:
        """[rows of the file, 3]."""
        raise NotImplementedError

    def counts(self, population: str) -> NDArray[np.uint32]:
        """[2, rows of the file], for one of `counted`."""
        raise NotImplementedError


def site_keys(chromosome: NDArray[np.integer], pos: NDArray[np.int64]) -> NDArray[np.int64]:
    """One number for each site, which sorts by chromosome and then by position."""
    return (chromosome.astype(np.int64) << POSITION_BITS) + pos


def take_rows(values: NDArray[Any], rows: NDArray[np.int64], fill: float) -> NDArray[Any]:
    """Pick along the first axis, with `fill` where the row is ABSENT."""
    picked = values.take(rows, axis=0)
    picked[rows == ABSENT] = fill
    return picked


def batches(samples: Sequence[int], site_count: int) -> list[Sequence[int]]:
    """Split samples so that the calls of one batch take little memory."""
    size = max(1, _CALLS_IN_BATCH // max(1, site_count))
    return [samples[start : start + size] for start in range(0, len(samples), size)]


def name_of_parts(parts: Sequence[object]) -> str:
    return str(parts[0]) + (f" (and {len(parts) - 1} more)" if len(parts) > 1 else "")


def paths_of(*sources: object) -> tuple[Path, ...]:
    """Those of the sources that are files, in a form that works from any directory."""
    return tuple(Path(source).expanduser().absolute() for source in sources if isinstance(source, str | Path))


def sample_from_file_name(path: Path) -> Sample:
    """Name the one sample of a file after it: `oase.in.xz` holds `oase`."""
    name = path.name
    while (suffix := Path(name).suffix).lower() in _FORMAT_SUFFIXES:
        name = name.removesuffix(suffix)
    return Sample(name)
