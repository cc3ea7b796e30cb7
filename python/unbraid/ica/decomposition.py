"""The result of a fit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from unbraid.errors import InputError
from unbraid.ica.compendium import Compendium
from unbraid.ica.components import Components, Estimate, Kind
from unbraid.wording import suggest

if TYPE_CHECKING:
    import xarray as xr

    from unbraid.ica.model.posterior import Draws, Floats
    from unbraid.record import RunRecord


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition:
    """An expression compendium taken apart into modules: `X ≈ M @ A`, plus background and offsets.

    Attributes
    ----------
    data
        The log ratios that were fitted, with their gene and sample tables.
    components
        Every component that was kept, of all kinds. `M`, `A`, `members` and `modules` show the modules alone.
    gene_fit
        By gene: `offset`, `noise_sd`, and `total_sd`, which adds the misfit floor.
    sample_fit
        By sample: `offset`.
    draws
        Thinned draws and traces of the modules, as arrays. `posterior` has them with labels.
    tau
        Chains by the components that they started with: the scale τ, from largest to smallest; 0 once switched off.
    record
        Settings, input checksums and warnings, as in run.json.
    network
        The regulatory network given with the fit, if any: `regulator`, `gene_id`, `effect`.
    """

    data: Compendium
    components: Components
    gene_fit: pd.DataFrame
    sample_fit: pd.DataFrame
    draws: Draws
    tau: Floats
    record: RunRecord
    network: pd.DataFrame | None = None

    @cached_property
    def _modules(self) -> Components:
        return self.components.of_kind(Kind.MODULE)

    @property
    def M(self) -> pd.DataFrame:
        """Genes by modules: posterior mean weights."""
        return self.weights.mean

    @property
    def A(self) -> pd.DataFrame:
        """Modules by samples: posterior mean activities."""
        return self.activities.mean

    @property
    def X(self) -> pd.DataFrame:
        """Genes by samples: the log ratios that were fitted."""
        return self.data.values

    @property
    def weights(self) -> Estimate:
        """`M` with its 90% intervals."""
        return self._modules.weights

    @property
    def activities(self) -> Estimate:
        """`A` with its 90% intervals."""
        return self._modules.activities

    @property
    def probability(self) -> pd.DataFrame:
        """Genes by modules: the posterior probability of membership."""
        return self._modules.probability

    @property
    def membership(self) -> pd.DataFrame:
        """Genes by modules, true for members."""
        return self._modules.membership

    @cached_property
    def members(self) -> pd.DataFrame:
        """One row per member: `module`, `gene`, `weight`, `lower`, `upper`, `probability`, `gene_name`."""
        return self.data.with_gene_names(self._modules.list_members())

    @cached_property
    def modules(self) -> pd.DataFrame:
        """One row per module: size, explained variance, reproducibility, R-hat, ESS and best regulator."""
        table = self._modules.table.drop(columns=["kind", "size"], errors="ignore").rename_axis("module")
        table.insert(0, "size", self.membership.sum().astype(int))
        return table

    @property
    def background(self) -> Components:
        """The dense components, which take up growth and batch effects."""
        return self.components.of_kind(Kind.BACKGROUND)

    @property
    def single_gene(self) -> Components:
        """The components that describe one gene, such as a knock-out."""
        return self.components.of_kind(Kind.SINGLE_GENE)

    @property
    def settings(self) -> dict[str, object]:
        """Every effective setting of the fit."""
        return self.record.settings

    @property
    def warnings(self) -> list[str]:
        """What to know before trusting the result."""
        return self.record.warnings

    @property
    def network_was_prior(self) -> bool:
        """Whether `network` informed the weights, so that agreement with it proves nothing."""
        return self.network is not None and bool(self.record.details.get("network_was_prior"))

    @cached_property
    def posterior(self) -> xr.DataTree:
        """The draws with labelled dimensions, as in posterior.nc."""
        from unbraid.ica.io.netcdf import labelled_draws

        return labelled_draws(self)

    def require_module(self, name: str) -> str:
        """Return `name` if it is a module, and otherwise raise an InputError that suggests near matches."""
        if name not in self.M.columns:
            raise InputError(f"No module is called {name!r}. {suggest(name, self.M.columns)}")
        return name

    def rename(self, names: Mapping[str, str]) -> Decomposition:
        """Return a copy in which modules have new names, given as `{old: new}`."""
        names = {self.require_module(old): str(new).strip() for old, new in names.items()}
        renamed = self.components.rename(names)
        if "" in names.values():
            raise InputError("A module's new name is empty. Give it a name, or leave the module out.")
        if renamed.names.has_duplicates:
            repeated = renamed.names[renamed.names.duplicated()][0]
            raise InputError(f"Two components would be called {repeated!r}. Give each its own name.")
        return replace(self, components=renamed)

    def save(self, out: str | Path, *, force: bool = False, report: bool = True) -> Path:
        """Write the result folder, whole or not at all. `force` replaces an earlier result."""
        from unbraid.ica.io.result_folder import save

        return save(self, out, force, report)

    @staticmethod
    def load(folder: str | Path) -> Decomposition:
        """Open a folder that `save` wrote."""
        from unbraid.ica.io.result_folder import load

        return load(Path(folder).expanduser())

    def summary(self) -> str:
        """Say in a few sentences what was found."""
        from unbraid.ica.findings import findings

        return "\n".join(findings(self))

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *(f"Warning: {warning}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        from unbraid.ica.report import notebook_view

        return notebook_view(self)
