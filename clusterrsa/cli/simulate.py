"""`clusterrsa simulate`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from clusterrsa.cli.options import add_option, described, typed_in
from clusterrsa.errors import InputError
from clusterrsa.simulate.recordings import SUFFIXES
from clusterrsa.simulate.studies import DESIGNS, write_study

_FIELDS = {key: field for d in DESIGNS.values() for key, field in d.settings.model_fields.items()}
del _FIELDS["words"]  # The recipe names words from all over Table 1.


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="A new or empty folder.")
    parser.add_argument(
        "--design", choices=DESIGNS, default="he", help="Story listening (default), or priming."
    )
    parser.add_argument("--format", choices=SUFFIXES, help="The default is the recipe's own.")
    for key, field in _FIELDS.items():
        meanings = {
            name: described(own, design.small.get(key, own.default))
            for name, design in DESIGNS.items()
            if (own := design.settings.model_fields.get(key))
        }
        text = "; ".join(f"{name}: {meaning}" for name, meaning in meanings.items())
        if len(meanings) == len(DESIGNS) and len(shared := set(meanings.values())) == 1:
            text = shared.pop()
        add_option(parser, key, field, text)


def execute(given: Namespace) -> None:
    changes = typed_in(given, _FIELDS)
    if foreign := sorted(changes.keys() - DESIGNS[given.design].settings.model_fields.keys()):
        option = foreign[0].replace("_", "-")
        raise InputError(f"--{option} does not apply to --design {given.design}. Change either.")
    study = write_study(given.folder, given.design, given.format, **changes)
    command = ["clusterrsa", "run", str(study), "--out", str(given.folder / "out")]
    print(f"Wrote {study} and its data. Run it with: {shlex.join(command)}")
