"""Which samples make up which population: from a table, admixfrog's YAML, or a mapping."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from unbraid.ancestry.cohort import Sex
from unbraid.ancestry.io.columns import sex_of
from unbraid.ancestry.io.dataset import paths_of
from unbraid.errors import InputError, existing_file, reading
from unbraid.tables import Table, TableSource, read_table, read_text_bytes
from unbraid.wording import listing

type PopulationSource = TableSource | Mapping[str, Sequence[str]]

_SAMPLE_NAMES = ["sample", "sample id", "sample name", "IID", "individual", "individual id", "ind", "genetic id"]
_SAMPLE_NAMES += ["samples", "id", "name"]
_POPULATION_NAMES = ["population", "pop", "group", "group id", "population id", "population code", "population name"]
_POPULATION_NAMES += ["pop id", "populations", "cluster", "label", "panel", "FID"]
_SEX_NAMES = ("sex", "gender", "molecular sex")


@dataclass(frozen=True)
class Populations:
    name: str = ""
    members: dict[str, list[str]] = field(default_factory=dict)
    sexes: dict[str, Sex] = field(default_factory=dict)
    pseudo_haploid: frozenset[str] = frozenset()
    paths: tuple[Path, ...] = ()

    def refuse_near_twin(self, group: str) -> None:
        """'AFR' beside 'Afr' is a slip that would silently leave samples out."""
        spelling = _loose_spelling(group)
        if twins := [other for other in self.members if other != group and _loose_spelling(other) == spelling]:
            raise InputError(
                f"{self.name}: the populations {group!r} and {twins[0]!r} are spelt almost alike. Spell them the same, "
                "or give them distinct names."
            )


def _loose_spelling(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(". ")


def read_populations(source: PopulationSource, samples: set[str]) -> Populations:
    """`samples` are the names in the genotype files; they tell the columns of a table without a header apart."""
    if isinstance(source, Mapping):
        return Populations("populations", _checked_members("populations", source))
    if isinstance(source, str | Path) and Path(source).suffix.lower() in (".yaml", ".yml"):
        return _read_yaml(existing_file(source))
    table = read_table(source, known=(*_SAMPLE_NAMES, *_POPULATION_NAMES, *_SEX_NAMES), header=None, ragged=True)
    sample, population, sex = _choose_columns(table, samples)
    populations = Populations(table.name, paths=paths_of(source))
    names = table.text(sample)
    for name, group in zip(names, table.text(population), strict=True):
        if name and group:
            populations.members.setdefault(group, []).append(name)
    if sex is not None:
        populations.sexes.update(zip(names, map(sex_of, table.text(sex)), strict=True))
    return populations


def _choose_columns(table: Table, samples: set[str]) -> tuple[str | int, str | int, str | int | None]:
    found = [column for column in table.frame.columns if column != ""]
    if len(found) < 2 or table.frame.empty:
        raise InputError(f"{table.name}: expected two columns, with a sample and its population in each row. Add them.")
    hits = {column: len(samples.intersection(table.text(column))) for column in found}
    sample = table.find(*_SAMPLE_NAMES)
    if sample is None or not hits[sample]:
        sample = max(found, key=hits.__getitem__)
    if not hits[sample]:
        raise InputError(
            f"{table.name}: none of its names, such as {listing(table.text(sample)[:3])}, is a sample of the genotype "
            f"files, which hold {listing(sorted(samples), 3)}. Spell the names as they are there, in the same case."
        )
    others = [column for column in found if column != sample]
    sex = table.find(*_SEX_NAMES)
    if not table.has_header and len(others) > 1:
        sex = next((column for column in others if set(table.text(column).str.upper()) <= set("MFU")), None)
    candidates = [column for column in others if column != sex and (len(others) == 1 or hits[column] < hits[sample])]
    population = table.find(*_POPULATION_NAMES)
    if population is not None and population in candidates:
        return sample, population, sex
    if len(candidates) == 1:
        return sample, candidates[0], sex
    raise InputError(
        f"{table.name}: cannot tell which column holds the populations. "
        "Add a header line that names the columns 'sample' and 'population'."
    )


def _read_yaml(path: Path) -> Populations:
    import yaml

    with reading(path, "YAML"):
        content = yaml.load(read_text_bytes(path), Loader=yaml.BaseLoader)  # every scalar stays text: NO, 007
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected each population's name followed by a list of its samples. Correct it.")
    pseudo_haploid = _checked_members(str(path), {"pseudo_haploid": content.pop("pseudo_haploid", [])})
    members = _checked_members(
        str(path), content["sampleset"] if isinstance(content.get("sampleset"), dict) else content
    )
    return Populations(
        str(path), members, pseudo_haploid=frozenset(pseudo_haploid["pseudo_haploid"]), paths=paths_of(path)
    )


def _checked_members(name: str, groups: Mapping[str, object]) -> dict[str, list[str]]:
    members = {}
    for group, listed in groups.items():
        names = [listed] if isinstance(listed, str) else listed
        if (
            not isinstance(names, Collection)
            or isinstance(names, Mapping)
            or not all(isinstance(sample, str) for sample in names)
        ):
            raise InputError(f"{name}: expected a list of sample names under {group!r}. Correct the entry.")
        members[str(group)] = [str(sample) for sample in names if sample]
    return members
