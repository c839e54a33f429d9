"""A user's own function as the value of a setting."""

from __future__ import annotations

import ast
import sys
import sysconfig
from collections.abc import Callable, Collection, Iterator
from dataclasses import InitVar, dataclass
from functools import lru_cache
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo
from xxhash import xxh3_128_hexdigest

from clusterrsa.errors import InputError, RunError, suggestion
from clusterrsa.settings import Settings


@dataclass
class UserFunction:
    """A function that stages may take as a parameter.

    Only `name` and `digest`, which covers its source files, are part of a fingerprint. `folder`
    holds the study file that named it, and is None for a function given in Python.
    """

    name: str
    digest: str
    function: InitVar[Callable[..., Any]]
    folder: InitVar[Path | None]

    def __post_init__(self, function: Callable[..., Any], folder: Path | None) -> None:
        self._function = function
        self._folder = folder

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._function(*arguments)
        except Exception as error:
            raise InputError(f"{self} raised {type(error).__name__}: {error}") from error

    def __str__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash((self.name, self.digest))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._folder is None:
            return UserFunction, (self.name, self.digest, self._function, None)
        return _load_in_worker, (self.name, self._folder, self.digest)


class Trust(Settings):
    """The consent that a setting needs before it may name a function."""

    trusted: bool = Field(
        default=False,
        description='Allow a function to be named as `"package.module:function"`. That runs the '
        "module's code, so set this only if you know where it comes from.",
    )


def name_or_function(names: Collection[str]) -> Any:
    """The type of a setting that takes one of the names, or a function. Its class needs `Trust`."""

    def validate(given: Any, info: ValidationInfo) -> str | UserFunction:
        if isinstance(given, str) and given in names:
            return given
        if callable(given):
            return from_python(given)
        if not isinstance(given, str) or ":" not in given:
            raise ValueError(f"there is no {info.field_name} {given!r}. {suggestion(given, names)}")
        if not (info.data or {}).get("trusted"):
            raise ValueError(
                f"{given!r} would run the code of that module. If you know where it comes from, "
                "set trusted = true beside it."
            )
        return load_function(given, (info.context or {}).get("folder", Path()).absolute())

    choices: Any = Literal
    return Annotated[
        choices[*names] | UserFunction, PlainValidator(validate), PlainSerializer(_name)
    ]


def _name(value: object) -> str:
    return str(value)


def from_python(function: Callable[..., Any]) -> UserFunction:
    """A function that a Python call was given. Such a call stores nothing, so its id will do."""
    if isinstance(function, UserFunction):
        return function
    name = getattr(function, "__name__", type(function).__name__)
    return UserFunction(f"function {name}", str(id(function)), function, None)


def load_function(name: str, folder: Path) -> UserFunction:
    """The function "package.module:function", from beside the study file or from Python's path."""
    module = name.partition(":")[0]
    try:
        files = _source_files(module, folder)
        digest = _digest(files.values())
        function = _import(name, folder, tuple(files), digest)
    except Exception as error:
        raise InputError(
            f"{name!r} cannot be loaded ({type(error).__name__}: {error}). Write "
            '"package.module:function", for a module that is installed or beside the study file.'
        ) from error
    if not callable(function):
        raise InputError(f"{name!r} is not a function.")
    if not files:
        digest = _installed_digest(function, module)
    return UserFunction(name, digest, function, folder)


def _load_in_worker(name: str, folder: Path, digest: str) -> UserFunction:
    function = load_function(name, folder)
    if function.digest != digest:
        raise RunError(f"The code of {name!r} changed during the run. Run the study again.")
    return function


@lru_cache(16)
def _import(name: str, folder: Path, modules: tuple[str, ...], digest: str) -> Any:
    """Import the user's modules afresh, once for each digest: a notebook may hold older code."""
    for module in modules:
        sys.modules.pop(module, None)
    invalidate_caches()
    # Python takes compiled code as current if an edit keeps the file's size and its second.
    usual = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    try:
        return resolve_name(name)
    finally:
        sys.dont_write_bytecode = usual
        sys.path.remove(str(folder))
        # The function may import its neighbours when it is called.
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _source_files(module: str, folder: Path) -> dict[str, Path]:
    """The user's own modules that importing this one can run. A library has none."""
    root = _root(module.partition(".")[0], folder)
    files: dict[str, Path] = {}
    waiting = [module]
    while root and waiting:
        name = waiting.pop()
        if not name or name in files or _is_reserved(name):
            continue
        place = root.joinpath(*name.split("."))
        for file in (place / "__init__.py", place.with_suffix(".py")):
            if file.is_file():
                files[name] = file
                waiting += [name.rpartition(".")[0], *_imported_names(file, root)]
                break
    return files


def _is_reserved(module: str) -> bool:
    package = module.partition(".")[0]
    return package == "clusterrsa" or package in sys.stdlib_module_names


def _root(package: str, folder: Path) -> Path | None:
    """The folder that holds a package of the user's own, or None if it is an installed library."""
    if (folder / f"{package}.py").is_file() or any((folder / package).rglob("*.py")):
        return folder
    spec = find_spec(package)
    if spec is None or not (spec.has_location or spec.submodule_search_locations):
        return None
    root = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)]))).parent
    installed = {"site-packages", "dist-packages"} & set(root.parts)
    if installed or root.is_relative_to(sysconfig.get_path("stdlib")):
        return None
    return root


def _imported_names(file: Path, root: Path) -> Iterator[str]:
    """Every name in the file's import statements that could be a module."""
    package = file.relative_to(root).parts[:-1]
    for node in ast.walk(ast.parse(file.read_bytes(), file.name)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = list(package[: len(package) + 1 - node.level]) if node.level else []
            if node.module:
                parts.append(node.module)
            yield ".".join(parts)
            yield from (".".join([*parts, alias.name]) for alias in node.names)


def _installed_digest(function: Callable[..., Any], module: str) -> str:
    """Covers the files that define and that export a library's function, and its version."""
    homes = [sys.modules.get(name) for name in (module, getattr(function, "__module__", ""))]
    files = [getattr(home, "__file__", None) for home in homes]
    version = getattr(sys.modules[module.partition(".")[0]], "__version__", "")
    return f"{version} {_digest([Path(file) for file in files if file])}"


def _digest(files: Collection[Path]) -> str:
    return xxh3_128_hexdigest(b"\0".join(file.read_bytes() for file in files))
