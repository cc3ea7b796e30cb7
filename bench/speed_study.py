"""Time each analysis of a fit, on a small and a large result: in Python, and as a command with its plots."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness import UNBRAID, Row, best_seconds, main, measure_command
from planted_fit import SIZES, planted_result
from unbraid import ica


def timings(size: dict[str, int], scratch: Path) -> Iterator[tuple[str, str]]:
    truth = ica.simulate(**size, replicates=2)
    result, rng = planted_result(truth), np.random.default_rng(0)
    fit, network, sets, new = (scratch / name for name in ("fit", "network.csv", "sets.gmt", "new.parquet"))
    result.save(fit, report=False)
    truth.regulons.to_csv(network, index=False)
    members = (rng.choice(result.M.index, rng.integers(5, 200), replace=False) for _ in range(10_000))
    sets.write_text("".join("\t".join([f"set{number}", "", *genes]) + "\n" for number, genes in enumerate(members)))
    truth.expression.iloc[:, :200].mask(rng.random((len(result.M), 200)) < 0.05).to_parquet(new)
    analyses = {
        "`enrich`, regulons and their pairs": (
            lambda: ica.enrich(result, network, max_regulators=2),
            ["enrich", fit, "--regulons", network, "--max-regulators", 2],
        ),
        "`enrich`, 10,000 gene sets": (
            lambda: ica.enrich(result, gene_sets=sets),
            ["enrich", fit, "--gene-sets", sets],
        ),
        "`contrast`": (lambda: ica.contrast(result, "cond001", "cond002"), ["contrast", fit, "cond001", "cond002"]),
        "`project`, 200 samples with gaps": (lambda: ica.project(result, new), ["project", fit, new]),
        "`compare`": (lambda: ica.compare(result, result), ["compare", fit, fit]),
        "`replicates`": (lambda: ica.replicates(result), ["replicates", fit]),
        "`variance`": (lambda: ica.explained_variance(result), ["variance", fit]),
        "`cluster`": (lambda: ica.cluster_activities(result), ["cluster", fit]),
        "`versus`": (lambda: ica.compare_activities(result, "iM1", "iM2"), ["versus", fit, "iM1", "iM2"]),
        "`rename`": (lambda: result.rename({"iM1": "iron"}), ["rename", fit, "iM1=iron"]),
        "`export`": (lambda: ica.export(result, scratch / "a.json", force=True), ["export", fit]),
    }
    for number, (name, (call, arguments)) in enumerate(analyses.items()):
        out = scratch / f"{number}.json"
        command = measure_command(*UNBRAID, "ica", *arguments, "--out", out, "--quiet")
        yield name, f"{best_seconds(call, 2):.2f} s, as a command {command.wall_seconds:.1f} s"


def rows() -> Iterator[Row]:
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            for name, measured in timings(size, Path(scratch)):
                yield Row("{}; {genes:,} x {samples:,}, {modules} modules".format(name, **size), measured)


if __name__ == "__main__":
    main(rows())
