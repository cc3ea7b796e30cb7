"""From a target's observations to evidence: the log-likelihood of each window in each state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from unbraid.ancestry.cohort import ONE_ANCESTRAL, ONE_DERIVED, Cohort, ReadCounts
from unbraid.ancestry.model.frequencies import FixedPrior, SharedPrior, SiteFrequencies
from unbraid.ancestry.model.haplotypes import HaplotypePanel
from unbraid.ancestry.model.reads import USUAL_READ_ERROR, ReadModel, fit_reads
from unbraid.ancestry.model.settings import ModelSettings
from unbraid.ancestry.model.windows import Windows

_USUAL_CALL_ERROR = 0.002


@dataclass(frozen=True)
class Evidence:
    """The evidence of some targets. `linkage.weigh` turns `values` into emissions."""

    values: NDArray[np.float32]  # [targets, windows, states]
    observed: NDArray[np.uint8]  # [targets, windows]: sites with data
    read_models: Mapping[int, ReadModel]  # by target, for those that have reads

    def rows(self, chosen: slice | Sequence[int]) -> Evidence:
        return Evidence(self.values[chosen], self.observed[chosen], self.read_models)


@dataclass(frozen=True)
class EvidenceModel:
    """All that is learned from the sources alone."""

    settings: ModelSettings
    windows: Windows
    prior: FixedPrior | SharedPrior
    frequencies: SiteFrequencies  # for the targets that are in no source
    panel: HaplotypePanel | None = None
    read_models: Mapping[int, ReadModel] = field(default_factory=dict)  # those already fitted

    def gather(self, cohort: Cohort, targets: Sequence[int], threads: int) -> Evidence:
        def handling(target: int) -> tuple[str, int | None]:
            return cohort.targets[target].kind, None if cohort.targets[target].in_source is None else target

        parts = [self._gather_alike(cohort, list(alike), threads) for _, alike in groupby(targets, handling)]
        if len(parts) == 1:
            return parts[0]
        return Evidence(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.observed for part in parts]),
            {target: model for part in parts for target, model in part.read_models.items()},
        )

    def _gather_alike(self, cohort: Cohort, targets: list[int], threads: int) -> Evidence:
        """Targets of one kind of data, painted with the same sources."""
        first = cohort.targets[targets[0]]
        frequencies = self.frequencies
        if first.in_source is not None:
            frequencies = self.prior.at_sites(cohort.sources_for(targets[0]), cohort.sites.polarised, threads)
        observations, read_models = self._observations(cohort, targets, frequencies)
        error = self._call_error(first.kind)
        if self.panel is None:
            values, observed = frequencies.evidence(observations, error, self.windows, threads)
        else:
            values, observed = self.panel.without(first).evidence(
                observations, error, frequencies, self.windows, threads
            )
        return Evidence(values, observed, read_models)

    def _call_error(self, kind: str) -> float:
        if self.settings.model == "basic":
            return 0.0
        if self.settings.error is not None:
            return self.settings.error
        return _USUAL_CALL_ERROR if kind == "diploid" else USUAL_READ_ERROR

    def _observations(
        self, cohort: Cohort, targets: list[int], frequencies: SiteFrequencies
    ) -> tuple[NDArray[np.int8] | NDArray[np.float32], dict[int, ReadModel]]:
        kind = cohort.targets[targets[0]].kind
        as_reads = kind == "reads" or (kind == "pseudo-haploid" and cohort.contaminant is not None)
        if not as_reads and kind in ("diploid", "pseudo-haploid"):
            return cohort.calls(targets), {}
        likelihoods, read_models = np.empty((len(targets), len(cohort.sites), 3), dtype=np.float32), {}
        for row, target in zip(likelihoods, targets, strict=True):
            haploid = cohort.sites.haploid_in_males & (cohort.targets[target].sex == "male")
            if as_reads:
                row[:], read_models[target] = self._from_reads(cohort, target, frequencies, haploid)
            else:
                row[:] = cohort.likelihoods(target) @ _miscall_matrix(self._call_error("diploid"))
                row[row.max(axis=1) - row.min(axis=1) < 1e-6] = 1
            # A haploid genome is held in the homozygous states, where it shows one of the two alleles.
            row[haploid, 1] = (row[haploid, 0] + row[haploid, 2]) / 2
        return likelihoods, read_models

    def _from_reads(
        self, cohort: Cohort, target: int, frequencies: SiteFrequencies, haploid: NDArray[np.bool_]
    ) -> tuple[NDArray[np.float32], ReadModel]:
        reads = cohort.reads(target) if cohort.targets[target].kind == "reads" else _as_reads(cohort.calls([target])[0])
        contaminant = None
        if (counts := cohort.contaminant) is not None:
            derived, ancestral = counts.derived[:, 0], counts.ancestral[:, 0]
            contaminant = (derived + frequencies.shared[:, 0]) / (derived + ancestral + 1.0)
        model = self.read_models.get(target) or fit_reads(
            reads,
            frequencies,
            contaminant,
            haploid=haploid,
            contamination=self.settings.contamination,
            error=USUAL_READ_ERROR if self.settings.model == "basic" else self.settings.error,
        )
        return model.likelihoods(reads, np.zeros(len(haploid)) if contaminant is None else contaminant), model


def _miscall_matrix(error: float) -> NDArray[np.float32]:
    """[shown genotype, true genotype] when each allele is wrong with this chance."""
    right, mixed = 1 - error, error * (1 - error)
    rows = [[right**2, mixed, error**2], [2 * mixed, 1 - 2 * mixed, 2 * mixed], [error**2, mixed, right**2]]
    return np.array(rows, dtype=np.float32)


def _as_reads(calls: NDArray[np.int8]) -> ReadCounts:
    """A pseudo-haploid call is one read."""
    sites = np.flatnonzero(calls >= ONE_ANCESTRAL).astype(np.int32)
    derived = (calls[sites] == ONE_DERIVED).astype(np.int32)
    return ReadCounts(("calls",), (False,), sites, np.zeros_like(sites), 1 - derived, derived)
