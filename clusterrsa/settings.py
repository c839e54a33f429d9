"""The base of all parameters. Each is declared once, for files, Python calls and the docs."""

import tomllib
from collections.abc import Callable, Mapping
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

from clusterrsa.errors import InputError, suggestion


class Settings(BaseModel):
    """Frozen parameters that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            unknown = [
                f"unknown key {k!r}. {suggestion(k, known)}" for k in given if k not in known
            ]
            if unknown:
                raise ValueError(" ".join(unknown))
        return given

    @field_validator("*", mode="wrap")
    @classmethod
    def _refuse_flags_as_numbers(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        value = validate(given)
        if isinstance(given, bool) and type(value) in (int, float):
            raise ValueError(f"give a number, not {str(given).lower()}")
        return value


def _beside_study(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or {}).get("folder", Path()) / path.expanduser()).absolute()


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


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a study or site file."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a TOML file.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path}: this is not valid TOML: {error}. Text goes in straight quotes, paths use /, "
            "numbers have a decimal point, and true and false are in lower case."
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
    if problem["type"] == "missing":
        message = "a value is missing; add it"
    elif problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    else:
        message = f"{problem['msg']}, not {problem['input']!r}"
    return f"{place}: {message}" if place else message
