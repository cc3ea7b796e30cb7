"""One table with its priors: everything that the chains of a fit share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from unbraid._core import ica
from unbraid.errors import InputError
from unbraid.ica.model.defaults import BASIC_SLAB, DEFAULT_COMPONENTS, DEFAULT_MODULE_SIZE
from unbraid.ica.model.fastica import whiten
from unbraid.ica.model.posterior import Floats, Indices
from unbraid.ica.model.settings import Settings
from unbraid.resources import require_memory

if TYPE_CHECKING:
    from unbraid.ica.regulon_prior import RegulonPrior

# Sparse components are identified by their genes, so there can be more of them than samples.
COMPONENTS_PER_SAMPLE = 3
# FastICA starts with this share of the table's rank. Its later components are mostly noise.
START_SHARE, MOST_START_COMPONENTS = 0.55, 150

# The default model's priors, in units of the median gene's standard deviation.
SLAB_SHAPE, SLAB_SCALE = 2.0, 1.0
NOISE_SHAPE, NOISE_SCALE = 1.0, 0.01
GENE_OFFSET_SD, SAMPLE_OFFSET_SD = 3.0, 1.0

# The thinned draws of all chains together.
DRAW_BYTES, MOST_STORED_DRAWS = 160e6, 100


@dataclass(frozen=True)
class Problem:
    settings: Settings
    values: Floats  # [gene, sample], less `gene_means`, and 0 where missing
    missing: tuple[Indices, ...]  # genes and samples of the missing values
    gene_means: Floats  # zeros in the basic model, which has no offsets
    spread: float  # the median gene's standard deviation
    rough_variance: Floats  # [gene]: a first guess at the noise
    white: Floats  # [gene, component]: what each chain's FastICA rotates
    ceiling: int
    groups: Indices | None  # [sample]: the replicate groups, if they are pooled
    prior: RegulonPrior | None

    @classmethod
    def of(
        cls, table: Floats, settings: Settings, groups: Indices | None = None, prior: RegulonPrior | None = None
    ) -> Problem:
        genes, samples = table.shape
        ceiling = _ceiling(genes, samples, settings)
        _require_room(genes, samples, ceiling, settings)
        if settings.module_size is not None and settings.module_size >= genes:
            raise InputError(f"module_size is {settings.module_size:g}; give less than the {genes:,} genes.")
        missing = np.nonzero(np.isnan(table))
        gene_means = np.zeros(genes, np.float32) if settings.basic else np.nanmean(table, axis=1)
        values = np.ascontiguousarray(table - gene_means[:, None], np.float32)
        values[missing] = 0
        spread = float(np.median(np.nanstd(table, axis=1)))
        rough_variance = _rough_variance(values, spread)
        start = min(ceiling, MOST_START_COMPONENTS, round(START_SHARE * min(genes, samples)))
        # Noisy genes pass for sparse components. Evening the noise out halfway gives FastICA better ones.
        white = whiten(values / rough_variance[:, None] ** 0.25, ceiling if settings.orthogonal else start)
        return cls(settings, values, missing, gene_means, spread, rough_variance, white, ceiling, groups, prior)

    @property
    def observed(self) -> Floats:
        """The share of the samples in which each gene has a value."""
        genes, samples = self.values.shape
        return 1 - np.bincount(self.missing[0], minlength=genes) / samples

    @property
    def rough_noise(self) -> float:
        return self.settings.sigma or float(np.sqrt(np.median(self.rough_variance)))

    @property
    def weight_error(self) -> float:
        """About the standard error of a weight."""
        return float(self.rough_noise / np.sqrt(self.values.shape[1]))

    @property
    def tau0(self) -> float:
        """The global scale at which the expected number of genes escapes shrinkage (Piironen and Vehtari 2017)."""
        genes = len(self.values)
        size = self.settings.module_size or min(DEFAULT_MODULE_SIZE, genes / 2)
        return self.settings.tau0 or size / (genes - size) * self.weight_error

    @property
    def slab(self) -> tuple[float, float]:
        shape, scale = self.settings.slab or BASIC_SLAB
        return (shape, scale) if self.settings.basic else (SLAB_SHAPE, SLAB_SCALE * self.spread**2)

    @property
    def thinning(self) -> int:
        """Sweeps between stored draws."""
        bytes_per_draw = self.settings.chains * self.ceiling * (2 * len(self.values) + 4 * self.values.shape[1])
        stored = np.clip(DRAW_BYTES // bytes_per_draw, 2, MOST_STORED_DRAWS)
        return int(np.ceil(self.settings.draws / stored))

    def random(self, chain: int, sweep: int) -> np.random.Generator:
        """The generator for what a chain does at one sweep, so that a resumed chain needs no stored generator."""
        return np.random.default_rng([self.settings.seed, chain, sweep])

    def sampler(self, chain: int, data: Floats, weights: Floats, activities: Floats) -> ica.Chain:
        settings = self.settings
        offset_unit = 0 if settings.basic else self.spread
        return ica.Chain(
            data,
            weights,
            activities,
            seed=int(np.random.SeedSequence(settings.seed, spawn_key=[chain]).generate_state(1)[0]),
            tau0=self.tau0,
            sigma=self.rough_noise,
            slab=self.slab,
            noise="known" if settings.sigma else "shared" if settings.basic else "per_gene",
            noise_prior=(NOISE_SHAPE, NOISE_SCALE * self.spread**2),
            gene_offset_sd=GENE_OFFSET_SD * offset_unit,
            sample_offset_sd=SAMPLE_OFFSET_SD * offset_unit,
            positive=settings.positive,
            orthogonal=settings.orthogonal,
            groups=self.groups,
            weight_prior=self.prior is not None,
        )


def _ceiling(genes: int, samples: int, settings: Settings) -> int:
    most = samples - 1 if settings.orthogonal else COMPONENTS_PER_SAMPLE * samples
    return max(1, min(settings.components or DEFAULT_COMPONENTS, most, genes // 2))


def _require_room(genes: int, samples: int, ceiling: int, settings: Settings) -> None:
    per_chain = 4 * ceiling * (14 * (genes + samples) + 2 * settings.draws)
    require_memory(
        48 * genes * samples + 32 * samples**2 + settings.chains * per_chain + DRAW_BYTES,
        f"Fitting {genes:,} genes by {samples:,} samples with {settings.chains} chains of {ceiling:,} components",
        "Ask for fewer chains or components, or fit fewer genes or samples.",
    )


def _rough_variance(values: Floats, spread: float) -> Floats:
    """Each gene's variance along the weaker half of the principal axes, where modules add least."""
    genes, samples = values.shape
    kept = min(genes, samples) // 2
    strong = np.linalg.eigh((values.T @ values).astype(np.float64))[1][:, samples - kept :].astype(np.float32)
    rest = values - values @ strong @ strong.T
    variance: Floats = np.einsum("ij,ij->i", rest, rest) / (samples - kept)
    return variance + (0.03 * spread) ** 2
