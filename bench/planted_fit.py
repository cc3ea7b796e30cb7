"""A result as large as any fit's, without the minutes that fitting takes."""

import numpy as np
import pandas as pd

from unbraid import ica
from unbraid.ica.labelling import label_posterior
from unbraid.ica.model.posterior import MODULE, Draws, Posterior
from unbraid.record import RunRecord

CHAINS, SWEEPS, KEPT_DRAWS = 4, 150, 4
SIZES = ({"genes": 4000, "samples": 280, "modules": 200}, {"genes": 20_000, "samples": 2000, "modules": 300})


def planted_result(truth: ica.Simulation) -> ica.Decomposition:
    """The planted modules with noise, shaped like a fit's result."""
    rng = np.random.default_rng(0)
    members, activities = truth.weights.to_numpy() != 0, truth.activities.to_numpy()
    (genes, modules), samples = members.shape, activities.shape[1]

    def near_one(*shape: int) -> np.ndarray:
        return rng.normal(1, 0.05, shape).astype(np.float32)

    weights = truth.weights.to_numpy() + near_one(genes, modules) - 1
    traces = {name: near_one(CHAINS, SWEEPS, modules) for name in ("strength", "peak_activity")}
    posterior = Posterior(
        kind=np.full(modules, MODULE),
        weights=weights,
        weights_lower=weights - 0.1,
        weights_upper=weights + 0.1,
        probability=members * 1.0,
        members=members,
        activities=activities,
        activities_lower=activities - 0.2,
        activities_upper=activities + 0.2,
        threshold=0.3 * near_one(modules),
        explained_variance=near_one(modules) / modules,
        reproducibility=np.ones(modules),
        rhat=near_one(modules),
        ess=100 * near_one(modules),
        noise_variance=near_one(genes),
        floor=0.0,
        gene_offsets=np.zeros(genes),
        sample_offsets=np.zeros(samples),
        tau=near_one(CHAINS, modules),
        draws=Draws(
            near_one(CHAINS, KEPT_DRAWS, members.sum()),
            near_one(CHAINS, KEPT_DRAWS, modules, samples),
            traces,
            near_one(CHAINS, SWEEPS),
        ),
        warnings=(),
    )
    positions = pd.DataFrame({"start": 1000 * np.arange(genes)}, truth.expression.index)
    data = ica.prepare(truth.expression, samples=truth.samples, genes=positions)
    return label_posterior(data, posterior, RunRecord("decomposition", 0))
