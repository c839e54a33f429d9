"""Find where {subject} and {run} stand in a set of file names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_SUFFIX = re.compile(r"(\.\w+)?(\.gz)?$")
_SURELY_SUBJECT = re.compile(r"(?<![a-z])(sub|subj|subject|participant)[-_ ]?$", re.IGNORECASE)
_PERHAPS_SUBJECT = re.compile(r"(?<![a-z])(s|p|pp|vp|id)[-_ ]?$", re.IGNORECASE)
_RUN = re.compile(
    r"(?<![a-z])((run|block|part|ses|session|story|day)[-_ ]?[a-z]?|[rb][-_ ]?)$", re.IGNORECASE
)


class Pattern(NamedTuple):
    text: str
    files: list[str]


class _Field(NamedTuple):
    """One number or word of a name: where it is, what precedes it, and its value in each file."""

    position: int
    before: str
    values: tuple[str, ...]

    @property
    def varies(self) -> bool:
        return len(set(self.values)) > 1

    @property
    def named_run(self) -> bool:
        return bool(_RUN.search(self.before + self.values[0].rstrip("0123456789")))


def find_patterns(paths: Iterable[str]) -> list[Pattern]:
    """The patterns that these paths follow, those of the most files first.

    Examples
    --------
    >>> find_patterns(["S1/run1.set", "S1/run2.set", "S2/run1.set"])[0].text
    'S{subject}/run{run}.set'
    """
    paths = sorted(paths)
    numbered = _grouped(paths, r"\d+")
    placed = {path for each in numbered if "{subject}" in each.text for path in each.files}
    # Subjects may have names. But raw/01.set and clean/01.set are not two people.
    named = [
        each
        for each in _grouped(paths, r"[^\W_]+")
        if "{subject}" in each.text
        and (
            _SURELY_SUBJECT.search(each.text.split("{subject}")[0]) or placed.isdisjoint(each.files)
        )
    ]
    unique: dict[tuple[str, ...], Pattern] = {}
    for each in sorted(
        [*numbered, *named], key=lambda p: (-len(p.files), "{subject}" not in p.text)
    ):
        unique.setdefault(tuple(each.files), each)
    return list(unique.values())


def _grouped(paths: list[str], variable: str) -> list[Pattern]:
    """A pattern for each group of paths that differ only where `variable` matches."""
    groups: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
    for path in paths:
        stem = _SUFFIX.sub("", path, count=1)
        parts = re.split(f"({variable})", stem)
        parts[-1] += path[len(stem) :]
        groups[tuple(parts[::2])][path] = parts
    found = [Pattern(_template(list(group.values())), list(group)) for group in groups.values()]
    return [pattern for pattern in found if pattern.text]


def _template(rows: list[list[str]]) -> str:
    """The rows' common form, or "" if they differ in something besides subject and run."""
    parts = list(rows[0])
    fields = [
        _Field(at, "".join(parts[:at]), tuple(row[at] for row in rows))
        for at in range(1, len(parts), 2)
    ]
    subjects = _subject_field(fields)
    runs = []
    for field in fields:
        if subjects and field.values == subjects.values and (field.varies or not field.named_run):
            parts[field.position] = "{subject}"
        elif field.varies:
            parts[field.position] = "*"
            # A date, say, has one value for each subject.
            owners = subjects.values if subjects else [""] * len(rows)
            if len(set(zip(owners, field.values, strict=True))) > len(set(owners)):
                runs.append(field)
    if any(not f.named_run and len({re.sub(r"\d", "", v) for v in f.values}) > 1 for f in runs):
        return ""
    if runs:  # Session and run together make one label.
        last = runs[-1].position
        first = next(f.position for f in runs if "/" not in "".join(parts[f.position : last]))
        parts[first : last + 1] = ["{run}"]
    return "".join(parts)


def _subject_field(fields: list[_Field]) -> _Field | None:
    varying = [field for field in fields if field.varies and not field.named_run]
    hinted = [field for field in varying if _PERHAPS_SUBJECT.search(field.before)]
    named = [field for field in fields if _SURELY_SUBJECT.search(field.before)]
    return next(iter(sorted(named, key=lambda f: not f.varies) + hinted + varying), None)
