"""Judge the regulon prior on the operons that it was not shown, in the two 39-sample subsets of PRECISE.

Half of each regulon's operons are the prior. Each regulon takes the module that ranks its shown genes best, and is
scored by that module's average precision for its other genes, with the shown ones out of the ranking.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness import Row, data_folder, main
from unbraid import ica

SUBSETS = ("39a", "39b")
SMALLEST_REGULON, LARGEST_REGULON = 3, 300


def split_operons(network: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the shown and the hidden half of each regulon. A lone operon is shown."""
    operons = network[["regulator", "operon"]].drop_duplicates().sample(frac=1, random_state=rng)
    shown = operons[operons.groupby("regulator").cumcount() % 2 == 0]
    is_shown = pd.MultiIndex.from_frame(network[["regulator", "operon"]]).isin(pd.MultiIndex.from_frame(shown))
    return network[is_shown], network[~is_shown]


def shuffle_operons(network: pd.DataFrame, operon_of: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """Swap each operon for a random one. Whole operons are co-expressed, so they mislead more than random genes."""
    operons = operon_of.unique()
    swapped = network.assign(operon=network["operon"].map(dict(zip(operons, rng.permutation(operons), strict=True))))
    links = swapped.drop(columns="gene_id").drop_duplicates(["regulator", "operon"])
    return links.merge(operon_of.rename_axis("gene_id").reset_index())


def average_precision(hits: np.ndarray) -> np.ndarray:
    """For each column of hits, in ranked order."""
    return (hits * hits.cumsum(axis=0) / np.arange(1, len(hits) + 1)[:, None]).sum(axis=0) / hits.sum(axis=0)


def held_out_precision(weights: pd.DataFrame, shown: pd.DataFrame, hidden: pd.DataFrame) -> pd.Series:
    ranking = np.argsort(-weights.abs().to_numpy(), axis=0, kind="stable")
    scores = {}
    for regulator, rows in hidden.groupby("regulator"):
        known = weights.index.isin(shown.loc[shown["regulator"] == regulator, "gene_id"])
        unknown = weights.index.isin(rows["gene_id"])
        if SMALLEST_REGULON <= known.sum() + unknown.sum() <= LARGEST_REGULON:
            order = ranking[:, average_precision(known[ranking]).argmax()]
            scores[regulator] = average_precision(unknown[order[~known[order]], None]).item()
    return pd.Series(scores)


def rows(splits: int, first_seed: int) -> Iterator[Row]:
    precise = data_folder() / "precise"
    expression = pd.read_csv(precise / "X.csv.gz", index_col=0)
    subsets = pd.read_csv(precise / "subsets.csv").groupby("subset")["sample"].agg(list)
    operon_of = pd.read_csv(precise / "gene_table.csv", index_col=0).loc[expression.index, "operon"]
    network = pd.read_csv(precise / "trn.csv").join(operon_of, on="gene_id", how="inner")
    for subset in SUBSETS:
        scores = []
        for seed in range(first_seed, first_seed + splits):
            rng = np.random.default_rng(seed)
            shown, hidden = split_operons(network, rng)
            priors = {"none": None, "true": shown, "shuffled": shuffle_operons(shown, operon_of, rng)}
            fits = {
                name: ica.fit(expression[subsets[subset]], regulons=prior, seed=seed, quiet=True)
                for name, prior in priors.items()
            }
            scores.append({name: held_out_precision(fit.M, shown, hidden).mean() for name, fit in fits.items()})
        table = pd.DataFrame(scores)
        for name, target in (("true", 1.1), ("shuffled", 0.95)):
            ratio, each = table[name].mean() / table["none"].mean(), table[name] / table["none"]
            yield Row(
                f"Held-out average precision on {subset}, {name} network as prior, {splits} splits",
                f"{table[name].mean():.3f} against {table['none'].mean():.3f} without: {ratio:.2f} times "
                f"({each.min():.2f} to {each.max():.2f})",
                f"{target} times",
                ratio >= target,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=100)
    main(rows(**vars(parser.parse_args())))
