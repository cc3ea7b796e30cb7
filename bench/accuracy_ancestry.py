"""Accuracy of `paint` with default options, on coalescent simulations whose true ancestry is known.

    python bench/accuracy_ancestry.py FOLDER [reference] [seeds] [density] [unadmixed] [ascertainment]

Simulations are kept in FOLDER and reused; each takes about 15 CPU seconds to make. The simulator and the scorer are
those in the tools folder beside UNBRAID_DATA.
"""

import json
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import product
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import numpy as np
import pandas as pd

from harness import data_folder
from unbraid.ancestry import paint

SCENARIOS = ["archaic", "capture", "threeway", "iceman", "lowcov"]
SEEDS = range(201, 205)
KNOWN_CONTAMINATION = {"contaminant": "CON", "contamination": 0.05}


def tool(name: str) -> ModuleType:
    with patch.object(sys, "path", [str(data_folder().parent / "tools"), *sys.path]):
        return import_module(name)


def simulated(
    folder: Path, scenario: str, seed: int, snps_per_mb: int = 400, admixed: bool = True, african_snps: bool = False
) -> Path:
    out = folder / f"{scenario}-{seed}-{snps_per_mb}-{'admixed' if admixed else 'unadmixed'}{'-african' * african_snps}"
    if (out / "meta.json").exists():
        return out
    simulator = tool("simulate_ancestry")
    original = simulator.Model

    def model(demography, sources, donors, shares, generations, extra, discovery):
        # Of the three sources the second has a close relative, which makes it the hardest to leave alone.
        shares = shares if admixed else np.eye(len(shares))[1 if scenario == "threeway" else 0].tolist()
        if african_snps:
            donors, discovery = ["AFR", donors[1]], {"AFR": 6}
        return original(demography, sources, donors, shares, generations, extra, discovery)

    name, panel = ("archaic", "archaic") if scenario == "capture" else (scenario, "1240k")
    with patch.multiple(simulator, SNPS_PER_MB=snps_per_mb, Model=model):
        simulator.main(name, seed + 100 * SCENARIOS.index(scenario), out, mb=100, targets=4, panel=panel)
    return out


def measure(data: Path, **options: object) -> dict[str, float]:
    """The scorer's figures for one painting, and whether each kind of interval covers its truth."""
    meta = json.loads((data / "meta.json").read_text())
    inputs = {"populations": data / "pops.tsv", "map": next(data.glob("genetic.map*")), "source": meta["sources"]}
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        out = Path(scratch) / "result"
        painting = paint(
            data / "data.vcf.gz", out=out, target=["T"], report=False, quiet=True, threads=1, **inputs, **options
        )
        figures = tool("score_ancestry").score(data, out)
        fit = painting.record.details["fit"]["populations"]["T"]

    minor = len(meta["sources"]) - 1
    truth = pd.read_csv(data / "truth_snps.tsv.gz", sep="\t").iloc[:, 2:].to_numpy()
    own_truth = (truth == minor).mean(axis=0).reshape(-1, 2).mean(axis=1)
    own = painting.summary.query(f"source == {meta['sources'][minor]!r}").sort_values("target")

    def covers(estimate: dict, value: float) -> bool:
        return estimate["lower"] is not None and estimate["lower"] <= value <= estimate["upper"]

    return {name: figures[name] for name in ("brier", "brier_no_data", "share", "true_share")} | {
        "generations": fit["generations"]["value"],
        "genome_covered": ((own.lower <= own_truth) & (own_truth <= own.upper)).mean(),
        "proportion_covered": covers(fit["proportions"][minor], meta["props"][minor]),
        "date_covered": covers(fit["generations"], meta["gens"]),
    }


def with_and_without_haplotypes(data: Path, scenario: str) -> dict[str, float]:
    options = KNOWN_CONTAMINATION if scenario == "lowcov" else {}
    by_frequencies = measure(data, evidence="frequencies", **options)
    return measure(data, **options) | {
        "brier_frequencies": by_frequencies["brier"],
        "share_frequencies": by_frequencies["share"],
    }


def reference(folder: Path) -> Iterator[dict]:
    data = data_folder() / "ancestry"
    for scenario in SCENARIOS:
        yield {"data": scenario} | with_and_without_haplotypes(data / scenario, scenario)
    yield {"data": "iceman, told p and g"} | measure(data / "iceman", proportions=(0.9, 0.1), generations=50)
    yield {"data": "lowcov, told nothing"} | measure(data / "lowcov")
    yield {"data": "lowcov, told the contaminant"} | measure(data / "lowcov", contaminant="CON")


def seeds(folder: Path) -> Iterator[dict]:
    for scenario in SCENARIOS:
        for seed in SEEDS:
            yield {"data": scenario} | with_and_without_haplotypes(simulated(folder, scenario, seed), scenario)


def density(folder: Path) -> Iterator[dict]:
    for scenario in ("archaic", "threeway"):
        for snps_per_mb in (100, 1600):
            data = simulated(folder, scenario, SEEDS[0], snps_per_mb)
            yield {"data": f"{scenario}, {snps_per_mb} SNPs per Mb"} | with_and_without_haplotypes(data, scenario)


def unadmixed(folder: Path) -> Iterator[dict]:
    for scenario, seed in [*product(["archaic"], SEEDS), ("threeway", SEEDS[0]), ("iceman", SEEDS[0])]:
        data = simulated(folder, scenario, seed, admixed=False)
        yield {"data": scenario} | with_and_without_haplotypes(data, scenario)


def ascertainment(folder: Path) -> Iterator[dict]:
    """Africans as the major source and as the panel in which SNPs were found, so that few SNPs mark a tract."""
    for admixed, seed in product((True, False), SEEDS):
        data = simulated(folder, "archaic", seed, admixed=admixed, african_snps=True)
        yield {"data": "admixed" if admixed else "unadmixed"} | with_and_without_haplotypes(data, "archaic")


PARTS: dict[str, Callable[[Path], Iterator[dict]]] = {
    part.__name__: part for part in (reference, seeds, density, unadmixed, ascertainment)
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        raise SystemExit(__doc__)
    for name in sys.argv[2:] or PARTS:
        means = (
            pd.DataFrame(PARTS[name](Path(sys.argv[1])))
            .set_index("data")
            .astype(float)
            .groupby("data", sort=False)
            .mean()
        )
        print(f"{name}\n{means.round(4).to_string()}\n", flush=True)
