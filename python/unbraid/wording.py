"""Counts, lists and suggestions, for messages and summaries."""

from collections.abc import Iterable
from difflib import get_close_matches


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names and count the rest."""
    quoted = [repr(str(name)) for name in names]
    return ", ".join(quoted[:limit]) + (f" and {len(quoted) - limit:,} more" if len(quoted) > limit else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest(name: str, known: Iterable[object]) -> str:
    """A sentence that offers the known names nearest to a misspelt one."""
    by_folded = {str(candidate).casefold(): candidate for candidate in known}
    if near := get_close_matches(name.casefold(), by_folded):
        return f"Did you mean {' or '.join(repr(str(by_folded[match])) for match in near)}?"
    return f"Choose from {listing(by_folded.values())}." if by_folded else "There is none to choose from."
