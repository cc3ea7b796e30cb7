"""One chain of the basic model, on arrays."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from unbraid._core import ica
from unbraid.checks import require_choice, whole_number
from unbraid.errors import InputError
from unbraid.ica.model.posterior import Floats
from unbraid.ica.model.settings import LARGEST_VALUE, SMALLEST_SCALE, checked_scale, checked_slab
from unbraid.ica.model.starting_point import meet_positivity
from unbraid.resources import DEFAULT_SEED, checked_seed, require_memory, thread_count

MAX_COMPONENTS = 10_000
MAX_SWEEPS = 10**9


@dataclass(frozen=True)
class Sample:
    """Every draw of one chain. Only ``M @ A`` is identified: components have no fixed sign or order."""

    M: Floats  # [draws, genes, components]
    A: Floats  # [draws, components, samples]
    tau: Floats  # [draws, components]
    slab_variance: Floats  # [draws, components]
    sigma: Floats  # [draws]


def sample(
    Y: ArrayLike,
    *,
    components: int,
    sigma: float | None,
    tau0: float,
    slab: tuple[float, float] = (2.0, 8.0),
    draws: int = 1000,
    warmup: int = 500,
    seed: int = DEFAULT_SEED,
    positive: Literal["weights", "activities"] | None = None,
    threads: int | None = None,
) -> Sample:
    """Draw from the posterior of ``Y ~ Normal(M @ A, sigma)``.

    Activities `A` are Student-t with 4 degrees of freedom, and each column of the weights `M` has a regularised
    horseshoe prior. Every draw is kept, so this suits small tables; `fit` summarises large ones.

    Parameters
    ----------
    Y
        Genes by samples. NaN is missing.
    components
        The number of columns of `M`. The prior empties those that the data do not need.
    sigma
        The standard deviation of the noise, or None to fit it.
    tau0
        The scale of the half-Cauchy prior on each component's global scale.
    slab
        The shape and scale of the inverse gamma prior on each component's slab variance.
    draws, warmup
        The sweeps that are kept, and those discarded before them.
    seed
        Equal seeds give equal draws, on any number of threads.
    positive
        The factor to keep positive, if any.
    threads
        By default, the cores that this process may use.
    """
    values = _checked_values(Y)
    genes, samples = values.shape
    components = whole_number("components", components, 1, MAX_COMPONENTS)
    draws = whole_number("draws", draws, 1, MAX_SWEEPS)
    warmup = whole_number("warmup", warmup, 0, MAX_SWEEPS)
    threads = thread_count(threads)
    require_choice("positive", positive, ("weights", "activities", None))
    require_memory(
        4 * components * ((draws + 4) * (genes + samples) + 5 * warmup + components) + 40 * values.size,
        f"Keeping {draws:,} draws of {components:,} components",
        "Ask for fewer draws, or use unbraid.ica.fit, which keeps summaries.",
    )

    spread = max(float(np.nanstd(values)), SMALLEST_SCALE)
    chain = ica.Chain(
        values,
        *_principal_start(values, components, checked_seed(seed), positive),
        seed=seed,
        tau0=checked_scale("tau0", tau0),
        sigma=spread if sigma is None else checked_scale("sigma", sigma),
        slab=checked_slab(slab),
        noise="shared" if sigma is None else "known",
        noise_prior=(1.0, (spread / 100) ** 2),
        positive=positive,
    )
    try:
        chain.run(warmup, threads)
        return _keep_draws(chain, draws, threads)
    except OverflowError as error:
        raise InputError(f"Y, sigma, tau0 and slab differ too much in size: {error}.") from error


def _keep_draws(chain: ica.Chain, draws: int, threads: int) -> Sample:
    names = ("weights", "activities", "tau", "slab_variance")
    kept = {name: np.empty((draws, *chain[name].shape), np.float32) for name in names}
    variance = np.empty(draws, np.float32)
    for draw in range(draws):
        chain.run(1, threads)
        for name, array in kept.items():
            array[draw] = chain[name]
        variance[draw] = chain["noise_variance"][0]
    return Sample(kept["weights"], kept["activities"], kept["tau"], kept["slab_variance"], np.sqrt(variance))


def _principal_start(values: Floats, components: int, seed: int, positive: str | None) -> tuple[Floats, Floats]:
    """Start from the leading singular vectors. Any surplus starts empty."""
    genes, samples = values.shape
    left, sizes, right = np.linalg.svd(np.nan_to_num(values).astype(np.float64), full_matrices=False)
    rank = min(components, len(sizes))
    weights = np.zeros((genes, components), np.float32)
    activities = np.random.default_rng(seed).standard_normal((components, samples), np.float32)
    weights[:, :rank] = left[:, :rank] * sizes[:rank] / math.sqrt(samples)
    activities[:rank] = right[:rank] * math.sqrt(samples)
    return meet_positivity(weights, activities, positive)


def _checked_values(table: ArrayLike) -> Floats:
    try:
        values = np.asarray(table)
    except ValueError as error:
        raise InputError("Y has rows of different lengths; give a matrix of genes by samples.") from error
    if values.dtype.kind not in "fiu":
        raise InputError(f"Y holds {values.dtype} values; give real numbers, with NaN where one is missing.")
    if values.ndim != 2 or values.size == 0:
        raise InputError(f"Y has shape {values.shape}; give a matrix of genes by samples, with at least one of each.")
    if np.isnan(values).all():
        raise InputError("Y holds only missing values; give at least one number.")
    if (too_large := np.argwhere(np.abs(values, dtype=np.float64) > LARGEST_VALUE)).size:
        gene, column = too_large[0]
        raise InputError(f"Y[{gene}, {column}] is {values[gene, column]}; give log ratios, with NaN for missing ones.")
    return values.astype(np.float32)
