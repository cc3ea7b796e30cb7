"""Open genotype files, telling their format from their content."""

import glob
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from xopen import xopen

from unbraid.ancestry.io.alignments import Alignments, ReadFilter
from unbraid.ancestry.io.count_tables import open_table
from unbraid.ancestry.io.dataset import Dataset
from unbraid.ancestry.io.file_sets import find_file_set
from unbraid.ancestry.io.options import Files, ReadOptions
from unbraid.ancestry.io.vcf import Vcf
from unbraid.ancestry.io.vcf_text import VcfFile, open_vcf_file
from unbraid.errors import InputError, existing_file, reading
from unbraid.tables import TableSource

_INDEX_SUFFIXES = (".tbi", ".csi", ".bai", ".crai")
_PLINK_2_SUFFIXES = (".pgen", ".pvar", ".psam")


def list_files(files: Files) -> list[TableSource]:
    """One or several paths, where `*` or admixfrog's `{CHROM}` stands for any text; or a DataFrame."""
    if isinstance(files, pd.DataFrame):
        return [files]
    listed = [files] if isinstance(files, str | Path) else files
    if not isinstance(listed, Sequence) or not listed or not all(isinstance(file, str | Path) for file in listed):
        raise InputError(f"Expected a path, a list of paths or a DataFrame, but got {type(files).__name__}.")
    paths = []
    for path in (Path(file).expanduser() for file in listed):
        pattern = "*".join(map(glob.escape, str(path).replace("{CHROM}", "*").split("*")))
        matches = [] if path.exists() else sorted(glob.glob(pattern))  # noqa: PTH207
        paths += [Path(match) for match in matches if not match.endswith(_INDEX_SUFFIXES)] or [path]
    return list(dict.fromkeys(paths))


def open_datasets(files: Files, options: ReadOptions) -> list[Dataset]:
    """A dataset for each file, except that VCFs with the same samples are parts of one."""
    datasets: list[Dataset] = []
    parts: dict[frozenset[str], list[VcfFile]] = {}
    for source in list_files(files):
        opened = _open(source, options)
        if isinstance(opened, VcfFile):
            parts.setdefault(frozenset(opened.samples), []).append(opened)
        else:
            datasets.append(opened)
    return [*map(Vcf, parts.values()), *datasets]


def _open(source: TableSource, options: ReadOptions) -> Dataset | VcfFile:
    if isinstance(source, pd.DataFrame):
        return open_table(source, options.gt_mode)
    path = Path(source)
    if path.suffix in _INDEX_SUFFIXES:
        raise InputError(f"{path}: this is an index. Give the file that it belongs to.")
    if path.suffix in _PLINK_2_SUFFIXES:
        raise InputError(f"{path}: PLINK 2 files are not read. Convert the set with plink2 --make-bed.")
    if path.suffix in (".gz", ".xz", ".bz2") and Path(path.stem).suffix in (".geno", ".tgeno", ".bed"):
        raise InputError(f"{path}: a genotype matrix is read in place. Decompress the files of the set first.")
    if file_set := find_file_set(path):
        return file_set
    with reading(path, "genotypes"), xopen(existing_file(path), "rb", threads=0) as file:
        start = file.read(32).removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith((b"BAM\1", b"CRAM")):
        fasta = None if options.fasta is None else existing_file(options.fasta).absolute()
        limits = {name: getattr(options, name) for name in options.given().intersection(vars(ReadFilter()))}
        return Alignments(path, start.startswith(b"CRAM"), fasta, ReadFilter(**limits))
    is_binary = start.startswith(b"BCF\2")
    if is_binary or start.startswith((b"##fileformat=VCF", b"#CHROM\tPOS\tID")) or ".vcf" in path.suffixes[-2:]:
        return open_vcf_file(path, is_binary)
    return open_table(path, options.gt_mode)
