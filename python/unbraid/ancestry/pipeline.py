"""`paint`: read, fit, decode and write."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from inspect import signature
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from unbraid.ancestry import result_folder
from unbraid.ancestry.batches import MAX_PATHS, Decoded, Plan, concurrent_batches, decode_all
from unbraid.ancestry.cohort import Cohort
from unbraid.ancestry.io import read_cohort
from unbraid.ancestry.model import ModelSettings, fit_model, state_names
from unbraid.ancestry.model.emission_frame import emission_frame
from unbraid.ancestry.painting import Painting
from unbraid.ancestry.store import DataSet, FolderStore
from unbraid.ancestry.tabulation import READ_CLASS_COLUMNS, Tabulator
from unbraid.checks import whole_number
from unbraid.errors import InputError
from unbraid.executor import Scheduler, open_executor
from unbraid.folder import check_destination, staged_folder
from unbraid.progress import progress
from unbraid.record import RunRecord, describe_inputs
from unbraid.resources import DEFAULT_SEED, checked_seed, require_memory, thread_count
from unbraid.threads import Job, importing_ahead, spare_threads
from unbraid.wording import listing, suggest

_MOST_TARGET_WARNINGS = 20


def paint(
    input: str | Path | Sequence[str | Path] | pd.DataFrame | Cohort,
    *,
    target: str | Sequence[str] | None = None,
    source: Sequence[str] | Mapping[str, str | Sequence[str]] | None = None,
    out: str | Path | None = None,
    model: Literal["default", "basic"] = "default",
    evidence: Literal["auto", "frequencies"] | None = None,
    proportions: Sequence[float] | None = None,
    generations: float | None = None,
    contamination: float | None = None,
    error: float | None = None,
    linkage_scale: float | None = None,
    tract_length: float | None = None,
    prior: float | Sequence[float] | None = None,
    posterior: bool = True,
    paths: int = 0,
    report: bool = True,
    force: bool = False,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    scheduler: Scheduler = None,
    quiet: bool = False,
    **reading: Any,
) -> Painting:
    """Find which sources each stretch of the target genomes comes from.

    Parameters
    ----------
    input
        A genotype file, several that are split by chromosome, a DataFrame of counts, or a `Cohort`.
    target
        Samples or populations to paint. An input with one sample needs none.
    source
        The sources in order, as `["AFR=Yoruba", "NEA=Altai+Vindija"]` or `{"NEA": ["Altai", "Vindija"], ...}`.
    out
        Folder to write. Without one, nothing is written and the result is held in memory.
    model
        "basic" treats sites as independent and fits nothing; `tract_length` and `prior` belong to it.
    evidence
        "auto" matches the sources' haplotypes where enough are known; "frequencies" is faster and less accurate.
    proportions, generations, contamination, error, linkage_scale, tract_length, prior
        Values to fix; see `ModelSettings`.
    posterior
        Keep the probabilities of each site, which are by far the largest output.
    paths
        Number of paths to draw from each target's posterior.
    report, force
        Write report.html; replace an earlier result in `out`.
    seed, threads, scheduler, quiet
        Seed of the sampled paths; threads to use; a Dask address or client; show no progress.
    **reading
        The other options of `read_cohort`, such as `populations`, `reference`, `map`, `contaminant` and `gt_mode`.

    Raises
    ------
    InputError
        If a file or an option cannot be used.

    Examples
    --------
    >>> painting = paint("oase.geno", target="Oase1_d", source=["AFR=Yoruba.DG", "NEA=Altai.DG+Vindija.DG"])
    >>> painting.tracts(source="NEA")
    """
    settings = ModelSettings(
        model=model,
        evidence=evidence,
        proportions=proportions,
        generations=generations,
        contamination=contamination,
        error=error,
        linkage_scale=linkage_scale,
        tract_length=tract_length,
        prior=prior,
        seed=checked_seed(seed),
    )
    paths, threads = whole_number("paths", paths, 0, MAX_PATHS), thread_count(threads)
    destination = None if out is None else check_destination(out, force)
    with open_executor(concurrent_batches(threads), scheduler) as executor, spare_threads(threads):
        cohort = _as_cohort(input, {"target": target, "source": source} | reading, threads, quiet)
        if destination is None and posterior:
            _require_memory_for_posteriors(cohort)
        # Not earlier, because memory peaks while tables are read.
        with importing_ahead(*(["unbraid.ancestry.report"] if destination and report else [])):
            inputs = Job(describe_inputs, cohort.paths)
            with progress("Fitting the model", 1, quiet):
                fitted = fit_model(cohort, settings, executor, threads)
        with nullcontext() if destination is None else staged_folder(destination, force) as staging:
            folder = None if staging is None else FolderStore.create(staging, _data_sets(posterior, paths))
            plan = Plan(cohort, fitted, posterior, paths, folder)
            painting = _assemble(plan, decode_all(plan, executor, threads, quiet), inputs.result())
            painting.record.settings |= {"threads": threads, "cluster": executor.remote}
            if staging is not None:
                with progress("Writing the result", 1, quiet):
                    result_folder.complete(painting, staging, report)
    if destination is not None:
        painting.store = FolderStore.open(destination)
    painting.record.issue_warnings()
    return painting


def _as_cohort(input: Any, options: dict[str, Any], threads: int, quiet: bool) -> Cohort:
    if name := min(options.keys() - signature(read_cohort).parameters, default=None):
        known = {*signature(paint).parameters, *signature(read_cohort).parameters} - {"reading"}
        raise InputError(f"paint has no option {name!r}. {suggest(name, sorted(known))}")
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    if not isinstance(input, Cohort):
        with progress("Reading", 1, quiet):
            return read_cohort(input, **given, threads=threads)
    if given:
        raise InputError(f"A Cohort is already read, so {listing(given)} cannot apply. Give that to read_cohort.")
    return input


def _require_memory_for_posteriors(cohort: Cohort) -> None:
    bytes_per_site = 4 + 4 * len(state_names(cohort.sources.names))
    require_memory(
        len(cohort.targets) * len(cohort.sites) * bytes_per_site,
        f"Holding the posteriors of {len(cohort.targets):,} genomes",
        "Give out= to write them to a folder, or leave them out with posterior=False.",
    )


def _data_sets(posterior: bool, paths: int) -> list[DataSet]:
    kept: dict[DataSet, bool] = {"posterior": posterior, "tracts": True, "viterbi": True, "sampled_paths": paths > 0}
    return [data_set for data_set in kept if kept[data_set]]


def _assemble(plan: Plan, decoded: Decoded, inputs: list[dict[str, Any]]) -> Painting:
    tabulator = Tabulator(plan.cohort, plan.fitted)
    return Painting(
        summary=pd.DataFrame(decoded.summary),
        populations=pd.DataFrame(tabulator.population_rows()),
        read_classes=pd.DataFrame(decoded.read_classes, columns=READ_CLASS_COLUMNS),
        emissions=emission_frame(plan.cohort, plan.fitted.evidence.prior),
        sites=tabulator.sites.to_pandas(split_blocks=True, use_threads=False),
        record=_record(plan, inputs, list(dict.fromkeys(decoded.warnings))),
        store=plan.folder or decoded.memory,
    )


def _record(plan: Plan, inputs: list[dict[str, Any]], target_warnings: list[str]) -> RunRecord:
    cohort, settings = plan.cohort, asdict(plan.fitted.settings)
    warnings = [*cohort.warnings, *plan.fitted.warnings, *target_warnings[:_MOST_TARGET_WARNINGS]]
    if (more := len(target_warnings) - _MOST_TARGET_WARNINGS) > 0:
        warnings.append(f"{more:,} more warnings about single targets are in run.json, under 'target_warnings'.")
    return RunRecord(
        kind="painting",
        seed=settings.pop("seed"),
        settings={**cohort.settings, **settings, "posterior": plan.posterior, "paths": plan.paths},
        inputs=inputs,
        dropped=dict(cohort.dropped),
        warnings=warnings,
        details={
            "sites": len(cohort.sites),
            "sources": list(cohort.sources.names),
            "fit": plan.fitted.describe(),
            "data_sets": _data_sets(plan.posterior, plan.paths),
            "targets": [target.name for target in cohort.targets],
            "target_warnings": target_warnings,
        },
    )
