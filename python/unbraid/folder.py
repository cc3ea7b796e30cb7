"""Result folders and files that appear whole or not at all."""

import ctypes
import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from unbraid.errors import InputError
from unbraid.record import read_json, write_json
from unbraid.wording import listing

_FILE_MANAGER_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
_CONCURRENT_FLUSHES = 32
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def check_destination(out: str | Path, force: bool = False) -> Path:
    """Refuse a folder that a result cannot go to. Call this before the work, so that none is wasted."""
    folder = Path(out).expanduser().resolve()
    parent = next(ancestor for ancestor in (*folder.parents, folder) if ancestor.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"{out}: cannot create a folder in {parent}. Choose another --out.")
    if not folder.exists():
        return folder
    if not folder.is_dir():
        raise InputError(f"{out}: this is a file, and the result is a folder. Choose another --out.")
    if folder.is_mount() or folder == Path.cwd():
        raise InputError(f"{out}: the result cannot replace a working folder or mount point. Name a new folder in it.")
    if present := _contents(folder):
        _check_replaceable(out, folder, present, force)
    return folder


def _check_replaceable(out: str | Path, folder: Path, present: set[str], force: bool) -> None:
    try:
        written = read_json(folder).get("files", [])
    except InputError:
        raise InputError(
            f"{out}: this folder is not empty, and unbraid did not write it, so not even --force replaces it. "
            "Choose another --out."
        ) from None
    if not force:
        raise InputError(f"{out}: a result already exists here. Choose another --out, or replace it with --force.")
    if added := sorted(present.difference(written)):
        raise InputError(
            f"{out}: replacing this result would delete {listing(added)}, which it did not come with. "
            "Move that elsewhere, or choose another --out."
        )


def _contents(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.name not in _FILE_MANAGER_LITTER}


@contextmanager
def staged_folder(out: str | Path, force: bool = False) -> Iterator[Path]:
    """Yield an empty folder to fill, run.json included. It becomes `out` if the block ends without an error."""
    folder = check_destination(out, force)
    with _staging_beside(folder) as scratch:
        staging = scratch / "result"
        staging.mkdir()
        yield staging
        write_json(staging, read_json(staging) | {"files": sorted(_contents(staging))})
        # Flushes that wait together share one trip to the disk.
        with ThreadPoolExecutor(_CONCURRENT_FLUSHES) as pool:
            list(pool.map(_flush, [*staging.rglob("*"), staging]))
        check_destination(out, force)
        _swap_in(staging, folder)
        _flush(folder.parent)


@contextmanager
def staged_file(out: str | Path, force: bool = False) -> Iterator[Path]:
    """Yield a path of the same name to write. It becomes `out` if the block ends without an error."""
    file = Path(out).expanduser().resolve()
    if file.exists() and not file.is_file():
        raise InputError(f"{out}: this is not a regular file. Give a file name.")
    if file.exists() and not force:
        raise InputError(f"{out}: this file already exists. Choose another name, or replace it with --force.")
    with _staging_beside(file) as scratch:
        staging = scratch / Path(out).name
        yield staging
        _flush(staging)
        staging.replace(file)


@contextmanager
def _staging_beside(destination: Path) -> Iterator[Path]:
    """A scratch folder on the destination's file system. Those that killed runs left behind are cleared."""
    from psutil import pid_exists

    prefix = f".{destination.name[:100]}.unbraid-partial-"
    for earlier in destination.parent.glob(f"{glob.escape(prefix)}*"):
        owner = earlier.name.removeprefix(prefix).partition("-")[0]
        if owner.isdigit() and not pid_exists(int(owner)):
            shutil.rmtree(earlier, ignore_errors=True)
    scratch = destination.with_name(f"{prefix}{os.getpid()}-{uuid.uuid4().hex[:8]}")
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _swap_in(staging: Path, folder: Path) -> None:
    if not folder.exists():
        staging.rename(folder)
    elif not _exchange(staging, folder):
        # Without an atomic exchange, a kill between the two renames leaves the old result whole under this name.
        previous = folder.rename(folder.with_name(f"{folder.name}.previous-{uuid.uuid4().hex[:8]}"))
        try:
            staging.rename(folder)
        except BaseException:
            previous.rename(folder)
            raise
        shutil.rmtree(previous)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system can (Linux, on local file systems)."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0
