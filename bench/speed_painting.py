"""Time what is done with a finished painting, small and large: in Python, and as a command where there is one."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import unbraid
from genomes import make_genomes
from genotype_files import write_eigenstrat
from harness import UNBRAID, Row, best_seconds, main, measure_command
from unbraid.ancestry import paint
from unbraid.ancestry.cli import Plot


def timings(sites: int, scratch: Path) -> Iterator[tuple[str, str]]:
    folder = scratch / "painting"
    painting = paint(
        **write_eigenstrat(make_genomes(sites), scratch, 10), out=folder, evidence="frequencies", quiet=True
    )
    calls = {
        "`load`": lambda: unbraid.load(folder),
        "`posterior` of one genome": lambda: painting.posterior("T0"),
        "`dosage` of all, in a region": lambda: painting.dosage(region="9:1-50000000"),
        "`tracts` of all": painting.tracts,
        "`viterbi` of one, per site": lambda: painting.viterbi("T0", per_site=True),
        "`save`, with the report": lambda: painting.save(scratch / "copy", force=True),
    }
    for name, call in calls.items():
        yield name, f"{best_seconds(call, 2):.2f} s"
    seconds = []
    for plot in Plot:
        target = ["--target", "T0"] if plot in (Plot.KARYOGRAM, Plot.POSTERIOR_AREAS, Plot.POSTERIOR_FACETS) else []
        out = scratch / f"{plot}.png"
        seconds.append(measure_command(*UNBRAID, "ancestry", "plot", folder, plot, *target, "--out", out).wall_seconds)
    yield f"The command `plot`, each of {len(seconds)} kinds", f"{min(seconds):.1f} to {max(seconds):.1f} s"


def rows() -> Iterator[Row]:
    for sites in (120_000, 1_200_000):
        with tempfile.TemporaryDirectory() as scratch:
            for name, measured in timings(sites, Path(scratch)):
                yield Row(f"{name}; ten genomes of {sites:,} sites", measured)


if __name__ == "__main__":
    main(rows())
