"""Expression, sample, gene and network tables give the same values however they were saved."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unbraid import InputError
from unbraid.ica import prepare
from unbraid.ica.io.network import read_network

GENES, SAMPLES = ["thrA", "007", "NA", "lacZ", "fur"], ["wt_1", "wt_2", "ko_1"]
VALUES = np.array([[0.5, -0.25, 1.5], [-1.25, 0.75, 2], [0.5, np.nan, -3.5], [0, -0.5, 0.25], [1.75, 0.5, -0.75]])
TABLE = pd.DataFrame(VALUES, GENES, SAMPLES)
CSV = TABLE.to_csv()

FEATURE_COUNTS = """\
# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "genes.gtf" "-o" "counts.txt"
Geneid\tChr\tStart\tEnd\tStrand\tLength\t/data/wt.sorted.bam\t/data/koAligned.sortedByCoord.out.bam
a\tchr1;chr1\t100;700\t600;1200\t+;+\t1000\t100\t300
b\tchr1\t5000\t7000\t-\t2000\t200\t200
c\tchr2\t10\t510\t+\t500\t100\t50
"""


def assert_clean(compendium):
    assert list(compendium.values.index) == GENES
    assert list(compendium.values.columns) == SAMPLES
    np.testing.assert_array_equal(compendium.values, VALUES)


SAVED_FORMS = {
    "plain": CSV,
    "tabs": TABLE.to_csv(sep="\t"),
    "semicolons and decimal commas": TABLE.to_csv(sep=";", decimal=","),
    "byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "title and empty rows": "Expression of five genes\n\n" + CSV.replace("\nlacZ", "\n,,,\nlacZ") + "\n\n",
    "R's header without a corner": TABLE.to_csv(sep=" ", na_rep="NA").lstrip(),
    "R's row numbers": TABLE.rename_axis("locus").reset_index().set_axis(range(1, 6)).to_csv(),
    "identifiers last": TABLE.assign(**{"GENE ID": GENES}).to_csv(index=False),
    "annotation": TABLE.assign(product="a kinase", Entrez=range(945, 950), Length=900, padj=0.01).to_csv(),
    "a row pasted twice": CSV + CSV.splitlines()[1],
    "a row of totals": CSV + "Total,1.5,0.5,-0.5\n",
    "gzip": gzip.compress(CSV.encode()),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_text_as_people_save_it(saved, form):
    assert_clean(prepare(saved(SAVED_FORMS[form], "x.csv.gz" if form == "gzip" else "x.csv")))


def test_parquet_excel_and_frames(tmp_path):
    TABLE.to_parquet(tmp_path / "x.parquet")
    TABLE.to_excel(tmp_path / "x.xlsx")
    frames = TABLE, TABLE.reset_index(), TABLE.astype("Float64"), TABLE.astype(object)
    frames += (TABLE.reset_index(names="locus").set_axis([3, 8, 9, 20, 21]),)
    for source in (tmp_path / "x.parquet", tmp_path / "x.xlsx", *frames):
        assert_clean(prepare(source))


def test_preparing_leaves_the_callers_table_alone():
    table = TABLE.astype(np.float32)
    for compendium in (prepare(table, reference="wt_1"), prepare(table)):
        assert not np.shares_memory(compendium.values, table)
    np.testing.assert_array_equal(table, VALUES)


def test_anndata_is_samples_by_genes(tmp_path):
    anndata, sparse = pytest.importorskip("anndata"), pytest.importorskip("scipy.sparse")
    samples = pd.DataFrame({"Condition": pd.Categorical(["wt", "wt", "ko"])}, SAMPLES)
    layers = {"doubled": 2 * VALUES.T}
    data = anndata.AnnData(sparse.csr_matrix(VALUES.T), samples, pd.DataFrame(index=GENES), layers=layers)
    data.write_h5ad(tmp_path / "x.h5ad")
    for source in (data, tmp_path / "x.h5ad"):
        assert_clean(prepare(source))
        assert list(prepare(source).conditions) == ["wt", "wt", "ko"]
        np.testing.assert_array_equal(prepare(source, layer="doubled").values, 2 * VALUES)
    data.raw, data.X = data, None
    data.write_h5ad(tmp_path / "x.h5ad")
    assert_clean(prepare(tmp_path / "x.h5ad", layer="raw"))
    with pytest.raises(InputError, match="X is empty"):
        prepare(tmp_path / "x.h5ad")
    with pytest.raises(InputError, match=r"no layer 'doubeld'. Did you mean 'doubled'"):
        prepare(data, layer="doubeld")


def test_an_array_takes_its_labels_from_the_tables():
    assert list(prepare(np.ma.masked_invalid(VALUES)).values.columns) == ["sample1", "sample2", "sample3"]
    samples = pd.DataFrame({"sample": SAMPLES, "condition": ["wt", "wt", "ko"]})
    assert_clean(prepare(np.asfortranarray(VALUES), samples=samples, genes=pd.DataFrame({"gene_id": GENES})))


@pytest.mark.parametrize("labels", [[0, 1, 2, 3, 4], [945803, 12, 947498, 5, 948]])
def test_integer_identifiers_are_text(tmp_path, labels):
    table = TABLE.set_axis(labels)
    table.to_csv(tmp_path / "x.csv")
    table.to_parquet(tmp_path / "x.parquet")
    for source in (table, tmp_path / "x.csv", tmp_path / "x.parquet"):
        values = prepare(source).values
        assert list(values.index) == [str(label) for label in labels]
        np.testing.assert_array_equal(values, VALUES)


def test_a_frame_without_labels_keeps_all_its_columns():
    np.testing.assert_array_equal(prepare(pd.DataFrame(VALUES)).values, VALUES)


def test_genes_that_share_a_name_are_all_kept():
    compendium = prepare(TABLE.set_axis(["a", "b", "a", "a#2", "c"]))
    assert compendium.values.index.is_unique
    np.testing.assert_array_equal(compendium.values, VALUES)
    assert "several rows are called 'a'" in compendium.warnings[0]


def test_feature_counts_need_no_options(saved):
    compendium = prepare(saved(FEATURE_COUNTS, "counts.txt"), reference="wt")
    assert list(compendium.values.columns) == ["wt", "ko"]
    np.testing.assert_allclose(compendium.values["ko"], np.log2([0.6 / 0.25, 0.2 / 0.25, 0.2 / 0.5]), atol=1e-4)
    assert compendium.genes.loc["a", ["start", "end", "length"]].tolist() == [100, 1200, 1000]


def test_a_sample_table_may_name_alignments(saved):
    samples = pd.DataFrame({"bam": ["/data/koAligned.sortedByCoord.out.bam", "wt.bam"], "condition": ["b", "a"]})
    assert list(prepare(saved(FEATURE_COUNTS, "counts.txt"), samples=samples).conditions) == ["a", "b"]


def test_nf_core_tables_have_two_annotation_columns(saved):
    text = "gene_id\tgene_name\twt\tko\nG1\tthrA\t127\t511\nG2\tlacZ\t63.0\t15\nG3\t7\t0.5\t0.25\n"
    compendium = prepare(saved(text, "salmon.merged.gene_tpm.tsv"), reference="wt")
    assert compendium.values["ko"].to_dict() == {"G1": 2, "G2": -2}
    assert list(compendium.gene_names) == ["thrA", "lacZ"]
    with pytest.raises(InputError, match="holds lengths, not expression"):
        prepare(saved(text, "salmon.merged.gene_lengths.tsv"))


@pytest.mark.parametrize("units", ["log-ratio", "log", "counts"])
def test_numeric_annotation_under_an_unknown_heading_is_not_a_sample(units):
    rng = np.random.default_rng(0)
    levels = rng.normal(7, 2, (200, 1)) * (units != "log-ratio") + rng.normal(0, 0.4, (200, 6))
    table = pd.DataFrame(np.rint(2**levels) if units == "counts" else levels).add_prefix("lib").add_prefix("y", axis=0)
    table["cds_bp"] = rng.integers(200, 4000, 200)
    compendium = prepare(table, units=units)
    assert compendium.dropped["columns unlike the samples"] == ["cds_bp"]
    assert compendium.values.shape[1] == 6


def test_annotation_that_could_be_a_sample_is_named_in_a_warning():
    compendium = prepare(TABLE.assign(product="a kinase", stat=0.5, ko_2=["ND", "ND", 0.5, "ND", 1]))
    assert compendium.dropped == {"columns that are annotation": ["product", "stat", "ko_2"]}
    assert "took 'stat', 'ko_2' for annotation" in compendium.warnings[0]


def test_a_listed_sample_is_never_taken_for_annotation():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 5))).add_prefix("lib").add_prefix("y", axis=0)
    table["lib0"] = table["lib0"].round()
    assert "lib0" in prepare(table, samples=pd.DataFrame({"sample": table.columns, "condition": "c"})).values


REFUSED = {
    "looks transposed: it would have 3 genes and 5 samples": TABLE.T.to_csv(),
    r"line 5, column 'wt_2': expected a number but found '-0\.5x'": CSV.replace("-0.5,", "-0.5x,"),
    "line 6: expected 4 columns but found 3": CSV.removesuffix(",-0.75\n"),
    "line 5: this row has values but no gene": CSV.replace("lacZ", ""),
    "more than one column is named 'wt_1'": CSV.replace("wt_2", "wt_1"),
    "gene 'fur' has the value -inf in sample 'ko_1'": CSV.replace("-0.75", "-inf"),
    "gene 'fur' has the value -999 in sample 'ko_1', which is too large": CSV.replace("-0.75", "-999"),
    "holds numbers where sample names were expected": TABLE.to_csv(header=False),
    "holds measurements where gene identifiers were expected": TABLE.to_csv(index=False),
    "holds no values": ",a,b\n",
    "the file is empty": "",
    "found no column of numbers": "gene,kind\na,x\nb,y\n",
    "every value is missing": "gene,a,b\nx,NA,NA\ny,NA,NA\n",
    "at least 2 genes and 2 samples": TABLE[["wt_1"]].to_csv(),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_file_and_the_cause(saved, message):
    with pytest.raises(InputError, match=message) as refusal:
        prepare(saved(REFUSED[message]))
    assert "table.csv" in str(refusal.value)


@pytest.mark.parametrize(
    "source", [np.zeros(5), np.zeros((2, 2, 2)), np.zeros((0, 4)), np.ones((4, 3), complex), [[1, 2], [3]], None, {}]
)
def test_arrays_that_are_no_table(source):
    with pytest.raises(InputError):
        prepare(source)


def test_an_oversized_array_is_refused_before_it_is_copied():
    with pytest.raises(InputError, match="the limits are 1,000,000 genes"):
        prepare(np.broadcast_to(0.0, (10**7, 10**4)))
    with pytest.raises(InputError, match="GB of memory"):
        prepare(np.broadcast_to(0.0, (10**6, 10**5)))


def test_tables_and_labels_tell_which_way_round_a_table_is():
    wide = TABLE.T
    assert prepare(wide, samples=pd.DataFrame({"sample": GENES, "condition": "c"})).values.shape == (3, 5)
    assert prepare(wide.set_axis(["g1", "g2", "g3"])).values.shape == (3, 5)
    with pytest.raises(InputError, match="transposed: the samples of the DataFrame run along the other side"):
        prepare(TABLE, samples=pd.DataFrame({"sample": GENES, "condition": "c"}))
    with pytest.raises(InputError, match="transposed: its genes would be 'SRR0', 'SRR1'"):
        prepare(pd.DataFrame(VALUES, [f"SRR{i}" for i in range(5)], ["b0001", "b0002", "b0003"]))


@given(position=st.integers(0, len(CSV) - 1), damage=st.binary(max_size=4), cut=st.integers(0, 6))
def test_damaged_bytes_are_read_or_refused(tmp_path_factory, position, damage, cut):
    path = tmp_path_factory.mktemp("damaged") / "x.csv"
    path.write_bytes(CSV.encode()[:position] + damage + CSV.encode()[position + cut :])
    try:
        values = prepare(path).values
    except InputError:
        return
    assert values.index.is_unique
    assert not np.isinf(values).any(axis=None)


def test_a_sample_table_is_matched_by_name(saved):
    text = (
        "My samples\nStudy;CONDITION;Sample ID;OD\nx;ko;KO_1;0,4\nx; wt ;wt_2;\n\nx;wt;wt_1\nx;wt;wt_1\nx;other;gone;\n"
    )
    compendium = prepare(TABLE, samples=saved(text))
    assert list(compendium.conditions) == ["x:wt", "x:wt", "x:ko"]
    assert compendium.warnings == ()


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("sample,condition\nwt_1,wt\nwt_2,wt\n", "gives no condition for 'ko_1'"),
        ("sample,condition\nwt_1,wt\nwt_2,WT\nko_1,ko\n", "'wt', 'WT' differ only in letter case"),
        ("sample,medium\nwt_1,M9\nwt_2,M9\nko_1,LB\n", "no column named 'condition'"),
    ],
)
def test_gaps_in_a_sample_table_are_warned_of(saved, text, warning):
    assert warning in prepare(TABLE, samples=saved(text)).warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,condition\nA,wt\nB,wt\n", "no column holds the sample names"),
        ("sample,condition\nwt_1,wt\nwt_2,wt\nwt_1,ko\n", "line 4: 'wt_1' was described differently"),
        ("sample,condition\n", "has a header but no rows"),
    ],
)
def test_unusable_sample_tables(saved, text, message):
    with pytest.raises(InputError, match=message):
        prepare(TABLE, samples=saved(text))


def test_a_gene_table_adds_names_and_places(saved):
    text = ",Start,Stop,Symbol\nfur,700,900,Fur\n007,10,90,\nabsent,1,2,x\n"
    compendium = prepare(TABLE, genes=saved(text))
    assert list(compendium.gene_names) == ["thrA", "007", "NA", "lacZ", "Fur"]
    assert compendium.genes.loc["007", ["start", "end"]].tolist() == [10, 90]
    assert "lacks 3 of the genes" in compendium.warnings[0]


def test_network_signs_and_repeats(saved):
    genes = pd.DataFrame({"gene_name": ["thrA", "lacZ", None]}, ["b1", "b2", "b3"])
    rows = ["crp,b1,+", "CRP,b1,?", "crp,lacZ,Repression", "fur,b1,+", "fur,B1,-", "fur,b2,+-", "fur,b3", "fur,b9,+"]
    network = read_network(saved("\n".join(["Regulator,Gene ID,Effect", *rows])), genes)
    expected = [["crp", "b1", 1], ["crp", "b2", -1], ["fur", "b1", 0], ["fur", "b2", 0], ["fur", "b3", 0]]
    assert network.to_numpy().tolist() == expected
    pd.testing.assert_frame_equal(read_network(network, genes), network)
    assert list(read_network(network.drop(columns="effect"), genes)["effect"]) == [0] * 5


def test_lost_rows_of_a_network_are_warned_of(saved):
    network = read_network(saved("regulator,gene_id\ncrp,b1\n,b1\nfur,x\nfur,y\nfur,z\n"), pd.DataFrame(index=["b1"]))
    assert network.to_numpy().tolist() == [["crp", "b1", 0]]
    blank, unknown = network.attrs["warnings"]
    assert "without a regulator, the first at line 3" in blank
    assert "only 2 of its 5 rows" in unknown


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("regulator,gene_id\ncrp,x1\n", r"none of its genes \('x1'\)"),
        ("regulator,gene_id\n,b1\n", "the column of regulators is empty"),
        ("from,to\ncrp,b1\n", "expected a column named 'regulator'"),
    ],
)
def test_unusable_networks(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_network(saved(text), pd.DataFrame(index=["b1"]))
