import gzip
import pickle

import numpy as np
import pysam
import pysam.bcftools
import pytest

from genotype_examples import CHOICE, SAMPLES, make_example, read_records, refusal, write_records
from unbraid import InputError
from unbraid.ancestry import read_cohort
from unbraid.ancestry.io import vcf_store, vcf_text

EXAMPLE = make_example()


def convert(path, kind, suffix):
    pysam.bcftools.view(f"-O{kind}", "-o", str(path.with_suffix(suffix)), str(path), catch_stdout=False)
    return path.with_suffix(suffix)


@pytest.mark.parametrize(("kind", "suffix"), [("v", ".txt"), ("z", ".vcf.gz"), ("b", ".bcf"), ("u", ".ubcf")])
def test_every_container_gives_the_genotypes(kind, suffix, tmp_path):
    EXAMPLE.assert_read_as(read_cohort(convert(EXAMPLE.vcf(tmp_path / "a.vcf"), kind, suffix), **CHOICE))


def test_plain_gzip_a_byte_order_mark_and_windows_line_ends(tmp_path):
    text = EXAMPLE.vcf(tmp_path / "a.vcf").read_bytes().replace(b"\n", b" \r\n")
    (tmp_path / "a.vcf.gz").write_bytes(gzip.compress(b"\xef\xbb\xbf" + text + b"\r\n"))
    EXAMPLE.assert_read_as(read_cohort(tmp_path / "a.vcf.gz", **CHOICE))


@pytest.mark.parametrize("pattern", ["chr*.vcf", "chr{CHROM}.vcf", ["chr2.vcf", "chr1.vcf"]])
def test_parts_by_chromosome_may_order_their_samples_differently(pattern, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    EXAMPLE.take(slice(30)).vcf(tmp_path / "chr1.vcf")
    EXAMPLE.take(slice(30, None)).vcf(tmp_path / "chr2.vcf", SAMPLES[::-1])
    EXAMPLE.assert_read_as(read_cohort(pattern, **CHOICE))


def test_parts_with_other_samples_are_refused(tmp_path):
    parts = [EXAMPLE.vcf(tmp_path / "a.vcf"), EXAMPLE.vcf(tmp_path / "b.vcf", SAMPLES[1:])]
    assert "do not hold the same samples" in refusal(parts, **CHOICE)


def test_small_chunks_a_store_on_disk_and_a_worker_that_reads_for_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(vcf_text, "_CHUNK_BYTES", 100)
    monkeypatch.setattr(vcf_store, "_BYTES_IN_MEMORY", 50)
    cohort = read_cohort(EXAMPLE.vcf(tmp_path / "a.vcf"), **CHOICE)
    EXAMPLE.assert_read_as(cohort)
    EXAMPLE.assert_read_as(pickle.loads(pickle.dumps(cohort)))


def test_a_worker_passes_over_the_file_twice_at_most(tmp_path, monkeypatch):
    cohort = read_cohort(EXAMPLE.vcf(tmp_path / "a.vcf"), **CHOICE)
    passes, chunks, copy = [], vcf_text.VcfFile.chunks, pickle.loads(pickle.dumps(cohort))
    monkeypatch.setattr(vcf_text.VcfFile, "chunks", lambda file: passes.append(file) or chunks(file))
    assert np.array_equal(copy.calls([0]), cohort.calls([0]))
    for source in (0, 1):
        assert np.array_equal(copy.member_calls(source), cohort.member_calls(source))
    assert len(passes) == 2


def test_haploid_and_half_missing_calls_are_one_allele(tmp_path):
    calls = ["0/1", "0", "1", "0/.", ".|1", ".", "|1|1", "/0"]
    cohort = read_records(tmp_path, [f"1 {pos} A C . . GT {call} {call} 0/1" for pos, call in enumerate(calls, 1)])
    assert cohort.calls([0]).tolist() == [[1, 3, 4, 3, 4, -1, 2, 3]]
    assert cohort.sources.ancestral[:, 0].tolist() == [1, 1, 0, 1, 0, 0, 0, 1]
    assert cohort.sources.derived[:, 0].tolist() == [1, 0, 1, 0, 1, 0, 2, 0]


def test_which_records_are_used(tmp_path):
    records = ["1 A . .", "2 a c,<*> PASS", "3 A C q10", "4 A C,G .", "5 AT A .", "5 A T .", "6 A * .", "7 A C ."]
    records += ["7 A G .", "8 A C .", "8 A C .", "9 N C ."]
    cohort = read_records(tmp_path, [f"1 {record} . GT 0/0 0/0 0/0" for record in records] + ["MT 1 A C . . GT 0 0 0"])
    assert cohort.sites.pos.tolist() == [1, 2, 5, 8]
    assert cohort.calls([0]).tolist() == [[0, 0, 0, 0]]
    assert cohort.dropped == {
        "failed a FILTER": 1,
        "not a SNP": 3,
        "more than two alleles": 3,
        "on Y or the mitochondrion": 1,
        "repeating a position": 1,
    }


def test_each_sample_takes_its_own_best_field(tmp_path, monkeypatch):
    monkeypatch.setattr(vcf_text, "_CHUNK_BYTES", 1)  # `late` has no call until the second chunk
    records = [
        "1 1 A C . . GT:AD:PL ./.:4,0:0,9,99 ./.:3,1:0,9,99 ./.:0,0:20,0,10 0/0 1/1",
        "1 2 A C . . GT:AD:PL 0/1:2,2:50,0,50 ./.:0,2:9,3,0 . 0/0 1/1",
    ]
    path = write_records(tmp_path / "a.vcf", records, ["late", "depths", "phred", "A", "B"])
    cohort = read_cohort(path, target=["late", "depths", "phred"], source=["A", "B"])
    for copy in (cohort, pickle.loads(pickle.dumps(cohort))):
        assert [target.kind for target in copy.targets] == ["diploid", "reads", "likelihoods"]
        assert copy.calls([0]).tolist() == [[-1, 1]]
        assert (copy.reads(1).ancestral.tolist(), copy.reads(1).derived.tolist()) == ([3, 0], [1, 2])
        np.testing.assert_allclose(copy.likelihoods(2), [[0.01, 1, 0.1], [1, 1, 1]], rtol=1e-5)
    assert cohort.settings["samples_read_as"] == {
        "diploid": ["late", "A", "B"],
        "reads": ["depths"],
        "likelihoods": ["phred"],
    }


@pytest.mark.parametrize(("field", "expected"), [("GT", [0, 1, 0]), ("PL", [0.1, 1, 0.01]), ("GL", [1, 0.1, 0.001])])
def test_the_field_can_be_chosen(field, expected, tmp_path):
    cohort = read_records(tmp_path, ["1 1 A C . . GT:PL:GL 0/1:10,0,20:0,-1,-3 0/0 1/1"], field=field)
    np.testing.assert_allclose(cohort.likelihoods(0), [expected], rtol=1e-5)
    with pytest.raises(InputError, match="'T' has no data in the field AD"):
        read_records(tmp_path, ["1 1 A C . . GT 0/1 0/0 1/1"], field="AD")


def test_sources_without_calls_give_what_their_reads_and_likelihoods_show(tmp_path):
    fields = [("1,0", "0,3,30"), ("1,2", "40,0,40"), ("9,0", "90,30,0"), ("6,5", "0,1,2"), ("0,0", ".")]
    records = [f"1 {pos} A C . . GT:AD:PL 0/1 .:{ad} .:.:{pl}" for pos, (ad, pl) in enumerate(fields, 1)]
    sources = read_records(tmp_path, records).sources
    assert sources.ancestral.T.tolist() == [[1, 0, 2, 1, 0], [1, 1, 0, 0, 0]]
    assert sources.derived.T.tolist() == [[0, 1, 0, 1, 0], [0, 1, 2, 0, 0]]


def test_the_ancestral_allele_turns_calls_reads_and_likelihoods(tmp_path):
    tags = ["AA=A", "AA=c|||", "END=9;AA=C", "AA=N", "AA=G", "EAA=C"]
    records = [f"1 {pos} A C . {tag} GT:AD:PL 0/0:3,1:0,10,20 0/0 0/1" for pos, tag in enumerate(tags, 1)]
    cohort = read_records(tmp_path, records)
    assert cohort.sites.polarised.tolist() == [True, True, True, False, False, False]
    assert cohort.calls([0])[0].tolist() == cohort.sources.derived[:, 0].tolist() == [0, 2, 2, 0, 0, 0]
    assert read_records(tmp_path, records, field="AD").reads(0).derived.tolist() == [1, 3, 3, 1, 1, 1]
    assert read_records(tmp_path, records, field="PL").likelihoods(0).argmax(axis=1).tolist() == [0, 2, 2, 0, 0, 0]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("1 9 A C . . GT 0/0 0/0", "line 14: expected 12 tab-separated columns, as in the header, but found 11"),
        ("1 9x A C . . GT 0/0 0/0 0/0", "line 14: POS is '9x'"),
        ("1 9 A C . . GT 0/0 0/2 0/0", "line 14: column 11 has '0/2' where a haploid or diploid genotype"),
        ("1 9 A C . . GT 0/0/1/1 0/0 0/0", "column 10 has '0/0/1/1'"),
        ("1 9 A C . . GT:AD .:3 0/0 0/0", "one depth \\(AD\\) for each allele"),
        ("1 9 A <NON_REF> . END=50 GT 0/0 0/0 0/0", "gVCF block"),
    ],
)
def test_a_bad_record_is_placed(record, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_records(tmp_path, ["1 1 A C . . GT 0/0 0/0 0/0", record])


@pytest.mark.parametrize("cut", [28, 60])
@pytest.mark.parametrize(("kind", "suffix"), [("z", ".vcf.gz"), ("b", ".bcf")])
def test_a_truncated_file_gives_one_message(kind, suffix, cut, tmp_path, capfd):
    path = convert(EXAMPLE.vcf(tmp_path / "a.vcf"), kind, suffix)
    path.write_bytes(path.read_bytes()[:-cut])
    assert str(path) in refusal(path, **CHOICE)
    assert capfd.readouterr().err == ""


def test_a_target_that_lists_only_variants_is_refused(tmp_path):
    example = make_example(sites=600)
    target = example.take(example.calls[0] > 0).vcf(tmp_path / "target.vcf", ["T0"])
    assert "lists only variants" in refusal(target, reference=example.plink(tmp_path / "set"), source=["A", "B"])


def test_an_address_is_never_fetched():
    assert "no such file" in refusal("http://127.0.0.1:9/a.vcf.gz", **CHOICE)
