"""Linkage weights, which keep linked sites from being counted as independent evidence.

A site counts 1 / (b + a Σ_j exp(-a d_j / h)), summed over the target's other observed sites at distances d_j. At a
density of n sites per cM that is about 1 / (b + 2 h n): sites within h of each other share one vote. The discount b
is near 1.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unbraid._core import ancestry as kernels
from unbraid.ancestry.cohort import Sites, Sources
from unbraid.ancestry.model.sampling import evenly_spaced
from unbraid.ancestry.model.windows import Windows

OLD = 2000.0  # generations; still shorter tracts are no reason to trust linked sites more
_STRENGTH = 0.3  # a above: the typical correlation of the evidence at two completely linked sites
_REACH_IN_TRACTS = 0.18  # linkage counts over this share of a tract's length,
_LONGEST_REACH = 0.04  # and over at most this many cM; both were chosen on simulations
_LEAST_CORRELATION = 0.02
_ANCHORS = 30_000
_LAGS = np.unique(np.geomspace(1, 2048, 20).round().astype(int))
_DISTANCES = 1e-4 * 2 ** np.arange(0, 14, 0.5)  # cM


@dataclass(frozen=True)
class LinkageCurve:
    """How alike the differences between the sources are at two sites, by distance.

    Linked sites drift together, so this measures linkage from allele counts alone, and no target is involved.
    """

    products: NDArray[np.float64]
    pairs: NDArray[np.float64]

    @property
    def present(self) -> bool:
        return self.correlation(0.01) >= _LEAST_CORRELATION

    def correlation(self, reach: float) -> float:
        """The mean correlation of sites within about `reach` cM of each other."""
        nearness = np.exp(-_DISTANCES / reach)
        return max(float(nearness @ self.products / (nearness @ self.pairs + 10)), 0.0)

    def scale(self, generations: float) -> float:
        """h in cM. Longer tracts, from more recent admixture, gather linked evidence from further away."""
        reach = 1 / (1 / _LONGEST_REACH + min(generations, OLD) / (100 * _REACH_IN_TRACTS))
        return reach * self.correlation(reach)


def measure_linkage(sites: Sites, sources: Sources) -> LinkageCurve:
    anchors = evenly_spaced(len(sites), _ANCHORS)
    own = _divergence(sources, anchors)
    products, pairs = np.zeros(len(_DISTANCES) + 1), np.zeros(len(_DISTANCES) + 1)
    known = np.isfinite(own)
    if known.sum() < 2 or own[known].std() < 1e-6:
        return LinkageCurve(products[:-1], pairs[:-1])
    anchors, own = anchors[known], own[known]
    mean, variance = own.mean(), own.var()
    ends = sites.offsets[np.searchsorted(sites.offsets, anchors, side="right")]
    for lag, lags_stood_for in zip(_LAGS, np.gradient(_LAGS), strict=True):
        inside = anchors + lag < ends
        first, second = anchors[inside], anchors[inside] + lag
        product = (own[inside] - mean) * (_divergence(sources, second) - mean) / variance
        bins = np.searchsorted(_DISTANCES, (sites.cm[second] - sites.cm[first])[np.isfinite(product)])
        products += lags_stood_for * np.bincount(bins, product[np.isfinite(product)], len(products))
        pairs += lags_stood_for * np.bincount(bins, minlength=len(pairs))
    return LinkageCurve(products[:-1], pairs[:-1])


def weigh(
    evidence: NDArray[np.float32],
    observed: NDArray[np.uint8],
    windows: Windows,
    scale: float,
    discount: float,
    threads: int,
) -> NDArray[np.float64]:
    """Turn log evidence into weighted emissions in place, and return the log of each target's dropped factor."""
    strength = _STRENGTH if scale > 0 else 0.0
    per_morgan = np.float32(100 * _STRENGTH / max(scale, 1e-9))
    # Two sites of one window lie about half its span apart.
    within = np.float32(strength) * np.exp(np.maximum(-per_morgan / 2 * windows.spans, -40))
    decay = np.exp(np.maximum(-per_morgan * windows.morgans, -40))
    return kernels.weigh_evidence(evidence, observed, within, decay, strength, discount, threads)


def _divergence(sources: Sources, sites: NDArray[np.int64]) -> NDArray[np.float32]:
    """The variance of the frequency among the sources, relative to its heterozygosity; NaN if one has no count."""
    derived = np.ascontiguousarray(sources.derived.take(sites, axis=0).T, dtype=np.float32)
    ancestral = np.ascontiguousarray(sources.ancestral.take(sites, axis=0).T, dtype=np.float32)
    with np.errstate(invalid="ignore"):
        frequency = derived / (derived + ancestral)
    mean = frequency.mean(axis=0)
    return frequency.var(axis=0) / (mean * (1 - mean) + 0.02)
