"""Decoding in batches. Each task reads its own targets and writes their tables, so memory does not grow with them."""

import math
from dataclasses import dataclass, field

from unbraid.ancestry.cohort import Cohort
from unbraid.ancestry.model import FittedModel, batch_size, decode_targets
from unbraid.ancestry.store import FolderStore, MemoryStore
from unbraid.ancestry.tabulation import Row, Tabulator
from unbraid.ancestry.tract_files import write_tract_parts
from unbraid.executor import Executor
from unbraid.progress import progress
from unbraid.resources import memory_limit

MAX_PATHS = 1000  # for one target, and also for one batch
_MEMORY_PER_BATCH = 10**9


@dataclass(frozen=True)
class Plan:
    """What all batches share."""

    cohort: Cohort
    fitted: FittedModel
    posterior: bool
    paths: int
    folder: FolderStore | None  # without one, the large tables are sent back


@dataclass
class Decoded:
    """What is sent back from one batch, or from all."""

    summary: list[Row] = field(default_factory=list)
    read_classes: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    memory: MemoryStore = field(default_factory=MemoryStore)

    def extend(self, batch: Decoded) -> None:
        self.summary += batch.summary
        self.read_classes += batch.read_classes
        self.warnings += batch.warnings
        self.memory.tables |= batch.memory.tables


def concurrent_batches(threads: int) -> int:
    """One for each thread, unless the machine has many cores and little memory."""
    return min(threads, max(1, memory_limit() // _MEMORY_PER_BATCH))


def decode_all(plan: Plan, executor: Executor, threads: int, quiet: bool) -> Decoded:
    targets = range(len(plan.cohort.targets))
    largest = min(batch_size(plan.cohort, plan.posterior), MAX_PATHS // max(1, plan.paths))
    size = min(largest, math.ceil(len(targets) / executor.slots))
    batches = [targets[first : first + size] for first in targets[::size]]
    shared = plan, executor.threads_per_task(len(batches), threads)
    decoded = Decoded()
    with progress("Painting", len(targets), quiet) as advance:
        for batch, outcome in zip(batches, executor.map(_decode_batch, batches, shared), strict=True):
            decoded.extend(outcome)
            advance(len(batch))
    if plan.folder is not None:
        plan.folder.discard_unfinished()
    return decoded


def _decode_batch(shared: tuple[Plan, int], targets: range) -> Decoded:
    plan, threads = shared
    tabulator, outcome = Tabulator(plan.cohort, plan.fitted), Decoded()
    store, tracts = plan.folder or outcome.memory, []
    for decoded in decode_targets(
        plan.cohort, plan.fitted, targets, posterior=plan.posterior, paths=plan.paths, threads=threads
    ):
        tables = tabulator.large_tables(decoded)
        for data_set, table in tables.items():
            store.write(data_set, decoded.target, table)
        tracts.append(tables["tracts"])
        outcome.summary += tabulator.summary_rows(decoded)
        outcome.read_classes += tabulator.read_class_rows(decoded)
        outcome.warnings += decoded.warnings
    if plan.folder is not None:
        write_tract_parts(plan.folder, targets[0], tracts)
    return outcome
