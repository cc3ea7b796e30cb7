"""What a fit learns, before genes, samples and modules get their names."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
type Indices = NDArray[np.intp]
type Flags = NDArray[np.bool_]
type Arrays = dict[str, NDArray[Any]]

MODULE, SINGLE_GENE, BACKGROUND = "module", "single_gene", "background"
INTERVAL_MASS = 0.9
INTERVAL_REACH = NormalDist().inv_cdf((1 + INTERVAL_MASS) / 2)  # in standard deviations


@dataclass(frozen=True)
class Draws:
    """Draws of the modules, which are the first components. A chain that did not find a module holds NaN for it."""

    member_weights: Floats
    """[chain, draw, member], thinned. Members go module by module, genes in order: `np.nonzero(members.T)`."""
    activities: Floats
    """[chain, draw, module, sample], thinned."""
    traces: dict[str, Floats]
    """Each [chain, sweep, module], for every sweep after warm-up: the quantities behind R-hat and ESS."""
    noise_sd: Floats
    """[chain, sweep]: the root of the mean residual variance. It exists even when there is no module."""


@dataclass(frozen=True)
class Posterior:
    """The consensus of all chains: values ≈ weights @ activities + gene_offsets[:, None] + sample_offsets.

    Components are ordered as modules, single-gene components, then background; each kind by explained variance.
    Activities have a root mean square of about 1, so a weight is the typical change in its gene's expression.
    """

    kind: NDArray[np.str_]  # [component]: MODULE, SINGLE_GENE or BACKGROUND

    # [gene, component]; the intervals hold INTERVAL_MASS
    weights: Floats
    weights_lower: Floats
    weights_upper: Floats
    probability: Floats  # that the weight's size exceeds the component's threshold
    members: Flags  # background components have none

    # [component, sample]
    activities: Floats
    activities_lower: Floats
    activities_upper: Floats

    # [component]
    threshold: Floats
    explained_variance: Floats  # share of the variance around the offsets
    reproducibility: Floats  # share of the chains that found it
    rhat: Floats  # NaN when one chain alone found it
    ess: Floats

    noise_variance: Floats  # [gene], with the floor
    floor: float
    gene_offsets: Floats
    sample_offsets: Floats

    tau: Floats  # [chain, ceiling], each chain's own components from largest to smallest; 0 once switched off
    draws: Draws
    warnings: tuple[str, ...]
    prior_multiplier: Floats | None = None  # [gene, component]: how much a regulon prior widened the horseshoe
