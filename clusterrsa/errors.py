"""Errors that reach users as a message with no traceback, and help in wording them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class ClusterRsaError(Exception):
    """A failure that the message explains in full."""


class InputError(ClusterRsaError, ValueError):
    """A mistake in a file or a setting. The message names the place and the remedy."""


class IncompleteError(ClusterRsaError):
    """Stored results are unfinished or damaged."""


class RunError(ClusterRsaError):
    """The machine, the queue or the disk stopped a run."""


class Problems:
    """Gathers the mistakes of several steps, so that one pass reports them all."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    @contextmanager
    def at(self, place: str = "") -> Iterator[None]:
        """Note an InputError from the enclosed step, and carry on."""
        try:
            yield
        except InputError as error:
            self.messages.append(f"{place}: {error}" if place else str(error))

    def raise_any(self) -> None:
        if self.messages:
            raise InputError("\n".join(dict.fromkeys(self.messages)))


def listing(items: Iterable[object], most: int = 20) -> str:
    """Quote items for a message, counting those past the first few."""
    quoted = [repr(str(item)) for item in items]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest choice, or else lists the choices."""
    by_lower = {str(choice).lower(): choice for choice in choices}
    nearest = get_close_matches(str(name).lower(), by_lower, n=1)
    if nearest:
        return f"Did you mean {str(by_lower[nearest[0]])!r}?"
    return f"The choices are {listing(by_lower.values())}." if by_lower else "There are none."


def byte_size(size: float) -> str:
    """A number of bytes as people read it."""
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size / 1e3:.0f} kB"
