"""The columns of a painting's tables, made from what the model returns."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unbraid.ancestry.cohort import Cohort
from unbraid.ancestry.model import FittedModel, state_names
from unbraid.ancestry.model.results import DecodedTarget, Estimate, Runs
from unbraid.ancestry.store import DataSet

type Row = dict[str, Any]

ZYGOSITIES = ("hemizygous", "heterozygous", "homozygous")
READ_CLASS_COLUMNS = (
    *("target", "read_class", "reads"),
    *(name + suffix for name in ("contamination", "error") for suffix in ("", "_lower", "_upper", "_status")),
)


class Tabulator:
    """Turns decoded targets into tables. All targets share one copy of the site columns."""

    def __init__(self, cohort: Cohort, fitted: FittedModel) -> None:
        self._cohort, self._sites, self._fitted = cohort, cohort.sites, fitted
        self._states = state_names(cohort.sources.names)

    @cached_property
    def sites(self) -> pa.Table:
        chrom = _labels(self._sites.chromosome_index, self._sites.chromosomes)
        return pa.table({"chrom": chrom, "pos": self._sites.pos, "cm": self._sites.cm})

    def large_tables(self, decoded: DecodedTarget) -> dict[DataSet, pa.Table]:
        columns: dict[DataSet, Row] = {"tracts": self._tracts(decoded), "viterbi": self._runs([decoded.viterbi])}
        if paths := decoded.sampled_paths:
            numbers = np.repeat(np.arange(len(paths), dtype=np.int32), [len(path.start) for path in paths])
            columns["sampled_paths"] = {"path": numbers} | self._runs(paths)
        if decoded.posterior is not None:
            sites = {name: self.sites[name] for name in self.sites.column_names}
            columns["posterior"] = sites | dict(zip(self._states, decoded.posterior, strict=True))
        name = self._cohort.targets[decoded.target].name
        return {
            data_set: pa.table({"target": _labels(np.zeros(len(table["chrom"]), np.int32), [name])} | table)
            for data_set, table in columns.items()
        }

    def summary_rows(self, decoded: DecodedTarget) -> list[Row]:
        target = self._cohort.targets[decoded.target]
        population = self._fitted.populations[target.population]
        tracts = np.bincount(decoded.tracts.source, minlength=len(self._cohort.sources))
        return [
            {"target": target.name, "source": source}
            | _interval(share, "proportion", prefix="")
            | _with_status(population.generations, "generations")
            | {
                "tracts": int(count),
                "population": target.population,
                "data": target.kind,
                "sex": target.sex,
                "observed_sites": decoded.observed_sites,
                "log_likelihood": decoded.log_likelihood,
            }
            for source, share, count in zip(self._cohort.sources.names, decoded.proportions, tracts, strict=True)
        ]

    def read_class_rows(self, decoded: DecodedTarget) -> list[Row]:
        return [
            {"target": self._cohort.targets[decoded.target].name, "read_class": fit.name, "reads": fit.reads}
            | _with_status(fit.contamination, "contamination")
            | _with_status(fit.error, "error")
            for fit in decoded.read_classes
        ]

    def population_rows(self) -> list[Row]:
        return [
            {"population": name, "source": source}
            | _with_status(share, "proportion", prefix="")
            | _with_status(fit.generations, "generations")
            | {
                "separation": _number(fit.separation),
                "linkage_scale": _number(fit.linkage_scale),
                "targets_used": fit.targets_used,
            }
            for name, fit in self._fitted.populations.items()
            for source, share in zip(self._cohort.sources.names, fit.proportions, strict=True)
        ]

    def _tracts(self, decoded: DecodedTarget) -> Row:
        tracts = decoded.tracts
        place = self._place(tracts.start, tracts.stop)
        return place | {
            "source": _labels(tracts.source, self._cohort.sources.names),
            "zygosity": _labels(np.where(tracts.haploid, 0, tracts.copies), ZYGOSITIES),
            "length_bp": place["end"] - place["start"],
            "length_cm": self._sites.cm[tracts.stop - 1] - self._sites.cm[tracts.start],
            "sites": tracts.stop - tracts.start,
            "confidence": tracts.confidence,
        }

    def _runs(self, paths: Sequence[Runs]) -> Row:
        start = np.concatenate([path.start for path in paths])
        stop = np.concatenate([path.stop for path in paths])
        state = np.concatenate([path.state for path in paths])
        return self._place(start, stop) | {"state": _labels(state, self._states), "sites": stop - start}

    def _place(self, start: NDArray[np.int64], stop: NDArray[np.int64]) -> Row:
        """From the first site to the last, zero-based and half-open."""
        chromosome = np.searchsorted(self._sites.offsets, start, side="right") - 1
        return {
            "chrom": _labels(chromosome, self._sites.chromosomes),
            "start": np.maximum(self._sites.pos[start] - 1, 0),  # VCF allows the position 0
            "end": self._sites.pos[stop - 1],
        }


def _labels(codes: NDArray[np.integer[Any]], names: Sequence[str]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32, copy=False), pa.array(names, pa.string()))


def _number(value: float | None) -> float:
    return math.nan if value is None else float(value)


def _interval(estimate: Estimate, name: str, prefix: str) -> Row:
    return {
        name: _number(estimate.value),
        f"{prefix}lower": _number(estimate.lower),
        f"{prefix}upper": _number(estimate.upper),
    }


def _with_status(estimate: Estimate | None, name: str, prefix: str | None = None) -> Row:
    prefix = f"{name}_" if prefix is None else prefix
    status = "not in model" if estimate is None else estimate.status
    return _interval(estimate or Estimate(None), name, prefix) | {f"{prefix}status": status}
