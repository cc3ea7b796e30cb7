"""Find the components that recur across chains, which hold them in any order and with either sign."""

from dataclasses import dataclass

import numpy as np

from unbraid.ica.model.matching import match_components
from unbraid.ica.model.posterior import Flags, Floats, Indices

SAME_ABOVE = 0.6  # the correlation of weights at which two components are the same
ABSENT = -1


@dataclass(frozen=True)
class Alignment:
    """Where each chain holds each consensus component."""

    columns: Indices  # [chain, component], ABSENT if the chain did not find it
    signs: Floats  # [chain, component], 0 if the chain did not find it

    @property
    def found(self) -> Flags:
        found: Flags = self.columns != ABSENT
        return found

    def select(self, components: Indices | Flags) -> Alignment:
        return Alignment(self.columns[:, components], self.signs[:, components])

    def gather(self, chain: int, values: Floats, signed: bool = True) -> Floats:
        """Put one chain's `values[..., column]` in consensus order, with zeros where it lacks a component."""
        factors = self.signs[chain] if signed else np.abs(self.signs[chain])
        return values[..., self.columns[chain]] * factors

    def average(self, by_chain: list[Floats], signed: bool = True) -> Floats:
        """Average `values[..., column]` over the chains that found each component."""
        total = sum(self.gather(chain, values, signed) for chain, values in enumerate(by_chain))
        mean: Floats = total / np.maximum(self.found.sum(axis=0), 1).astype(np.float32)
        return mean


def align(weights: list[Floats], may_flip: bool) -> Alignment:
    """Group the columns of each chain's `weights[gene, column]`, at most one per chain in a group.

    Chains join the groups one by one. Then each is matched again to the groups of all the others, so that the
    first chain has no more say than the last.
    """
    chains = len(weights)
    alignment = Alignment(np.zeros((chains, 0), np.intp), np.zeros((chains, 0), np.float32))
    for chain in [*range(chains)] * 2:
        alignment = _rejoin(alignment, weights, chain, may_flip)
    if not may_flip:
        return alignment
    upward = np.sum(alignment.average(weights) ** 3, axis=0) >= 0
    return Alignment(alignment.columns, np.where(upward, alignment.signs, -alignment.signs))


def _rejoin(alignment: Alignment, weights: list[Floats], chain: int, may_flip: bool) -> Alignment:
    """Take one chain out of its groups and put each of its columns in the closest group, or in a new one."""
    others = np.arange(len(weights))[:, None] != chain
    rest = Alignment(np.where(others, alignment.columns, ABSENT), alignment.signs * others)
    rest = rest.select(np.flatnonzero(rest.found.any(axis=0)))
    groups, columns, correlation = match_components(rest.average(weights), weights[chain])
    same = (np.abs(correlation) if may_flip else correlation) > SAME_ABOVE
    alone = np.setdiff1d(np.flatnonzero(weights[chain].any(axis=0)), columns[same])

    padding = ((0, 0), (0, len(alone)))
    joined = Alignment(np.pad(rest.columns, padding, constant_values=ABSENT), np.pad(rest.signs, padding))
    places = np.append(groups[same], rest.columns.shape[1] + np.arange(len(alone)))
    joined.columns[chain, places] = np.append(columns[same], alone)
    joined.signs[chain, places] = np.append(np.sign(correlation[same]), np.ones(len(alone)))
    return joined
