"""The subcommands of `unbraid ica` that start from a fit. Each only calls the Python API."""

from pathlib import Path
from typing import Annotated

import typer

from unbraid import ica, options
from unbraid.errors import InputError
from unbraid.ica.options import Units
from unbraid.ica.study import defaults
from unbraid.ica.study.output import Analysis, Settings
from unbraid.options import Force, Quiet, examples
from unbraid.resources import DEFAULT_SEED
from unbraid.wording import listing

app = options.command_group("Analyses of a fit.")


Fit = Annotated[Path, typer.Argument(metavar="RESULT", help="A folder that `unbraid ica fit` wrote.")]
Out = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="Folder for tables and plots. Default: print the table.")
]
Fdr = Annotated[float, typer.Option("--fdr", metavar="Q", help="False discovery rate.")]
Regulons = Annotated[Path | None, options.value("FILE", "Table of regulator and gene_id. Default: the fit's network.")]


@app.command(
    epilog=examples(
        "unbraid ica enrich fit --regulons trn.csv --max-regulators 2 --out regulators",
        "unbraid ica enrich fit --gene-sets kegg.gmt > pathways.csv",
    )
)
def enrich(
    folder: Fit,
    regulons: Regulons = None,
    gene_sets: Annotated[Path | None, options.value("FILE", "GMT file, or table of genes and their sets.")] = None,
    set_column: Annotated[str | None, typer.Option(metavar="NAME", help="That table's column of sets.")] = None,
    max_regulators: Annotated[int, typer.Option(metavar="1|2", help="2 adds AND (a+b) and OR (a/b) of two.")] = 1,
    fdr: Fdr = defaults.FDR,
    out: Out = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Test modules against regulons or gene sets, and propose names."""
    import pandas as pd

    from unbraid.ica.study.enrichment import CIRCULAR_WARNING

    settings: Settings = {
        "regulons": regulons,
        "gene_sets": gene_sets,
        "set_column": set_column,
        "max_regulators": max_regulators,
        "fdr": fdr,
    }
    analysis = Analysis("enrich", folder, out, force, quiet, settings)
    result = analysis.load()
    table = ica.enrich(result, **settings)
    names = pd.DataFrame(ica.regulator_names(result, table).items(), columns=["module", "name"])
    analysis.present(
        f"{table['module'].nunique()} of {result.M.shape[1]} modules are enriched at FDR {fdr:g}; "
        f"{len(names)} match a set well enough to be named after it.",
        {"enrichment": table, "names": names},
        {"enrichment": lambda: ica.plot_enrichment(table)},
        [CIRCULAR_WARNING] if table["circular"].any() else [],
    )


@app.command(
    epilog=examples(
        "unbraid ica rename fit --regulons trn.csv --out named",
        "unbraid ica rename fit iM12=iron iM30='heat shock' --force",
    )
)
def rename(
    folder: Fit,
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[OLD=NEW]...", help="Single modules.")] = None,
    names: Annotated[Path | None, options.value("FILE", "Table of module and name, like enrich's names.csv.")] = None,
    regulons: Annotated[
        Path | None, options.value("FILE", "Name modules after their regulators in this table.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: RESULT, which needs --force.")] = None,
    force: Force = False,
    no_report: options.NoReport = False,
    quiet: Quiet = False,
) -> None:
    """Save a fit with new module names. OLD=NEW overrides --names, which overrides --regulons."""
    from unbraid.ica.study.reading import parse_names, read_names

    if not (pairs or names or regulons):
        raise InputError("No new name was given. Give OLD=NEW, --names FILE or --regulons FILE.")
    result = ica.Decomposition.load(folder.expanduser())
    new_names = {} if regulons is None else ica.regulator_names(result, ica.enrich(result, regulons))
    new_names |= {} if names is None else read_names(names)
    new_names |= parse_names(pairs or [])
    result.rename(new_names).save(out or folder, force=force, report=not no_report)
    options.print_outcome(f"Renamed {len(new_names)} of {result.M.shape[1]} modules in {out or folder}.", [], quiet)


@app.command(epilog=examples("unbraid ica contrast fit control:wt_glc fur:wt_dpd --out iron"))
def contrast(
    folder: Fit,
    baseline: Annotated[str, typer.Argument(help="A condition or a sample; join several with commas.")],
    treatment: Annotated[str, typer.Argument(help="The same for the other side.")],
    fdr: Fdr = defaults.FDR,
    min_change: Annotated[float, typer.Option(metavar="SIZE", help="Test for a change larger than this.")] = 0.0,
    out: Out = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Find the modules that differ between two conditions."""
    settings: Settings = {"baseline": baseline, "treatment": treatment, "fdr": fdr, "min_change": min_change}
    analysis = Analysis("contrast", folder, out, force, quiet, settings)
    table = ica.contrast(analysis.load(), **settings)
    changed = table.loc[table["significant"], "module"]
    analysis.present(
        f"{len(changed)} of {len(table)} modules change at FDR {fdr:g}: {listing(changed) or 'none'}.",
        {"contrast": table},
        {"contrast": lambda: ica.plot_contrast(table)},
    )


@app.command(epilog=examples("unbraid ica project fit new_log_tpm.csv --out projected"))
def project(
    folder: Fit,
    expression: Annotated[Path, typer.Argument(help="Genes by new samples, in the units of the fit's input.")],
    samples: Annotated[Path | None, options.value("FILE", "The new samples' project and condition.")] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="CONDITION", help="Centre on these new samples, not as the fit was.")
    ] = None,
    units: Annotated[Units | None, typer.Option(help="What EXPRESSION holds, if not what the fit's did.")] = None,
    out: Out = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Estimate the activities of new samples, with intervals."""
    settings: Settings = {"expression": expression, "samples": samples, "reference": reference, "units": units}
    analysis = Analysis("project", folder, out, force, quiet, settings)
    result = analysis.load()
    projection = ica.project(result, **settings)
    analysis.present(
        f"Projected {len(projection.samples)} samples onto {result.M.shape[1]} modules, using "
        f"{projection.samples['genes_observed'].min():,} or more of the fit's {len(result.M):,} genes.",
        {"activities": projection.table, "samples": projection.samples},
        {"activities": lambda: ica.plot_projection(projection)},
        projection.warnings,
    )


@app.command(
    epilog=examples(
        "unbraid ica compare fit published_M.csv --out versus",
        "unbraid ica compare ecoli_fit salmonella_fit --orthologues bbh.csv",
    )
)
def compare(
    folder: Fit,
    other: Annotated[Path, typer.Argument(help="Another fit's folder, or a table of genes by modules.")],
    orthologues: Annotated[Path | None, options.value("FILE", "Table that pairs the two sides' genes.")] = None,
    min_correlation: Annotated[
        float, typer.Option(metavar="R", help="Weakest correlation of a match.")
    ] = defaults.MATCH_CORRELATION,
    out: Out = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Match modules with those of another fit or a published M."""
    settings: Settings = {"other": other, "orthologues": orthologues, "min_correlation": min_correlation}
    analysis = Analysis("compare", folder, out, force, quiet, settings)
    table = ica.compare(analysis.load(), **settings)
    analysis.present(
        f"{table['matched'].sum()} of this fit's {table['module'].count()} modules match one of the other's "
        f"{table['other'].count()} at |r| of {min_correlation:g} or more.",
        {"comparison": table},
        {"comparison": lambda: ica.plot_comparison(table)},
    )


@app.command(epilog=examples("unbraid ica replicates fit --out replicates"))
def replicates(folder: Fit, out: Out = None, force: Force = False, quiet: Quiet = False) -> None:
    """Name the conditions whose replicates disagree."""
    analysis = Analysis("replicates", folder, out, force, quiet)
    agreement = ica.replicates(analysis.load())
    bad = agreement.disagreeing
    analysis.present(
        f"Replicates disagree in {len(bad)} of {len(agreement.table)} conditions: {listing(bad, 20) or 'none'}.",
        {"replicates": agreement.table, "profiles": agreement.profiles},
        {"replicates": lambda: ica.plot_replicates(agreement)},
    )


@app.command(
    epilog=examples(
        "unbraid ica saturation fit --out saturation",
        "unbraid ica saturation fit --stages 25,30,35 --repeats 3 --out s",
    )
)
def saturation(
    folder: Fit,
    out: options.Out,
    stages: Annotated[
        str, typer.Option(metavar="N|N1,N2,...", help="How many stages, or the number of conditions in each.")
    ] = str(defaults.STAGES),
    repeats: Annotated[int, typer.Option(metavar="N", help="Random orders of the conditions.")] = 1,
    seed: options.Seed = DEFAULT_SEED,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Refit on growing subsets, to see if modules have settled."""
    sizes = [int(size) if size.is_integer() else size for size in options.number_list("--stages", stages) or ()]
    settings: Settings = {"stages": sizes[0] if len(sizes) == 1 else sizes, "repeats": repeats, "seed": seed}
    analysis = Analysis("saturation", folder, out, force, quiet, settings)
    study = ica.saturation(analysis.load(), **settings, threads=threads, scheduler=scheduler, quiet=quiet)
    analysis.present(
        study.table.to_string(index=False, float_format="%.2f", na_rep=""),
        {
            "saturation": study.table,
            "matches": study.matches,
            "gene_flows": study.gene_flows,
            "condition_weights": study.condition_weights,
        },
        {
            "saturation": lambda: ica.plot_saturation(study),
            "gene_flows": lambda: ica.plot_gene_flows(study),
            "condition_weights": lambda: ica.plot_condition_flows(study),
        },
    )


@app.command(epilog=examples("unbraid ica variance fit --out variance"))
def variance(folder: Fit, out: Out = None, force: Force = False, quiet: Quiet = False) -> None:
    """Give the variance that each component explains."""
    analysis = Analysis("variance", folder, out, force, quiet)
    table = ica.explained_variance(analysis.load())
    modules, everything = ([0, *rows["cumulative"]][-1] for rows in (table[table["kind"] == "module"], table))
    analysis.present(
        f"The modules explain {modules:.1%} of the variance, and all components together {everything:.1%}.",
        {"variance": table},
        {"variance": lambda: ica.plot_explained_variance(table)},
    )


@app.command(epilog=examples("unbraid ica cluster fit --out clusters"))
def cluster(
    folder: Fit,
    min_correlation: Annotated[
        float, typer.Option(metavar="R", help="Weakest mean correlation that joins two groups.")
    ] = defaults.CLUSTER_CORRELATION,
    out: Out = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Group modules whose activities move together."""
    analysis = Analysis("cluster", folder, out, force, quiet, {"min_correlation": min_correlation})
    result = analysis.load()
    table = ica.cluster_activities(result, min_correlation=min_correlation)
    grouped = table[table["cluster_size"] > 1]
    analysis.present(
        f"{len(grouped)} of {len(table)} modules fall into {grouped['cluster'].nunique()} clusters of two or more.",
        {"clusters": table},
        {"clusters": lambda: ica.plot_activity_clusters(result, table)},
    )


@app.command(epilog=examples("unbraid ica versus fit iM1 iM2 --out pair"))
def versus(
    folder: Fit,
    x: Annotated[str, typer.Argument(help="A module.")],
    y: Annotated[str, typer.Argument(help="Another module.")],
    out: Out = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Set one module's activity against another's."""
    analysis = Analysis("versus", folder, out, force, quiet, {"x": x, "y": y})
    table = ica.compare_activities(analysis.load(), x, y)
    analysis.present(
        f"The two activities correlate at r = {table['x'].corr(table['y']):.2f} over {len(table)} samples.",
        {"activities": table},
        {"activities": lambda: ica.plot_activity_pair(table)},
    )


@app.command(epilog=examples("unbraid ica export fit --out ica_data.json.gz", "unbraid ica export fit --out sets.gmt"))
def export(
    folder: Fit,
    out: Annotated[Path, options.value("FILE", "Ends in .json or .json.gz for pymodulon, or .gmt for gene sets.")],
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Write the modules for pymodulon, or as GMT."""
    table = ica.export(ica.Decomposition.load(folder.expanduser()), out, force=force)
    size, lost, gained = table[["size", "lost", "gained"]].sum()
    change = (
        f" pymodulon's thresholds leave out {lost} of them and let in {gained} other genes." if lost + gained else ""
    )
    options.print_outcome(f"Wrote {len(table)} modules with {size:,} members to {out}.{change}", [], quiet)
