"""Decide which sites are painted, and where each dataset holds them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from unbraid.ancestry.io.count_tables import TargetTable
from unbraid.ancestry.io.dataset import ABSENT, Dataset, Request, Variants
from unbraid.ancestry.io.genomes import View
from unbraid.ancestry.io.karyotype import Karyotype, infer_karyotype, natural_order
from unbraid.ancestry.io.options import ReadOptions
from unbraid.ancestry.io.regions import sites_in_regions
from unbraid.ancestry.io.selection import Selection
from unbraid.ancestry.io.site_lists import Match, SiteList, match_sites, usable_sites
from unbraid.errors import InputError
from unbraid.wording import listing

_FEW_SITES = 1000
_SMALL_SHARE = 0.5


@dataclass(frozen=True)
class Layout:
    karyotype: Karyotype
    usable: dict[Dataset, SiteList]  # each dataset's own sites, whether they are painted or not
    sites: SiteList  # those that are painted, as rows of the panel
    haploid_in_males: NDArray[np.bool_]
    views: dict[Dataset, View]
    warnings: list[str]


def lay_out(selection: Selection, options: ReadOptions) -> Layout:
    panel = selection.panel
    karyotype, usable = _load(selection, options)
    sites = replace(usable[panel], dropped=usable[panel].dropped.copy())
    if options.regions is not None:
        sites.drop(~sites_in_regions(options.regions, sites, karyotype), "outside --regions")
    if options.mask is not None:
        sites.drop(sites_in_regions(options.mask, sites, karyotype), "inside --mask")

    warnings, matches = _doubt_about_x(karyotype, usable.values()), {}
    for dataset in selection.inputs:
        if dataset is not panel:
            warnings += _check_alleles(dataset, usable, panel)
            if dataset.needs_panel:
                variants = dataset.load(Request(panel=_as_variants(sites), chromosome_keys=karyotype.keys))
                usable[dataset] = usable_sites(dataset.name, variants, karyotype, sites.chromosomes)
            matches[dataset] = match_sites(sites, usable[dataset])
            if not dataset.needs_panel:
                warnings += _judge_overlap(sites, usable[dataset], matches[dataset], len(sites) < len(usable[panel]))
    if matches:
        _drop_unshared(sites, matches)
    else:
        warnings += _judge_losses(sites, usable[panel])

    views = {panel: View(panel, sites.rows, np.zeros(len(sites), dtype=bool))}
    for dataset, match in matches.items():
        views[dataset] = View(dataset, sites.pick(match.rows), sites.pick(match.swapped))
    warnings += [warning for dataset in views for warning in dataset.warnings]
    return Layout(karyotype, usable, sites, haploid_in_males(sites, karyotype, options), views, warnings)


def haploid_in_males(sites: SiteList, karyotype: Karyotype, options: ReadOptions) -> NDArray[np.bool_]:
    """Which of the sites are on X, outside the pseudo-autosomal regions."""
    haploid = np.zeros(len(sites), dtype=bool)
    if on_x := sites.spans().get("X"):
        if options.par is None:
            haploid[on_x] = karyotype.outside_par(sites.pos[on_x])
        else:
            haploid[on_x] = ~sites_in_regions(options.par, sites, karyotype)[on_x]
    return haploid


def _load(selection: Selection, options: ReadOptions) -> tuple[Karyotype, dict[Dataset, SiteList]]:
    """Load the datasets that list their own sites."""
    datasets = [dataset for dataset in dict.fromkeys([selection.panel, *selection.inputs]) if not dataset.needs_panel]
    files = [dataset.load(_request(dataset, selection, options)) for dataset in datasets]
    pa.default_memory_pool().release_unused()  # Arrow would keep the tables' memory, which NumPy cannot reuse
    karyotype = infer_karyotype(files, options.species)
    chromosomes = sorted({key for file in files for key in karyotype.keys(file.contigs)}, key=natural_order)
    pairs = zip(datasets, files, strict=True)
    return karyotype, {dataset: usable_sites(dataset.name, file, karyotype, chromosomes) for dataset, file in pairs}


def _request(dataset: Dataset, selection: Selection, options: ReadOptions) -> Request:
    counted = [name for group in selection.groups for name in group.counted] if dataset is selection.panel else []
    targets = [target.sample for target in selection.targets if target.dataset is dataset]
    field_of = {} if options.field == "auto" else dict.fromkeys(targets, options.field)
    return Request(selection.samples_in(dataset), counted, field_of)


def _as_variants(sites: SiteList) -> Variants:
    assert sites.variants.alleles is not None
    return Variants(
        tuple(sites.chromosomes), sites.chromosome.astype(np.int32), sites.pos, sites.pick(sites.variants.alleles)
    )


def _check_alleles(dataset: Dataset, usable: dict[Dataset, SiteList], panel: Dataset) -> list[str]:
    """Only a table of counts that was made for its reference may leave the alleles unnamed."""
    if isinstance(dataset, TargetTable):
        warning = (
            f"{dataset.name} does not name its alleles, and PLINK may have reordered those of {panel.name}. The "
            "painting is wrong unless tref counts that file's REF (A2). Prefer the reference that it was made with."
        )
        return [warning] if panel.provisional_ref else []
    for file in (panel, dataset):
        if file in usable and usable[file].variants.alleles is None:
            raise InputError(
                f"{file.name} does not name its alleles, so {dataset.name} cannot be matched with {panel.name}. "
                "Add the alleles, or put target and sources in one file."
            )
    return []


def _doubt_about_x(karyotype: Karyotype, files: Iterable[SiteList]) -> list[str]:
    if karyotype.certain or not any({"23", "chr23"}.intersection(sites.variants.contigs) for sites in files):
        return []
    reading = "X" if "23" in karyotype.codes else "an autosome"
    return [f"Chromosome 23 is read as {reading}, but the data may or may not be human. Give --species to settle it."]


def _judge_losses(sites: SiteList, usable: SiteList) -> list[str]:
    listed = len(sites.variants.pos)
    if len(sites) < min(_FEW_SITES, listed) or len(usable) < _SMALL_SHARE * listed:
        return [f"{sites.name}: only {len(sites):,} of {listed:,} sites are left ({sites.losses()})."]
    return []


def _judge_overlap(panel: SiteList, target: SiteList, match: Match, restricted: bool) -> list[str]:
    shared = int(np.count_nonzero(match.rows != ABSENT))
    rejected = {reason: np.count_nonzero(lost) for reason, lost in match.rejected.items()}
    files = f"{target.name} ({len(target):,} sites) and {panel.name} ({len(panel):,} sites"
    files += " in the regions to paint)" if restricted else ")"
    files += "".join(f"; {count:,} more are {reason}" for reason, count in rejected.items() if count)
    if not shared:
        ours, theirs = listing(target.spans(), 3), listing(panel.spans(), 3)
        places = f" The first is on chromosome {ours}, and the second on {theirs}." if ours != theirs else ""
        raise InputError(
            f"No site overlaps between {files}.{places} "
            "Give files of one genome assembly, with the same names for the chromosomes."
        )
    few = shared < min(_FEW_SITES, len(panel)) or shared < _SMALL_SHARE * min(len(panel), len(target))
    warning = f"Only {shared:,} sites overlap between {files}. Check that both are of one assembly and SNP set."
    return [warning] if few else []


def _drop_unshared(sites: SiteList, matches: dict[Dataset, Match]) -> None:
    """Keep the sites that any target has. A file of reads has every site of the chromosomes that it touches."""
    wanted = np.zeros(len(sites.variants.pos), dtype=bool)
    for dataset, match in matches.items():
        wanted |= match.rows != ABSENT
        if dataset.only_covered_sites:
            for span in sites.spans().values():
                wanted[sites.rows[span]] |= (match.rows[sites.rows[span]] != ABSENT).any()
    for match in matches.values():
        for reason, rejected in match.rejected.items():
            sites.drop(sites.pick(rejected & ~wanted), reason)
    sites.drop(~sites.pick(wanted), "in the reference but not in the input")
