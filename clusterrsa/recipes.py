"""The papers' study files, which come with the package."""

import shutil
from pathlib import Path

from clusterrsa.errors import InputError, suggestion

_PACKAGE = Path(__file__).parent
# A wheel holds the folder inside the package, and a checkout holds it beside.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
RECIPES = ("he", "zhang")


def copy_recipe(name: str, folder: Path) -> Path:
    """Copy a recipe to `folder/study.toml`, with its tables. Nothing is overwritten."""
    if name not in RECIPES:
        raise InputError(f"there is no recipe {name!r}. {suggestion(name, RECIPES)}")
    copies = {CONFIGS / f"{name}.toml": folder / "study.toml"}
    copies |= {table: folder / table.name for table in CONFIGS.glob(f"{name}-*")}
    for copy in copies.values():
        if copy.exists():
            raise InputError(f"{copy} exists already. Move it away, or choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for original, copy in copies.items():
        shutil.copyfile(original, copy)
    return folder / "study.toml"
