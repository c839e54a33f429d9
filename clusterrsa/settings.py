"""The base of all parameters. Each is declared once, for files, Python calls and the docs."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from clusterrsa.errors import InputError, byte_size, listing, suggestion

# Pydantic speaks of Python's types, which the writer of a study file has never met.
_WANTED = {
    "bool": "true or false",
    "dict": "a table of names and values",
    "float": "a number",
    "int": "a whole number",
    "list": "a list in square brackets",
    "path": "a path in quotes",
    "string": "text in quotes",
    "tuple": "a list in square brackets",
}
_MOST_UNKNOWN = 3
MAX_TOML_BYTES = 10_000_000


class Settings(BaseModel):
    """Frozen parameters that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(given, Mapping):
            raise ValueError(f"give a table, such as {{ {known[0]} = ... }}, not {given!r}")
        unknown = [key for key in given if key not in known]
        if len(unknown) > _MOST_UNKNOWN:
            raise ValueError(f"unknown keys {listing(unknown)}. The choices are {listing(known)}.")
        if unknown:
            raise ValueError(
                " ".join(f"unknown key {k!r}. {suggestion(k, known)}" for k in unknown)
            )
        return given

    @field_validator("*", mode="wrap")
    @classmethod
    def _refuse_flags_as_numbers(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        value = validate(given)
        if isinstance(given, bool) and type(value) in (int, float):
            raise ValueError(f"give a number, not {str(given).lower()}")
        return value


def as_path(given: object, name: str = "this") -> Path:
    """A path that a user gave, with `~` as their home folder."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{name} must be a path, not {type(given).__name__}.")
    if "\0" in str(given):
        raise InputError(f"{str(given)!r} is no path. Write / between folders.")
    # Path.expanduser fails on names such as Excel's ~$words.xlsx, which this leaves alone.
    return Path(os.path.expanduser(given))  # noqa: PTH111


def _beside_study(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path()) / as_path(path)).absolute()


def _ordered(window: tuple[float, float]) -> tuple[float, float]:
    if window[0] > window[1]:
        raise ValueError(f"the start, {window[0]:g}, is after the end, {window[1]:g}")
    return window


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str | int | float) else given


T = TypeVar("T")
S = TypeVar("S", bound=Settings)

InputPath = Annotated[Path, AfterValidator(_beside_study)]
Window = Annotated[tuple[float, float], AfterValidator(_ordered)]
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(_listed)]


def paths_in(value: Any) -> Iterator[Path]:
    """Every path anywhere inside settings."""
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Settings | dict):
        yield from paths_in(list(dict(value).values()))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from paths_in(inner)


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a study or site file."""
    try:
        # A pipe or a device tells no size.
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TOML_BYTES + 1)
        if len(text) > MAX_TOML_BYTES:
            raise InputError(
                f"{path} is over {byte_size(MAX_TOML_BYTES)}, so it is no study or site file. "
                "Give the path of a TOML file."
            )
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a TOML file.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(
            f"{path}: its lists or tables are nested too deeply. Close them."
        ) from None
    except tomllib.TOMLDecodeError as error:
        # Quoting shows what an editor hides, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        lines = text.split("\n")
        line = f" in {lines[int(place[1]) - 1][:100]!r}" if place else ""
        raise InputError(
            f"{path}: this is not valid TOML: {error}{line}. Text goes in straight quotes, "
            "paths use /, numbers have a decimal point, and true and false are in lower case."
        ) from None


def parse(kind: type[S], given: Any, *, key: str = "", folder: Path = Path()) -> S:
    """Validate the table found at `key`, with paths relative to `folder`."""
    try:
        return kind.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        raise InputError("\n".join(_explain(problem, key) for problem in error.errors())) from None


def _explain(problem: Mapping[str, Any], key: str) -> str:
    # Pydantic puts the names of union members, such as "literal[False]", in the location.
    keys = [part for part in problem["loc"] if isinstance(part, str) and "[" not in part]
    place = ".".join(filter(None, [key, *keys]))
    kind, _, fault = problem["type"].partition("_")
    if problem["type"] == "missing":
        message = "a value is missing; add it"
    elif problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    elif kind in _WANTED and fault in ("type", "parsing", "from_float"):
        message = f"give {_WANTED[kind]}, not {problem['input']!r}"
    else:
        message = f"{problem['msg']}, not {problem['input']!r}"
    return f"{place}: {message}" if place else message
