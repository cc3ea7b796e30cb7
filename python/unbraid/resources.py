"""Seeds, cores and memory."""

import os
from pathlib import Path

from unbraid.checks import whole_number
from unbraid.errors import InputError

DEFAULT_SEED = 0
MAX_SEED = 2**63 - 1
MAX_THREADS = 4096

_CONTAINER_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


def checked_seed(seed: int) -> int:
    return whole_number("seed", seed, 0, MAX_SEED)


def thread_count(threads: int | None = None) -> int:
    """The threads asked for or, by default, the cores that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    return os.process_cpu_count() or 1


def memory_limit() -> int:
    """Bytes of memory in this machine, or in this container if that is less."""
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = _CONTAINER_MEMORY_LIMIT.read_text().strip() if _CONTAINER_MEMORY_LIMIT.exists() else ""
    return min(physical, int(limit)) if limit.isdigit() else physical


def require_memory(size: float, what: str, remedy: str = "Use less data or a larger machine.") -> None:
    """Refuse work of `size` bytes that cannot fit, before it is allocated."""
    if size > (limit := memory_limit()):
        raise InputError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and this machine has {limit / 1e9:,.1f} GB. {remedy}"
        )
