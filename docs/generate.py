"""Writes the pages and signatures that follow from the code: `python docs/generate.py`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby, repeat
from typing import Any, Literal, get_args, get_origin

from generate_signatures import ROOT, package_stub, signatures_module
from pydantic.fields import FieldInfo

from clusterrsa.analyses import KINDS, analysis_class, comparisons
from clusterrsa.analyses.transforms import montages
from clusterrsa.embeddings import SOURCES
from clusterrsa.engine.site import Site
from clusterrsa.labelled import bands, differences, timing
from clusterrsa.labelled.intervals import table_variables
from clusterrsa.schema import Variable
from clusterrsa.settings import Settings
from clusterrsa.study import quality, responses
from clusterrsa.study.file import TABLES, Outline

Row = tuple[str, ...]
GENERATED = "<!-- Written by docs/generate.py. Change the code, and run that. -->"
_NAMED_TABLES = ("models", "analyses")
_ENDINGS = ("_mean", "_interval", "_uncorrected")
# The shared tests describe all that they can give, which is more than these kinds ask of them.
_NEVER_HELD = {
    "trial_rsa": (*timing.VARIABLES, "interval_", "cluster_", "words_cluster_"),
    "regression": ("score_", "sweep_", *differences.VARIABLES),
    "trf": (*timing.VARIABLES, "interval_", "score_"),
}
_TABLE_COLUMNS = {name[1:]: column for name, column in table_variables("", "").items()}


def settings_page() -> Iterator[str]:
    yield from ["# Settings", "", GENERATED, ""]
    yield "A study file holds the science, and a site file the resources. Both are TOML. Times are"
    yield "seconds, a window includes both ends, and paths are relative to the file. A key that is"
    yield "unknown, or that would have no effect, is an error. `--help` lists a command's options."
    heads = ("Key", "Default", "Meaning")
    top = [row for row in _fields(Outline) if row[0].strip("`") not in {*TABLES, *_NAMED_TABLES}]
    yield from _section("## Top level", heads, top)
    for key, table in TABLES.items():
        yield from _section(f"## `[{key}]`", heads, _fields(table))

    yield from ["", "## `[models.NAME]`", "", "A model's required key says what kind it is."]
    sources = {"+".join(keys): _fields(own) for keys, own in SOURCES.items()}
    yield from _shared_then_own(sources, heads)
    yield from ["", "## `[analyses.NAME]`", "", "Each analysis needs a `kind`."]
    yield from _shared_then_own({kind: _fields(analysis_class(kind)) for kind in KINDS}, heads)

    yield from _section("## The site file", heads, _fields(Site))


def variables_page() -> Iterator[str]:
    yield from ["# Result variables", "", GENERATED, ""]
    yield "A result holds the variables that apply to its settings, such as times only if it runs"
    yield "over time. `_mean` and `_interval` are over subjects, or in `priming` over pairs."
    yield "`clusterrsa query OUT ANALYSIS` lists them with their dimensions."
    declared: dict[str, Mapping[str, Variable]] = {}
    declared["Any kind, with `by` or `between`"] = comparisons.VARIABLES
    declared["Any kind, where subjects' channels differ"] = montages.VARIABLES
    declared["Any kind, with several bands"] = bands.VARIABLES
    declared |= {"`responses.zarr`": responses.VARIABLES, "`quality.zarr`": quality.VARIABLES}
    kinds = {kind: _held_by(kind) for kind in KINDS}
    heads = ("Variable", "Meaning")
    yield from ["", "## Analyses"]
    yield from _shared_then_own({kind: _variables(own) for kind, own in kinds.items()}, heads)
    for title, own in declared.items():
        yield from _section(f"## {title}", heads, _variables(own))

    yield from ["", "## Columns of tables", ""]
    yield "A table is a set of variables with one prefix, such as `cluster_start`. It has a column"
    yield "of labels, such as `model`, for each other dimension of its map, and some of these:"
    measures = list(_TABLE_COLUMNS.items())[list(_TABLE_COLUMNS).index("start") :]
    rows = [(f"`{name}`", _meaning(column).removeprefix(": ")) for name, column in measures]
    yield from _table(("Column", "Meaning"), rows)


def _held_by(kind: str) -> dict[str, Variable]:
    declared, absent = analysis_class(kind).variables, _NEVER_HELD.get(kind, ())
    return {name: variable for name, variable in declared.items() if not name.startswith(absent)}


def _variables(declared: Mapping[str, Variable]) -> Iterator[Row]:
    """A row for each table, and for each variable with its mean, interval or uncorrected p."""
    tables = [name.removesuffix("_mass") for name in declared if name.endswith("_mass")]
    columns = {f"{table}_{column}" for table in tables for column in _TABLE_COLUMNS}
    derived = {name + ending for name in declared for ending in _ENDINGS}
    for name, variable in declared.items():
        if name not in columns | derived:
            family = [name + ending for ending in ("", *_ENDINGS) if name + ending in declared]
            yield _listed(family), _meaning(variable)
    for table in tables:
        yield f"Table `{table}`", declared[f"{table}_mass"].description.split(":")[0]


def _meaning(variable: Variable) -> str:
    return variable.description + ("" if variable.units == "1" else f" ({variable.units})")


def _shared_then_own(kinds: Mapping[str, Iterable[Row]], heads: Row) -> Iterator[str]:
    """One table of the rows that several kinds have, and then each kind's own rows."""
    owners: dict[Row, list[str]] = {}
    for kind, rows in kinds.items():
        for row in rows:
            owners.setdefault(row, []).append(kind)
    shared = [row for row in owners if len(owners[row]) > 1]
    shared.sort(key=lambda row: (-len(owners[row]), owners[row]))
    labelled = []
    for some, rows in groupby(shared, key=owners.__getitem__):
        labels = chain([_among(some, kinds)], repeat("same"))
        labelled += [(*row, label) for row, label in zip(rows, labels, strict=False)]
    yield from _table((*heads, "In"), labelled)
    for kind in kinds:
        own = [row for row in owners if owners[row] == [kind]]
        yield from _section(f"### `{kind}`", heads, own)


def _among(some: list[str], every: Iterable[str]) -> str:
    others = [name for name in every if name not in some]
    if not others:
        return "all"
    return _listed(some) if len(some) <= len(others) + 2 else f"all but {_listed(others)}"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _section(title: str, heads: Row, rows: Iterable[Row]) -> Iterator[str]:
    yield from ["", title]
    yield from _table(heads, rows)


def _table(heads: Row, rows: Iterable[Row]) -> Iterator[str]:
    yield from ["", _row(*heads), "|" + "---|" * len(heads)]
    yield from (_row(*row) for row in rows)


def _fields(settings: type[Settings], prefix: str = "") -> Iterator[Row]:
    """The key, default and meaning of each setting, and of those inside it."""
    described: dict[type, str] = {}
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
        row = f"`{key}`", _default(field), field.description + listed
        inner = [part for part in parts if isinstance(part, type) and issubclass(part, Settings)]
        if inner and inner[0] in described:
            yield *row[:2], f"{row[2]} It takes the keys of `{described[inner[0]]}`."
            continue
        yield row
        for part in inner:
            described[part] = key
            yield from _fields(part, f"{key}.")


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
