"""`clusterrsa train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from clusterrsa.cli.options import add_option, described, typed_in
from clusterrsa.embeddings.training import METHODS, Training, train
from clusterrsa.engine import machine


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "corpus",
        type=Path,
        nargs="+",
        metavar="CORPUS",
        help="Text with spaces between tokens and a sentence on each line, compressed or not.",
    )
    parser.add_argument("--out", type=Path, required=True, help="A new .vec, .txt or .bin file.")
    parser.add_argument("--method", choices=METHODS, required=True, help="The model to train.")
    parser.add_argument("--lowercase", action="store_true", help="Put the corpus in lower case.")
    parser.add_argument("--workers", type=int, default=machine.cores(), help="Default: all cores.")
    for key, field in Training.model_fields.items():
        if key not in ("method", "lowercase"):
            own = [f"{m.defaults[key]} for {n}" for n, m in METHODS.items() if key in m.defaults]
            takers = ", ".join(name for name, method in METHODS.items() if key in method.takes)
            meaning = described(field, ", or ".join([str(field.default), *own]))
            add_option(parser, key, field, f"{takers}: {meaning}" if takers else meaning)


def execute(given: Namespace) -> None:
    settings = typed_in(given, Training.model_fields)
    written = train(given.corpus, given.out, workers=given.workers, **settings)
    print(f"Wrote {' and '.join(map(str, written))}. In a study file:\n\n[models.{given.method}]")
    for key, path in zip(("path", "characters"), written, strict=False):
        print(f"{key} = '{path}'")
