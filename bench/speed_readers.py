"""CPU time of each genotype reader on a small and a large input, beside htslib's own tools."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cyvcf2
import numpy as np
import pysam

import genotype_files
from genomes import make_genomes
from harness import Row, best_cpu_seconds, main
from unbraid.ancestry import read_cohort

_BATCH = 16


def read_everything(keywords: dict[str, object]) -> None:
    cohort = read_cohort(**keywords, threads=1)
    targets = range(len(cohort.targets))
    for start in targets[::_BATCH]:
        cohort.calls(targets[start : start + _BATCH])


def htslib_pass(path: Path) -> None:
    for _ in cyvcf2.VCF(str(path)):
        pass


def read_with_cyvcf2(path: Path) -> None:
    """The least that a reader built on htslib has to fetch from each record."""
    sites, calls = [], bytearray()
    for record in cyvcf2.VCF(str(path)):
        sites.append((record.CHROM, record.POS, record.REF, *record.ALT, record.FILTER))
        calls += record.genotype.array().data
    np.frombuffer(calls, np.int16)


def mpileup(keywords: dict[str, object]) -> None:
    """samtools at the reference's sites. It neither classes the reads nor counts their alleles."""
    bam = keywords["input"]
    pysam.mpileup("-B", "-l", str(bam.with_name("sites.tsv")), "-o", os.devnull, str(bam), catch_stdout=False)


WRITERS = {
    "admixfrog's xz CSVs": genotype_files.write_admixfrog,
    "a VCF of 25 samples, with a map of every site": genotype_files.write_vcf,
    "the same as BCF": genotype_files.write_bcf,
    "a BAM with a read for each site, and an xz reference": genotype_files.write_bam,
    "10 genomes of text EIGENSTRAT": partial(genotype_files.write_text_eigenstrat, targets=10),
    "10 genomes of PLINK": partial(genotype_files.write_plink, targets=10),
    "1,000 genomes of packed EIGENSTRAT": partial(genotype_files.write_eigenstrat, targets=1000),
    "1,000 genomes of transposed EIGENSTRAT": partial(genotype_files.write_eigenstrat, targets=1000, transposed=True),
}


def rows() -> Iterator[Row]:
    def seconds(work, argument):
        return best_cpu_seconds(lambda: work(argument), repeats=2)

    small, large = make_genomes(12_000), make_genomes()
    with tempfile.TemporaryDirectory() as scratch:
        folder, written = Path(scratch), {}
        for name, write in WRITERS.items():
            quick = seconds(read_everything, write(small, folder))
            written[write] = write(large, folder)
            slow = seconds(read_everything, written[write])
            yield Row(f"Read {name}", f"{quick:.2f} CPU s for 12,000 sites; {slow:.1f} for 1.2 million")
        np.savetxt(folder / "sites.tsv", np.column_stack([large.chrom, large.pos]), "%d", "\t")
        vcf = written[genotype_files.write_vcf]["input"]
        for work, taken in {
            "cyvcf2 passes over that VCF": seconds(htslib_pass, vcf),
            "cyvcf2 fetches its sites and genotypes": seconds(read_with_cyvcf2, vcf),
            "samtools mpileup of that BAM": seconds(mpileup, written[genotype_files.write_bam]),
        }.items():
            yield Row(work, f"{taken:.1f} CPU s for 1.2 million")


if __name__ == "__main__":
    main(rows())
