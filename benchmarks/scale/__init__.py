"""Analyses, readers and commands on small, usual, large and oddly shaped inputs."""

import sys
from importlib import import_module

PARTS = ("analyses", "readers", "commands")


def run(names):
    """Print the tables, and yield the costs that outgrow their job or their estimate.

    Names are parts, or pieces of the names of analyses, readers, sized commands and their shapes.
    """
    parts = [part for part in PARTS if part in names] or PARTS
    pieces, used = [name for name in names if name not in PARTS], set()

    def chosen(table):
        fits = {(key, p) for key in table for p in pieces or [""] if p.lower() in key.lower()}
        used.update(piece for _, piece in fits)
        return {key: row for key, row in table.items() if key in dict(fits)}

    for part in parts:
        yield from import_module(f"{__name__}.{part}").run(chosen)
    if unknown := set(pieces) - used:
        sys.exit(f"No row is named {', '.join(unknown)}.")
