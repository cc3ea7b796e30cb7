"""Both jobs on simulated data, each set beside its truth."""

from collections.abc import Iterator
from pathlib import Path

from unbraid import ancestry, ica
from unbraid.ancestry.findings import as_text
from unbraid.folder import check_destination
from unbraid.ica.model.matching import match_components

# What a job found, and its warnings.
type Outcome = tuple[str, list[str]]

_GENERATIONS = 20
_PLANTED_MODULES = 10


def run_demo(out: Path, *, force: bool, seed: int, threads: int | None, quiet: bool) -> Iterator[Outcome]:
    """Write a painting to `out/ancestry` and a fit to `out/ica`."""
    jobs = {"ancestry": _paint, "ica": _fit}
    for name in jobs:
        check_destination(out / name, force)
    for name, job in jobs.items():
        summary, warnings = job(out / name, force, seed, threads, quiet)
        yield f"{summary}\nReport: {out / name / 'report.html'}\n", warnings


def _paint(out: Path, force: bool, seed: int, threads: int | None, quiet: bool) -> Outcome:
    truth = ancestry.simulate(
        proportions=(0.6, 0.3, 0.1), generations=_GENERATIONS, targets=4, sites=60_000, chromosomes=6, seed=seed
    )
    painting = ancestry.paint(truth.cohort, out=out, force=force, seed=seed, threads=threads, quiet=quiet)
    right = (painting.posterior()[painting.states].to_numpy().argmax(axis=1) == truth.states.ravel()).mean()
    verdict = f"The simulated admixture was {_GENERATIONS} generations ago. {right:.1%} of sites are painted right."
    return f"{as_text(painting)}\n{verdict}", painting.warnings


def _fit(out: Path, force: bool, seed: int, threads: int | None, quiet: bool) -> Outcome:
    truth = ica.simulate(genes=1500, samples=90, modules=_PLANTED_MODULES, replicates=3, seed=seed)
    result = ica.fit(
        truth.expression,
        samples=truth.samples,
        network=truth.regulons,
        out=out,
        force=force,
        seed=seed,
        threads=threads,
        quiet=quiet,
    )
    *_, correlations = match_components(truth.weights.to_numpy(), result.M.to_numpy())
    verdict = f"Of {_PLANTED_MODULES} planted modules, {(abs(correlations) > 0.9).sum()} are found at r > 0.9."
    return f"{result.summary()}\n{verdict}", result.warnings
