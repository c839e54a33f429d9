"""`clusterrsa align`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from clusterrsa.cli.options import add_option, typed_in
from clusterrsa.eeg.alignments import AlignSettings, align
from clusterrsa.settings import parse


def arguments(parser: ArgumentParser) -> None:
    fields = dict(AlignSettings.model_fields)
    files = fields.pop("alignments")
    parser.add_argument("alignments", nargs="+", metavar="ALIGNMENTS", help=files.description)
    parser.add_argument("--out", type=Path, required=True, help="The folder for the events tables.")
    parser.add_argument("--overwrite", action="store_true", help="Replace tables that are there.")
    for name, field in fields.items():
        add_option(parser, name, field)


def execute(given: Namespace) -> None:
    aligned = align(parse(AlignSettings, typed_in(given, AlignSettings.model_fields)))
    tables = aligned.write(given.out, overwrite=given.overwrite)
    print(aligned)
    print(f'Wrote {tables}. Name it in the study file, as [events] table = "...".')
