"""New components, proposed where a few genes still move together after the fit so far.

FastICA finds at most as many components as there are samples, and misses small ones. These proposals are how a
chain finds the rest; the sampler then keeps or empties each one like any other component.
"""

import numpy as np

from unbraid.ica.model.posterior import Floats, Indices
from unbraid.threads import each

# Trying a random subset of the genes keeps the cost linear in their number.
MOST_ANCHORS, ANCHORS_PER_BLOCK = 4096, 256
PARTNERS = 4

# A proposal needs this share of the evidence that would rule out chance: the fit will judge it on more genes.
NEEDED_EVIDENCE = 0.85


def propose_components(residual: Floats, room: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return weights and activities for up to `room` groups of genes whose residuals correlate beyond chance."""
    genes, samples = residual.shape
    unit = residual / np.maximum(np.linalg.norm(residual, axis=1, keepdims=True), np.finfo(np.float32).tiny)
    groups = _disjoint_groups(unit, room, rng) if room > 0 and genes > PARTNERS else []
    weights = np.zeros((genes, len(groups)), np.float32)
    activities = np.zeros((len(groups), samples), np.float32)
    for component, group in enumerate(groups):
        activities[component] = np.linalg.svd(unit[group], full_matrices=False)[2][0] * np.sqrt(samples)
        weights[group, component] = residual[group] @ activities[component] / samples
    return weights, activities


def _disjoint_groups(unit: Floats, room: int, rng: np.random.Generator) -> list[Indices]:
    genes, samples = unit.shape
    anchors = rng.permutation(genes)[:MOST_ANCHORS]
    partners, squares = _closest_partners(unit, anchors)
    # The log likelihood ratio of an anchor and its two closest partners, against the number of such triples.
    evidence = -(samples - 2) / 2 * np.log1p(-np.minimum(squares[:, :2], 0.999)).sum(axis=1)
    needed = NEEDED_EVIDENCE * np.log(genes**3 / 2)

    groups: list[Indices] = []
    taken = np.zeros(genes, bool)
    for row in np.argsort(-evidence, kind="stable"):
        if len(groups) == room or evidence[row] < needed:
            break
        group = np.append(partners[row, squares[row] > squares[row, 0] / 2], anchors[row])
        if not taken[group].any():
            taken[group] = True
            groups.append(group)
    return groups


def _closest_partners(unit: Floats, anchors: Indices) -> tuple[Indices, Floats]:
    """Each anchor's most correlated genes, closest first, and their squared correlations."""
    partners = np.empty((len(anchors), PARTNERS), np.intp)
    squares = np.empty(partners.shape)

    def search(first: int) -> None:
        block = slice(first, first + ANCHORS_PER_BLOCK)
        similarity = np.square(unit[anchors[block]] @ unit.T)
        rows = np.arange(len(similarity))
        similarity[rows, anchors[block]] = 0
        for rank in range(PARTNERS):
            closest = similarity.argmax(axis=1)
            partners[block, rank], squares[block, rank] = closest, similarity[rows, closest]
            similarity[rows, closest] = 0

    each(search, range(0, len(anchors), ANCHORS_PER_BLOCK))
    return partners, squares
