"""Command-line options made from `Settings`, which then validate what was typed."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo


def add_option(parser: ArgumentParser, name: str, field: FieldInfo, help: str = "") -> None:
    """Add `--name`. One that takes several values can be repeated."""
    kind = get_origin(field.annotation)
    parser.add_argument(
        f"--{name.replace('_', '-')}",
        action="append" if kind is tuple else "store",
        choices=get_args(field.annotation) if kind is Literal else None,
        help=(help or described(field, field.default)).replace("%", "%%"),
    )


def described(field: FieldInfo, default: object) -> str:
    return f"{field.description}" + ("" if default in (None, ()) else f" (default: {default})")


def typed_in(given: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The options among `names` that were given."""
    return {name: value for name in names if (value := getattr(given, name)) is not None}
