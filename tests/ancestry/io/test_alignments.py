import hashlib
import socket
from contextlib import suppress

import numpy as np
import pandas as pd
import pysam
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genotype_examples import refusal, warned
from reference import pileup as twin
from unbraid._core import genotypes
from unbraid.ancestry import read_cohort
from unbraid.ancestry.io.alignments import _SKIP_REASONS, ReadFilter, _reads_over

ASSEMBLY = "CAGT" * 50
# A/C at 62 and C/T at 101, one-based.
PANEL = pd.DataFrame({"chrom": 1, "pos": [62, 101], "ref": ["A", "C"], "alt": ["C", "T"]})
PANEL = {"reference": PANEL.assign(A_ref=2, A_alt=0, B_ref=0, B_alt=2), "source": ["A", "B"]}


def read(
    start,
    changes=(),
    *,
    length=40,
    flag=0,
    mapq=60,
    quality="I",
    group="L1",
    name="r",
    mate=None,
    cigar=None,
    bases=None,
):
    """A SAM line that starts at a one-based position; `changes` maps positions to bases."""
    bases = bases or "".join(dict(changes).get(pos, ASSEMBLY[pos - 1]) for pos in range(start, start + length))
    pair = f"=\t{mate}" if mate else "*\t0"
    fields = (
        f"{name}\t{flag}\tchr1\t{start}\t{mapq}\t{cigar or f'{length}M'}\t{pair}\t0\t{bases}\t{quality * len(bases)}"
    )
    return start, f"{fields}\tRG:Z:{group}\n"


@pytest.fixture
def write(tmp_path):
    (fasta := tmp_path / "assembly.fa").write_text(f">chr1\n{ASSEMBLY}\n")

    def write(reads, *options, name="bone.bam", md=True, samples=("S", "S"), tags=""):
        header = f"@SQ\tSN:chr1\tLN:200{tags}\n" + "".join(f"@RG\tID:L{i}\tSM:{s}\n" for i, s in enumerate(samples, 1))
        (sam := tmp_path / "reads.sam").write_text(header + "".join(line for _, line in sorted(reads)))
        if md:
            sam.write_text(pysam.calmd(str(sam), str(fasta)))
        pysam.view("-T", str(fasta), *options, "-o", str(tmp_path / name), str(sam), catch_stdout=False)
        pysam.index(str(tmp_path / name))
        return tmp_path / name

    write.fasta = fasta
    return write


def pileup(path, target_index=0, **options):
    cohort = read_cohort(path, **PANEL, **options)
    reads = cohort.reads(target_index)
    rows = zip(reads.site, reads.read_class, reads.ancestral, reads.derived, strict=True)
    return {(int(cohort.sites.pos[site]), reads.classes[kind]): (int(ref), int(alt)) for site, kind, ref, alt in rows}


def random_read(rng, name):
    """Any CIGAR, flags and errors, with a mate's place nearby."""
    start, steps = int(rng.integers(1, 110)), ["S", "M", rng.choice(list("IDM")), rng.choice(list("M=X")), "S"]
    bases, cigar, position = "", "", start - 1
    for step, length in zip(steps, rng.integers([0, 1, 0, 1, 0], [3, 30, 4, 30, 3]).tolist(), strict=True):
        cigar += f"{length}{step}" if length else ""
        bases += {"D": "", "I": "T" * length, "S": "A" * length}.get(step, ASSEMBLY[position : position + length])
        position += length * (step not in "IS")
    bases = "".join(rng.choice(list("ACGTN")) if rng.random() < 0.3 else base for base in bases)
    choices = {"flag": [0, 16, 1, 17, 1024], "mapq": [60, 60, 60, 3], "quality": list("III#"), "group": ["L1", "L2"]}
    chosen = {key: rng.choice(values) for key, values in choices.items()}
    return read(start, bases=bases, cigar=cigar, name=name, mate=start + int(rng.integers(40)), **chosen)


@pytest.mark.kernel
@pytest.mark.parametrize("assembly_from", ["MD", "FASTA", "nowhere"])
@settings(max_examples=10)
@given(seed=st.integers(0, 2**32), deam_bases=st.integers(0, 4))
def test_the_kernel_matches_its_twin(write, assembly_from, seed, deam_bases):
    rng, limits = np.random.default_rng(seed), ReadFilter(min_length=20, deam_bases=deam_bases)
    path = write([random_read(rng, f"r{number // 4}") for number in range(80)], md=assembly_from == "MD")
    starts = sorted(rng.choice(170, 40, replace=False).tolist())
    alleles = np.frombuffer(b"ACGT", np.uint8)[rng.permuted(np.tile(np.arange(4), (40, 1)), axis=1).T[:2]].copy()
    with pysam.AlignmentFile(path) as file, pysam.FastaFile(write.fasta) as assembly:
        fasta = assembly if assembly_from == "FASTA" else None
        expected, kernel = twin.Pileup(file, fasta, limits), genotypes.Pileup(**vars(limits))
        expected.add_contig(twin.ContigSites("chr1", 7, starts, *(row.tobytes().decode() for row in alleles)))
        for line in _reads_over(file, fasta, "chr1", starts):
            kernel.add_reads(line, 7, np.add(starts, 1), alleles)
    found = kernel.counts()
    assert found["bases"].tolist() == expected.bases.tolist()
    assert (found["classes"], found["unclassified"]) == (list(expected.classes), expected.unclassified)
    assert found["skipped"] == [expected.skipped[reason] for reason in _SKIP_REASONS]


@pytest.mark.kernel
@given(st.text("019MIDSX^AT*", max_size=12), st.text("09^ACT", max_size=6), st.text("ACT", max_size=9))
def test_the_kernel_stays_within_a_read_whose_fields_disagree(cigar, tag, bases):
    kernel = genotypes.Pileup(min_mapq=0, min_baseq=0, min_length=0, deam_bases=3)
    line = f"r\t0\tchr1\t1\t60\t{cigar}\t*\t0\t0\t{bases}\tII\tMD:Z:{tag}"
    with suppress(ValueError):
        kernel.add_reads(line, 0, np.arange(1, 21), np.repeat(np.frombuffer(b"AT", np.uint8)[:, None], 20, axis=1))
    assert len(kernel.counts()["bases"]) <= 3 * len(bases)


def test_bases_are_counted_by_read_group(write):
    path = write([read(50), read(51, {62: "C"}), read(52, {62: "G"}), read(53, group="L2"), read(85, {101: "T"})])
    assert pileup(path) == {(62, "L1_nodeam"): (1, 1), (62, "L2_nodeam"): (1, 0), (101, "L1_nodeam"): (0, 1)}
    cohort = read_cohort(path, **PANEL)
    assert (cohort.targets[0].name, cohort.sites.chromosomes) == ("bone", ("chr1",))


@pytest.mark.parametrize(
    ("flaw", "option"),
    [({"mapq": 24}, {"min_mapq": 24}), ({"quality": "4"}, {"min_baseq": 19}), ({"length": 34}, {"min_length": 34})],
)
def test_quality_filters(flaw, option, write):
    path = write([read(50), read(50, {62: "C"}, **flaw), *(read(50, flag=flag) for flag in (256, 512, 1024, 2048))])
    assert pileup(path) == {(62, "L1_nodeam"): (1, 0)}
    (skipped,) = (value for key, value in read_cohort(path, **PANEL).settings.items() if "skipped" in key)
    assert skipped == {"duplicate, secondary or failed": 4, f"below --{next(iter(option)).replace('_', '-')}": 1}
    assert pileup(path, **option) == {(62, "L1_nodeam"): (1, 1)}


def test_clips_insertions_and_deletions_move_the_base(write):
    shifted = read(
        50, cigar="4S5M2I30M", bases="TTTT" + ASSEMBLY[49:54] + "GG" + ASSEMBLY[54:61] + "C" + ASSEMBLY[62:84]
    )
    deleted = read(50, cigar="10M5D30M", bases=ASSEMBLY[49:59] + ASSEMBLY[64:94])
    assert pileup(write([shifted, deleted])) == {(62, "L1_nodeam"): (0, 1)}


def test_overlapping_mates_count_once(write):
    mates = [read(40, flag=99, mate=50), read(50, flag=147, mate=40)]
    mates += [read(55, {62: "C"}, name="q", flag=flag, mate=55) for flag in (99, 147)]
    assert pileup(write(mates)) == {(62, "L1_nodeam"): (1, 1)}


@pytest.mark.parametrize(
    ("changes", "flag", "label"),
    [
        ({49: "T"}, 0, "deam"),  # C to T at the 5' end
        ({87: "A"}, 0, "deam"),  # G to A at the 3' end
        ({51: "A"}, 0, "nodeam"),  # G to A at the 5' end
        ({53: "T"}, 0, "nodeam"),  # C to T, too far in
        ({87: "A"}, 16, "deam"),  # C to T at the 5' end of a reverse read
        ({49: "T"}, 16, "deam"),  # G to A at its 3' end
    ],
)
def test_terminal_deamination_is_a_class_of_its_own(changes, flag, label, write):
    path = write([read(49, changes, flag=flag)])
    assert pileup(path) == {(62, f"L1_{label}"): (1, 0)}
    assert pileup(path, deam_bases=0) == {(62, "L1_nodeam"): (1, 0)}


def test_a_transition_at_the_end_of_a_read_is_left_out_whichever_allele_it_shows(write):
    assert pileup(write([read(100, {101: "T"}), read(100), read(61)])) == {(62, "L1_nodeam"): (1, 0)}


def test_without_md_tags_deamination_needs_the_assembly(write):
    path = write([read(49, {49: "T"})], md=False)
    assert warned(read_cohort(path, **PANEL), "1 reads have no MD tag")
    assert pileup(path, fasta=write.fasta) == {(62, "L1_deam"): (1, 0)}


def test_a_file_of_several_samples(write):
    path = write([read(50), read(50, {62: "C"}, group="L2")], samples=("P", "Q"))
    assert pileup(path, target="Q") == {(62, "L2_nodeam"): (0, 1)}
    assert "holds 2 samples" in refusal(path, **PANEL)


def test_cram_with_a_local_or_an_embedded_assembly(write):
    reads = [read(49, {49: "T", 62: "C"})]
    external, embedded = write(reads, name="a.cram"), write(reads, "--output-fmt-option", "embed_ref=1", name="b.cram")
    moved = write.fasta.rename(write.fasta.with_name("moved.fa"))
    assert pileup(external, fasta=moved) == pileup(embedded) == {(62, "L1_deam"): (0, 1)}


@pytest.mark.parametrize("in_header", [False, True])
def test_cram_never_asks_a_server_for_its_assembly(in_header, write, monkeypatch, capfd):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        tags = f"\tM5:{hashlib.md5(ASSEMBLY.encode()).hexdigest()}\tUR:{address}/assembly.fa"
        path = write([read(50)], name="a.cram", tags=tags if in_header else "")
        write.fasta.unlink()
        monkeypatch.setenv("REF_PATH", f"{address}/%s")
        capfd.readouterr()
        assert "give that FASTA file with --fasta" in refusal(path, **PANEL)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert capfd.readouterr().err == ""


def test_unusable_alignments_give_one_message(write, capfd):
    assert "no read that passes the filters" in refusal(write([read(120)]), **PANEL)
    assert "neither of the site's alleles" in refusal(write([read(50, {62: "G"}), read(50)] * 25), **PANEL)
    path = write([read(50)])
    assert "its contigs are 'chr1'" in refusal(path, **PANEL | {"reference": PANEL["reference"].assign(chrom=2)})
    assert "--reference" in refusal(path, source=["A", "B"])
    path.with_suffix(".bam.bai").unlink()
    assert "samtools index bone.bam" in refusal(path, **PANEL)
    path.write_bytes(path.read_bytes()[:-40])
    assert "cannot be read as" in refusal(path, **PANEL)
    assert capfd.readouterr().err == ""
