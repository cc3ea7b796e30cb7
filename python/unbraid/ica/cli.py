"""`unbraid ica`: the fit, and the analyses that start from one."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from unbraid import ica, options
from unbraid.ica.model import defaults
from unbraid.ica.options import Units
from unbraid.ica.study import cli as study
from unbraid.resources import DEFAULT_SEED

app = options.command_group("Find iModulons in an expression compendium, and study them.")


@app.command(
    epilog=options.examples(
        "unbraid ica fit log_ratios.csv --out fit",
        "unbraid ica fit log_tpm.csv --samples samples.csv --reference wt_glc --network trn.csv --out fit",
        "unbraid ica fit counts.tsv --units counts --genes genes.csv --samples samples.csv --out fit",
        "unbraid ica fit log_ratios.csv --model basic --components 92 --slab 2,8 --out basic",
    )
)
def fit(
    expression: Annotated[
        Path, typer.Argument(metavar="EXPRESSION", help="Genes by samples: CSV, TSV, Parquet or Excel; or h5ad.")
    ],
    out: options.Out,
    samples: Annotated[Path | None, options.value("FILE", "Table of each sample's condition and project.")] = None,
    genes: Annotated[Path | None, options.value("FILE", "Table of gene names, positions and lengths.")] = None,
    reference: Annotated[str | None, options.value("CONDITION", "Centre on this condition or sample.")] = None,
    units: Annotated[
        Units | None, options.value("UNITS", "counts, tpm, log or log-ratio. The last two are recognised.")
    ] = None,
    layer: Annotated[str | None, options.value("NAME", "Layer of an h5ad file to read, or raw. Default: X.")] = None,
    min_tpm: Annotated[
        float | None,
        options.value("TPM", "Drop genes that reach this in under 2 samples. Default for counts and TPM: 1."),
    ] = None,
    network: Annotated[
        Path | None, options.value("FILE", "Regulator-gene table to name regulators from. The fit does not see it.")
    ] = None,
    regulons: Annotated[Path | None, options.value("FILE", "Regulator-gene table to use as a prior.")] = None,
    components: Annotated[
        int | None,
        options.value("MAX", f"Ceiling; surplus components are emptied. Default: {defaults.DEFAULT_COMPONENTS}."),
    ] = None,
    module_size: Annotated[
        float | None, options.value("GENES", f"Expected genes in a module. Default: {defaults.DEFAULT_MODULE_SIZE}.")
    ] = None,
    chains: Annotated[int, typer.Option(metavar="N", help="Independent chains.")] = defaults.DEFAULT_CHAINS,
    draws: Annotated[
        int, typer.Option(metavar="N", help="Sweeps of each chain after warm-up.")
    ] = defaults.DEFAULT_DRAWS,
    warmup: Annotated[
        int, typer.Option(metavar="N", help="Sweeps of each chain that are discarded.")
    ] = defaults.DEFAULT_WARMUP,
    positive: Annotated[
        Literal["weights", "activities"] | None, typer.Option(help="Keep these from being negative.")
    ] = None,
    orthogonal: Annotated[bool, typer.Option("--orthogonal", help="Make the activities uncorrelated.")] = False,
    weights: Annotated[
        Literal["horseshoe", "normal"], typer.Option(help="Prior of the weights; normal needs --orthogonal.")
    ] = "horseshoe",
    pool_replicates: Annotated[
        bool, typer.Option("--pool-replicates", help="Pool activities partly over the replicates of a condition.")
    ] = False,
    model: Annotated[
        Literal["default", "basic"], typer.Option(help="basic has one noise level and no background.")
    ] = "default",
    sigma: Annotated[float | None, options.value("S", "Basic model: noise level. Default: fitted.")] = None,
    tau0: Annotated[float | None, options.value("T", "Basic model: scale of τ. Default: from --module-size.")] = None,
    slab: Annotated[str | None, options.value("ALPHA,BETA", "Basic model: prior of the slab. Default: 2,8.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue an interrupted fit to the same result.")] = False,
    seed: options.Seed = DEFAULT_SEED,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    no_report: options.NoReport = False,
    force: options.Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Find the modules of an expression table."""
    arguments: dict[str, Any] = dict(locals())  # the options have the names of the function's keywords
    arguments |= {"slab": options.number_list("--slab", slab), "report": not arguments.pop("no_report")}
    result = ica.fit(**arguments)
    start_here = out / ("modules.csv" if no_report else "report.html")
    options.print_outcome(
        f"{result.summary()}\nThe result is in {out}. Start with {start_here}.", result.warnings, quiet
    )


app.add_typer(study.app)
