"""The result of `paint`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from unbraid.ancestry import findings, result_folder
from unbraid.ancestry.model import state_copies, state_names
from unbraid.ancestry.region import Region
from unbraid.ancestry.store import DataSet, FolderStore, Store
from unbraid.ancestry.tract_files import write_tract_parts
from unbraid.errors import InputError
from unbraid.folder import staged_folder
from unbraid.record import RunRecord
from unbraid.resources import require_memory
from unbraid.wording import suggest

type Targets = str | Sequence[str] | None
type Where = str | int | Region | None

_TARGETS_AT_ONCE = 16
_NOT_KEPT = {
    "posterior": "This painting has no posteriors. Paint again without --no-posterior (posterior=False).",
    "sampled_paths": "This painting has no sampled paths. Paint again with --paths N (paths=N).",
}


@dataclass(eq=False, repr=False)
class Painting:
    """Genomes painted by ancestry.

    The large tables are methods. Each takes a `target` (a name or several; by default all) and a `region` ("9" or
    "9:90000000-115000000"; by default the genome). A painting that has a folder reads them from it on demand.

    Attributes
    ----------
    summary
        One row per target and source: its `proportion`, the 95% interval `lower` to `upper`, and `generations`.
    populations
        One row per population and source: the proportions and date fitted to its targets together, and `separation`.
    read_classes
        Contamination and error for each class of reads; empty when no target has reads.
    emissions
        The chance of each genotype in each state, for the commonest allele counts of the sources.
    sites
        `chrom`, `pos` and `cm` of the painted sites.
    record
        Settings, input checksums, dropped sites, fitted parameters and warnings, as in run.json.
    """

    summary: pd.DataFrame
    populations: pd.DataFrame
    read_classes: pd.DataFrame
    emissions: pd.DataFrame
    sites: pd.DataFrame
    record: RunRecord
    store: Store

    @property
    def targets(self) -> list[str]:
        return list(self.record.details["targets"])

    @property
    def sources(self) -> list[str]:
        return list(self.record.details["sources"])

    @property
    def states(self) -> list[str]:
        """The unordered pairs of sources, such as AFR/AFR, AFR/NEA, NEA/NEA."""
        return list(state_names(self.sources))

    @property
    def warnings(self) -> list[str]:
        return self.record.warnings

    @property
    def data_sets(self) -> list[DataSet]:
        """The large tables that were kept."""
        return list(self.record.details["data_sets"])

    @property
    def proportions(self) -> pd.DataFrame:
        """Targets by sources: each genome's share of each source."""
        return self.summary.pivot(index="target", columns="source", values="proportion").loc[self.targets, self.sources]

    @cached_property
    def chromosomes(self) -> pd.DataFrame:
        """By chromosome: the `first` and `last` position painted, and the number of `sites`."""
        counts = self.sites["chrom"].value_counts(sort=False)
        pos, stops = self.sites["pos"].to_numpy(), counts.to_numpy().cumsum()
        columns = {"first": pos[stops - counts.to_numpy()], "last": pos[stops - 1], "sites": counts.to_numpy()}
        return pd.DataFrame(columns, index=counts.index.astype(str))

    def posterior(self, target: Targets = None, region: Where = None) -> pd.DataFrame:
        """One row per target and site: `target`, `chrom`, `pos`, `cm`, and the probability of each state."""
        numbers, rows = self._numbers(target), self.site_rows(region)
        self._require_memory(len(numbers) * len(rows), columns=len(self.states))
        return self._read("posterior", numbers, rows)

    def dosage(self, target: Targets = None, region: Where = None) -> pd.DataFrame:
        """As `posterior`, with the expected copies of each source, from 0 to 2. A haploid site counts twice."""
        posterior = self.posterior(target, region)
        copies = posterior[self.states].to_numpy() @ state_copies(len(self.sources)).astype(np.float32)
        return pd.concat([posterior.drop(columns=self.states), pd.DataFrame(copies, columns=self.sources)], axis=1)

    def tracts(self, target: Targets = None, region: Where = None, *, source: str | None = None) -> pd.DataFrame:
        """Stretches with an unchanging number of copies of a source: place, zygosity, length and confidence."""
        tracts = self._overlapping(self._read("tracts", self._numbers(target)), region)
        if source is None:
            return tracts
        return tracts[tracts["source"] == require_name("source", source, self.sources)].reset_index(drop=True)

    def viterbi(self, target: Targets = None, region: Where = None, *, per_site: bool = False) -> pd.DataFrame:
        """The likeliest path through the states, as runs or, with `per_site`, as one row per site."""
        return self._paths("viterbi", target, region, per_site)

    def sampled_paths(self, target: Targets = None, region: Where = None, *, per_site: bool = False) -> pd.DataFrame:
        """As `viterbi`, for the paths that `paint(..., paths=N)` drew from the posterior; `path` numbers them."""
        return self._paths("sampled_paths", target, region, per_site)

    def save(self, out: str | Path, *, force: bool = False, report: bool = True) -> None:
        """Write the result folder that `paint(..., out=out)` would have written."""
        replaces_own = isinstance(self.store, FolderStore) and self.store.folder == Path(out).expanduser().resolve()
        with staged_folder(out, force) as staging:
            copy = FolderStore.create(staging, self.data_sets)
            for data_set in self.data_sets:
                for number in range(len(self.targets)):
                    copy.write(data_set, number, self.store.read(data_set, number))
            numbers = range(len(self.targets))
            for first in numbers[::_TARGETS_AT_ONCE]:
                tracts = [self.store.read("tracts", number) for number in numbers[first : first + _TARGETS_AT_ONCE]]
                write_tract_parts(copy, first, tracts)
            result_folder.complete(self, staging, report)
        if replaces_own:
            self.store = FolderStore.open(Path(out).expanduser())

    @classmethod
    def load(cls, folder: str | Path) -> Painting:
        """Open a result folder."""
        return cls(**result_folder.read(Path(folder).expanduser()))

    def __repr__(self) -> str:
        return findings.as_text(self) + "".join(f"\nWarning: {warning}" for warning in self.warnings)

    def _repr_html_(self) -> str:
        from unbraid.ancestry.report import notebook_view

        return notebook_view(self)

    @cached_property
    def _number_of(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.targets)}

    def _numbers(self, target: Targets) -> list[int]:
        names = self.targets if target is None else [target] if np.isscalar(target) else list(target)
        if not names:
            raise InputError("The list of targets is empty. Name at least one, or leave it out to get all.")
        return [self._number_of[require_name("target", name, self._number_of)] for name in names]

    def site_rows(self, region: Where) -> range:
        """The rows of `sites` that lie in a region."""
        if region is None:
            return range(len(self.sites))
        wanted, counts = Region.parse(region, self.chromosomes.index), self.chromosomes["sites"]
        offset = int(counts.cumsum()[wanted.chrom] - counts[wanted.chrom])
        pos = self.sites["pos"].to_numpy()[offset : offset + counts[wanted.chrom]]
        start, stop = np.searchsorted(pos, [wanted.first, wanted.last + 1])
        if start == stop:
            raise InputError(
                f"No site lies in the region {region}. Those of chromosome {wanted.chrom} run from {pos[0]:,} to "
                f"{pos[-1]:,} bp; choose a wider region."
            )
        return range(offset + start, offset + stop)

    def _read(self, data_set: DataSet, numbers: list[int], rows: range | None = None) -> pd.DataFrame:
        if data_set not in self.data_sets:
            raise InputError(_NOT_KEPT[data_set])
        frame = pa.concat_tables(self.store.read(data_set, number, rows) for number in numbers).to_pandas()
        # Parquet's dictionaries need not keep the order of the labels, nor those that a part does not use.
        labels = {"chrom": self.chromosomes.index, "source": self.sources, "state": self.states}
        return frame.assign(**{name: frame[name].cat.set_categories(labels[name]) for name in labels if name in frame})

    def _overlapping(self, spans: pd.DataFrame, region: Where) -> pd.DataFrame:
        if region is None:
            return spans
        wanted = Region.parse(region, self.chromosomes.index)
        inside = (spans["chrom"] == wanted.chrom) & (spans["end"] >= wanted.first) & (spans["start"] < wanted.last)
        return spans[inside].reset_index(drop=True)

    def _paths(self, data_set: DataSet, target: Targets, region: Where, per_site: bool) -> pd.DataFrame:
        runs = self._read(data_set, self._numbers(target))
        if not per_site:
            return self._overlapping(runs, region)
        # Each path covers every site once, so the lengths of the runs give their places.
        rows, lengths = self.site_rows(region), runs["sites"].to_numpy()
        starts = (lengths.cumsum() - lengths) % len(self.sites)
        inside = np.clip(starts + lengths, rows.start, rows.stop) - np.clip(starts, rows.start, rows.stop)
        self._require_memory(int(inside.sum()), columns=4)
        labels = runs.filter(["target", "path", "state"]).loc[runs.index.repeat(inside)].reset_index(drop=True)
        places = self.sites.iloc[np.resize(np.arange(rows.start, rows.stop), len(labels))].reset_index(drop=True)
        return pd.concat([labels.drop(columns="state"), places, labels["state"]], axis=1)

    @staticmethod
    def _require_memory(rows: int, columns: int) -> None:
        bytes_per_row = 24 + 4 * columns
        require_memory(2 * rows * bytes_per_row, f"A table of {rows:,} rows", "Ask for one target or a region.")


def require_name(kind: str, name: object, known: Sequence[str] | dict[str, int]) -> str:
    if str(name) not in known:
        raise InputError(f"This painting has no {kind} {str(name)!r}. {suggest(str(name), known)}")
    return str(name)
