"""The error for input that cannot be used, and the common ways to raise it."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType


class InputError(ValueError):
    """A file, array or option cannot be used. The message names the place, the expectation and the remedy."""


class ResultWarning(UserWarning):
    """A result needs care in reading. The same text is in its `warnings`, its report and its run.json."""


def existing_file(path: str | Path) -> Path:
    """Refuse anything but a local file, so that no library is handed a URL to fetch."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"{path}: {'this is not a file' if file.exists() else 'no such file'}. Check the path.")
    return file


@contextmanager
def reading(path: str | Path, expected: str) -> Iterator[None]:
    """Turn a library's failure on a damaged file into an InputError. Wrap the library call and nothing else."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise InputError(
            f"{path}: cannot be read as {expected} ({cause}). Check that the file is complete and of that kind."
        ) from error


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the package {module}. In unbraid's source folder, run: pip install '.[{extra}]'"
        ) from error
