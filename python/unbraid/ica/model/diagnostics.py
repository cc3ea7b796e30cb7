"""Rank-normalised split R-hat and bulk effective sample size (Vehtari et al. 2021), as ArviZ reports them."""

import numpy as np

from unbraid.ica.model.posterior import Floats

# Each half of a chain needs two draws to have a variance.
FEWEST_DRAWS = 4


def rhat(trace: Floats) -> float:
    """Compare the halves of chains, `trace[chain, draw]`, in location and in spread. NaN for a single chain."""
    if len(trace) < 2 or not _varies(trace):
        return np.nan
    halves = _split(trace)
    folded = np.abs(halves - np.median(halves))
    return max(_variance_ratio(_normal_scores(halves)), _variance_ratio(_normal_scores(folded)))


def bulk_ess(trace: Floats) -> float:
    """Return how many independent draws `trace[chain, draw]` is worth."""
    if not _varies(trace):
        return np.nan
    scores = _normal_scores(_split(trace))
    time = _autocorrelation_time(_autocorrelation(scores))
    return float(scores.size / max(time, 1 / np.log10(scores.size)))


def _varies(trace: Floats) -> bool:
    return trace.shape[1] >= FEWEST_DRAWS and bool(np.ptp(trace) > 0)


def _split(trace: Floats) -> Floats:
    half = trace.shape[1] // 2
    return np.concatenate([trace[:, :half], trace[:, -half:]], dtype=np.float64)


def _normal_scores(values: Floats) -> Floats:
    from scipy.special import ndtri

    # scipy.stats.rankdata does this too, but importing it takes longer than a small fit.
    ordered = np.sort(values, axis=None)
    ranks = (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right") + 1) / 2
    return np.asarray(ndtri((ranks - 3 / 8) / (values.size + 1 / 4)))


def _within_and_total_variance(chains: Floats) -> tuple[np.floating, np.floating]:
    within = chains.var(axis=1, ddof=1).mean()
    return within, chains.var(axis=1).mean() + chains.mean(axis=1).var(ddof=1)


def _variance_ratio(chains: Floats) -> float:
    within, total = _within_and_total_variance(chains)
    return float(np.sqrt(total / within)) if within > 0 else np.inf


def _autocorrelation(chains: Floats) -> Floats:
    draws = chains.shape[1]
    spectrum = np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * draws)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[:, :draws].mean(axis=0) / draws
    within, total = _within_and_total_variance(chains)
    correlation: Floats = 1 - (within - covariance) / total
    correlation[0] = 1
    return correlation


def _autocorrelation_time(correlation: Floats) -> float:
    """Sum lags in pairs for as long as the pairs are positive, and never let them rise (Geyer's sequence)."""
    count = max((len(correlation) - 1) // 2, 1)
    pairs = correlation[: 2 * count].reshape(count, 2).sum(axis=1)
    stop = min(np.flatnonzero(pairs <= 0), default=count - 1)
    next_lag = correlation[2 * stop] if pairs[stop] >= 0 else max(correlation[2 * stop], 0)
    return float(2 * np.minimum.accumulate(pairs[:stop]).sum() - 1 + next_lag)
