"""The validated input of a painting: sites, the sources' allele counts, and targets that are read on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from unbraid.errors import InputError

# A call is 0, 1 or 2 derived alleles out of two, or one of these. A single allele comes from a pseudo-haploid
# sample, a male X, or a half-missing genotype.
MISSING = -1
ONE_ANCESTRAL = 3
ONE_DERIVED = 4

# Indexed by call; MISSING picks the last entry.
ANCESTRAL_IN_CALL = np.array([2, 1, 0, 1, 0, 0], dtype=np.int8)
DERIVED_IN_CALL = np.array([0, 1, 2, 0, 1, 0], dtype=np.int8)

MAX_SOURCES = 16
MAX_SITES = 200_000_000

type Kind = Literal["diploid", "pseudo-haploid", "likelihoods", "reads"]
type Sex = Literal["male", "female", "unknown"]


@dataclass(frozen=True)
class Sites:
    """Biallelic sites, sorted by position within each chromosome. No chromosome is empty."""

    chromosomes: tuple[str, ...]
    offsets: NDArray[np.int64]  # chromosome c holds the sites offsets[c]:offsets[c + 1]
    pos: NDArray[np.int64]  # one-based
    cm: NDArray[np.float64]  # finite and never decreasing within a chromosome; ties occur
    polarised: NDArray[np.bool_]  # where False, "ancestral" is only REF, and the prior must be symmetric
    haploid_in_males: NDArray[np.bool_]  # X outside the pseudo-autosomal regions

    def __len__(self) -> int:
        return len(self.pos)

    @property
    def chromosome_index(self) -> NDArray[np.int32]:
        """For each site, its place in `chromosomes`."""
        return np.repeat(np.arange(len(self.chromosomes), dtype=np.int32), np.diff(self.offsets))


@dataclass(frozen=True)
class Sources:
    """Allele counts of the source populations, as [sites, sources]. A source may have no count at a site."""

    names: tuple[str, ...]
    ancestral: NDArray[np.int32]
    derived: NDArray[np.int32]
    members: tuple[tuple[str, ...], ...] = ()  # each source's samples; empty if the input holds only counts

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Target:
    """A genome to paint."""

    name: str
    population: str  # targets of one population are fitted together
    kind: Kind = "diploid"
    sex: Sex = "unknown"  # only "male" makes X haploid
    in_source: int | None = None  # the source whose counts include this genome


@dataclass(frozen=True)
class ReadCounts:
    """One target's reads: a row for each site and read class that has any, sorted by site and then class."""

    classes: tuple[str, ...]
    deaminated: tuple[bool, ...]  # for each class: its reads show terminal deamination
    site: NDArray[np.int32]
    read_class: NDArray[np.int32]
    ancestral: NDArray[np.int32]
    derived: NDArray[np.int32]


class SampleReader(Protocol):
    """Gives samples' observations at the cohort's sites. It can be pickled, and called from several threads."""

    def calls(self, samples: Sequence[int]) -> NDArray[np.int8]: ...

    def likelihoods(self, sample: int) -> NDArray[np.float32]: ...

    def reads(self, sample: int) -> ReadCounts: ...


@dataclass(frozen=True)
class Cohort:
    """Everything that a painting is computed from. Make one with `read_cohort` or `cohort_from_arrays`."""

    sites: Sites
    sources: Sources
    targets: tuple[Target, ...]
    target_reader: SampleReader
    member_reader: SampleReader | None = None  # the sources' members, one source after another
    contaminant: Sources | None = None  # a single population
    dropped: Mapping[str, int] = field(default_factory=dict)  # sites lost, by reason, in the order of the steps
    settings: Mapping[str, object] = field(default_factory=dict)  # what the readers chose, for the run's record
    warnings: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()

    def calls(self, targets: Sequence[int]) -> NDArray[np.int8]:
        """Calls as [targets, sites]. Likelihoods give their best genotype, and reads give one read's allele."""
        return self.target_reader.calls(targets)

    def likelihoods(self, target: int) -> NDArray[np.float32]:
        """Likelihoods of 0, 1 and 2 derived alleles as [sites, 3], the largest 1; all are 1 at a missing site."""
        return self.target_reader.likelihoods(target)

    def reads(self, target: int) -> ReadCounts:
        """The read counts of a target whose kind is "reads"."""
        if self.targets[target].kind != "reads":
            raise InputError(f"{self.targets[target].name!r} has no read counts. Ask for its calls or likelihoods.")
        return self.target_reader.reads(target)

    def member_calls(self, source: int, members: Sequence[int] | None = None) -> NDArray[np.int8]:
        """Calls of `sources.members[source]`, or of some of them, as [members, sites]."""
        if self.member_reader is None:
            return np.empty((0, len(self.sites)), dtype=np.int8)
        first = sum(len(names) for names in self.sources.members[:source])
        chosen = range(len(self.sources.members[source])) if members is None else members
        return self.member_reader.calls([first + member for member in chosen])

    def sources_for(self, target: int) -> Sources:
        """The counts to paint a target with: `sources`, less the target's own alleles if it is in one."""
        name, source = self.targets[target].name, self.targets[target].in_source
        if source is None:
            return self.sources
        own = self.member_calls(source, [self.sources.members[source].index(name)])[0]
        ancestral, derived = self.sources.ancestral.copy(), self.sources.derived.copy()
        ancestral[:, source] -= ANCESTRAL_IN_CALL[own]
        derived[:, source] -= DERIVED_IN_CALL[own]
        return replace(self.sources, ancestral=ancestral, derived=derived)
