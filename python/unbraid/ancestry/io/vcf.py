"""VCF and BCF, whole or split by chromosome. One pass keeps what is needed of the samples asked for."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from unbraid._core import genotypes
from unbraid.ancestry.cohort import MAX_SITES, MISSING, ReadCounts
from unbraid.ancestry.io.dataset import (
    MAX_POSITION,
    Dataset,
    Evidence,
    Fault,
    Request,
    Sample,
    Variants,
    name_of_parts,
    take_rows,
)
from unbraid.ancestry.io.vcf_store import NO_DATA, VcfStore
from unbraid.ancestry.io.vcf_text import VcfFile
from unbraid.errors import InputError
from unbraid.threads import one_ahead

if TYPE_CHECKING:
    from unbraid._core.genotypes import VcfColumns

_EVIDENCE_OF_FIELD: dict[str, Evidence] = {"GT": "calls", "AD": "reads", "PL": "likelihoods", "GL": "likelihoods"}

_PREFERENCE: tuple[Evidence, ...] = ("calls", "reads", "likelihoods")


class Vcf(Dataset):
    options = ("field",)

    def __init__(self, files: Sequence[VcfFile]) -> None:
        self._files = files
        self.paths = tuple(file.path for file in files)
        self.name = name_of_parts(self.paths)
        self.samples = tuple(map(Sample, files[0].samples))
        self.provisional_ref = files[0].provisional_ref
        self._chosen_fields: set[str] = set()
        self._evidence: dict[int, Evidence] = {}
        self._row_count = 0
        self._store = VcfStore()

    def load(self, request: Request) -> Variants:
        chosen = request.field_of
        self._chosen_fields = set(chosen.values())
        wanted = {
            kind: [s for s in request.samples if s not in chosen or _EVIDENCE_OF_FIELD[chosen[s]] == kind]
            for kind in _PREFERENCE
        }
        contigs: dict[str, int] = {}
        parts = []
        for chunk in self._scan(wanted):
            names = [name.decode(errors="replace") for name in chunk["contig_names"]]
            codes = np.array([contigs.setdefault(name, len(contigs)) for name in names], dtype=np.int32)
            parts.append(
                (codes[chunk["contig"]], chunk["pos"], chunk["ref"], chunk["alt"], chunk["ancestral"], chunk["fault"])
            )
        if not contigs:
            raise InputError(f"{self.name}: there is no record below the header. Give a VCF with genotypes.")
        contig, pos, ref, alt, ancestral, fault = map(np.concatenate, zip(*parts, strict=True))
        self._row_count = len(pos)
        self._check(pos, fault)
        if lacking := chosen.keys() - self._evidence.keys():
            sample = min(lacking)
            raise InputError(
                f"{self.name}: the sample {self.samples[sample].name!r} has no data in the field {chosen[sample]}. "
                "Choose another --field, or leave the option out."
            )
        return Variants(
            tuple(contigs), contig, pos, np.array([ref, alt]), ancestral if ancestral.any() else None, fault
        )

    def evidence(self, sample: int) -> Evidence:
        return self._evidence.get(sample, "calls")

    def calls(self, samples: Sequence[int], rows: NDArray[np.int64]) -> NDArray[np.int8]:
        calls = np.empty((len(samples), len(rows)), dtype=np.int8)
        for row, values in enumerate(self._fetch("calls", samples)):
            calls[row] = take_rows(values, rows, MISSING)
        return calls

    def reads(self, sample: int) -> ReadCounts:
        (depths,) = self._fetch("reads", [sample])
        site = np.flatnonzero(depths[:, 0] | depths[:, 1]).astype(np.int32)
        return ReadCounts(("all",), (False,), site, np.zeros_like(site), *depths[site].T.astype(np.int32))

    def likelihoods(self, sample: int) -> NDArray[np.float32]:
        (likelihoods,) = self._fetch("likelihoods", [sample])
        return likelihoods

    def _check(self, pos: NDArray[np.int64], fault: NDArray[np.uint8]) -> None:
        if pos.max() > MAX_POSITION:
            raise InputError(f"{self.name}: POS {pos.max():,} is past the limit of {MAX_POSITION:,}. Correct it.")
        if (blocks := fault == Fault.REFERENCE_BLOCK).any():
            raise InputError(
                f"{self.name}: the record at POS {pos[blocks][0]:,} is a gVCF block, which hides the sites inside it. "
                "Call genotypes at the panel's sites, or expand the blocks with bcftools convert --gvcf2vcf."
            )

    def _fetch(self, kind: Evidence, samples: Sequence[int]) -> Iterator[NDArray[Any]]:
        with self._store.lock:
            # The store does not travel with a pickle: a worker reads its own samples. One that comes back for more
            # would pass over the file for every batch, so it then takes all that are in use.
            if absent := set(samples) - self._store.samples:
                more = self._evidence.keys() - self._store.samples if self._store.samples else set()
                wanted = {way: [s for s in sorted(absent | more) if self.evidence(s) == way] for way in _PREFERENCE}
                for _ in self._scan(wanted):
                    pass
        for sample in samples:
            yield self._store.read(kind, sample, self._row_count)

    def _scan(self, wanted: dict[Evidence, list[int]]) -> Iterator[VcfColumns]:
        """Parse every file into the store."""
        scanned = {sample for samples in wanted.values() for sample in samples}
        first_row = 0
        for file in self._files:
            column_of = {name: column for column, name in enumerate(file.samples)}
            line = file.header_lines + 1
            for text in one_ahead(file.chunks()):
                columns = {kind: [column_of[self.samples[s].name] for s in wanted[kind]] for kind in _PREFERENCE}
                chunk = self._parse(file, text, line, columns)
                self._keep(chunk, wanted, first_row)
                line += chunk["line_count"]
                first_row += len(chunk["pos"])
                if first_row > MAX_SITES:
                    raise InputError(f"{self.name}: more than {MAX_SITES:,} records. Keep only the variable sites.")
                yield chunk
        self._store.samples |= scanned

    def _parse(self, file: VcfFile, text: bytes, line: int, columns: dict[Evidence, list[int]]) -> VcfColumns:
        try:
            return genotypes.parse_vcf_lines(
                text,
                first_line=line,
                sample_count=len(file.samples),
                calls=columns["calls"],
                depths=columns["reads"],
                likelihoods=columns["likelihoods"],
                use_pl="GL" not in self._chosen_fields,
                use_gl="PL" not in self._chosen_fields,
            )
        except ValueError as error:
            raise InputError(
                f"{file.path}, {'record' if file.is_binary else 'line'} {error}. "
                "Correct or delete it; if it is the last, the file may be cut short."
            ) from None

    def _keep(self, chunk: VcfColumns, wanted: dict[Evidence, list[int]], first_row: int) -> None:
        """Store each sample's best field that has data in this chunk, and stop asking for its lesser ones."""
        served: set[int] = set()
        decoded: list[NDArray[Any]] = [chunk["calls"], chunk["depths"], chunk["likelihoods"]]
        for kind, flat in zip(_PREFERENCE, decoded, strict=True):
            samples = wanted[kind]
            wanted[kind] = [sample for sample in samples if sample not in served]
            if flat.size:
                values = flat.reshape(len(samples), len(chunk["pos"]), -1)
                has_data = (values != NO_DATA[kind].flat[0]).any(axis=(1, 2))
                rows = {s: row for row, s in enumerate(samples) if has_data[row] and s not in served}
                self._store.write(kind, first_row, list(rows), values[list(rows.values())])
                self._evidence.update(dict.fromkeys(rows, kind))
                served.update(rows)
