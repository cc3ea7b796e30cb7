"""Time `unbraid ancestry paint` from end to end, on synthetic files of 1.2 million SNPs.

Name some of the parts to run only those: python bench/speed_paint.py one_genome cohort
The files take 7 GB in the temporary folder, 6 of them for `ten_of_many`.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import pysam

from genomes import THREE_WAY, make_genomes
from genotype_files import command_line, write_admixfrog, write_bam, write_eigenstrat, write_vcf
from harness import UNBRAID, Row, Usage, best_cpu_seconds, best_seconds, main, measure_command
from unbraid.ancestry import paint, read_cohort
from unbraid.record import RunRecord

SITES = 1_200_000
type Keywords = dict[str, object]


class Bench:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.out = scratch / "result"
        self.genomes = cache(make_genomes)
        self.cohort = cache(self._cohort)

    def paint(self, files: Keywords, *options: object, threads: int = 2, repeats: int = 1) -> Usage:
        shutil.rmtree(self.out, ignore_errors=True)
        os.sync()  # or the run would share the machine with the writing of its input
        options = "--out", self.out, "--force", "--quiet", "--threads", threads, *options
        return measure_command(*UNBRAID, "ancestry", "paint", *command_line(files), *options, repeats=repeats)

    def against_one_thread(self, work: str, two: Usage, files: Keywords, *options: object, repeats: int = 1) -> Row:
        results = self._results()
        one = self.paint(files, *options, threads=1, repeats=repeats)
        gain, same = one.wall_seconds / two.wall_seconds, results == self._results()
        measured = f"{gain:.2f} times as fast ({one.wall_seconds:.1f} s on one); {'same' if same else 'other'} result"
        return Row(f"`paint`, {work}, two threads", measured, "1.7 times, same result", gain >= 1.7 and same)

    def _cohort(self, targets: int, sites: int = SITES) -> Keywords:
        folder = self.scratch / f"{sites}-sites"
        folder.mkdir(exist_ok=True)
        return write_eigenstrat(self.genomes(sites), folder, targets)

    def _results(self) -> list[bytes]:
        return [(self.out / name).read_bytes() for name in ("summary.tsv", "tracts.bed")]


def one_genome(bench: Bench) -> Iterator[Row]:
    files = write_admixfrog(bench.genomes(SITES), bench.scratch)
    tables = bench.paint(files, repeats=3)
    met = tables.cpu_seconds <= 5 and tables.peak_megabytes <= 500
    yield Row("`paint`, one genome, admixfrog's xz CSVs, every output", str(tables), "5 CPU s, 500 MB", met)
    yield bench.against_one_thread("that whole command", tables, files, repeats=3)
    yield _model_on_two_threads("counts", files)

    files = write_vcf(bench.genomes(SITES), bench.scratch)
    used = bench.paint(files, repeats=3)
    assert RunRecord.read(bench.out).details["fit"]["evidence"] == "haplotypes"
    pysam.set_verbosity(0)  # it would ask for an index
    one_pass = best_cpu_seconds(lambda: sum(1 for _ in pysam.VariantFile(str(files["input"]))), repeats=2)
    added = (used.cpu_seconds - tables.cpu_seconds) / one_pass
    measured = f"{used}: {added:+.2f} passes of {one_pass:.1f} s against the CSVs"
    yield Row("`paint`, the same from a VCF of 25 samples", measured, "1.5 passes of htslib added", added <= 1.5)
    yield bench.against_one_thread("that whole command", used, files, repeats=3)
    yield _model_on_two_threads("haplotypes", files)

    used = bench.paint(write_bam(bench.genomes(SITES), bench.scratch), "--contaminant", "AFR", repeats=2)
    yield Row("`paint`, one genome from 1.2 million reads in a BAM, with contamination", str(used))


def cohort(bench: Bench) -> Iterator[Row]:
    hundred, used = (bench.paint(bench.cohort(targets), "--no-posterior") for targets in (100, 1000))
    yield _cohort_row("packed EIGENSTRAT, `--no-posterior`", used)
    report = (bench.out / "report.html").stat().st_size / 1e6
    yield Row("The report of those 1,000 genomes", f"{report:.1f} MB", "10 MB", report < 10)
    yield _growth("100 to 1,000 genomes", hundred, used, most_memory=1.25)
    yield bench.against_one_thread("1,000 genomes", used, bench.cohort(1000), "--no-posterior")
    used = bench.paint(bench.cohort(1000), "--no-posterior", "--evidence", "frequencies")
    yield _cohort_row("`--evidence frequencies`", used)


def populations(bench: Bench) -> Iterator[Row]:
    names, table = [f"T{number}" for number in range(100)], bench.scratch / "alone.tsv"
    table.write_text("sample\tpopulation\n" + "".join(f"{name}\tof{name}\n" for name in names))
    used = bench.paint(bench.cohort(100) | {"target": names, "populations": table}, "--no-posterior")
    yield Row("`paint`, 100 genomes that are each a population", str(used))


def three_sources(bench: Bench) -> Iterator[Row]:
    files = write_eigenstrat(make_genomes(SITES, THREE_WAY), bench.scratch, 1000)
    yield Row("`paint`, one genome, three sources of 20", str(bench.paint(files | {"target": ["T0"]}, repeats=2)))
    yield _cohort_row("three sources of 20", bench.paint(files, "--no-posterior"))
    used = bench.paint(files, "--no-posterior", "--evidence", "frequencies")
    yield _cohort_row("three sources of 20, `--evidence frequencies`", used)


def more_sites(bench: Bench) -> Iterator[Row]:
    few, many = (bench.paint(bench.cohort(10, sites), repeats=2) for sites in (SITES // 10, SITES))
    yield Row("`paint`, ten genomes of 120,000 sites", str(few))
    yield _growth("120,000 to 1.2 million sites, ten genomes", few, many, most_memory=10)


def ten_of_many(bench: Bench) -> Iterator[Row]:
    alone = bench.paint(bench.cohort(10), repeats=2)
    files = bench.cohort(20_000) | {"target": [f"T{2001 * n}" for n in range(10)]}
    os.sync()
    with files["input"].open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    for place in ("on disk", "in the page cache"):
        picked = bench.paint(files)
        met = picked.wall_seconds <= 1.5 * alone.wall_seconds and picked.peak_megabytes <= 1.5 * alone.peak_megabytes
        work = f"`paint`, ten genomes from a packed file of 20,000 {place}"
        yield Row(work, f"{picked}; from a file of ten: {alone}", "1.5 times those of the ten", met)


def _model_on_two_threads(evidence: str, files: Keywords) -> Row:
    read = read_cohort(**files)
    one, two = (best_seconds(partial(paint, read, threads=threads, quiet=True), repeats=5) for threads in (1, 2))
    measured = f"{one / two:.2f} times as fast ({one:.2f} s on one)"
    work = f"`paint` in Python, one genome already read, from {evidence}, two threads"
    return Row(work, measured, "1.7 times", one / two >= 1.7)


def _cohort_row(work: str, used: Usage) -> Row:
    met = used.wall_seconds <= 60 and used.peak_megabytes <= 2000
    return Row(f"`paint`, 1,000 genomes, {work}", str(used), "60 s, 2 GB", met)


def _growth(step: str, small: Usage, large: Usage, most_memory: float) -> Row:
    time, memory = large.cpu_seconds / small.cpu_seconds, large.peak_megabytes / small.peak_megabytes
    measured = f"{time:.1f} times the CPU, {memory:.2f} times the memory"
    return Row(f"`paint`, from {step}", measured, f"10 and {most_memory:g} times", time <= 10 and memory <= most_memory)


PARTS = {part.__name__: part for part in (one_genome, cohort, populations, three_sources, more_sites, ten_of_many)}


def rows(names: tuple[str, ...] = ()) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        for name in names or PARTS:
            yield from PARTS[name](bench)


if __name__ == "__main__":
    main(rows(tuple(sys.argv[1:])))
