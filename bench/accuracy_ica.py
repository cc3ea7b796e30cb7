"""How well `fit` finds modules with its defaults, and whether its intervals and diagnostics are right.

    python bench/accuracy_ica.py [precise] [subsets] [planted] [calibration] [species WHEEL]

Without arguments, all but `species`, which reads two more compendia from a downloaded wheel of pymodulon 0.2.1.
The scorer and the simulator of `planted` are in the tools folder beside UNBRAID_DATA.
"""

import gzip
import io
import json
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from harness import Row, data_folder, main
from unbraid import ResultWarning, ica
from unbraid.ica.model.matching import match_components

SEEDS = range(11, 16)
PLANTED = {
    "20 modules": (),
    "20 modules, noise 1": ("--noise", 1),
    "no modules": ("--modules", 0),
}
SPECIES = {"bsub": "B. subtilis", "staph": "S. aureus"}
SUBTILIS_REFERENCE = "M9exp"


def tool(name: str, *arguments: object) -> str:
    script = data_folder().parent / "tools" / name
    return subprocess.check_output([sys.executable, script, *map(str, arguments)], text=True)


def score(data: Path, result: Path, *options: object) -> dict[str, float]:
    return json.loads(tool("score_ica.py", data, result, *options))


def fitted(expression: object, out: Path, seed: int = 0) -> Path:
    ica.fit(expression, out=out, seed=seed, report=False, quiet=True)
    return out


def in_words(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in figures.items())


def precise(scratch: Path) -> Iterator[Row]:
    data = data_folder() / "precise"
    first, second = (fitted(data / "X.csv.gz", scratch / f"seed{seed}", seed) for seed in (0, 1))
    least = {"regulon_score": 50, "regulons_found": 50, "published_r05": 88, "reproduced": 0.85}
    for result, other in ((first, second), (second, first)):
        figures = score(data, result, "--again", other)
        met = all(figures[name] >= value for name, value in least.items())
        yield Row(f"PRECISE, {result.name}", in_words(figures), in_words(least), met)


def subsets(scratch: Path) -> Iterator[Row]:
    data = data_folder() / "precise"
    expression = pd.read_csv(data / "X.csv.gz", index_col=0)
    matched = {}
    for name, samples in pd.read_csv(data / "subsets.csv").groupby("subset")["sample"]:
        figures = score(data, fitted(expression[samples], scratch / name))
        matched[name] = figures["published_r07"]
        yield Row(f"Subset {name}", in_words(figures))
    for names, least in ((("39a", "39b"), 16), (("100a",), 25)):
        total = sum(matched[name] for name in names)
        yield Row(f"published_r07 of {' and '.join(names)}", f"{total:g}", str(least), total >= least)


def planted(scratch: Path) -> Iterator[Row]:
    for number, (name, options) in enumerate(PLANTED.items()):
        scores = []
        for seed in SEEDS:
            data = scratch / f"planted{number}_{seed}"
            tool("simulate_expression.py", data, "--seed", seed, *options)
            scores.append(score(data, fitted(data / "X.csv", data / "fit")))
        ranges = (f"{column} {values.min():g} to {values.max():g}" for column, values in pd.DataFrame(scores).items())
        yield Row(f"Simulated, {name}, {len(SEEDS)} seeds", ", ".join(ranges))


def _coverage(truth: ica.Simulation, result: ica.Decomposition) -> dict[str, np.ndarray]:
    """Whether each interval holds the truth, once the truth has the fit's sign and scale."""
    planted_columns, found, correlation = match_components(truth.weights, result.M)
    names = result.M.columns[found]
    scale = np.sign(correlation) * truth.activities.iloc[planted_columns].std(axis=1, ddof=0).to_numpy()
    weights = truth.weights.to_numpy()[:, planted_columns] * scale
    activities = truth.activities.to_numpy()[planted_columns] / scale[:, None]
    held = ((result.weights.lower[names] <= weights) & (weights <= result.weights.upper[names])).to_numpy()
    lower, upper = result.activities.lower.loc[names], result.activities.upper.loc[names]
    return {
        "planted weights": held[weights != 0],
        "zero weights": held[weights == 0],
        "activities": ((lower <= activities) & (activities <= upper)).to_numpy().ravel(),
    }


def _arviz_differences(result: ica.Decomposition) -> Iterator[tuple[float, float]]:
    import arviz

    for k, module in enumerate(result.modules.itertuples()):
        traces = [trace[~np.isnan(trace[:, 0, k]), :, k].astype(float) for trace in result.draws.traces.values()]
        yield module.r_hat / max(map(arviz.rhat, traces)) - 1, module.ess / min(map(arviz.ess, traces)) - 1


def calibration(_: Path) -> Iterator[Row]:
    for noise in (0.4, 0.8):
        truths = [ica.simulate(genes=1000, samples=80, modules=10, noise=noise, seed=seed) for seed in SEEDS]
        results = [ica.fit(truth.expression, quiet=True) for truth in truths]
        held = list(map(_coverage, truths, results, strict=False))
        shares = (f"{name} {np.concatenate([one[name] for one in held]).mean():.1%}" for name in held[0])
        yield Row(f"Coverage of 90% intervals, noise {noise}", ", ".join(shares))
        rhat, ess = np.abs([pair for result in results for pair in _arviz_differences(result)]).max(axis=0)
        measured = f"R-hat {rhat:.0e}, ESS {ess:.0e}"
        yield Row(f"Largest relative difference from ArviZ, noise {noise}", measured, "1e-6", max(rhat, ess) < 1e-6)


def _unpack_study(wheel: Path, name: str, folder: Path) -> pd.DataFrame:
    """Write one of pymodulon's example studies as the scorer wants it, and return its log ratios."""
    with zipfile.ZipFile(wheel) as archive:
        study = json.loads(gzip.decompress(archive.read(f"pymodulon/data/objects/{name}_data.json.gz")))
    tables = {key: pd.read_json(io.StringIO(study[key])) for key in ("M", "X", "log_tpm", "trn") if study[key]}
    weights = tables["M"].rename(columns=str)
    members = (weights.abs() > pd.Series(study["thresholds"])[weights.columns]).stack()
    (folder / "published").mkdir(parents=True)
    weights.to_csv(folder / "published_M.csv.gz")
    weights.to_csv(folder / "published" / "M.csv")
    members[members].index.to_frame(name=["gene", "module"]).to_csv(folder / "published" / "members.csv", index=False)
    tables["trn"].to_csv(folder / "trn.csv", index=False)
    if "X" in tables:
        return tables["X"]
    return tables["log_tpm"].sub(tables["log_tpm"].filter(like=SUBTILIS_REFERENCE).mean(axis=1), axis=0)


def species(scratch: Path, wheel: Path) -> Iterator[Row]:
    for name, label in SPECIES.items():
        data = scratch / name
        ours = score(data, fitted(_unpack_study(wheel, name, data), data / "fit"))
        published = score(data, data / "published")
        least = {figure: round(1.3 * published[figure], 1) for figure in ("regulon_score", "regulons_found")}
        yield Row(f"{label}, published", in_words(published))
        yield Row(label, in_words(ours), in_words(least), all(ours[figure] >= least[figure] for figure in least))


def rows(arguments: list[str]) -> Iterator[Row]:
    parts = {part.__name__: part for part in (precise, subsets, planted, calibration)}
    words = iter(arguments or parts)
    with tempfile.TemporaryDirectory() as scratch:
        for word in words:
            yield from species(Path(scratch), Path(next(words))) if word == "species" else parts[word](Path(scratch))


if __name__ == "__main__":
    warnings.simplefilter("ignore", ResultWarning)
    main(rows(sys.argv[1:]))
