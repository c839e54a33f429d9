"""`clusterrsa init`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from clusterrsa.recipes import RECIPES, copy_recipe


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        type=Path,
        nargs="?",
        default=Path(),
        metavar="FOLDER",
        help="the folder that holds the recordings (default: this one)",
    )
    parser.add_argument("--recipe", choices=RECIPES, help="copy a paper's recipe instead")


def execute(given: Namespace) -> None:
    if given.recipe:
        study = copy_recipe(given.recipe, given.folder)
        to_do = ["Point its paths at your recordings, events and models."]
    else:
        from clusterrsa.starter import start_study

        study, to_do = start_study(given.folder)
    print(f"Wrote {study}.", *(f"To do: {task}" for task in to_do), sep="\n")
    print(f"Read it through, then: clusterrsa check {shlex.quote(str(study))}")
