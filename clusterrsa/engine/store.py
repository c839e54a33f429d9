"""The blocks in a run folder. A shard writes under a temporary name, and commits by renaming."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import xarray as xr

from clusterrsa.engine.blockfile import read_block, write_block
from clusterrsa.engine.plan import Part, Shard
from clusterrsa.engine.records import STATE, Receipt, enclosing_groups, is_whole, write_json
from clusterrsa.engine.shards import bind, join
from clusterrsa.engine.zarrread import read_output
from clusterrsa.engine.zarrwrite import GroupWriter, group_metadata
from clusterrsa.stage import Stream
from clusterrsa.text import file_name


def published_path(part: Part) -> str | None:
    publish = part.stage.publish
    return publish and publish.replace("{subject}", file_name(part.subject or ""))


class Store:
    """Finds, reads and writes parts. Workers get a copy, and never list a folder themselves.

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
        self._blocks = out / STATE / "blocks"
        self._blocks.mkdir(exist_ok=True)
        (out / STATE / "receipts").mkdir(exist_ok=True)
        self.scan()

    def scan(self) -> None:
        """Learn what has been committed."""
        self._whole: dict[str, str] = {}
        self.pieces: dict[str, list[range]] = defaultdict(list)
        for key, start, stop in sorted(self._committed()):
            pieces = self.pieces[key]
            if not pieces or pieces[-1].stop <= start:
                pieces.append(range(start, stop))

    def _committed(self) -> Iterator[tuple[str, int, int]]:
        for file in self._blocks.glob("[!.]*-*-*.block"):
            key, start, stop = file.stem.split("-")
            yield key, int(start), int(stop)

    def gaps(self, part: Part) -> list[range]:
        """The stretches of a part that are still to be computed."""
        if path := published_path(part):
            if self._whole.get(path) != part.key:
                if not is_whole(self.out, path, part.key, refresh=True):
                    return [part.extent]
                self._whole[path] = part.key
            return []
        if not (pieces := self.pieces[part.key]):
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
            return read_output(self.out, path, borrowed=True)
        pieces = self.pieces[part.key]
        return join(part.stage.span, pieces, lambda p: read_block(self._file(part, p)), wanted)

    def run(self, shard: Shard) -> None:
        """Compute a shard and commit it."""
        output = bind(shard, self.load)()
        draft = self.scratch / uuid4().hex
        if path := published_path(shard.part):
            self._publish(shard.part, path, output, draft)
        else:
            write_block(draft, output)
            draft.replace(self._file(shard.part, shard.piece))

    def files(self, shard: Shard) -> list[Path]:
        """What exists once the shard is committed."""
        if path := published_path(shard.part):
            return [Receipt.file(self.out, path), self.out / path]
        return [self._file(shard.part, shard.piece)]

    def discard(self, shard: Shard) -> None:
        if path := published_path(shard.part):
            self._remove(path)
        else:
            self._file(shard.part, shard.piece).unlink()

    def _file(self, part: Part, piece: range) -> Path:
        return self._blocks / f"{part.key}-{piece.start}-{piece.stop}.block"

    def _publish(self, part: Part, path: str, output: xr.Dataset | Stream, draft: Path) -> None:
        writer = GroupWriter(draft)
        writer.write(output)
        # The receipt goes first, so nothing is ever in place that the engine does not know of.
        Receipt(path, part.key, part.subject, writer.variables, writer.files).write(self.out)
        (self.out / path).parent.mkdir(parents=True, exist_ok=True)
        for group in enclosing_groups(self.out, path):
            write_json(metadata := self.scratch / uuid4().hex, group_metadata({}))
            metadata.replace(group / "zarr.json")
        self._remove(path)
        # The trials may be linked to another disk, which a rename cannot reach.
        shutil.move(draft, self.out / path)

    def _remove(self, path: str) -> None:
        """Take an output away in one step, since zarr reads half of one without complaint."""
        old = self.scratch / uuid4().hex
        with suppress(FileNotFoundError):
            shutil.move(self.out / path, old)
        shutil.rmtree(old, ignore_errors=True)

    def keep_only(self, parts: Collection[Part]) -> None:
        """Remove all else, except the outputs of subjects whom these parts do not know."""
        keys = {part.key for part in parts}
        for file in list(self._blocks.iterdir()):
            if file.name.partition("-")[0] not in keys:
                file.unlink()
        subjects = {None, *(part.subject for part in parts)}
        for receipt in list(Receipt.every(self.out)):
            inside = not Path(receipt.path).is_absolute() and ".." not in Path(receipt.path).parts
            if inside and receipt.key not in keys and receipt.subject in subjects:
                self._remove(receipt.path)
                Receipt.file(self.out, receipt.path).unlink(missing_ok=True)
