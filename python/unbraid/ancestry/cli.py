"""`unbraid ancestry`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from unbraid import options
from unbraid.errors import InputError
from unbraid.resources import DEFAULT_SEED

app = options.command_group("Paint unphased genomes by the source populations they descend from.")


@app.callback(
    epilog=options.examples("unbraid ancestry paint data.geno --target Oase1 --source AFR --source NEA --out oase1")
)
def _group() -> None:
    pass


def _flag(name: str, explanation: str) -> Any:
    return typer.Option(name, help=explanation)


@app.command(
    epilog=options.examples(
        "# one genome of an EIGENSTRAT or PLINK data set",
        "unbraid ancestry paint oase.geno --target Oase1_d --out oase1 \\",
        "    --source AFR=Yoruba.DG --source NEA=Altai.DG+Vindija.DG",
        "# a whole population in a VCF",
        "unbraid ancestry paint cohort.vcf.gz --populations pops.tsv --map genetic.map --out puerto-rico \\",
        "    --target PUR --source AFR=YRI --source EUR=IBS --source AMR=PEL --no-posterior",
        "# ancient reads against an admixfrog panel",
        "unbraid ancestry paint oase.bam --reference panel.csv.xz --out reads \\",
        "    --source AFR --source NEA --contaminant AFR",
    )
)
def paint(
    input: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...",
            help="VCF or BCF (several, if split by chromosome), EIGENSTRAT, PLINK, BAM, CRAM, or a table of counts.",
        ),
    ],
    out: options.Out,
    target: Annotated[list[str] | None, options.value("NAME", "A sample or population to paint; repeatable.")] = None,
    source: Annotated[
        list[str] | None,
        options.value("NAME[=A+B]", "A source, made of the samples or populations A and B; repeatable."),
    ] = None,
    populations: Annotated[
        Path | None, options.value("FILE", "Sample-to-population table, or admixfrog's YAML.")
    ] = None,
    reference: Annotated[
        list[Path] | None, options.value("FILE", "Take the sources from this file, not from INPUT.")
    ] = None,
    map: Annotated[
        list[Path] | None, options.value("FILE", "Genetic map; repeatable. Default: the input's own, or 1 cM per Mb.")
    ] = None,
    map_unit: Annotated[str | None, options.value("UNIT", "cM or M. Default: from the map's slope.")] = None,
    regions: Annotated[Path | None, options.value("BED", "Use only the sites in these regions.")] = None,
    mask: Annotated[Path | None, options.value("BED", "Leave out the sites in these regions.")] = None,
    outgroup: Annotated[
        str | None, options.value("NAME", "Sample or population that has the ancestral allele.")
    ] = None,
    ploidy: Annotated[
        str | None, options.value("KIND", "diploid or pseudo-haploid targets. Default: from the data.")
    ] = None,
    source_ploidy: Annotated[str | None, options.value("KIND", "The same, for the samples in the sources.")] = None,
    species: Annotated[str | None, options.value("KIND", "human (23 is X) or other. Default: from the data.")] = None,
    par: Annotated[Path | None, options.value("BED", "Pseudo-autosomal regions. Default: the human ones.")] = None,
    sex: Annotated[
        str | None, options.value("SEX", "male (haploid X) or female targets. Default: from the data.")
    ] = None,
    field: Annotated[
        str | None, options.value("TAG", "VCF field: GT, AD, PL or GL. Default: the first with data.")
    ] = None,
    gt_mode: Annotated[bool, _flag("--gt-mode", "The target's counts are called genotypes, not reads.")] = False,
    fasta: Annotated[Path | None, options.value("FILE", "The assembly of a CRAM, or of a BAM without MD tags.")] = None,
    min_mapq: Annotated[int | None, options.value("Q", "BAM: lowest mapping quality. Default: 25.")] = None,
    min_baseq: Annotated[int | None, options.value("Q", "BAM: lowest base quality. Default: 20.")] = None,
    min_length: Annotated[int | None, options.value("BP", "BAM: shortest read. Default: 35.")] = None,
    deam_bases: Annotated[
        int | None, options.value("N", "BAM: end bases searched for deamination. Default: 3.")
    ] = None,
    contaminant: Annotated[
        str | None, options.value("NAME[=A+B]", "The population that contaminates the reads.")
    ] = None,
    contamination: Annotated[float | None, options.value("C", "Fix the share of reads from the contaminant.")] = None,
    error: Annotated[float | None, options.value("E", "Fix the chance that a read or called allele is wrong.")] = None,
    proportions: Annotated[str | None, options.value("P1,P2", "Fix the sources' shares, in their order.")] = None,
    generations: Annotated[float | None, options.value("G", "Fix the time since admixture.")] = None,
    linkage_scale: Annotated[
        float | None, options.value("CM", "Fix the distance over which sites share evidence.")
    ] = None,
    model: Annotated[
        str, options.value("NAME", "default, or basic: independent sites and nothing fitted.")
    ] = "default",
    evidence: Annotated[
        str | None,
        options.value("KIND", "auto: the sources' haplotypes, if enough. frequencies: faster, less accurate."),
    ] = None,
    tract_length: Annotated[
        float | None, options.value("SNPS", "Basic model: mean tract length of the last source. Default: 1000.")
    ] = None,
    prior: Annotated[
        str | None, options.value("A[,D]", "Basic model: ancestral and derived pseudo-counts. Default: 0.1.")
    ] = None,
    paths: Annotated[int, options.value("N", "Also draw this many paths from each target's posterior.")] = 0,
    no_posterior: Annotated[bool, _flag("--no-posterior", "Do not write the probabilities of each site.")] = False,
    no_report: options.NoReport = False,
    force: options.Force = False,
    seed: options.Seed = DEFAULT_SEED,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Find each genome's ancestry tracts, proportions and date of admixture."""
    arguments: dict[str, Any] = dict(locals())  # the options have the names of the function's keywords
    arguments |= {
        "proportions": options.number_list("--proportions", proportions),
        "prior": options.number_list("--prior", prior),
        "posterior": not arguments.pop("no_posterior"),
        "report": not arguments.pop("no_report"),
    }
    from unbraid.ancestry import findings, pipeline

    painting = pipeline.paint(**arguments)
    start = out / ("summary.tsv" if no_report else "report.html")
    summary = f"{findings.as_text(painting)}\nThe result is in {out}; start with {start}."
    options.print_outcome(summary, painting.warnings, quiet)


class Plot(StrEnum):
    KARYOGRAM = "karyogram"
    POSTERIOR_AREAS = "posterior-areas"
    POSTERIOR_FACETS = "posterior-facets"
    COHORT_TRACTS = "cohort-tracts"
    PROPORTIONS = "proportions"
    TRACT_LENGTHS = "tract-lengths"
    SITE_LOSSES = "site-losses"
    EMISSIONS = "emissions"


@app.command(
    epilog=options.examples(
        "unbraid ancestry plot oase1 karyogram --out karyogram.pdf",
        "unbraid ancestry plot oase1 posterior-areas --region 9:80000000-120000000 --out tract.png",
    )
)
def plot(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="A folder that paint wrote.")],
    kind: Annotated[Plot, typer.Argument(metavar="PLOT", help=f"One of {', '.join(Plot)}.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .pdf, .svg or .png file to write.")],
    target: Annotated[str | None, options.value("NAME", "The genome to show, if the result has several.")] = None,
    region: Annotated[str | None, options.value("CHROM[:FIRST-LAST]", "The stretch to show.")] = None,
    source: Annotated[str | None, options.value("NAME", "The source to show. Default: the rarest.")] = None,
    population: Annotated[
        str | None, options.value("NAME", "The population to show, if the result has several.")
    ] = None,
    force: options.Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Draw one figure of a result, for any genome or region."""
    import inspect

    from unbraid.ancestry import Painting, plots
    from unbraid.folder import staged_file
    from unbraid.plotting import offscreen_axes

    if out.suffix.lower() not in (".pdf", ".svg", ".png"):
        raise InputError(f"{out}: end the name in .pdf, .svg or .png.")
    draw = getattr(plots, kind.name.lower())
    choices = {"target": target, "region": region, "source": source, "population": population}
    given = {name: value for name, value in choices.items() if value is not None}
    if name := min(given.keys() - inspect.signature(draw).parameters, default=None):
        raise InputError(f"--{name} does not apply to the {kind} plot. Leave it out.")
    painting = Painting.load(result)
    with staged_file(out, force) as staging:
        draw(painting, **given, ax=offscreen_axes(plots.figure_size(draw, painting))).figure.savefig(staging, dpi=300)
    options.print_outcome(f"Wrote {out}.", [], quiet)
