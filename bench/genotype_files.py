"""Write large genotype files quickly. Each writer returns the keywords with which `paint` reads its files."""

import lzma
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pysam
import pysam.bcftools
from numpy.typing import NDArray

from genomes import CHROMOSOME_MB, Genomes

DISTINCT_TARGETS = 64  # further targets repeat these
_CHUNK_BYTES = 1 << 26


def write_admixfrog(genomes: Genomes, folder: Path) -> dict[str, object]:
    """One target and its reference, as xz-compressed CSVs."""
    places = {"chrom": genomes.chrom, "pos": genomes.pos}
    reference = places | {"ref": genomes.ref, "alt": genomes.alt, "map": genomes.cm}
    sizes = genomes.scenario.genomes
    for name, calls in zip(sizes, np.split(genomes.sources, np.cumsum([*sizes.values()])[:-1]), strict=True):
        reference |= {f"{name}_alt": calls.sum(axis=0), f"{name}_ref": (2 - calls).sum(axis=0)}
    (calls,) = genomes.targets(1)
    target, panel = folder / "target.in.xz", folder / "reference.csv.xz"
    for path, columns in ((target, places | {"tref": 2 - calls, "talt": calls}), (panel, reference)):
        path.write_bytes(
            lzma.compress(",".join(columns).encode() + b"\n" + _text(list(columns.values()), ","), preset=1)
        )
    return {"input": target, "reference": panel, "source": list(genomes.scenario.genomes), "gt_mode": True}


def write_bam(genomes: Genomes, folder: Path) -> dict[str, object]:
    """One target's reads of 60 bases, at a mean depth of 1 over the sites, and admixfrog's reference."""
    rng, (calls,) = np.random.default_rng(0), genomes.targets(1)
    site = np.repeat(np.arange(len(calls)), rng.poisson(1, len(calls)) * (genomes.pos > 30))
    is_alt = rng.random(len(site)) < calls[site] / 2
    bases = np.where(is_alt, genomes.alt[site], genomes.ref[site])
    fields = [np.arange(len(site)), 16 * rng.integers(2, size=len(site)), genomes.chrom[site], genomes.pos[site] - 30]
    fields += [pa.repeat(cell, len(site)) for cell in ("37", "60M", "*", "0", "0")]
    fields += [pc.binary_join_element_wise("ACGTT" * 6, bases, ("GATCA" * 6)[:29], ""), pa.repeat("I" * 60, len(site))]
    fields.append(pc.if_else(is_alt, pc.binary_join_element_wise("MD:Z:30", genomes.ref[site], "29", ""), "MD:Z:60"))
    header = "".join(f"@SQ\tSN:{number}\tLN:{mb * 10**6}\n" for number, mb in enumerate(CHROMOSOME_MB, 1))
    sam, bam = folder / "reads.sam", folder / "reads.bam"
    sam.write_bytes(header.encode() + _text(fields, "\t"))
    pysam.view("-b", "-o", str(bam), str(sam), catch_stdout=False)
    pysam.index(str(bam))
    return write_admixfrog(genomes, folder) | {"input": bam, "gt_mode": False}


def write_bcf(genomes: Genomes, folder: Path) -> dict[str, object]:
    keywords, bcf = write_vcf(genomes, folder), folder / "genomes.bcf"
    pysam.bcftools.view("-Ob", "-o", str(bcf), str(keywords["input"]), catch_stdout=False)
    return keywords | {"input": bcf}


def write_vcf(genomes: Genomes, folder: Path, samples: int = 25) -> dict[str, object]:
    """A bgzipped VCF, a table of populations and a PLINK map. The keywords paint the first target."""
    names, groups = _samples(genomes, samples - len(genomes.sources))
    calls = np.vstack([genomes.sources, genomes.targets(samples - len(genomes.sources))])
    header = ["##fileformat=VCFv4.2", '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">']
    header += [f"##contig=<ID={number},length={mb * 10**6}>" for number, mb in enumerate(CHROMOSOME_MB, 1)]
    header.append("\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names]))
    dots, texts = pa.repeat(".", len(genomes.pos)), pa.array(["0/0", "0/1", "1/1"])
    fixed = [genomes.chrom, genomes.pos, dots, genomes.ref, genomes.alt, dots, dots, dots, pa.repeat("GT", len(dots))]
    vcf, populations, genetic_map = folder / "genomes.vcf.gz", folder / "populations.tsv", folder / "genetic.map"
    with pysam.BGZFile(str(vcf), "wb") as file:
        file.write("\n".join([*header, ""]).encode())
        file.write(_text([*fixed, *map(texts.take, calls)], "\t"))
    populations.write_bytes(b"sample\tpopulation\n" + _text([names, groups], "\t"))
    genetic_map.write_bytes(_text([genomes.chrom, dots, genomes.cm, genomes.pos], "\t"))
    return {
        "input": vcf,
        "populations": populations,
        "map": genetic_map,
        "target": ["T0"],
        "source": list(genomes.scenario.genomes),
    }


def write_eigenstrat(genomes: Genomes, folder: Path, targets: int, transposed: bool = False) -> dict[str, object]:
    """A packed file set, whose targets T0, T1, ... are the population T. It takes 0.3 MB a genome at full size."""
    prefix = folder / f"{'transposed' if transposed else 'packed'}_{targets}"
    names, groups = _samples(genomes, targets)
    prefix.with_suffix(".ind").write_bytes(_text([names, ["U"] * len(names), groups], " "))
    with prefix.with_suffix(".snp").open("w") as file:  # padded as convertf pads it
        rows = zip(
            *(column.tolist() for column in (genomes.chrom, genomes.cm / 100, genomes.pos, genomes.ref, genomes.alt)),
            strict=True,
        )
        file.writelines(f"{f'rs{i}':>20} {c:5} {m:15.6f} {p:15} {r} {a}\n" for i, (c, m, p, r, a) in enumerate(rows))

    codes = 2 - np.vstack([genomes.sources, genomes.targets(min(targets, DISTINCT_TARGETS))])
    row_of_sample = np.r_[: len(genomes.sources), len(genomes.sources) + np.arange(targets) % DISTINCT_TARGETS]
    header = f"{'TGENO' if transposed else 'GENO'} {len(names):7} {len(genomes.pos):7} 0 0".encode()
    with prefix.with_suffix(".geno").open("wb") as file:
        if transposed:
            file.write(header.ljust(48, b"\0"))
            records = _pack(codes)
            file.writelines(records[row] for row in row_of_sample)
        else:
            size = max(48, -(-len(names) // 4))
            file.write(header.ljust(size, b"\0"))
            # Only a few different foursomes of genomes share a byte, so each is packed once.
            foursomes, byte_of = np.unique(np.resize(row_of_sample, (size, 4)), axis=0, return_inverse=True)
            packed = _pack(codes[foursomes.ravel()].T)
            step = _CHUNK_BYTES // size
            file.writelines(
                packed[start : start + step].take(byte_of.ravel(), axis=1) for start in range(0, len(packed), step)
            )
    return {"input": prefix.with_suffix(".geno"), "target": ["T"], "source": list(genomes.scenario.genomes)}


def write_text_eigenstrat(genomes: Genomes, folder: Path, targets: int) -> dict[str, object]:
    keywords = write_eigenstrat(genomes, folder, targets)
    digits = ord("2") - np.vstack([genomes.sources, genomes.targets(targets)]).T
    keywords["input"].write_bytes(np.pad(digits, ((0, 0), (0, 1)), constant_values=ord("\n")).tobytes())
    return keywords


def write_plink(genomes: Genomes, folder: Path, targets: int) -> dict[str, object]:
    names, groups = _samples(genomes, targets)
    prefix, dots = folder / f"plink_{targets}", pa.repeat(".", len(genomes.pos))
    prefix.with_suffix(".fam").write_bytes(_text([groups, names, *[["0"] * len(names)] * 4], " "))
    sites = [genomes.chrom, dots, genomes.cm, genomes.pos, genomes.alt, genomes.ref]
    prefix.with_suffix(".bim").write_bytes(_text(sites, "\t"))
    codes = np.uint8([3, 2, 0])[np.vstack([genomes.sources, genomes.targets(targets)]).T]
    codes = np.pad(codes, ((0, 0), (0, -len(names) % 4)))
    prefix.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + _pack(codes[:, ::-1])[:, ::-1].tobytes())
    return {"input": prefix.with_suffix(".bed"), "target": ["T"], "source": list(genomes.scenario.genomes)}


def command_line(keywords: dict[str, object]) -> list[str]:
    """A writer's keywords as the arguments of `unbraid ancestry paint`."""
    arguments = [str(keywords["input"])]
    for name, values in keywords.items():
        for value in [] if name == "input" or values is False else values if isinstance(values, list) else [values]:
            arguments += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    return arguments


def _samples(genomes: Genomes, targets: int) -> tuple[list[str], list[str]]:
    listed = [
        (f"{group}{index}", group)
        for group, count in (genomes.scenario.genomes | {"T": targets}).items()
        for index in range(count)
    ]
    return [name for name, _ in listed], [group for _, group in listed]


def _pack(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Four columns to a byte, the first in the highest bits."""
    codes = np.pad(codes, ((0, 0), (0, -codes.shape[1] % 4)))
    return np.ascontiguousarray(codes[:, ::4] * 64 + codes[:, 1::4] * 16 + codes[:, 2::4] * 4 + codes[:, 3::4])


def _text(columns: list[object], delimiter: str) -> bytes:
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns, [str(index) for index in range(len(columns))]), sink, options)
    return sink.getvalue().to_pybytes()
