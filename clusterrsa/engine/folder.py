"""Runs stages into a run folder, where whatever has been committed is never computed again."""

from __future__ import annotations

import errno
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from clusterrsa.engine import lock
from clusterrsa.engine.cleaning import unused_bytes, write_used
from clusterrsa.engine.fingerprint import Fingerprints, Inputs
from clusterrsa.engine.placement import Placement
from clusterrsa.engine.plan import Graph, Part, Shard, needed
from clusterrsa.engine.progress import Progress
from clusterrsa.engine.records import (
    BLOCKS,
    STATE,
    DamagedError,
    is_there,
    missing_outputs,
    read_json,
    read_promise,
    results_key,
    write_json,
    write_promise,
)
from clusterrsa.engine.schedule import execute
from clusterrsa.engine.site import Site
from clusterrsa.engine.store import Store, published_path
from clusterrsa.errors import InputError, RunError, byte_size
from clusterrsa.stage import Stage

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client

_DISK_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO}
# Planning reads each subject's events many times, so small Datasets are kept at hand.
_SMALL_BYTES, _AT_HAND_BYTES = 2e6, 1e7
_WORTH_CLEANING = 1e9  # Bytes.


class FolderRunner:
    """The `Runner` that `open_run` gives."""

    def __init__(self, store: Store, base: Path, placement: Placement, progress: Progress) -> None:
        self._store, self._placement, self._progress = store, placement, progress
        self._state = store.out / STATE
        self.inputs = Inputs(self._state / "inputs.json", base)
        self._fingerprints = Fingerprints(self.inputs)
        self._graph = Graph(self._fingerprints)
        self._asked: list[Part] = []
        self._outputs: dict[str, Part] = {}
        self._promised: list[Part] | None = None
        self._unfinished = False
        self._found = {key: len(pieces) for key, pieces in store.pieces.items()}
        self._at_hand: dict[str, xr.Dataset] = {}
        self._room = _AT_HAND_BYTES
        self._computed: set[str] = set()
        self._damaged: Counter[Path] = Counter()
        self._remembered = read_json(self._state / "remembered.json")

    @property
    def has_promised(self) -> bool:
        return self._promised is not None

    def compute(self, stages: Sequence[Stage], *, here: bool = False) -> None:
        targets = self._parts(stages)
        self._asked += targets
        self._compute(targets, here)

    def read(self, stage: Stage, subject: str | None = None) -> xr.Dataset:
        part = self._graph.part(stage, subject)
        if part.key in self._at_hand:
            return self._at_hand[part.key]
        self._compute([part], here=False)
        try:
            dataset = self._store.load(part, part.extent)
        except DamagedError as damage:
            self._discard(damage)
            return self.read(stage, subject)
        if dataset.nbytes < min(self._room, _SMALL_BYTES):
            self._at_hand[part.key] = dataset
            self._room -= dataset.nbytes
        return dataset

    def key(self, stage: Stage, subject: str) -> str:
        """The fingerprint of a subject's part."""
        return self._graph.part(stage, subject).key

    def has(self, stage: Stage) -> bool:
        """Whether all of a stage is stored."""
        return not any(self._store.gaps(part) for part in self._parts([stage]))

    def stand_in(self, subject: str, keys: Mapping[str, str], gone: Mapping[Path, str]) -> None:
        """Use a subject's stored parts as they are, because files that they came from are gone.

        `keys` has the parts' keys by the name of their stage, and `gone` those files' digests.
        """
        self.inputs.stand_in(gone)
        self._fingerprints.pinned |= {(name, subject): key for name, key in keys.items()}

    def promise(self, stages: Sequence[Stage]) -> None:
        """Say what the finished folder is to hold: all that is published up to these stages.

        Earlier results stay valid until something has to be computed.
        """
        self._promised = needed(self._parts(stages))
        self._outputs = {path: part for part in self._promised if (path := published_path(part))}
        self._cut(list(self._outputs.values()))  # Refuses what cannot fit, before the long work.
        if self._unfinished:
            self._write_promise(finished=False)

    def is_current(self, request: str) -> bool:
        """Whether the folder is whole, and was finished for this request from these inputs.

        That spares the planning, which for a large study takes seconds.
        """
        out, last = self._store.out, self.recall("finished")
        if not last or last["state"] != self._finished_state(request):
            return False
        _, finished = read_promise(out)
        if not finished or missing_outputs(out):
            return False
        _tell_shards(0, last["shards"])
        return True

    def finish(self, request: str = "") -> None:
        """Mark the folder complete."""
        self._store.scan()
        self._compute(list(self._outputs.values()), here=False)
        self._write_promise(finished=True)
        computed = self._progress.done.total()
        reused = sum(map(self._reused_shards, self._used()))
        state = self._finished_state(request)
        self.remember("finished", {"state": state, "shards": computed + reused})
        _tell_shards(computed, reused)
        unused = unused_bytes(self._store.out)
        if unused > _WORTH_CLEANING:
            self._progress.say(
                f"Earlier work takes {byte_size(unused)}, which `clusterrsa clean` frees."
            )

    def aside(self, stages: Sequence[Stage]) -> list[xr.Dataset] | None:
        """The datasets of stages that follow a finished run, from its workers. None is stored.

        Where this process is as quick, or new jobs would have to queue, there is no answer.
        """
        parts = self._parts(stages)
        shards = self._cut(parts)
        if not shards or not self._placement.has_workers_for(shards):
            return None
        self._run(shards, here=False)
        datasets = [self._store.load(part, part.extent).copy(deep=True) for part in parts]
        for shard in shards:
            self._store.discard(shard)
        return datasets

    def remember(self, key: str, value: Any) -> None:
        """Keep a JSON value for later runs."""
        if self._remembered.get(key) != value:
            self._remembered[key] = value
            write_json(self._state / "remembered.json", self._remembered)

    def recall(self, key: str) -> Any:
        return self._remembered.get(key)

    def input_hashes(self, stage: Stage) -> dict[str, str]:
        """The digest of each file that a stage depends on, by its path from the study."""
        files: dict[Path, str] = {}
        for part in needed(self._parts([stage])):
            files |= self._fingerprints.files[part.key]
        return dict(sorted((self.inputs.name(path), digest) for path, digest in files.items()))

    def _finished_state(self, request: str) -> list[str]:
        return [request, str(self._store.out), results_key(self._store.out), self.inputs.state()]

    def _parts(self, stages: Sequence[Stage]) -> list[Part]:
        parts = self._graph.parts(stages)
        self.inputs.save()
        return parts

    def _reused_shards(self, part: Part) -> int:
        if part.stage.publish:
            return int(part.key not in self._computed)
        return self._found.get(part.key, 0)

    def _used(self) -> list[Part]:
        return needed([*self._asked, *(self._promised or [])])

    def _write_promise(self, *, finished: bool) -> None:
        write_used(self._store.out, [part.key for part in self._used()])
        keys = {path: part.key for path, part in self._outputs.items()}
        write_promise(self._store.out, keys, finished=finished)
        self._unfinished = not finished

    def _is_stored(self, part: Part) -> bool:
        return not self._store.gaps(part) or self._store.on_shelf(part)

    def _restore(self, parts: Iterable[Part]) -> None:
        """Bring back those of the parts that are on the shelf."""
        for part in parts:
            if part.stage.publish and self._store.gaps(part) and self._store.on_shelf(part):
                if self.has_promised and not self._unfinished:
                    self._write_promise(finished=False)
                self._store.restore(part)

    def _cut(self, targets: Sequence[Part], *, here: bool = False) -> list[Shard]:
        """The shards that stand between the folder and the targets, if they can all be run."""
        parts = needed(targets, self._is_stored)
        if not parts:
            return []
        budget = self._placement.budget(here)
        return [
            s for part in parts for gap in self._store.gaps(part) for s in budget.cut(part, gap)
        ]

    def _compute(self, targets: Sequence[Part], here: bool) -> None:
        while shards := self._cut(targets, here=here):
            parts = list(dict.fromkeys(shard.part for shard in shards))
            self._check_inputs(parts)
            self._check_disk(parts)
            if self.has_promised:
                self._write_promise(finished=False)
            self._restore(upstream for part in parts for upstream in part.upstream())
            try:
                self._run(shards, here)
            except DamagedError as damage:
                self._discard(damage)
            except BaseException:
                self._store.scan()
                raise
        self._restore(targets)

    def _run(self, shards: list[Shard], here: bool) -> None:
        self._store.expect(shards)
        with self._progress.showing(shards), self._placement.workers(shards, here) as workers:
            for shard, _ in execute(shards, workers):
                for path in self._fingerprints.files[shard.part.key]:
                    if not self.inputs.is_unchanged(path):
                        self._store.discard(shard)
                        raise InputError(f"{path} changed during the run. Run the study again.")
                self._computed.add(shard.part.key)
                self._progress.advance(shard)

    def _discard(self, damage: DamagedError) -> None:
        self._damaged[damage.file] += 1
        if self._damaged[damage.file] > 2:
            raise RunError(f"{damage.file} is damaged each time it is written. Check the disk.")
        self._progress.say(f"{damage.file} is missing or damaged, and is computed again.")
        # A published output is judged by its receipt, and may be the only copy.
        if damage.file.parent == self._store.out / BLOCKS:
            damage.file.unlink(missing_ok=True)
        self._store.scan()

    def _check_inputs(self, parts: Sequence[Part]) -> None:
        files = self._fingerprints.files
        gone = {path: part for part in parts for path in files[part.key] if not is_there(path)}
        if gone:
            lines = [f"{path} is gone, and is needed for {part}." for path, part in gone.items()]
            remedy = "Put the files back, or restore the settings that the results were made with."
            raise InputError("\n".join([*lines[:20], remedy]))

    def _check_disk(self, parts: Sequence[Part]) -> None:
        out = self._store.out
        size, free = sum(part.disk for part in parts), shutil.disk_usage(out).free
        if size > free:
            raise RunError(
                f"The run needs about {byte_size(size)} in {out}, and {byte_size(free)} is free. "
                "Make room, as `clusterrsa clean` does, or choose another folder."
            )


def _tell_shards(computed: int, reused: int) -> None:
    print(f"Shards: {computed} computed, {reused} reused.", file=sys.stderr)


@contextmanager
def open_run(
    out: Path,
    *,
    base: Path,
    site: Site | None = None,
    workers: int | None = None,
    client: Client | None = None,
) -> Iterator[FolderRunner]:
    """Take a run folder, new or used, and give a runner that works in it.

    Parameters
    ----------
    base
        The study's folder. Input files are known by their paths from it.
    site, workers, client
        Where shards run. By default, on a local cluster that uses every core.
    """
    out, progress = out.absolute(), Progress()
    placement = Placement(site, workers, client, progress.say)
    created, runner = lock.claim(out), None
    with lock.stoppable(), _explained(out), lock.locked(out):
        try:
            with ExitStack() as stack:
                news = lambda: {"stages": progress.stages(), "note": progress.note}  # noqa: E731
                stack.enter_context(lock.heartbeat(out, news))
                stack.enter_context(_explained(out))
                store = Store(out, stack.enter_context(_scratch(out)))
                stack.callback(placement.close)
                placement.open(store)
                runner = FolderRunner(store, base, placement, progress)
                yield runner
        except Exception:
            if created and not (runner and runner.has_promised):
                shutil.rmtree(out / STATE, ignore_errors=True)
                with suppress(OSError):
                    created.rmdir()
            raise


@contextmanager
def _scratch(out: Path) -> Iterator[Path]:
    """A private folder for this run alone, in place of any that a killed run left."""
    parent = out / STATE / "scratch"
    shutil.rmtree(parent, ignore_errors=True)
    parent.mkdir(exist_ok=True)
    scratch = parent / uuid4().hex[:8]
    scratch.mkdir(mode=0o700)
    try:
        yield scratch
    finally:
        shutil.rmtree(parent, ignore_errors=True)


@contextmanager
def _explained(out: Path) -> Iterator[None]:
    resume = "Finished work is kept, and running the study again resumes it."
    try:
        yield
    except MemoryError as error:
        raise RunError(f"The memory ran out. Use fewer workers or more memory. {resume}") from error
    except OSError as error:
        if error.errno not in _DISK_ERRORS:
            raise
        raise RunError(f"{error.filename or out}: {error.strerror}. {resume}") from error
