"""Writes the pages and signatures that follow from the code: `python docs/generate.py`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

from generate_signatures import ROOT, package_stub, signatures_module
from pydantic.fields import FieldInfo

from clusterrsa.analyses import KINDS, analysis_class, comparisons
from clusterrsa.analyses.transforms import montages
from clusterrsa.eeg.alignments import AlignSettings
from clusterrsa.embeddings import SOURCES
from clusterrsa.embeddings.training import METHODS, Training
from clusterrsa.engine.site import Site
from clusterrsa.labelled import bands
from clusterrsa.settings import Settings
from clusterrsa.study import quality, responses
from clusterrsa.study.file import TABLES, Outline

Cells = tuple[str, str, str]
GENERATED = "<!-- Written by docs/generate.py. Change the code, and run that. -->"


def settings_page() -> Iterator[str]:
    yield from ["# Settings", "", GENERATED, ""]
    yield "A study file holds the science, and a site file the resources. Both are TOML. Times are"
    yield "seconds, a window includes both ends, and paths are relative to the file. A key that is"
    yield "unknown, or that would have no effect, is an error."
    sources = {
        f"`[models.NAME]` with `{'` and `'.join(keys)}`": own for keys, own in SOURCES.items()
    }
    kinds = {f'`[analyses.NAME]` with `kind = "{kind}"`': analysis_class(kind) for kind in KINDS}
    tables = {"Top level": Outline} | {f"`[{key}]`": table for key, table in TABLES.items()}
    for group in (tables, sources, kinds, {"The site file": Site}):
        rows = {title: _fields(settings, "") for title, settings in group.items()}
        yield from _sections(rows, ("Key", "Default", "Meaning"))
    commands = {"`clusterrsa align`": AlignSettings, "`clusterrsa train`": Training}
    rows = {title: map(_as_option, _fields(own, "")) for title, own in commands.items()}
    yield from _sections(rows, ("Option", "Default", "Meaning"))


def variables_page() -> Iterator[str]:
    yield from ["# Result variables", "", GENERATED, ""]
    yield "A result holds those variables that apply to its settings and its data."
    yield "`clusterrsa query OUT ANALYSIS` lists them with their dimensions."
    declared = {f"`{kind}`": analysis_class(kind).variables for kind in KINDS}
    declared["Any kind, with `by` or `between`"] = comparisons.VARIABLES
    declared["Any kind, where subjects' channels differ"] = montages.VARIABLES
    declared["Any kind, with several bands"] = bands.VARIABLES
    declared |= {"`responses.zarr`": responses.VARIABLES, "`quality.zarr`": quality.VARIABLES}
    rows = {
        title: [
            (f"`{name}`", text, "" if units == "1" else units)
            for name, (text, units) in own.items()
        ]
        for title, own in declared.items()
    }
    yield from _sections(rows, ("Variable", "Meaning", "Units"))


def _sections(sections: Mapping[str, Iterable[Cells]], heads: Cells) -> Iterator[str]:
    """A table for each section. A row that an earlier section has is only named."""
    homes: dict[Cells, str] = {}
    for title, rows in sections.items():
        by_home: dict[str, list[Cells]] = {}
        for row in rows:
            by_home.setdefault(homes.setdefault(row, title), []).append(row)
        own = by_home.pop(title, [])
        yield from ["", f"## {title}"]
        for home, shared in by_home.items():
            names = ", ".join(row[0] for row in shared)
            yield from ["", f"As for {home.split(' with ')[-1]}: {names}."]
        if own:
            yield from ["", _row(*heads), _row("---", "---", "---"), *(_row(*row) for row in own)]


def _fields(settings: type[Settings], prefix: str) -> Iterator[Cells]:
    for name, field in settings.model_fields.items():
        key, parts = prefix + (field.alias or name), list(_parts(field.annotation))
        assert field.description, f"{settings.__name__}.{name} has no description"
        choices = [
            _toml(choice)
            for part in parts
            if get_origin(part) is Literal
            for choice in get_args(part)
        ]
        bare = [choice.replace('"', "") for choice in choices]
        listed = (
            f" Choices: {', '.join(choices)}."
            if len(choices) > 1 and not all(c in field.description for c in bare)
            else ""
        )
        yield f"`{key}`", _default(field), field.description + listed
        for part in parts:
            if isinstance(part, type) and issubclass(part, Settings):
                yield from _fields(part, f"{key}.")


def _as_option(row: Cells) -> Cells:
    key, default, meaning = row
    name = key.strip("`")
    if name == "alignments":
        return key.upper(), default, meaning
    for method, own in METHODS.items():
        default += f", or `{own.defaults[name]}` for {method}" if name in own.defaults else ""
    takers = ", ".join(method for method, own in METHODS.items() if name in own.takes)
    return f"`--{name.replace('_', '-')}`", default, f"{takers}: {meaning}" if takers else meaning


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for inner in get_args(annotation):
        yield from _parts(inner)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if field.default in (None, (), {}, "") else _toml(field.default)


def _toml(value: Any) -> str:
    return "`" + re.sub(r'"(\w+)":', r"\1 =", json.dumps(value, default=str)) + "`"


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def generated_files() -> dict[str, str]:
    """Each file's text, by its path in the project."""
    return {
        "docs/settings.md": "\n".join(settings_page()) + "\n",
        "docs/variables.md": "\n".join(variables_page()) + "\n",
        "clusterrsa/__init__.pyi": package_stub(),
        "clusterrsa/api/signatures.py": signatures_module(),
    }


if __name__ == "__main__":
    for name, text in generated_files().items():
        (ROOT / name).write_text(text, encoding="utf-8")
