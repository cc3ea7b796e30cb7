"""`fit`: from an expression table to its modules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from unbraid import __version__
from unbraid.errors import InputError
from unbraid.executor import Scheduler, open_executor
from unbraid.folder import check_destination
from unbraid.ica.io.network import read_network
from unbraid.ica.labelling import label_posterior
from unbraid.ica.model.blas import one_blas_thread
from unbraid.ica.model.checkpoint import Checkpoint, fingerprint
from unbraid.ica.model.defaults import DEFAULT_CHAINS, DEFAULT_DRAWS, DEFAULT_WARMUP
from unbraid.ica.model.posterior import Indices, Posterior
from unbraid.ica.model.problem import Problem
from unbraid.ica.model.running import run_chains
from unbraid.ica.model.settings import Settings
from unbraid.ica.model.summary import summarise
from unbraid.ica.preparation import prepare
from unbraid.record import RunRecord, describe_inputs
from unbraid.resources import DEFAULT_SEED, thread_count
from unbraid.threads import importing_ahead, spare_threads

if TYPE_CHECKING:
    from unbraid.ica.compendium import Compendium
    from unbraid.ica.decomposition import Decomposition
    from unbraid.ica.io.expression import ExpressionSource
    from unbraid.ica.regulon_prior import RegulonPrior
    from unbraid.tables import TableSource


def fit(
    expression: ExpressionSource | Compendium,
    *,
    out: str | Path | None = None,
    samples: TableSource | None = None,
    genes: TableSource | None = None,
    reference: str | None = None,
    units: str | None = None,
    layer: str | None = None,
    min_tpm: float | None = None,
    network: TableSource | None = None,
    regulons: TableSource | None = None,
    components: int | None = None,
    module_size: float | None = None,
    chains: int = DEFAULT_CHAINS,
    draws: int = DEFAULT_DRAWS,
    warmup: int = DEFAULT_WARMUP,
    positive: Literal["weights", "activities"] | None = None,
    orthogonal: bool = False,
    weights: Literal["horseshoe", "normal"] = "horseshoe",
    pool_replicates: bool = False,
    model: Literal["default", "basic"] = "default",
    sigma: float | None = None,
    tau0: float | None = None,
    slab: Sequence[float] | None = None,
    resume: bool = False,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    scheduler: Scheduler = None,
    report: bool = True,
    force: bool = False,
    quiet: bool = False,
) -> Decomposition:
    """Find the iModulons of an expression compendium by sparse Bayesian ICA.

    Independent chains each choose their own number of components. The modules that recur across chains are reported,
    with intervals and membership probabilities. The defaults need no tuning; docs/ica-model.md describes the model.

    Parameters
    ----------
    expression
        Genes by samples, as a file, DataFrame or array; samples by genes, as an h5ad file or AnnData; or a prepared
        `Compendium`. Missing values are left out of the likelihood.
    out
        The result folder to write. Without it nothing is written, and an interrupted fit cannot be resumed.
    samples, genes, reference, units, layer, min_tpm
        How to read and prepare `expression`: see `prepare`.
    network
        A regulator-gene table to find each module's best regulator in. The fit does not see it.
    regulons
        A regulator-gene table to use as a prior on the weights.
    components
        A ceiling on the components of a chain, 300 by default. Those that the data do not need are emptied.
    module_size
        The number of genes that a module is expected to have, 15 by default. It sets the horseshoe's `tau0`.
    chains, draws, warmup
        The number of chains, and each one's sweeps that are summarised and that are discarded before them.
    positive
        The factor to keep from being negative, if any.
    orthogonal
        Make the activities orthogonal.
    weights
        With `orthogonal`, 'normal' replaces the sparse prior and gives a Bayesian PCA.
    pool_replicates
        Pool activities partly over the replicates of a condition, which `samples` names.
    model
        'basic' has one noise level for all genes, and no offsets, background or floor.
    sigma, tau0, slab
        For the basic model: a known noise sd, the scale of tau's prior, and the shape and scale of the slab's.
    resume
        Continue the fit that was interrupted or killed while it worked towards `out`. The result is the same.
    seed
        Equal seeds give equal results, on any number of threads and on a cluster.
    threads, scheduler
        Where the chains run: on this many threads, by default all cores, or on a Dask scheduler or client.
    report, force, quiet
        Whether to write report.html, to replace an earlier result or checkpoint, and to hide the progress.

    Raises
    ------
    InputError
        If a table or option cannot be used.
    """
    settings = Settings(
        model=model,
        components=components,
        chains=chains,
        draws=draws,
        warmup=warmup,
        positive=positive,
        orthogonal=orthogonal,
        weights=weights,
        module_size=module_size,
        pool_replicates=pool_replicates,
        sigma=sigma,
        tau0=tau0,
        slab=slab,
        seed=seed,
    )
    threads = thread_count(threads)
    _check_options(settings, out, resume, network, regulons)
    folder = None if out is None else check_destination(out, force)

    with spare_threads(threads):
        data = prepare(
            expression, samples=samples, genes=genes, reference=reference, units=units, layer=layer, min_tpm=min_tpm
        )
        sources = (expression, samples, genes, network, regulons)
        inputs = describe_inputs(Path(source).expanduser() for source in sources if isinstance(source, str | Path))
        pairs = next((read_network(table, data.genes) for table in (network, regulons) if table is not None), None)
        prior_pairs = None if regulons is None else pairs
        table, groups = data.values.to_numpy(np.float32), _replicate_groups(data) if pool_replicates else None

        checkpoint = Checkpoint()
        if folder is not None:
            prior_text = None if prior_pairs is None else prior_pairs.to_csv()
            identity = fingerprint(__version__, settings, table.shape, table, groups, prior_text)
            checkpoint = Checkpoint.beside(folder, identity, resume, force)

        runs = checkpoint.load(chains)
        with checkpoint.saving_on_interrupt(runs):
            with one_blas_thread(), open_executor(threads, scheduler) as executor:
                problem = Problem.of(table, settings, groups, _regulon_prior(prior_pairs, data))
                with importing_ahead(*_libraries_to_come(folder is not None, report)):
                    run_chains(problem, runs, executor, lambda: checkpoint.save_if_due(runs), quiet)
                posterior = summarise(problem, runs)
            preparation = {"reference": reference, "units": units, "layer": layer, "min_tpm": min_tpm}
            details = {"effective": _effective_settings(problem), "preparation_options": preparation}
            keywords = {name: value for name, value in asdict(settings).items() if name != "seed"}
            record = RunRecord("decomposition", seed, keywords, inputs, details=details)
            result = label_posterior(data, posterior, record, pairs, _prior_columns(problem, posterior))
            if folder is not None:
                result.save(folder, force=force, report=report)
        checkpoint.remove()
    result.record.issue_warnings()
    return result


def _check_options(settings: Settings, out: object, resume: bool, network: object, regulons: object) -> None:
    if resume and out is None:
        raise InputError("resume continues the fit of a result folder. Give the `out` that the fit was started with.")
    if network is not None and regulons is not None:
        raise InputError(
            "--regulons also names the regulators, so --network would do nothing. To test the modules against "
            "another network, run `unbraid ica enrich` on the result."
        )
    if regulons is not None and settings.weights == "normal":
        raise InputError("--regulons acts through the horseshoe. Leave it out with --weights normal.")


def _libraries_to_come(saving: bool, report: bool) -> list[str]:
    writers = ["xarray", "h5netcdf", *(["matplotlib.figure", "scipy.cluster.hierarchy"] if report else [])]
    return ["scipy.optimize", *(writers if saving else [])]


def _replicate_groups(data: Compendium) -> Indices:
    groups = pd.factorize(data.conditions)[0]
    if groups.max() + 1 == len(groups):
        raise InputError(
            "--pool-replicates found no two samples of one condition. Give --samples with a `condition` column."
        )
    return groups


def _regulon_prior(pairs: pd.DataFrame | None, data: Compendium) -> RegulonPrior | None:
    if pairs is None:
        return None
    from unbraid.ica.regulon_prior import RegulonPrior

    return RegulonPrior(pairs, data.values.index)


def _prior_columns(problem: Problem, posterior: Posterior) -> pd.DataFrame | None:
    if problem.prior is None or posterior.prior_multiplier is None:
        return None
    return problem.prior.describe(posterior.prior_multiplier, posterior.members)


def _effective_settings(problem: Problem) -> dict[str, Any]:
    """What the settings that were left to the data came to."""
    return {"components": problem.ceiling, "tau0": problem.tau0, "slab": problem.slab, "thinning": problem.thinning}
