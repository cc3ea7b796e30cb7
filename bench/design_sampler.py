"""What the sampler's optional moves gain, and whether sparsity identifies orthogonal components."""

import time
from collections.abc import Iterator

import arviz
import numpy as np

from harness import Row, main
from unbraid._core import ica
from unbraid.ica.model.fastica import nearest_orthogonal
from unbraid.ica.model.matching import match_components

GENES, SAMPLES, MODULES, MEMBERS, SIGMA = 2000, 60, 10, 20, 0.3
SEEDS = range(5)
PATIENCE = 600  # sweeps


def planted(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return sparse weights and their table. Equal strengths and orthogonal activities leave PCA nothing to go by."""
    rng = np.random.default_rng(seed)
    weights = np.zeros((GENES, MODULES))
    for module in range(MODULES):
        weights[rng.choice(GENES, MEMBERS, replace=False), module] = rng.choice([-1, 1], MEMBERS)
    activities = nearest_orthogonal(rng.standard_t(4, (SAMPLES, MODULES))).T * SAMPLES**0.5
    return weights, weights @ activities + rng.normal(0, SIGMA, (GENES, SAMPLES))


def start_chain(table: np.ndarray, components: int, seed: int, **options: object) -> ica.Chain:
    """Start from a random rotation of the principal components."""
    rotation = nearest_orthogonal(np.random.default_rng(seed).standard_normal((components, components)))
    activities = rotation @ np.linalg.svd(table, full_matrices=False)[2][:components] * SAMPLES**0.5
    return ica.Chain(table, table @ activities.T / SAMPLES, activities, seed=seed, tau0=1e-3, sigma=SIGMA, **options)


def mean_weights(chain: ica.Chain, sweeps: int = 200) -> np.ndarray:
    chain.run(sweeps)
    chain.start_summary(np.zeros((0, chain.components)))
    chain.run(sweeps)
    return chain["weight_mean"]


def agreement(left: np.ndarray, right: np.ndarray) -> float:
    return np.abs(match_components(left, right)[2]).mean()


def recovery_row(work: str, dense: bool = False, **options: object) -> Row:
    between, with_truth = [], []
    for seed in SEEDS:
        truth, table = planted(seed)
        chains = [start_chain(table, MODULES, 2 * seed + number, **options) for number in range(2)]
        for chain in chains:
            chain["dense"] = dense
        first, second = map(mean_weights, chains)
        between.append(agreement(first, second))
        with_truth.append(agreement(first, truth))
    return Row(work, f"mean r {np.mean(with_truth):.3f} with the truth, {np.mean(between):.3f} between two chains")


def tau_row(work: str, collapse_period: int) -> Row:
    """With twice the components needed: how long the surplus takes to empty, and how well tau mixes afterwards."""
    sweeps, rates = [], []
    for seed in SEEDS:
        chain = start_chain(planted(seed)[1], 2 * MODULES, seed, collapse_period=collapse_period)
        surplus = np.sort(chain.run(PATIENCE)["strength"], axis=1)[:, :MODULES]
        sweeps.append(np.append(np.median(surplus, axis=1) < 0.1, True).argmax())
        started = time.process_time()
        tau = chain.run(1000)["tau"]
        rates.append(np.median([arviz.ess(trace[None]) for trace in tau.T]) / (time.process_time() - started))
    needed = f"{np.median(sweeps):.0f}" if np.median(sweeps) < PATIENCE else f"over {PATIENCE}"
    return Row(work, f"{needed} sweeps to empty half; ESS of τ {np.median(rates):.0f} per CPU second")


def rows() -> Iterator[Row]:
    yield recovery_row("Horseshoe")
    yield recovery_row("Horseshoe, without shears", team_size=1)
    yield recovery_row("Orthogonal, horseshoe", orthogonal=True)
    yield recovery_row("Orthogonal, normal weights", dense=True, orthogonal=True)
    yield tau_row("With the collapsed draw of τ", collapse_period=11)
    yield tau_row("Without it", collapse_period=0)


if __name__ == "__main__":
    main(rows())
