"""Models whose vectors stand in a file."""

import glob
from pathlib import Path

import xarray as xr
from pydantic import Field

from clusterrsa.embeddings import costs
from clusterrsa.embeddings.datasets import keyed_token_dataset, locate, token_words, word_dataset
from clusterrsa.embeddings.formats import file_format, read_vectors
from clusterrsa.embeddings.formats.arrays import read_npz
from clusterrsa.embeddings.formats.characters import from_characters
from clusterrsa.embeddings.source import ModelSource, Planned, Planning, lookup_keys
from clusterrsa.errors import InputError
from clusterrsa.settings import InputPath
from clusterrsa.stage import Stage
from clusterrsa.text import fold


class VectorFile(ModelSource):
    """Vectors read from a file."""

    path: InputPath = Field(
        description="word2vec, GloVe, fastText or CWE vectors, compressed or not; a table; or an "
        "`.npz` with `vectors` and either `word` or `token`."
    )
    column: str = Field("word", description="The column of words or trials to look vectors up by.")
    characters: InputPath | None = Field(
        None, description="CWE character vectors. A word that `path` lacks gets their mean."
    )
    trusted: bool = Field(
        False, description="Allow a file saved by gensim's `save`, which can run any code."
    )

    def plan(self, name: str, planning: Planning) -> list[Planned]:
        keys = lookup_keys(name, planning.lexicon, self.column)
        # gensim keeps large arrays beside its file, and they count as input too.
        beside = f"{glob.escape(self.path.name)}.*.np[yz]"
        parts = sorted(self.path.parent.glob(beside)) if self.trusted else []
        is_npz = self.path.suffix.lower() == ".npz"
        form = "arrays" if is_npz or self.trusted else "scanned"
        if {".csv", ".tsv", ".xlsx"} & {suffix.lower() for suffix in self.path.suffixes}:
            form = "table"
        stage = Stage(
            f"model {name}",
            _read_model,
            parameters={
                "name": name,
                "source": self,
                "keys": keys,
                "tokens": token_words(planning.lexicon.tokens) if is_npz else {},
                "parts": parts,
            },
            version=2,
            **costs.vector_file(sum(map(costs.file_size, [self.path, *parts])), len(keys), form),
        )
        return [Planned(stage, {"kind": "path", "output": "vectors", "network": self.path.name})]


def _read_model(
    name: str, source: VectorFile, keys: dict[str, str], tokens: dict[str, str], parts: list[Path]
) -> xr.Dataset:
    path, wanted = source.path, sorted(set(keys.values()))
    if path.suffix.lower() == ".npz":
        named, vectors = read_npz(path)
        if "token" in named:
            if source.column != "word" or source.characters:
                raise InputError(f"{path} is keyed by token; remove column and characters")
            _check_words(named, tokens, path)
            return keyed_token_dataset(name, tokens, named["token"], vectors, path)
        rows = locate(wanted, named["word"], path)
        found = {key: vectors[..., row, :] for key, row in rows.items()}
    elif file_format(path) == "pickle" and not source.trusted:
        raise InputError(
            f"{path} is a pickle, which can run any code when it is loaded. If you know where it "
            f"comes from, set trusted = true under [models.{name}]."
        )
    else:
        found = read_vectors(path, wanted)
    if source.characters:
        found |= from_characters(source.characters, [key for key in wanted if key not in found])
    return word_dataset(name, {w: found[key] for w, key in keys.items() if key in found}, path)


def _check_words(named: dict[str, list[str]], tokens: dict[str, str], path: Path) -> None:
    """Keys that count from 0 in one place and from 1 in the other show in the words."""
    for token, word in zip(named["token"], named.get("word", ()), strict=False):
        if fold(tokens.get(token, word)) != fold(word):
            raise InputError(
                f"{path}: token {token} is {word!r} there, but {tokens[token]!r} in the trials. "
                "Use the same keys in both."
            )
