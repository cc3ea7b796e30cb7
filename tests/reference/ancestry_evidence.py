"""Slow, plain twins of the kernels that turn one target's observations into emissions."""

import math
from itertools import combinations_with_replacement, pairwise, product

from reference.ancestry import emission, log_beta, states


def call_likelihood(call, error):
    """The chance of a call given 0, 1 and 2 derived alleles."""
    if call < 0:
        return [1.0, 1.0, 1.0]
    shown = [[error, error], [error, 1 - error], [1 - error, 1 - error]]  # chance that each allele reads as derived
    if call >= 3:
        return [(a + b) / 2 if call == 4 else 1 - (a + b) / 2 for a, b in shown]
    return [[(1 - a) * (1 - b), a * (1 - b) + b * (1 - a), a * b][call] for a, b in shown]


def frequency_posterior(ancestral, derived, concentration, grid, weights):
    """The probability of each point of the grid, given one site's counts."""
    joint = [
        weight
        * math.prod(
            math.exp(log_beta(d + c * x, a + c * (1 - x)) - log_beta(c * x, c * (1 - x)))
            for a, d, c in zip(ancestral, derived, concentration, strict=True)
        )
        for x, weight in zip(grid, weights, strict=True)
    ]
    return [value / sum(joint) for value in joint]


def shared_prior_emission(likelihood, state, ancestral, derived, concentration, grid, weights):
    """The basic model's emission with pseudo-counts c x and c (1 - x), averaged over the posterior of x."""
    total = 0.0
    for x, chance in zip(grid, frequency_posterior(ancestral, derived, concentration, grid, weights), strict=True):
        first = [a + c * (1 - x) for a, c in zip(ancestral, concentration, strict=True)]
        second = [d + c * x for d, c in zip(derived, concentration, strict=True)]
        total += chance * sum(likelihood[g] * emission(g, state, first, second, (0, 0)) for g in range(3))
    return total


def copying_evidence(likelihoods, panels, bounds, redraw, frequency, miscopy):
    """[windows][states] on one chromosome; panels[source][haplotype][site] is an allele."""
    columns = []
    for k, m in states(len(panels)):
        pairs = list(combinations_with_replacement(panels[k], 2) if k == m else product(panels[k], panels[m]))
        belief, column = [1 / len(pairs)] * len(pairs), []
        for (begin, end), chance in zip(pairwise(bounds), redraw, strict=True):
            belief = [(1 - chance) * value + chance / len(pairs) for value in belief]
            for place, pair in enumerate(pairs):
                for site in range(begin, end):
                    a, b = ((1 - miscopy) * haplotype[site] + miscopy * frequency[site] for haplotype in pair)
                    none, one, two = likelihoods[site]
                    belief[place] *= none * (1 - a) * (1 - b) + one * (a + b - 2 * a * b) + two * a * b
            total = sum(belief)
            column.append(math.log(total))
            belief = [value / total for value in belief]
        columns.append(column)
    return [list(row) for row in zip(*columns, strict=True)]


def phase_site(calls, likeness):
    """One site's alleles, given likeness[h][other]; and how close the closest of the final votes was."""
    alleles = [0.5 if call in (1, -1) else float(call in (2, 4)) for call in calls for _ in range(2)]
    closest = 1.0

    def vote(h):
        return 0.01 + 0.98 * sum(w * a for w, a in zip(likeness[h], alleles, strict=True)) / (sum(likeness[h]) + 1e-20)

    for final, (i, call) in product((False, True), enumerate(calls)):
        if call not in (1, -1):
            continue
        first, second = vote(2 * i), vote(2 * i + 1)
        if call == 1:
            first = first * (1 - second) / (first * (1 - second) + second * (1 - first))
            second = 1 - first
        if final:
            cutoff = 0.4999 if call == 1 else 0.5001
            closest = min(closest, abs(first - cutoff), abs(second - cutoff))
            first = float(first > cutoff)
            second = 1 - first if call == 1 else float(second > cutoff)
        alleles[2 * i : 2 * i + 2] = first, second
    return alleles, closest


def phase(calls, forget):
    """[sites][haplotypes] from calls[site][individual], up to the first vote that rounding could turn."""
    count = 2 * len(calls[0])
    others = [[float(h // 2 != other // 2) for other in range(count)] for h in range(count)]
    likeness, phased = others, []
    for site_calls, lost in zip(calls, forget, strict=True):
        alleles, closest = phase_site(site_calls, likeness)
        if closest < 1e-5:
            break
        phased.append(alleles)
        likeness = [
            [
                ((1 - lost) * row[other] / (sum(row) + 1e-20) + lost / count * others[h][other])
                * (1 if alleles[h] == alleles[other] else 0.01)
                for other in range(count)
            ]
            for h, row in enumerate(likeness)
        ]
    return phased


def linkage_weights(observed, within, decay, strength, discount):
    weights = []
    for w, own in enumerate(observed):
        nearby = sum(n * math.prod(decay[min(v, w) : max(v, w)]) for v, n in enumerate(observed) if v != w)
        weights.append(1 / (discount + within[w] * max(own - 1, 0) + strength * nearby))
    return weights
