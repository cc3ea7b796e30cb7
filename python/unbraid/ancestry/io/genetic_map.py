"""Give every site a genetic position: from a map, from the genotype files, or at a constant rate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unbraid.ancestry.io.dataset import name_of_parts
from unbraid.ancestry.io.karyotype import Karyotype
from unbraid.ancestry.io.map_files import MapFile
from unbraid.ancestry.io.site_lists import SiteList
from unbraid.errors import InputError
from unbraid.wording import listing

DEFAULT_CM_PER_MB = 1.0
CONSTANT_RATE = "constant rate"

# Genomes recombine at about 0.1 to 20 cM/Mb, so a map's slope tells its unit unless it is very short.
_SLOPE_BELOW_WHICH_MORGANS = 0.05
_SLOPE_ABOVE_WHICH_CM = 0.3
_MB_TO_TRUST_STEEP_SLOPE = 5
_MORGANS_NO_CHROMOSOME_HAS = 100
_TOLERATED_BACKWARD_STEPS = 0.1


@dataclass(frozen=True)
class _Curve:
    """One chromosome's map, in the file's unit."""

    pos: NDArray[np.int64]
    values: NDArray[np.float64]

    def at(self, pos: NDArray[np.int64]) -> NDArray[np.float64]:
        """Beyond its ends the map goes on at its mean rate, so that distant sites do not tie."""
        if np.array_equal(pos, self.pos):
            return self.values
        slope = (self.values[-1] - self.values[0]) / (self.pos[-1] - self.pos[0])
        beyond = pos - np.clip(pos, self.pos[0], self.pos[-1])
        return np.maximum(np.interp(pos, self.pos, self.values) + slope * beyond, min(0, self.values[0]))


@dataclass(frozen=True)
class GeneticPositions:
    cm: NDArray[np.float64]
    origin: str
    warnings: list[str]


def place_on_map(
    sites: SiteList, karyotype: Karyotype, *, given: Sequence[MapFile], embedded: Sequence[MapFile], unit: str
) -> GeneticPositions:
    """Use the `given` files, which are parts of one map; without any, the first of `embedded` that holds a map."""
    spans, warnings = sites.spans(), list[str]()
    for files in [given] if given else [[file] for file in embedded]:
        if curves := _curves(files, karyotype, list(spans), warnings):
            name = name_of_parts([file.name for file in files])
            break
    else:
        if given:
            warnings.append(f"{given[0].name}: its genetic positions are all alike or empty, so it is no map.")
        warnings.append(
            f"There is no genetic map, so a constant rate of {DEFAULT_CM_PER_MB:g} cM/Mb is assumed. Tract lengths in "
            "cM and the date depend on it: give --map."
        )
        return GeneticPositions(sites.pos.astype(np.float64) * (DEFAULT_CM_PER_MB / 1e6), CONSTANT_RATE, warnings)

    megabases = sum(curve.pos[-1] - curve.pos[0] for curve in curves.values()) / 1e6
    slope = sum(curve.values[-1] - curve.values[0] for curve in curves.values()) / megabases
    in_morgans = unit == "M" or (unit == "auto" and _looks_like_morgans(files[0], curves, slope, megabases))
    if unit == "auto" and in_morgans != files[0].in_morgans:
        warnings.append(
            f"{name}: its genetic positions rise by {slope:.3g} per Mb, so they are read as "
            f"{'Morgans' if in_morgans else 'cM'}. If that is wrong, give --map-unit."
        )
    scale = 100 if in_morgans else 1
    if unmapped := [key for key in spans if key not in curves]:
        warnings.append(
            f"{name}: there is no map for chromosome {listing(unmapped)}, so the mean rate of {scale * slope:.2f} "
            "cM/Mb is assumed there. Give a complete --map, or leave it out with --regions."
        )
    pos = sites.pos
    parts = [curves[key].at(pos[span]) if key in curves else pos[span] * (slope / 1e6) for key, span in spans.items()]
    cm = np.concatenate(parts)
    for span in spans.values():
        np.maximum.accumulate(cm[span], out=cm[span])  # interpolation can round downwards
    cm *= scale
    return GeneticPositions(cm, f"{name}, in {'Morgans' if in_morgans else 'cM'}", warnings)


def _looks_like_morgans(file: MapFile, curves: dict[str, _Curve], slope: float, megabases: float) -> bool:
    if max(curve.values[-1] for curve in curves.values()) > _MORGANS_NO_CHROMOSOME_HAS:
        return False
    if file.in_morgans:
        return slope < _SLOPE_ABOVE_WHICH_CM or megabases < _MB_TO_TRUST_STEEP_SLOPE
    return slope < _SLOPE_BELOW_WHICH_MORGANS


def _curves(
    files: Sequence[MapFile], karyotype: Karyotype, wanted: list[str], warnings: list[str]
) -> dict[str, _Curve]:
    pieces: dict[str, list[tuple[NDArray[np.int64], NDArray[np.float64]]]] = {}
    for file in files:
        points = file.points
        assert points.genetic is not None
        keys = karyotype.keys(points.contigs)
        if keys == [""] and len(wanted) > 1:
            raise InputError(
                f"{file.name}: the map does not say which chromosome it is for. Add a column 'chrom', or give a file "
                "for each chromosome with names such as map_chr1.txt."
            )
        order = np.argsort(points.contig, kind="stable")
        bounds = np.searchsorted(points.contig[order], np.arange(1, len(keys)))
        for key, rows in zip(keys, np.split(order, bounds), strict=True):
            pieces.setdefault(key or wanted[0], []).append((points.pos[rows], points.genetic[rows]))
    if pieces.keys().isdisjoint(wanted):
        raise InputError(
            f"{files[0].name}: the map is for chromosome {listing(pieces)}, but the genotypes are on "
            f"{listing(wanted)}. Give a map of these chromosomes."
        )
    curves, backward_steps = {}, 0
    for key in wanted:
        if key in pieces:
            pos, values = _known_points(*map(np.concatenate, zip(*pieces[key], strict=True)))
            if backward := int(np.count_nonzero(values[1:] < values[:-1])):
                _refuse_rates(files[0].name, key, pos, values, backward)
                values = np.sort(values)
                backward_steps += backward
            if len(pos) > 1 and pos[-1] > pos[0] and values[-1] > values[0]:
                curves[key] = _Curve(pos, values)
    if backward_steps:
        warnings.append(
            f"{files[0].name}: the genetic position falls {backward_steps:,} times; the values were sorted."
        )
    return curves


def _known_points(pos: NDArray[np.int64], values: NDArray[np.float64]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    known = ~np.isnan(values) & (pos >= 0)
    pos, values = pos[known], values[known]
    if (pos[1:] <= pos[:-1]).any():
        order = np.lexsort((values, pos))
        pos, values = pos[order], values[order]
    # After the map has left zero, a zero is PLINK's mark for an unknown position.
    known = (values != 0) | (np.maximum.accumulate(values) <= 0)
    return pos[known], values[known]


def _refuse_rates(name: str, key: str, pos: NDArray[np.int64], values: NDArray[np.float64], backward: int) -> None:
    if backward > _TOLERATED_BACKWARD_STEPS * len(values):
        raise InputError(
            f"{name}: on chromosome {key} the genetic position falls {backward:,} times, first at position "
            f"{pos[1:][values[1:] < values[:-1]][0]:,}. Expected cumulative cM, not a rate: give a --map that has them."
        )
