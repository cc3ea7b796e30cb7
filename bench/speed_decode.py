"""`decode` against hmmlearn on one thread, and on two threads against one."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from genomes import CHROMOSOME_MB
from harness import Row, best_seconds, main
from unbraid.ancestry import decode, emission_table, equilibrium, transition_matrix

SITES = 1_200_000
PROPORTIONS, TRACT_LENGTH = (0.97, 0.03), 1000


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    lengths = np.diff(np.cumsum([0, *CHROMOSOME_MB]) * SITES // sum(CHROMOSOME_MB))
    chrom = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    frequency = rng.beta(0.5, 0.5, SITES)
    derived = rng.binomial(2, frequency[:, None], (SITES, 2)).astype(np.int32)
    genotypes = np.array([rng.binomial(2, frequency) for _ in range(64)], dtype=np.int8)
    ancestral = 2 - derived

    def ours(genomes: int, threads: int = 1, chrom: np.ndarray | None = chrom) -> np.ndarray:
        options = {"proportions": PROPORTIONS, "tract_length": TRACT_LENGTH, "chrom": chrom, "threads": threads}
        return decode(genotypes[:genomes], ancestral, derived, **options)

    # hmmlearn gets the easiest form of the problem: one ready-made symbol for each site's counts and genotype.
    patterns = np.array(np.divmod(np.arange(9), 3)).T
    peer = CategoricalHMM(n_components=3, n_features=27, implementation="scaling")
    peer.startprob_, peer.transmat_ = equilibrium(PROPORTIONS), transition_matrix(PROPORTIONS, TRACT_LENGTH)
    peer.emissionprob_ = emission_table(2 - patterns, patterns).transpose(1, 0, 2).reshape(3, 27) / 9
    symbols = (9 * derived[:, 0] + 3 * derived[:, 1] + genotypes[0])[:, None]
    difference = np.abs(peer.predict_proba(symbols, lengths) - ours(1)[0]).max()
    yield Row("`decode`, largest difference from hmmlearn", f"{difference:.1e}", "1e-4", bool(difference < 1e-4))

    for work, genomes, labels, target in (
        ("1 x 1.2 million SNPs", 1, chrom, 8),
        ("64 x 1.2 million SNPs", 64, chrom, 25),
        ("1.2 million SNPs in one chromosome", 1, None, 8),
    ):
        # The contestants take turns, so that a slow spell of the machine hits them alike.
        calls = (
            partial(peer.predict_proba, symbols, None if labels is None else lengths),
            partial(ours, genomes, 1, labels),
            partial(ours, genomes, 2, labels),
        )
        theirs, one, two = np.min([[best_seconds(call, 2) for call in calls] for _ in range(10)], axis=0)
        ratio = genomes * theirs / one
        measured = f"{ratio:.1f} times ({one * 1e3:,.1f} ms; hmmlearn {theirs * 1e3:.0f} ms a genome)"
        yield Row(f"`decode`, {work}, one thread", measured, f"{target} times", ratio >= target)
        yield Row("The same on two threads", f"{one / two:.2f} times", "1.7 times", one / two >= 1.7)


if __name__ == "__main__":
    main(rows())
