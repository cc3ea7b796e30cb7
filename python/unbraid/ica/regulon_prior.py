"""An informative prior on the weights, from a regulatory network, that the expression data weigh.

The horseshoe's local scale becomes `lambda[i, k] ~ HalfCauchy(0, multiplier[i, k])`. During warm-up each component
adopts the regulators whose targets respond to it, and learns a multiplier for each one's targets. A regulator that
fits no component is not adopted, so a wrong network does little. docs/ica-regulon-prior.md has the measurements.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from unbraid.ica.model.posterior import Flags, Floats, Indices

if TYPE_CHECKING:
    from unbraid._core import ica

# A sparse component's tau is far below the error of a weight, so it takes a large multiplier to free its targets.
MULTIPLIERS = 4 ** np.arange(6, dtype=np.float32)
MOST_REGULATORS = 10
LEAST_BAYES_FACTOR = 8

# Signs are learned from the targets that respond by this many standard errors, plus some imagined ones on each side.
RESPONDING_SCORE = 3.0
SIGN_PRIOR_COUNT = 2.0

# The table of marginal likelihoods, in standard errors of a weight.
_LOG2_SCALES, _SCALE_STEP = (-12, 4), 0.25
_LARGEST_SCORE, _SCORE_STEP = 20.0, 0.1


class RegulonPrior:
    """A network, as tables of regulators by the genes that have any. It keeps no state of any chain."""

    def __init__(self, network: pd.DataFrame, genes: pd.Index) -> None:
        from scipy.sparse import csr_array

        regulator, self._names = pd.factorize(network["regulator"], sort=True)
        self._genes, gene = np.unique(genes.get_indexer(network["gene_id"]), return_inverse=True)
        self._targets = csr_array((np.ones(len(gene), np.float32), (regulator, gene)))
        self._effects = csr_array((network["effect"].to_numpy(np.float32), (regulator, gene)))

    def update(self, chain: ica.Chain) -> None:
        """Choose each component's regulators and multipliers afresh, from the chain's present state."""
        if chain.components == 0:
            return
        scores, errors = _weight_scores(chain, self._genes)
        multiplier, sign_odds = np.ones_like(chain["prior_scale"]), np.zeros_like(chain["prior_scale"])
        multiplier[self._genes], sign_odds[self._genes] = self._adopt_regulators(scores, chain["tau"] / errors)
        sign_odds[:, chain["dense"] > 0] = 0
        multiplier[:, chain["dense"] > 0] = 1
        chain["prior_scale"] = multiplier
        chain["prior_sign_odds"] = sign_odds

    def _adopt_regulators(self, scores: Floats, scales: Floats) -> tuple[Floats, Floats]:
        """Let each component adopt the regulator and multiplier of the best Bayes factor, again and again."""
        from scipy.sparse import csr_array

        genes, components = scores.shape
        levels = np.arange(len(MULTIPLIERS))
        # What each gene would gain in log likelihood if raised to each level, and the sum for each regulator.
        evidence = _log_marginal(scores, scales)
        gene_gains = evidence - evidence[..., :1]
        gains = (self._targets @ gene_gains.reshape(genes, -1)).reshape(-1, components, len(levels))
        level: Indices = np.zeros(scores.shape, np.intp)
        sign_odds = np.zeros_like(scores)
        for _ in range(MOST_REGULATORS):
            regulator, chosen = np.divmod(gains.swapaxes(0, 1).reshape(components, -1).argmax(axis=1), len(levels))
            adopted = gains[regulator, np.arange(components), chosen] > np.log(LEAST_BAYES_FACTOR)
            k, gene = np.nonzero((self._targets[regulator].toarray() > 0) & (level < chosen * adopted).T)
            level[gene, k] = chosen[k]
            effects = self._effects[regulator].toarray().T
            sign_odds[gene, k] = effects[gene, k] * _sign_log_odds(scores, effects)[k]

            left = (evidence[gene, k] - evidence[gene, k, chosen[k], None]) * (levels > chosen[k, None])
            cells = gene.repeat(len(levels)), (k[:, None] * len(levels) + levels).ravel()
            change = csr_array(((left - gene_gains[gene, k]).ravel(), cells), (genes, components * len(levels)))
            gains += (self._targets @ change).toarray().reshape(gains.shape)
            gene_gains[gene, k] = left
        return MULTIPLIERS[level], sign_odds

    def describe(self, multiplier: Floats, members: Flags) -> pd.DataFrame:
        """Say how much the prior weighed in each component, given its [gene, component] multipliers."""
        raised = multiplier > 1
        sizes = np.maximum(members.sum(axis=0), 1)
        columns = zip(raised[self._genes].T, members[self._genes].T, strict=True)
        return pd.DataFrame(
            {
                "prior_regulators": [", ".join(self._adopted(*column)) or None for column in columns],
                "prior_share": (raised & members).sum(axis=0) / sizes,
                "prior_multiplier": np.exp((np.log(multiplier) * members).sum(axis=0) / sizes),
            }
        )

    def _adopted(self, raised: Flags, members: Flags) -> Iterator[str]:
        """Yield the few regulators, among those with all targets raised, that account for the raised members."""
        adopted = self._targets @ ~raised == 0
        unexplained = members & raised
        while (covered := adopted * (self._targets @ unexplained)).any():
            yield self._names[covered.argmax()]
            unexplained[self._targets[[covered.argmax()]].indices] = False


def _weight_scores(chain: ica.Chain, genes: Indices) -> tuple[Floats, Floats]:
    """Return each weight's least-squares estimate given all else, in standard errors, and those errors."""
    weights, activities = chain["weights"][genes], chain["activities"]
    residual = chain["data"][genes] - weights @ activities
    # Centring stands in for the offsets, which not every model has.
    residual -= residual.mean(axis=0)
    activities -= activities.mean(axis=1, keepdims=True)
    squares = np.maximum(np.sum(activities**2, axis=1), 1e-12)
    errors = np.sqrt((chain["noise_variance"] + chain["floor"])[genes, None] / squares)
    return (weights + residual @ activities.T / squares) / errors, errors


def _sign_log_odds(scores: Floats, effects: Floats) -> Floats:
    """The log odds that a responding target's weight has the sign of its effect. A component's own sign is free."""
    signed = scores * effects
    agree, disagree = (np.sum(side * signed > RESPONDING_SCORE, axis=0) + SIGN_PRIOR_COUNT for side in (1, -1))
    return np.log(agree / disagree)


def _log_marginal(scores: Floats, scales: Floats) -> Floats:
    """The log density of an estimate with unit error, under a horseshoe of this scale times each multiplier."""
    table = _marginal_table()
    rows = np.minimum(np.abs(scores) / _SCORE_STEP + 0.5, len(table) - 1).astype(np.intp)
    columns = np.clip((np.log2(scales) - _LOG2_SCALES[0]) / _SCALE_STEP + 0.5, 0, table.shape[1] - 1).astype(np.intp)
    return table[rows, columns]


@cache
def _marginal_table() -> Floats:
    """[score, scale, multiplier], by quadrature over the weight's standard deviation."""
    scores = np.arange(0, _LARGEST_SCORE, _SCORE_STEP)
    log_scales = np.log(np.outer(2 ** np.arange(*_LOG2_SCALES, _SCALE_STEP), MULTIPLIERS))
    log_sd, step = np.linspace(-18, 18, 361, retstep=True)
    variance = 1 + np.exp(2 * log_sd)
    likelihood = np.exp(-(scores[:, None] ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    # The logarithm of a half-Cauchy variable has a hyperbolic secant density.
    prior = step / (np.pi * np.cosh(log_sd[:, None, None] - log_scales))
    return np.log(np.tensordot(likelihood, prior, 1)).astype(np.float32)
