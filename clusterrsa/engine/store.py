"""The parts in a run folder. A shard writes under a temporary name, and commits by renaming.

A run deletes nothing. An output whose place another one takes moves to the shelf, and comes back
if it is wanted again. Only `cleaning` frees space.
"""

from __future__ import annotations

import re
import shutil
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import xarray as xr

from clusterrsa.engine.blockfile import read_block, write_block
from clusterrsa.engine.plan import Part, Shard
from clusterrsa.engine.records import (
    BLOCKS,
    RECEIPTS,
    SHELF,
    DamagedError,
    Receipt,
    enclosing_groups,
    is_whole,
    located,
    shelved,
)
from clusterrsa.engine.shards import bind, join
from clusterrsa.engine.zarrstore import read_output, write_empty_group, write_output
from clusterrsa.stage import Stream
from clusterrsa.text import file_name


def published_path(part: Part) -> str | None:
    publish = part.stage.publish
    return publish and publish.replace("{subject}", file_name(part.subject or ""))


class Store:
    """Finds, reads and writes parts. Workers get a copy, and never list the blocks themselves.

    Attributes
    ----------
    scratch
        This run's folder for unfinished files. The next run removes it, so a worker that has
        outlived its driver can commit nothing.
    pieces
        The pieces that each intermediate has, or will have before it is read.
    """

    def __init__(self, out: Path, scratch: Path) -> None:
        self.out, self.scratch = out, scratch
        for folder in (BLOCKS, RECEIPTS, SHELF):
            (out / folder).mkdir(exist_ok=True)
        self.scan()

    def scan(self) -> None:
        """Learn what has been committed."""
        self._whole: dict[str, str] = {}
        self.pieces: dict[str, list[range]] = defaultdict(list)
        names = [file.stem.split("-") for file in (self.out / BLOCKS).glob("[!.]*-*-*.block")]
        for key, start, stop in sorted((key, int(a), int(b)) for key, a, b in names):
            pieces = self.pieces[key]
            if not pieces or pieces[-1].stop <= start:
                pieces.append(range(start, stop))

    def gaps(self, part: Part) -> list[range]:
        """The stretches of a part that are still to be computed."""
        if path := published_path(part):
            if self._whole.get(path) != part.key:
                if not is_whole(self.out, path, part.key, refresh=True):
                    return [part.extent]
                self._whole[path] = part.key
            return []
        pieces = self.pieces[part.key]
        if not pieces:
            return [part.extent]
        starts = [0, *(piece.stop for piece in pieces)]
        stops = [*(piece.start for piece in pieces), part.extent.stop]
        return [gap for gap in map(range, starts, stops) if gap]

    def expect(self, shards: Collection[Shard]) -> None:
        """Count on the shards' results. `scan` takes that back."""
        for shard in shards:
            if path := published_path(shard.part):
                self._whole[path] = shard.part.key
            else:
                self.pieces[shard.part.key].append(shard.piece)
        for key in {shard.part.key for shard in shards}:
            self.pieces[key].sort(key=lambda piece: piece.start)

    def load(self, part: Part, wanted: range) -> xr.Dataset:
        if path := published_path(part):
            return read_output(self.out, path, with_chunks=True, small=self._small(part))
        pieces = self.pieces[part.key]
        return join(part.stage.span, pieces, lambda p: read_block(self._file(part, p)), wanted)

    def run(self, shard: Shard) -> None:
        """Compute a shard and commit it."""
        output = bind(shard, self.load)()
        if path := published_path(shard.part):
            self._publish(shard.part, path, output)
        else:
            self._keep(output, self._file(shard.part, shard.piece))

    def files(self, shard: Shard) -> list[Path]:
        """What exists once the shard is committed."""
        if path := published_path(shard.part):
            return [Receipt.file(self.out, path), located(self.out, path)]
        return [self._file(shard.part, shard.piece)]

    def discard(self, shard: Shard) -> None:
        """Take back what a shard has just committed."""
        path = published_path(shard.part)
        if path is None:
            self._file(shard.part, shard.piece).unlink()
        elif receipt := Receipt.of(self.out, path):
            # No part has this key, so the output is never used.
            replace(receipt, key="discarded").write(self.out)

    def on_shelf(self, part: Part) -> bool:
        return bool(part.stage.publish and shelved(self.out, part.key))

    def restore(self, part: Part) -> None:
        """Bring a part's output back from the shelf."""
        path, source = published_path(part), shelved(self.out, part.key)
        assert path and source
        self._commit(replace(source, path=path), self.out / source.path)
        Receipt.file(self.out, source.path).unlink()
        self._whole[path] = part.key

    def _file(self, part: Part, piece: range) -> Path:
        return self.out / BLOCKS / f"{part.key}-{piece.start}-{piece.stop}.block"

    def _keep(self, output: xr.Dataset | Stream, file: Path) -> None:
        draft = self.scratch / uuid4().hex
        write_block(draft, output)
        draft.replace(file)

    def _small(self, part: Part) -> xr.Dataset | None:
        """The copy of a published part's small variables, if it has one."""
        try:
            return read_block(self._file(part, part.extent))
        except DamagedError:
            return None

    def _publish(self, part: Part, path: str, output: xr.Dataset | Stream) -> None:
        draft = self.scratch / uuid4().hex
        draft.mkdir()
        receipt = Receipt(path, part.key, part.subject)
        small = write_output(draft, output, receipt)
        if part.subject is not None:
            # Many shards open a subject's output, and zarr spends a millisecond on each array.
            self._keep(small, self._file(part, part.extent))
        self._commit(receipt, draft)

    def _commit(self, receipt: Receipt, source: Path) -> None:
        place = located(self.out, receipt.path)
        place.parent.mkdir(parents=True, exist_ok=True)
        for group in enclosing_groups(self.out, receipt.path):
            draft = self.scratch / uuid4().hex
            write_empty_group(draft)
            shutil.move(draft / "zarr.json", group / "zarr.json")
        users_files = self._shelve(receipt.path)
        # The receipt goes first, so nothing is ever in place that the engine does not know of.
        receipt.write(self.out)
        # The trials may be linked to another disk, which a rename cannot reach.
        shutil.move(source, place)
        for file in users_files:
            if not (place / file.name).exists():
                shutil.move(file, place / file.name)

    def _shelve(self, path: str) -> list[Path]:
        """Move away what lies at a path. Gives the files that someone else had put in there."""
        place, receipt = located(self.out, path), Receipt.of(self.out, path)
        if not place.exists():
            return []
        key = receipt.key if receipt else "unknown"
        label = re.sub(r"[^A-Za-z0-9]+", "_", Path(path).stem)[:24]  # For people.
        shelf = f"{SHELF}/{key}-{uuid4().hex[:8]}-{label}"
        if receipt:
            replace(receipt, path=shelf).write(self.out)
        shutil.move(place, self.out / shelf)
        if not receipt or not (self.out / shelf).is_dir():
            return []
        # An array that someone added stays with the arrays whose dimensions it shares.
        return [
            entry
            for entry in (self.out / shelf).iterdir()
            if entry.name not in ("zarr.json", *receipt.nodes.values())
            and not (entry / "zarr.json").exists()
        ]
