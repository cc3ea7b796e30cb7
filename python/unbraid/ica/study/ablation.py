"""The saturation study: do the modules stop changing as conditions are added?"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from unbraid.checks import whole_number
from unbraid.errors import InputError, ResultWarning
from unbraid.executor import Scheduler, open_executor
from unbraid.ica.compendium import Compendium
from unbraid.ica.decomposition import Decomposition
from unbraid.ica.study import defaults, stability
from unbraid.ica.study.activities import condition_activities
from unbraid.ica.study.stability import Stage
from unbraid.progress import progress
from unbraid.resources import DEFAULT_SEED, checked_seed, thread_count

_FEWEST_CONDITIONS = 4
_MOST_REPEATS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Saturation:
    """Fits of more and more conditions. Every table starts with `repeat` and `conditions`, the size of the stage.

    A module has the name of its match (|r| ≥ 0.5) in the next stage, and so of the full fit if it lasts that long.

    Attributes
    ----------
    table
        One row per stage: `samples`, `modules`, `assigned_genes`, `final_modules_found`, the `share_kept` in the next
        stage, and for the modules kept their mean `member_jaccard` and `activity_correlation` with that stage.
    matches
        One row per stage and `module`: `size`, `kept`, `weight_correlation`, `member_jaccard`, `activity_correlation`.
    gene_flows
        The `genes` that go from `module` to `next_module`. A gene in several modules is split among them.
    condition_weights
        The `weight` of each `module` in each `condition`: the length of the expression change that it makes.
    """

    table: pd.DataFrame
    matches: pd.DataFrame
    gene_flows: pd.DataFrame
    condition_weights: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Saturation>\n{self.table.round(2).to_string(index=False)}"


@dataclass(frozen=True)
class _Refit:
    """What every refit needs. The result itself, with its draws, is too heavy to send to workers."""

    data: Compendium
    options: dict[str, Any]


def saturation(
    result: Decomposition,
    *,
    stages: int | Sequence[int] = defaults.STAGES,
    repeats: int = 1,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    scheduler: Scheduler = None,
    quiet: bool = False,
) -> Saturation:
    """Refit on nested random subsets of the conditions, and follow the modules from each stage to the next.

    Replicates stay together, and each refit has the settings of `result`, which is itself the last stage.

    Parameters
    ----------
    result
        The fit of all conditions.
    stages
        How many evenly spaced stages, or the number of conditions in each.
    repeats
        How many random orders of the conditions.
    seed
        Chooses the orders and seeds the refits.
    threads, scheduler
        Where the refits run: threads here, or a Dask cluster's address or client.
    quiet
        Show no progress.
    """
    conditions = result.data.conditions
    sizes = stage_sizes(conditions.nunique(), stages)
    whole_number("repeats", repeats, 1, _MOST_REPEATS)
    rng = np.random.default_rng(checked_seed(seed))
    subsets = {
        (repeat, size): (samples, int(rng.integers(2**31)))
        for repeat in range(repeats)
        for size, samples in zip(sizes, nested_subsets(conditions, sizes, rng), strict=True)
    }
    # Largest first, so that no core is left alone with the longest refit.
    order = sorted(subsets, key=lambda key: -key[1])
    # A refit keeps a core busy with each chain. Running no more at once saves memory, and lets Ctrl-C through.
    cores = thread_count(threads)
    at_once = max(1, min(len(order), cores // cast(int, result.settings["chains"])))
    fitted = {}
    with (
        open_executor(at_once, scheduler) as executor,
        progress("Refitting", sum(size**2 for _, size in order), quiet) as advance,
        # Small stages would warn that they have few samples, which is the very thing under study.
        warnings.catch_warnings(action="ignore", category=ResultWarning),
    ):
        shared = _Refit(result.data, _refit_options(result) | {"threads": 1 if executor.remote else cores // at_once})
        for key, stage in zip(order, executor.map(_refit, [subsets[key] for key in order], shared), strict=True):
            fitted[key] = stage
            advance(key[1] ** 2)
    return follow_stages([[*(fitted[repeat, size] for size in sizes), _as_stage(result)] for repeat in range(repeats)])


def stage_sizes(conditions: int, stages: int | Sequence[int]) -> list[int]:
    """Return the number of conditions in each stage before the last, which has them all."""
    if conditions <= _FEWEST_CONDITIONS:
        raise InputError(f"Saturation needs more than {_FEWEST_CONDITIONS} conditions, and this fit has {conditions}.")
    if np.ndim(stages) == 0:
        count = whole_number("stages", stages, 2, _MOST_REPEATS)
        sizes = {max(round(conditions * step / count), _FEWEST_CONDITIONS) for step in range(1, count)}
    else:
        sizes = {
            whole_number("A stage's size", size, _FEWEST_CONDITIONS, conditions) for size in np.asarray(stages).tolist()
        }
    if not sizes - {conditions}:
        raise InputError(f"No stage is smaller than the full fit. Give a size below its {conditions} conditions.")
    return sorted(sizes - {conditions})


def nested_subsets(conditions: pd.Series, sizes: Sequence[int], rng: np.random.Generator) -> list[list[str]]:
    """Return the samples of the first `size` conditions of one random order, for each size."""
    order = rng.permutation(conditions.unique())
    return [list(conditions.index[conditions.isin(order[:size])]) for size in sizes]


def follow_stages(series: Sequence[Sequence[Stage]]) -> Saturation:
    """Build the tables from one series of stages for each repeat."""
    named = [stability.inherit_names(stages) for stages in series]

    def stacked(tabulate: Callable[[Sequence[Stage]], pd.DataFrame]) -> pd.DataFrame:
        table = stability.stack_tables([tabulate(stages).assign(repeat=n) for n, stages in enumerate(named, 1)])
        return table[["repeat", *table.columns[:-1]]]

    return Saturation(
        stacked(stability.summarise_stages),
        stacked(stability.match_stages),
        stacked(stability.gene_flows),
        stacked(stability.condition_weights),
    )


def _refit_options(result: Decomposition) -> dict[str, Any]:
    return result.settings | {"regulons": result.network if result.network_was_prior else None}


def _refit(shared: _Refit, subset: tuple[list[str], int]) -> Stage:
    from unbraid.ica.fitting import fit

    samples, seed = subset
    data = shared.data.select_samples(samples)
    # A subset may have no replicates to pool, or no value of some gene.
    options = dict(shared.options)
    options["pool_replicates"] &= not data.conditions.is_unique
    data = replace(data, values=data.values.mask(data.values.isna().all(axis=1), 0.0, axis=0))
    return _as_stage(fit(data, **options, seed=seed, quiet=True))


def _as_stage(result: Decomposition) -> Stage:
    return Stage(result.M, result.membership, condition_activities(result), result.A.shape[1])
