"""Reading a few words from large vector files, and ELMo against the speed of BLAS."""

import math
import struct
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, isolated, timed
from clusterrsa.embeddings import parse_model
from clusterrsa.embeddings.contextual.bilm import weight_shapes
from clusterrsa.embeddings.source import Planning
from clusterrsa.engine.direct import DirectRunner
from clusterrsa.errors import byte_size
from clusterrsa.labelled.lexicon import Lexicon
from clusterrsa.simulate.elmo import FULL_SIZE, write_elmo

SIZE = 300


def run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [
            text_scan(Path(folder, "words.vec"), 20_000 if quick else 800_000),
            fasttext_lookup(Path(folder, "words.bin"), 20_000 if quick else 1_000_000),
            elmo(Path(folder), 1000 if quick else 15_000),
        ]


def model_vectors(lexicon: Lexicon, **table: str) -> np.ndarray:
    source = parse_model(table, key="model", folder=Path())
    stage = source.plan("model", Planning(lexicon))[0].stage
    runner = DirectRunner(workers=1)
    runner.compute([stage])
    return runner.read(stage)["vector"].values[0]


def read_words(path: Path, words: list[str]) -> tuple[float, np.ndarray]:
    lexicon = Lexicon(pd.DataFrame(index=words), pd.DataFrame())
    return timed(lambda: model_vectors(lexicon, path=str(path)), repeats=2)


def gensim_words(path: Path, words: list[str]) -> tuple[float, np.ndarray]:
    from gensim.models import KeyedVectors
    from gensim.models.fasttext import load_facebook_vectors

    load = load_facebook_vectors if path.suffix == ".bin" else KeyedVectors.load_word2vec_format
    return timed(lambda: load(str(path))[words])


def compare_readers(work: str, path: Path, words: list[str], target: float | None) -> Row:
    peak, (seconds, ours) = isolated(read_words, path, sorted(words))
    peer_peak, (peer_seconds, theirs) = isolated(gensim_words, path, sorted(words))
    work = f"{len(words)} words from {byte_size(path.stat().st_size)} of {work}"
    path.unlink()
    note = f"peak memory {byte_size(peak)}, against {byte_size(peer_peak)}"
    agrees = np.allclose(ours, theirs, atol=1e-6)
    return Row(work, "gensim", peer_seconds, seconds, target, agrees, note)


def write_text(path: Path, count: int) -> None:
    numbers = np.random.default_rng(0).normal(0, 0.4, (997, SIZE))
    bodies = [" ".join(f"{number:.5f}" for number in row) for row in numbers]
    with path.open("w") as file:
        file.write(f"{count} {SIZE}\n")
        file.writelines(f"word{n} {bodies[n % len(bodies)]}\n" for n in range(count))


def text_scan(path: Path, count: int) -> Row:
    write_text(path, count)
    return compare_readers("text", path, [f"word{n}" for n in range(0, count, count // 100)], 30)


def write_fasttext(path: Path, count: int) -> None:
    """A model of `count` words and as many subword rows."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        options = SIZE, 5, 5, 5, 5, 1, 2, 2, count, 3, 6, 100, 1e-4
        file.write(struct.pack("<14id3i2q", 793712314, 12, *options, count, count, 0, count, -1))
        file.writelines(b"word%d\0" % n + struct.pack("<qb", 5, 0) for n in range(count))
        file.write(struct.pack("<?2q", False, 2 * count, SIZE))
        for _ in range(20):
            rng.random((count // 10, SIZE), np.float32).tofile(file)
        file.write(struct.pack("<?2q", False, 0, SIZE))


def fasttext_lookup(path: Path, count: int) -> Row:
    write_fasttext(path, count)
    words = [f"word{n}" for n in range(0, 2 * count, count // 50)]
    return compare_readers("fastText .bin", path, words, None)


def elmo(folder: Path, count: int) -> Row:
    """The peer does only the LSTMs' multiplications, at the best rate of BLAS."""
    write_elmo(folder, FULL_SIZE)
    rng = np.random.default_rng(0)
    lengths = np.ceil(rng.gamma(2.5, 6, count)).astype(int)
    sentences = np.repeat(np.arange(count), lengths)[:count]
    words = [f"w{rank}" for rank in rng.zipf(1.3, count) % 2500]
    tokens = pd.DataFrame({"token": range(count), "word": words, "sentence": sentences})
    lexicon = Lexicon(pd.DataFrame(index=sorted(set(words))), tokens)
    seconds, vectors = timed(lambda: model_vectors(lexicon, elmo=str(folder)))

    shapes = weight_shapes(FULL_SIZE)
    products = sum(math.prod(shape) for name, shape in shapes.items() if "LSTMCell/W" in name)
    rows = count + 2 * len(set(sentences))
    square = rng.random((2048, 2048), np.float32)
    limit = timed(lambda: square @ square, repeats=5)[0] / len(square) ** 3 * products * rows
    work, note = f"Full-sized ELMo on {count:,} tokens", f"{limit / seconds:.0%} of the BLAS limit"
    return Row(work, "BLAS alone", limit, seconds, None, bool(np.isfinite(vectors).all()), note)
