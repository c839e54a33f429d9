"""Errors that reach users as a message with no traceback, and help in wording them."""

import re
from collections.abc import Iterable, Iterator, Mapping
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
        self._by_subject: dict[str, str] = {}
        self._subjects = 0

    @contextmanager
    def at(self, place: str = "") -> Iterator[None]:
        """Note an InputError from the enclosed step, and carry on."""
        try:
            yield
        except InputError as error:
            self.messages.append(f"{place}: {error}" if place else str(error))

    @contextmanager
    def of(self, subject: str) -> Iterator[None]:
        """Like `at`, for a step that every subject takes. What they share is told once."""
        self._subjects += 1
        try:
            yield
        except InputError as error:
            self._by_subject[subject] = str(error)

    def raise_any(self) -> None:
        messages = [*self.messages, *subject_lines(self._by_subject, self._subjects)]
        if messages:
            raise InputError("\n".join(dict.fromkeys(messages)))


def subject_lines(messages: Mapping[str, str], total: int) -> list[str]:
    """A line for each fault, from the messages of some of the `total` subjects.

    Messages that differ only in the subject's name, as in their file's name, are one fault.
    """
    faults: dict[str, list[str]] = {}
    for subject in messages:
        first = next((other for other in faults if _alike(messages, other, subject)), subject)
        faults.setdefault(first, []).append(subject)
    lines = []
    for first, subjects in faults.items():
        is_same = all(messages[subject] == messages[first] for subject in subjects)
        example = "" if is_same else f", such as {first!r}"
        if len(subjects) == total > 1:
            lines.append(f"all {total} subjects{example}: {messages[first]}")
        elif len(subjects) > 2 or (len(subjects) == 2 and is_same):
            lines.append(f"subjects {listing(subjects, 100)}{example}: {messages[first]}")
        else:
            lines += [f"subject {subject!r}: {messages[subject]}" for subject in subjects]
    return lines


def _alike(messages: Mapping[str, str], first: str, second: str) -> bool:
    # A name such as "1" may also be part of a number, which then stays as it is.
    either = f"(?:{re.escape(first)}|{re.escape(second)})"
    between = messages[first].split(first) if first else [messages[first]]
    if not all(text in messages[second] for text in between):
        return False
    return bool(re.fullmatch(either.join(map(re.escape, between)), messages[second]))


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
