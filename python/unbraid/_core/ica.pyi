"""The Gibbs sampler for sparse Bayesian ICA; docs/ica-sampler.md gives the model and each move."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

MOVES: tuple[str, ...]  # in the order of a sweep
LANES: int

def to_half(values: NDArray[np.float32]) -> NDArray[np.float16]:
    """As ``astype``, which is slow on the many weights that are near zero."""

class Chain:
    """One Markov chain for ``data ~ weights @ activities + gene_offsets[:, None] + sample_offsets``.

    ``chain[name]`` copies a float32 array out; ``chain[name] = value`` broadcasts one in, between runs.

    =================== ===================== ===================================================================
    data                genes, samples        with the latest draws of the missing values; not in `state`
    weights             genes, components
    activities          components, samples
    local_precision     genes, components     1 / (tau * lambda)^2
    activity_precision  components, samples   the Student-t's mixing variable; with groups, [components, groups]
    tau                 components            global scale; for a dense component, the sd of its weights
    tau0                components            scale of tau's half-Cauchy prior
    slab_variance       components            c^2
    dense               components            1 for normal weights, 0 (the start) for the horseshoe
    noise_variance      genes                 drawn from the observed residuals alone, without the floor
    floor               genes                 added to noise_variance in the likelihood; starts at 0
    residual_squares    genes                 over the observed samples, in the last sweep
    gene_offsets        genes                 if gene_offset_sd > 0
    sample_offsets      samples               if sample_offset_sd > 0
    group_means         components, groups    if groups are given
    replicate_variance  components            if groups are given: variance of activities about their group's mean
    prior_scale         genes, components     with weight_prior: the scale of lambda's half-Cauchy; starts at 1
    prior_sign_odds     genes, components     with weight_prior: the log odds of a positive weight; starts at 0
    =================== ===================== ===================================================================

    After `start_summary`, every sweep enters the arrays below. Each draw is first put on one scale: activities
    are centred (only if there are gene offsets) and divided by their root mean square, which multiplies the weights.

    ================================ ========================== ==========================================
    weight_mean, weight_variance     genes, components
    thresholds                       levels, components
    exceedances                      levels, genes, components  sweeps in which abs(weight) > threshold
    ================================ ========================== ==========================================
    """

    def __init__(
        self,
        data: ArrayLike,  # [genes, samples]; NaN is missing
        weights: ArrayLike,
        activities: ArrayLike,
        *,
        seed: int,
        tau0: float,
        sigma: float,  # the known noise sd, or where a fitted one starts
        slab: tuple[float, float] = (2.0, 8.0),
        noise: Literal["known", "shared", "per_gene"] = "known",
        noise_prior: tuple[float, float] = (1.0, 0.01),  # inverse gamma shape and scale
        gene_offset_sd: float = 0.0,
        sample_offset_sd: float = 0.0,
        degrees_of_freedom: float = 4.0,  # of the activities' Student-t
        positive: Literal["weights", "activities"] | None = None,
        orthogonal: bool = False,  # activities @ activities.T = samples * I, which the start must meet
        weight_prior: bool = False,
        groups: ArrayLike | None = None,  # [samples] replicate groups 0, 1, ...: pools activities partially
        team_size: int = 9,  # of the components that shear or rotate with each other in one sweep
        collapse_period: int = 11,  # sweeps between draws of a tau with its weights integrated out; 0 for none
    ) -> None: ...
    def run(self, sweeps: int, threads: int = 1) -> dict[str, NDArray[np.float32]]:
        """Advance the chain and return its traces. Ctrl-C stops it between two sweeps.

        [sweeps, components]: ``tau``, ``slab_variance``, ``strength`` (the norm of the rescaled weights), and the
        ``activity_centre`` and ``activity_scale`` that rescaling removes. [sweeps]: ``residual_variance``.
        """
    def apply(self, move: str) -> None:
        """Make one of `MOVES` with the next sweep's random streams, and do not count a sweep."""
    def __getitem__(self, name: str) -> NDArray[np.float32]: ...
    def __setitem__(self, name: str, value: ArrayLike) -> None: ...
    def keep(self, components: ArrayLike) -> None:
        """Drop all components but those with these indices, from the summaries too."""
    def start_summary(self, thresholds: ArrayLike) -> None:
        """Start the running summaries afresh, with thresholds of shape [levels, components]."""
    def state(self) -> dict[str, NDArray[Any]]:
        """Return every array above, with the counters ``sweeps`` and ``recorded``; ready for `numpy.savez`."""
    def restore(self, state: Mapping[str, ArrayLike]) -> None:
        """Continue exactly from `state`, given the same data, options, seed and number of components."""
    @property
    def components(self) -> int: ...
    @property
    def sweeps(self) -> int: ...
    @property
    def recorded(self) -> int: ...

class Random:
    """The stream of one task of one move. The plural methods draw whole sets of `LANES` and drop the surplus."""

    def __init__(self, seed: int, sweep: int, move: int, task: int) -> None: ...
    def uniform(self) -> float: ...
    def normal(self) -> float: ...
    def exponential(self) -> float: ...
    def gamma(self, shape: float, /) -> float: ...
    def normal_excess(self, lower: float) -> float:
        """Return z - lower for a standard normal z > lower."""
    def von_mises_fisher_gap(self, concentration: float, dimensions: int, /) -> float:
        """Return one minus the cosine between a von Mises-Fisher direction and its mode."""
    def uniforms(self, count: int, /) -> NDArray[np.float32]: ...
    def normals(self, count: int, /) -> NDArray[np.float32]: ...
    def exponentials(self, count: int, /) -> NDArray[np.float32]: ...
    def gammas(self, shape: float, count: int, /) -> NDArray[np.float32]: ...
