import pickle
from dataclasses import replace

import numpy as np
import pytest
from bed_reader import to_bed

from genotype_examples import CHOICE, SAMPLES, make_example, refusal, warned
from unbraid import InputError
from unbraid.ancestry import read_cohort
from unbraid.ancestry.io import packed

EXAMPLE = make_example(sites=31)
NAMES = {"target": "T", "source": ["A", "B"]}
WRITERS = {
    "text": lambda example, prefix: example.eigenstrat(prefix, "text"),
    "packed": lambda example, prefix: example.eigenstrat(prefix, "GENO"),
    "transposed": lambda example, prefix: example.eigenstrat(prefix, "TGENO"),
    "plink": lambda example, prefix: example.plink(prefix),
    "plink by sample": lambda example, prefix: example.plink(prefix, sample_major=True),
}
every_layout = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


@every_layout
def test_each_layout_gives_the_genotypes_and_the_map(write, tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "_RESIDENT_BYTES", 100)
    shuffled = EXAMPLE.take(np.random.default_rng(0).permutation(62))
    monkeypatch.chdir(tmp_path)
    cohort = read_cohort(write(shuffled, tmp_path / "set").name, **NAMES)
    monkeypatch.chdir("/")
    EXAMPLE.assert_read_as(pickle.loads(pickle.dumps(cohort)))
    np.testing.assert_allclose(cohort.sites.cm, EXAMPLE.cm)
    np.testing.assert_array_equal(cohort.calls([1, 0, 1]), EXAMPLE.calls[[1, 0, 1]])
    np.testing.assert_array_equal(cohort.member_calls(1), EXAMPLE.calls[5:])
    assert cohort.warnings == ()


def test_reading_ahead_takes_few_passes_over_a_wide_matrix(tmp_path, monkeypatch):
    calls = np.random.default_rng(0).integers(3, size=(2100, 40), dtype=np.int8)
    names = [f"S{index}" for index in range(2100)]
    to_bed(
        tmp_path / "set.bed",
        calls,
        {
            "iid": names,
            "chromosome": ["1"] * 40,
            "bp_position": range(1, 41),
            "allele_1": ["A"] * 40,
            "allele_2": ["C"] * 40,
        },
    )
    passes, columns = [], packed.RecordFile.columns
    monkeypatch.setattr(packed.RecordFile, "columns", lambda *arguments: passes.append(1) or columns(*arguments))
    monkeypatch.setattr(packed, "_BAND_BYTES", 40 * 25)  # 100 samples
    monkeypatch.setattr(packed, "_READ_BYTES", 2000)
    monkeypatch.setattr(packed, "_READS_IN_STRETCH", 4)
    cohort = pickle.loads(pickle.dumps(read_cohort(tmp_path / "set", target=names[100:500], source=["S0", "S2099"])))
    passes.clear()
    np.testing.assert_array_equal([cohort.calls([target])[0] for target in range(400)], calls[100:500])
    assert len(passes) == 4
    np.testing.assert_array_equal(cohort.calls(range(399, -1, -1)), calls[499:99:-1])
    np.testing.assert_array_equal(cohort.calls([7, 390, 2]), calls[[107, 490, 102]])


def test_plink_files_of_another_writer(tmp_path):
    sites = {"chromosome": EXAMPLE.chrom, "bp_position": EXAMPLE.pos, "allele_1": EXAMPLE.alt, "allele_2": EXAMPLE.ref}
    to_bed(tmp_path / "set.bed", np.where(EXAMPLE.calls < 0, np.nan, EXAMPLE.calls), {"iid": SAMPLES, **sites})
    cohort = read_cohort(tmp_path / "set.bed", **CHOICE)
    EXAMPLE.assert_read_as(cohort)
    assert warned(cohort, "constant rate")


@pytest.mark.parametrize("member", ["v1.2", "v1.2.ind", "v1.2.snp", "v1.2.geno"])
def test_any_member_or_the_prefix_names_the_set(member, tmp_path):
    EXAMPLE.eigenstrat(tmp_path / "v1.2.x")
    EXAMPLE.assert_read_as(read_cohort(tmp_path / member, **NAMES))


@every_layout
def test_a_truncated_matrix_is_refused(write, tmp_path):
    path = write(EXAMPLE, tmp_path / "set")
    path.write_bytes(path.read_bytes()[:-2])
    assert "cut short" in refusal(path, **NAMES)


@pytest.mark.parametrize("layout", ["text", "GENO", "TGENO"])
def test_a_line_removed_from_the_sample_list_is_noticed(layout, tmp_path):
    path = EXAMPLE.eigenstrat(tmp_path / "set", layout)
    samples = tmp_path / "set.ind"
    samples.write_text(samples.read_text().split("\n", 1)[1])
    assert "6 samples in set.ind" in refusal(path, **NAMES)


def test_a_matrix_that_changes_after_opening_is_refused(tmp_path):
    cohort = read_cohort(path := EXAMPLE.plink(tmp_path / "set"), **NAMES)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(InputError, match="has changed"):
        cohort.calls([0])


def test_a_missing_member_is_named(tmp_path):
    path = EXAMPLE.plink(tmp_path / "set")
    (tmp_path / "set.fam").unlink()
    assert "expected set.fam beside it" in refusal(path, **NAMES)


@pytest.mark.parametrize(
    ("name", "remedy"), [("a.geno.gz", "Decompress"), ("a.pgen", "--make-bed"), ("a.vcf.gz.tbi", "index")]
)
def test_near_misses_are_given_a_remedy(name, remedy, tmp_path):
    (tmp_path / name).write_bytes(b"\0")
    assert remedy in refusal(tmp_path / name, **NAMES)


def test_ignored_samples_keep_their_slot(tmp_path):
    path = EXAMPLE.eigenstrat(tmp_path / "set")
    samples = tmp_path / "set.ind"
    samples.write_text(samples.read_text().replace("       T\n", "Ignore\n", 1))
    EXAMPLE.assert_read_as(read_cohort(path, **NAMES), targets=[1])


def test_text_genotypes_with_windows_line_ends_and_none_after_the_last(tmp_path):
    path = EXAMPLE.eigenstrat(tmp_path / "set", "text")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n").rstrip())
    EXAMPLE.assert_read_as(read_cohort(path, **NAMES))


def test_a_wrong_digit_is_placed(tmp_path):
    path = EXAMPLE.eigenstrat(tmp_path / "set", "text")
    path.write_bytes(path.read_bytes()[:16] + b"7" + path.read_bytes()[17:])
    assert "set.geno, line 3: expected one of the digits" in refusal(path, **NAMES)


def test_unplaced_sites_and_indels_are_dropped_and_counted(tmp_path):
    chrom, pos, alt = EXAMPLE.chrom.copy(), EXAMPLE.pos.copy(), EXAMPLE.alt.astype(object)
    chrom[0], pos[1], alt[2], alt[3] = "0", -5, "CAT", "I"
    cohort = read_cohort(replace(EXAMPLE, chrom=chrom, pos=pos, alt=alt).plink(tmp_path / "set"), **NAMES)
    EXAMPLE.take(slice(4, None)).assert_read_as(cohort)
    assert cohort.dropped == {"without a position": 2, "not a SNP": 2}


def test_a_matrix_of_several_gigabytes_is_read_only_where_needed(tmp_path):
    sites, samples = 100_000, 100_000
    (tmp_path / "set.snp").write_text("".join(f"s 1 0 {pos} A C\n" for pos in range(1, sites + 1)))
    (tmp_path / "set.ind").write_text("".join(f"S{index} U P\n" for index in range(samples)))
    with (tmp_path / "set.geno").open("wb") as file:  # a sparse file: only its two ends take room
        file.write(f"TGENO {samples} {sites} 0 0".encode())
        file.seek(48 + (samples - 1) * sites // 4)
        file.write(bytes([0b00011011]) * (sites // 4))
    cohort = read_cohort(tmp_path / "set", target="S99999", source=["S0", "S1"])
    assert cohort.calls([0])[0].tolist() == [2, 1, 0, -1] * (sites // 4)
