import json

import numpy as np
import pandas as pd
import pytest

from genotype_examples import CHOICE, GROUPS, SAMPLES, make_example, refusal, warned
from unbraid.ancestry import read_cohort

EXAMPLE = make_example()


def table(header, line):
    return header + "".join(line.format(sample=sample, group=sample[0]) + "\n" for sample in SAMPLES)


POPULATIONS = {
    "header.tsv": table("sample\tpop\n", "{sample}\t{group}"),
    "no header.txt": table("", "{sample} {group}"),
    "population first.txt": table("", "{group}\t{sample}"),
    "unusual header.csv": table("Specimen,Culture\n", "{sample},{group}"),
    "like an ind.txt": table("", "  {sample} U   {group}"),
    "plink clusters.txt": table("", "{sample} {sample} {group}"),
    "1000 genomes.panel": table("sample\tpop\tsuper_pop\tgender\t\t\n", "{sample}\t{group}\tALL\tfemale"),
    "spreadsheet.csv": table("\ufeffMy samples;;\r\n;;\r\nGroup ID;Notes;Genetic ID\r\n", "{group} ;a, b;{sample}\r"),
    "flat.yaml": "T: [T0, T1]\nA:\n  - A0\n  - A1\n  - A2\nB: [B0, B1]\nNO: [007]\n",
    "nested.yml": json.dumps({"sampleset": GROUPS}),
}


@pytest.fixture
def vcf(tmp_path):
    return EXAMPLE.vcf(tmp_path / "a.vcf")


@pytest.mark.parametrize("name", POPULATIONS)
def test_populations_as_people_write_them(name, vcf, tmp_path):
    (tmp_path / name).write_text(POPULATIONS[name], newline="")
    cohort = read_cohort(vcf, **CHOICE | {"populations": tmp_path / name})
    EXAMPLE.assert_read_as(cohort)
    assert tmp_path / name in cohort.paths


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", table("", "{sample} {group} Europe"), "cannot tell which column"),
        ("a.txt", table("", "{sample} {group}").lower(), "in the same case"),
        ("a.txt", table("", "{sample} {group}").replace("A2 A", "A2 a"), "'A' and 'a' are spelt almost alike"),
        ("a.txt", table("", "{sample} {group}").replace("A2 A", "A2 A."), "'A' and 'A.' are spelt almost alike"),
        ("a.txt", table("", "{sample}"), "expected two columns"),
        ("a.yaml", "A: {x: [1]}", "expected a list of sample names under 'A'"),
        ("a.yaml", "A: [A0", "cannot be read as YAML"),
    ],
)
def test_unclear_populations_are_refused(name, text, message, vcf, tmp_path):
    (tmp_path / name).write_text(text)
    assert message in refusal(vcf, **CHOICE | {"populations": tmp_path / name})


@pytest.mark.parametrize("source", [["X=A0+A1 + A2", "Y=B"], {"X": "A+A0", "Y": ["B0", "B1"]}])
def test_sources_are_unions_in_the_order_given(source, vcf):
    cohort = read_cohort(vcf, **CHOICE | {"source": source})
    EXAMPLE.assert_read_as(cohort)
    assert (cohort.sources.names, cohort.sources.members) == (("X", "Y"), (("A0", "A1", "A2"), ("B0", "B1")))


def test_count_columns_can_be_added_up_and_serve_as_contaminant(vcf):
    reference = pd.DataFrame(EXAMPLE.reference_columns()).assign(C_ref=1, C_alt=4)
    cohort = read_cohort(vcf, reference=reference, target="T0", source=["AC=A+C", "B"], contaminant="C")
    np.testing.assert_array_equal(cohort.sources.derived[:, 0], reference.A_alt + 4)
    assert (cohort.contaminant.names, cohort.contaminant.derived.tolist()) == (("C",), [[4]] * 60)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": "t0"}, "--target 't0' is no sample or population in .*a.vcf. Did you mean 'T0'"),
        ({"source": ["A", "X=B0+B11"]}, "--source 'B11' .* Did you mean 'B1'"),
        ({"contaminant": "EUR"}, "--contaminant 'EUR'"),
        ({"populations": None}, "give --populations"),
        ({"target": None}, "holds 7 samples. Say which to paint"),
        ({"source": ["A"]}, "at least two sources"),
        ({"source": ["A", "A=B"]}, "a name of its own"),
        ({"source": ["A", "B/C=B"]}, "without '/'"),
        ({"source": ["A", "X=B+A1"]}, "'A1' is in the sources 'A' and 'X'"),
        ({"source": ["A", "T0"]}, "only member of the source"),
        ({"source": [f"S{index}=A0" for index in range(17)]}, "from 2 to 16"),
        ({"populations": GROUPS | {"B": ["nobody"]}}, "'nobody' of the population 'B' is not in"),
        ({"populations": GROUPS | {"T0": ["T1"]}, "target": "T0"}, "both a sample and a population"),
        ({"ploidy": "haploid"}, "--ploidy is 'haploid'.*'pseudo-haploid'"),
        ({"min_mapq": 10}, "--min-mapq does not apply"),
        ({"sex": "male"}, "--sex does not apply"),
    ],
)
def test_bad_choices_are_named(change, message, vcf):
    with pytest.raises(ValueError, match=message):
        read_cohort(vcf, **CHOICE | change)


def test_listed_samples_that_the_file_lacks_are_reported(vcf):
    cohort = read_cohort(vcf, **CHOICE | {"populations": GROUPS | {"A": [*GROUPS["A"], "A22"]}})
    assert warned(cohort, "'A22' of the population 'A' is not in")
    assert warned(cohort, "Did you mean 'A2'")


def test_a_target_is_left_out_of_its_own_source(vcf, tmp_path):
    for reference in (None, EXAMPLE.plink(tmp_path / "set")):
        cohort = read_cohort(vcf, reference=reference, **CHOICE | {"target": ["B1", "T0"]})
        assert [target.in_source for target in cohort.targets] == [1, None]
        np.testing.assert_array_equal(cohort.sources_for(0).derived[:, 1], EXAMPLE.calls[5].clip(0))
        np.testing.assert_array_equal(cohort.sources_for(1).derived[:, 1], EXAMPLE.counts("B")[1])


def test_settings_can_be_recorded(vcf):
    regions = pd.DataFrame({"chrom": [1], "start": [0], "end": [10**8]})
    settings = json.loads(json.dumps(read_cohort(vcf, regions=regions, **CHOICE).settings))
    assert settings["source_members"] == {"A": GROUPS["A"], "B": GROUPS["B"]}
