"""The source files that show the public functions to editors and type checkers.

A public function that takes `**settings` gets a declaration in `api/signatures.py` that spells
out each setting, with the type, default and description of its pydantic field.
"""

import ast
import builtins
import inspect
import re
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from clusterrsa import HOMES
from clusterrsa.analyses import KINDS, analysis_class
from clusterrsa.analyses.inference import GroupTesting
from clusterrsa.api.notebook import analyse
from clusterrsa.api.steps import NEURAL_KEYS
from clusterrsa.embeddings.training import Training
from clusterrsa.functions import UserFunction
from clusterrsa.settings import Settings

ROOT = Path(__file__).resolve().parents[1]
GENERATED = "# Written by docs/generate.py. Change the code, and run that."
IMPORTS = {
    "Any": "from typing import Any",
    "Callable": "from collections.abc import Callable",
    "Client": "from distributed import Client",
    "Literal": "from typing import Literal",
    "Mapping": "from collections.abc import Mapping",
    "Path": "from pathlib import Path",
    "Sequence": "from collections.abc import Sequence",
    "mne": "import mne",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "xr": "import xarray as xr",
}


class Parameter(NamedTuple):
    name: str
    source: str
    description: str
    module: str = ""


def package_stub() -> str:
    """`__init__.pyi`: the names that the package imports only when they are used."""
    declared = _with_settings()
    lines = [
        GENERATED,
        "from clusterrsa.errors import ClusterRsaError, IncompleteError, InputError, RunError",
        "from clusterrsa.report import figures",
        "from clusterrsa.version import __version__",
    ]
    for name, module in HOMES.items():
        home = "api.signatures" if name in declared else module
        lines.append(f"from clusterrsa.{home} import {name}")
    lines += ["HOMES: dict[str, str]", f"__all__ = {import_module('clusterrsa').__all__}"]
    return _formatted(lines, "clusterrsa/__init__.pyi")


def signatures_module() -> str:
    """`api/signatures.py`."""
    declared = _with_settings()
    imports, definitions = set(), []
    for name, fields in declared.items():
        function = _implementation(name)
        positional, keywords = _parameters(function)
        if name in KINDS:
            keywords += _parameters(analyse)[1]
        taken = {parameter.name for parameter in positional + keywords}
        settings = [_setting(key, field) for key, field in fields.items() if key not in taken]
        keywords = settings + list({parameter.name: parameter for parameter in keywords}.values())
        for parameter in positional + keywords:
            imports.update(_imports(parameter))
        definitions += _definition(function, positional, keywords)
    lines = [
        '"""The public functions that take settings, with every setting spelled out."""',
        "",
        GENERATED,
        '# mypy: disable-error-code="empty-body"',
        "",
        "from __future__ import annotations",
        "from typing import TYPE_CHECKING",
        "from clusterrsa.api.forwarding import implemented_in",
        "if TYPE_CHECKING:",
        *(f"    {line}" for line in sorted(imports | {IMPORTS["xr"]})),
        f"__all__ = {list(declared)}",
        *definitions,
    ]
    return _formatted(lines, "clusterrsa/api/signatures.py")


def _with_settings() -> dict[str, dict[str, FieldInfo]]:
    """The public functions that take `**settings`, with the fields behind them."""
    kinds = {kind: _fields(analysis_class(kind)) for kind in KINDS if kind in HOMES}
    neural = {key: field for key, field in kinds["rsa"].items() if key in NEURAL_KEYS}
    others = {"similarity": neural, "group_test": _fields(GroupTesting), "train": _fields(Training)}
    return kinds | others


def _fields(settings: type[Settings]) -> dict[str, FieldInfo]:
    """A class's own fields, and then those that it inherits."""
    names = [name for base in settings.__mro__ for name in inspect.get_annotations(base)]
    fields = settings.model_fields
    return {fields[name].alias or name: fields[name] for name in names if name in fields}


def _implementation(name: str) -> Callable[..., Any]:
    return getattr(import_module(f"clusterrsa.{HOMES[name]}"), name)


def _syntax(function: Callable[..., Any]) -> ast.FunctionDef:
    (node,) = ast.parse(inspect.getsource(function)).body
    assert isinstance(node, ast.FunctionDef)
    return node


def _parameters(function: Callable[..., Any]) -> tuple[list[Parameter], list[Parameter]]:
    """The positional and the keyword-only parameters. A kind inherits `analyse`'s descriptions."""
    described = _descriptions(analyse) | _descriptions(function)

    def parameter(argument: ast.arg, default: ast.expr | None) -> Parameter:
        source = ast.unparse(argument) + (f" = {ast.unparse(default)}" if default else "")
        return Parameter(argument.arg, source, described.get(argument.arg, ""), function.__module__)

    arguments = _syntax(function).args
    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults
    positional = list(map(parameter, arguments.args, defaults))
    keywords = list(map(parameter, arguments.kwonlyargs, arguments.kw_defaults))
    return positional, keywords


def _sections(function: Callable[..., Any]) -> dict[str, str]:
    """A NumPy-style docstring by its headings. The opening text is under ""."""
    opening, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(function) or "", flags=re.M)
    return {"": opening, **dict(zip(rest[::2], rest[1::2], strict=True))}


def _descriptions(function: Callable[..., Any]) -> dict[str, str]:
    entries = re.findall(r"^(\S.*)\n((?: .*\n?)+)", _sections(function).get("Parameters", ""), re.M)
    return {name: " ".join(text.split()) for names, text in entries for name in names.split(", ")}


def _setting(key: str, field: FieldInfo) -> Parameter:
    source = f"{key}: {' | '.join(dict.fromkeys(_accepted(field.annotation)))}"
    if not field.is_required():
        default = field.get_default(call_default_factory=True)
        source += " = {}" if isinstance(default, Settings) else f" = {default!r}"
    return Parameter(key, source, field.description or "")


def _accepted(annotation: Any) -> Iterator[str]:
    """The types that a caller may give for a field, which are wider than the stored one."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from _accepted(inner[0])
    elif origin in (Union, UnionType):
        for member in inner:
            yield from _accepted(member)
    elif origin is Literal:
        yield f"Literal{list(inner)}"
    elif origin in (tuple, list):
        items = list(dict.fromkeys(_accepted(inner[0])))
        if inner[-1] is Ellipsis and get_origin(inner[0]) is not tuple:
            yield from items  # `OneOrMore` takes a single value too
        yield f"Sequence[{' | '.join(items)}]"
    elif origin is dict:
        yield f"Mapping[str, {' | '.join(dict.fromkeys(_accepted(inner[1])))}]"
    elif annotation is UserFunction:
        yield from ("str", "Callable[..., Any]")
    elif annotation is Path:
        yield from ("str", "Path")
    elif annotation is NoneType:
        yield "None"
    elif annotation in (bool, int, float, str):
        yield annotation.__name__
    elif isinstance(annotation, type) and issubclass(annotation, Settings):
        yield "Mapping[str, Any]"
    else:
        yield "Any"


def _imports(parameter: Parameter) -> Iterator[str]:
    for node in ast.walk(ast.parse(f"def f({parameter.source}): ...")):
        if isinstance(node, ast.Name) and not hasattr(builtins, node.id):
            yield IMPORTS.get(node.id, f"from {parameter.module} import {node.id}")


def _definition(
    function: Callable[..., Any], positional: list[Parameter], keywords: list[Parameter]
) -> list[str]:
    described = []
    for parameter in positional + keywords:
        described.append(parameter.name)
        described += textwrap.wrap(
            parameter.description, 96, initial_indent="    ", subsequent_indent="    "
        )
    sections = _sections(function)
    docstring = [sections.pop("").strip()]
    sections.pop("Parameters", None)
    for heading, text in {"Parameters": "\n".join(described), **sections}.items():
        docstring += ["", heading, "-" * len(heading), text.strip()]
    sources = [*(own.source for own in positional), "*", *(own.source for own in keywords)]
    escaped = "\n".join(docstring).replace("\\", "\\\\")
    returned = ast.unparse(_syntax(function).returns or ast.Name("Any"))
    return [
        f"@implemented_in({function.__module__!r})",
        f"def {function.__name__}({', '.join(sources)},) -> {returned}:",
        textwrap.indent('"""' + escaped + '\n"""', "    "),
    ]


def _formatted(lines: list[str], name: str) -> str:
    source = "\n".join(lines) + "\n"
    for command in (["check", "--quiet", "--fix-only"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--stdin-filename", name]
        source = subprocess.check_output(ruff, input=source, cwd=ROOT, encoding="utf-8")
    return source
