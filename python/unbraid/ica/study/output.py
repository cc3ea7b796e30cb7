"""Where a subcommand's tables and plots go: into a folder of their own, or the main table to standard output."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unbraid import ica
from unbraid.errors import InputError
from unbraid.folder import check_destination, staged_folder
from unbraid.options import print_outcome
from unbraid.record import RECORD_NAME, RunRecord, describe_inputs
from unbraid.resources import DEFAULT_SEED

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

type Settings = dict[str, Any]

_DIGITS = 6


@dataclass(frozen=True)
class Analysis:
    """One run of a subcommand on the fit in `folder`."""

    name: str
    folder: Path
    out: Path | None
    force: bool
    quiet: bool
    settings: Settings = field(default_factory=dict)

    def load(self) -> ica.Decomposition:
        """Open the fit, after making sure that the findings will have somewhere to go."""
        if self.out is None:
            if self.force:
                raise InputError("--force has nothing to replace. Give --out DIR, or leave --force out.")
        elif (check_destination(self.out, self.force) / RECORD_NAME).exists():
            earlier = RunRecord.read(self.out.expanduser())
            if earlier.details.get("analysis") != self.name:
                raise InputError(
                    f"{self.out}: this folder holds another kind of result, which `{self.name}` does not replace even "
                    "with --force. Choose another --out."
                )
        return ica.Decomposition.load(self.folder.expanduser())

    def present(
        self,
        summary: str,
        tables: Mapping[str, pd.DataFrame],
        plots: Mapping[str, Callable[[], Axes]],
        warnings: Iterable[str] = (),
    ) -> None:
        """Write tables and plots under their names. Without a folder, print the first table for a pipe to read."""
        from unbraid.result_tables import table_text, write_table

        warnings = list(warnings)
        if self.out is None:
            sys.stdout.write(table_text(next(iter(tables.values())), digits=_DIGITS))
            print_outcome("", warnings, quiet=True)
            if not self.quiet:
                print(f"{summary} For the plot, add --out DIR.", file=sys.stderr)
            return
        with staged_folder(self.out, self.force) as staging:
            for stem, table in tables.items():
                write_table(table, staging / f"{stem}.csv", digits=_DIGITS)
            for stem, plot in plots.items():
                _save_plot(plot, staging / f"{stem}.png")
            files = sorted(path.name for path in staging.iterdir())
            self._record(warnings).write(staging)
        print_outcome(f"{summary}\nWrote {', '.join(files)} to {self.out}.", warnings, self.quiet)

    def _record(self, warnings: list[str]) -> RunRecord:
        paths = (self.folder / RECORD_NAME, *(value for value in self.settings.values() if isinstance(value, Path)))
        return RunRecord(
            "analysis",
            self.settings.get("seed", DEFAULT_SEED),
            self.settings,
            describe_inputs(path.expanduser() for path in paths if path.expanduser().is_file()),
            warnings=warnings,
            details={"analysis": self.name},
        )


def _save_plot(plot: Callable[[], Axes], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    figure = plot().figure.figure
    figure.savefig(path, dpi=150)  # pyplot's savefig would draw it all once more
    plt.close(figure)
