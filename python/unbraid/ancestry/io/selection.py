"""Turn the names that the user gives into samples and count columns of the files."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from unbraid.ancestry.cohort import MAX_SOURCES
from unbraid.ancestry.io.count_tables import PaintingTable
from unbraid.ancestry.io.dataset import Dataset
from unbraid.ancestry.io.populations import Populations
from unbraid.errors import InputError
from unbraid.wording import listing, suggest

type Names = str | Sequence[str]
type SourceNames = Names | Mapping[str, Names]


@dataclass(frozen=True)
class Group:
    """A source, the contaminant or the outgroup."""

    name: str
    samples: tuple[int, ...]
    counted: tuple[str, ...]


@dataclass(frozen=True)
class ChosenTarget:
    dataset: Dataset
    sample: int
    name: str
    population: str


@dataclass(frozen=True)
class Selection:
    panel: Dataset  # holds the groups
    targets: list[ChosenTarget]
    sources: list[Group]
    contaminant: Group | None = None
    outgroup: Group | None = None
    populations: Populations = field(default_factory=Populations)
    warnings: tuple[str, ...] = ()

    @property
    def groups(self) -> list[Group]:
        return [group for group in (*self.sources, self.contaminant, self.outgroup) if group is not None]

    @property
    def inputs(self) -> list[Dataset]:
        """The datasets that hold the targets."""
        return list(dict.fromkeys(target.dataset for target in self.targets))

    def samples_in(self, dataset: Dataset) -> list[int]:
        samples = {target.sample for target in self.targets if target.dataset is dataset}
        return sorted(samples.union(*(group.samples for group in self.groups if dataset is self.panel)))


def select(
    inputs: Sequence[Dataset],
    panel: Dataset,
    populations: Populations,
    target: Names | None,
    source: SourceNames | None,
    contaminant: str | None,
    outgroup: str | None,
) -> Selection:
    in_inputs, in_panel = (
        Directory(inputs, populations, with_counts=False),
        Directory([panel], populations, with_counts=True),
    )
    return Selection(
        panel,
        _choose_targets(in_inputs, inputs, target),
        _choose_sources(in_panel, panel, source),
        None if contaminant is None else in_panel.parse_group(contaminant, "--contaminant"),
        None if outgroup is None else in_panel.parse_group(outgroup, "--outgroup"),
        populations,
        tuple(dict.fromkeys(in_inputs.warnings + in_panel.warnings)),
    )


class Directory:
    """The names that stand for samples, populations and count columns in some datasets."""

    def __init__(self, datasets: Sequence[Dataset], populations: Populations, *, with_counts: bool) -> None:
        self.where = ", ".join(dataset.name for dataset in datasets[:3])
        self.warnings: list[str] = []
        self._populations = populations
        self._counted = [name for dataset in datasets for name in dataset.counted] if with_counts else []
        listed = [(dataset, *entry) for dataset in datasets for entry in enumerate(dataset.samples)]
        self.places = {sample.name: (dataset, index) for dataset, index, sample in listed}
        self._uses = Counter(sample.name for _, _, sample in listed)
        own_groups: dict[str, list[str]] = {}
        for _, _, sample in listed:
            if sample.population is not None:
                own_groups.setdefault(sample.population, []).append(sample.name)
        self.groups = own_groups | populations.members
        self.population_of: dict[str, str] = {}
        for group, names in (*populations.members.items(), *own_groups.items()):
            for name in names:
                self.population_of.setdefault(name, group)

    def knows(self, name: str) -> bool:
        return name in self.places or name in self._counted or name in self.groups

    def expand(self, name: str, option: str) -> list[str]:
        """The samples and count columns that a name stands for."""
        if name in self._counted:
            return [name]
        members = self.groups.get(name, [])
        if name in self.places and members and name not in members:
            raise InputError(f"{option} {name!r} is both a sample and a population of other samples. Rename one.")
        if not members and name not in self.places:
            hint = "" if self.groups or self._counted else " To use populations, give --populations."
            raise InputError(
                f"{option} {name!r} is no sample or population in {self.where}. "
                f"{suggest(name, [*self._counted, *self.groups, *self.places])}{hint}"
            )
        present = self._present(name, members) if members else [name]
        if repeated := [member for member in present if self._uses[member] > 1]:
            raise InputError(f"{self.where}: more than one sample is named {listing(repeated)}. Rename them.")
        return present

    def _present(self, population: str, members: list[str]) -> list[str]:
        if population in self._populations.members:
            self._populations.refuse_near_twin(population)
        present = [name for name in dict.fromkeys(members) if name in self.places or name in self._counted]
        if absent := [name for name in members if name not in self.places and name not in self._counted]:
            message = (
                f"{self._populations.name}: {listing(absent)} of the population {population!r} "
                f"{'is' if len(absent) == 1 else 'are'} not in {self.where}. "
                f"{suggest(absent[0], [*self._counted, *self.places])}"
            )
            if not present:
                raise InputError(message)
            self.warnings.append(message)
        return present

    def group(self, name: str, parts: Sequence[str], option: str) -> Group:
        names = dict.fromkeys(member for part in parts for member in self.expand(part, option))
        samples = sorted(self.places[member][1] for member in names if member not in self._counted)
        return Group(name, tuple(samples), tuple(member for member in names if member in self._counted))

    def parse_group(self, text: str, option: str) -> Group:
        """`NAME`, `A+B` or `NAME=A+B`. A name that holds one of these signs itself is taken whole."""
        if not isinstance(text, str):
            raise InputError(f"{option} is {text!r}; give a name, or NAME=A+B.")
        name, equals, parts = (part.strip() for part in text.partition("="))
        if self.knows(text) or not equals:
            name = parts = text.strip()
        return self.group(name, [parts] if self.knows(parts) else [part.strip() for part in parts.split("+")], option)


def _choose_sources(directory: Directory, panel: Dataset, names: SourceNames | None) -> list[Group]:
    if not _as_list(names) and isinstance(panel, PaintingTable):
        names = panel.counted
    if isinstance(names, Mapping):
        groups = [
            replace(directory.parse_group(parts, "--source"), name=str(name))
            if isinstance(parts, str)
            else directory.group(str(name), _as_list(parts), "--source")
            for name, parts in names.items()
        ]
    else:
        groups = [directory.parse_group(text, "--source") for text in _as_list(names)]
    if len(groups) < 2:
        choices = panel.counted or directory.groups or directory.places
        raise InputError(f"Painting needs at least two sources. Give --source for each, from {listing(choices)}.")
    check_source_names([group.name for group in groups])
    owners: dict[str, str] = {}
    for group in groups:
        for member in (*group.counted, *(panel.samples[sample].name for sample in group.samples)):
            if (owner := owners.setdefault(member, group.name)) != group.name:
                raise InputError(f"{member!r} is in the sources {owner!r} and {group.name!r}. Keep it in one of them.")
    return groups


def check_source_names(names: Sequence[str]) -> None:
    if not 2 <= len(names) <= MAX_SOURCES:
        raise InputError(f"There are {len(names)} sources; give from 2 to {MAX_SOURCES}.")
    for name in names:
        if not name or "/" in name or not name.isprintable() or names.count(name) > 1:
            raise InputError(
                f"The source {name!r} needs a name of its own without '/', because states are named A/B. "
                "Name it with --source NAME=MEMBER."
            )


def _choose_targets(directory: Directory, inputs: Sequence[Dataset], names: Names | None) -> list[ChosenTarget]:
    wanted = _as_list(names)
    if empty := [dataset for dataset in inputs if not dataset.samples]:
        raise InputError(
            f"{empty[0].name} holds no genome to paint. Give the target's file as the input, and this as --reference."
        )
    if len(inputs) == len(wanted) == 1 and inputs[0].anonymous and not directory.knows(wanted[0]):
        return [ChosenTarget(inputs[0], 0, wanted[0], directory.population_of.get(wanted[0], wanted[0]))]
    if not wanted:
        if several := [dataset for dataset in inputs if len(dataset.samples) > 1]:
            raise InputError(
                f"{several[0].name} holds {len(several[0].samples):,} samples. Say which to paint with --target, from "
                f"{listing([*directory.groups, *directory.places])}."
            )
        wanted = [dataset.samples[0].name for dataset in inputs]
    chosen: dict[str, ChosenTarget] = {}
    for name in wanted:
        for member in directory.expand(name, "--target"):
            population = name if name in directory.groups else directory.population_of.get(member, member)
            chosen.setdefault(member, ChosenTarget(*directory.places[member], member, population))
    return list(chosen.values())


def _as_list(names: object) -> list[str]:
    if names is None:
        return []
    return [str(names)] if isinstance(names, str) or not isinstance(names, Iterable) else list(map(str, names))
