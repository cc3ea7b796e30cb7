"""The entry point for files."""

from functools import partial
from pathlib import Path

from unbraid.ancestry.cohort import Cohort
from unbraid.ancestry.io.assembly import assemble
from unbraid.ancestry.io.dataset import Dataset
from unbraid.ancestry.io.formats import open_datasets
from unbraid.ancestry.io.options import Files, ReadOptions
from unbraid.ancestry.io.populations import Populations, PopulationSource, read_populations
from unbraid.ancestry.io.selection import Names, SourceNames, select
from unbraid.errors import InputError
from unbraid.resources import thread_count
from unbraid.tables import TableSource
from unbraid.threads import each, spare_threads
from unbraid.wording import listing

_FORMAT_OPTIONS = {
    "field": "no input is a VCF",
    "gt_mode": "no input is a table of tref and talt",
    **dict.fromkeys(("fasta", "min_mapq", "min_baseq", "min_length", "deam_bases"), "no input is a BAM or CRAM file"),
}


def read_cohort(
    input: Files,
    *,
    target: Names | None = None,
    source: SourceNames | None = None,
    populations: PopulationSource | None = None,
    reference: Files | None = None,
    contaminant: str | None = None,
    outgroup: str | None = None,
    map: Files | None = None,
    map_unit: str = "auto",
    regions: TableSource | None = None,
    mask: TableSource | None = None,
    par: TableSource | None = None,
    species: str = "auto",
    ploidy: str = "auto",
    source_ploidy: str = "auto",
    sex: str = "auto",
    field: str = "auto",
    gt_mode: bool = False,
    fasta: str | Path | None = None,
    min_mapq: int | None = None,
    min_baseq: int | None = None,
    min_length: int | None = None,
    deam_bases: int | None = None,
    threads: int | None = None,
) -> Cohort:
    """Read targets and sources, match their sites, and place them on a genetic map.

    Parameters
    ----------
    input
        VCF, BCF, EIGENSTRAT, PLINK, BAM, CRAM, an admixfrog target, or a table of target and sources (also as a
        DataFrame). Several paths, or one with ``*``, are the parts of a VCF, or one file for each target.
    target
        Samples or populations to paint. For a file that does not name its one sample, the name to give it.
    source
        ``"NAME"`` or ``"NAME=A+B"`` for each source, or a mapping from names to members.
    populations
        A table of samples and populations, admixfrog's YAML, or a mapping from populations to samples.
    reference
        The file that holds the sources, if it is not `input`.
    contaminant, outgroup
        The population that contaminates reads, and one whose allele is ancestral; each written like a source.
    map, map_unit
        A genetic map, whole or a file for each chromosome; and "cM" or "M", if its slope should not decide.
    regions, mask, par
        BED files: the regions to paint, those to leave out, and the pseudo-autosomal ones.
    species
        "human" reads chromosome 23 as X, and "other" as an autosome.
    ploidy, source_ploidy
        "diploid" or "pseudo-haploid", for the calls of all targets or of all samples in the sources.
    sex
        "male" or "female", for all targets.
    field
        "GT", "AD", "PL" or "GL", for all targets in a VCF. By default each sample takes the first that it has.
    gt_mode
        An admixfrog target's counts are the alleles of called genotypes, and not reads.
    fasta
        The assembly of a CRAM file, or of a BAM file without MD tags.
    min_mapq, min_baseq, min_length, deam_bases
        For BAM and CRAM: the least mapping quality (25), base quality (20) and read length (35), and the bases at
        each end of a read that are searched for deamination (3).
    threads
        By default, the cores that this process may use.

    Raises
    ------
    InputError
        If a file cannot be used, or an option does not apply to it.
    """
    arguments = locals()
    options = ReadOptions(**{name: arguments[name] for name in vars(ReadOptions())})
    with spare_threads(thread_count(threads)):
        *references, inputs = each(
            partial(open_datasets, options=options), [input] if reference is None else [reference, input]
        )
        panel = _choose_panel(references[0] if references else inputs)
        for option, reason in _FORMAT_OPTIONS.items():
            if not any(option in dataset.options for dataset in inputs):
                options.refuse(option, reason)
        known = {sample.name for dataset in (*inputs, panel) for sample in dataset.samples}.union(panel.counted)
        groups = Populations() if populations is None else read_populations(populations, known)
        return assemble(select(inputs, panel, groups, target, source, contaminant, outgroup), options)


def _choose_panel(candidates: list[Dataset]) -> Dataset:
    """The dataset that holds the sources."""
    if len(candidates) > 1:
        raise InputError(
            f"{listing(dataset.name for dataset in candidates)} do not hold the same samples, so they are not the "
            "parts of one VCF. The sources must be in one data set: give that as --reference."
        )
    panel = candidates[0]
    if panel.only_covered_sites:
        raise InputError(f"{panel.name} can only hold a target. Give the file that holds the sources as --reference.")
    return panel
