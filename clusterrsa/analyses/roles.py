"""Which events of a priming study are primes, targets and fillers."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import Field

from clusterrsa.analyses.base import Value, find_column, holds
from clusterrsa.analyses.materials import Materials
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.settings import InputPath, OneOrMore, Settings
from clusterrsa.tables import read_table
from clusterrsa.text import fold, match

_USUAL_FILLERS: dict[str, tuple[Value, ...]] = {
    "wordness": (False, "no", "nonword"),
    "filler": (True, "yes"),
    "condition": ("filler",),
}


class PairChoice(Settings):
    """Where the prime-target pairs are listed, and how fillers are told."""

    pairs: InputPath | None = Field(
        None,
        description="A table with prime and target (or prime_word and target_word), and any other "
        "columns. Pairs that it lacks are fillers. Default: the trials' own `prime` column.",
    )
    fillers: dict[str, OneOrMore[Value]] | None = Field(
        None,
        description="Values of trial or pair columns that mark a filler; `{}` marks none. Default: "
        '`{ wordness = false, filler = true, condition = "filler" }`, where such columns exist.',
    )

    @cached_property
    def pair_table(self) -> pd.DataFrame:
        """The table's rows, indexed by their folded prime and target. Empty without a table."""
        if self.pairs is None:
            return pd.DataFrame({"prime": [], "target": []}, _keys([], []))
        names = ["prime", "target"]
        try:
            table = read_table(self.pairs, required=names, text=names)
        except InputError as error:
            aliases = {name: f"{name}_word" for name in names}
            try:
                table = read_table(self.pairs, required=names, text=names, aliases=aliases)
            except InputError as other:
                if "no column is named" in str(other):
                    raise error from None
                raise other from None
        keys = _keys(table["prime"], table["target"])
        blank = table.index[(table[names] == "").any(axis=1)]
        if len(blank):
            raise InputError(f"{self.pairs}, line {blank[0]}: a word of the pair is missing.")
        twice = keys.duplicated(keep=False) & ~self._marked(table)
        if twice.any():
            pair = keys[twice][0]
            lines = " and ".join(map(str, table.index[keys.isin([pair])]))
            raise InputError(
                f"{self.pairs}, lines {lines}: the pair {listing(pair)} is repeated. List it once."
            )
        return table.set_axis(keys)[~keys.duplicated()]

    def critical_pairs(self, among: np.ndarray | bool = True) -> pd.DataFrame:
        """The rows of `pair_table` that are no fillers."""
        return self.pair_table[~self._marked(self.pair_table) & among]

    def pair_rows(self, primes: pd.Series, targets: pd.Series) -> np.ndarray:
        """The row of `pair_table` that lists each pair, or -1."""
        return self.pair_table.index.get_indexer(_keys(primes, targets))

    def all_events(self, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        """All subjects' events, with `subject`, `event`, `role`, `prime` and `filler` filled in.

        Targets get the other columns of their pair. Text that is unknown is "".
        """
        self._check_fillers(list(tables.values()))
        own = []
        for subject, table in tables.items():
            # A button press or a comment may lie between a prime and its target.
            words = table.assign(subject=subject, event=np.arange(len(table)))[table["word"] != ""]
            own.append(words.assign(**self._roles(words.reset_index(drop=True))))
        events = pd.concat(own, ignore_index=True)
        if "duration" in events and events["duration"].isna().all():
            events = events.drop(columns="duration")  # The table of pairs may give it.
        if self.pairs is None:
            return events
        listed = self.pair_table.drop(columns=["target", *events], errors="ignore")
        rows = self.pair_rows(events["prime"], events["word"])
        return events.join(listed.reset_index(drop=True).reindex(rows).set_axis(events.index))

    def _roles(self, events: pd.DataFrame) -> dict[str, np.ndarray]:
        words = events["word"].to_numpy(object)
        primes = _text(events, "prime")
        roles = _text(events, "role") if "role" in events else self._implied_roles(words, primes)
        targets, filler = roles == "target", self._marked(events) | (roles == "filler")
        if self.pairs is not None:
            primes = np.where(targets & (primes == ""), self._implied_primes(words, roles), primes)
            rows = self.pair_rows(pd.Series(primes), events["word"])
            filler |= targets & np.append(self._marked(self.pair_table), True)[rows]
        # A critical word may also open a filler trial.
        opens = (roles[:-1] == "prime") & ((primes[1:] == words[:-1]) | (primes[1:] == ""))
        filler[:-1] |= opens & (targets & filler)[1:]
        return {"role": roles, "prime": primes, "filler": filler}

    def _check_fillers(self, events: list[pd.DataFrame]) -> None:
        """Refuse a value of `fillers` that marks nothing, as a misspelt one would."""
        for name, values in (self.fillers or {}).items():
            find_column(pd.concat([t[:0] for t in [*events, self.pair_table]]), name, "fillers")
            found = [_column(table, name) for table in [*events, self.pair_table]]
            cells = pd.concat([column for column in found if column is not None]).drop_duplicates()
            for value in values:
                if not holds(cells, [value]).any():
                    hint = suggestion(value, cells.dropna())
                    raise InputError(f"fillers.{name}: nothing has the value {value!r}. {hint}")

    def _marked(self, table: pd.DataFrame) -> np.ndarray:
        marked = np.zeros(len(table), bool)
        for name, values in (_USUAL_FILLERS if self.fillers is None else self.fillers).items():
            if (column := _column(table, name)) is not None:
                marked |= holds(column, values)
        return marked

    def _implied_roles(self, words: np.ndarray, primes: np.ndarray) -> np.ndarray:
        if (primes != "").any():
            return np.where(primes != "", "target", "prime").astype(object)
        if self.pairs is None:
            return np.full(len(words), "", object)
        folded = pd.Index([fold(word) for word in words], object)
        first, second = (folded.isin(self.pair_table.index.get_level_values(k)) for k in (0, 1))
        if (first & second).any():
            raise InputError(
                f"words such as {words[first & second][0]!r} are both primes and targets in "
                f"{self.pairs}, so the trials need a `role` column that says which."
            )
        return np.select([first, second], ["prime", "target"], "").astype(object)

    def _implied_primes(self, words: np.ndarray, roles: np.ndarray) -> np.ndarray:
        """The prime just before each event, or else the table's where there can be no doubt."""
        table = self.pair_table
        only = table["prime"].droplevel(0)
        only = only[~only.index.duplicated(keep=False)]
        folded = pd.Series([fold(word) for word in words]).where(roles == "target")
        listed = folded.map(only).where(~folded.duplicated(keep=False)).fillna("").to_numpy(object)
        before = np.append("", np.where(roles == "prime", words, "")[:-1])
        return np.where(before != "", before, listed)


def kept_trials(events: pd.DataFrame, materials: Materials) -> np.ndarray:
    """For each row of `all_events`, its position among its subject's kept trials, or -1."""
    return np.concatenate(
        [
            pd.Index(materials.trial_table(str(subject))["event"]).get_indexer(own)
            for subject, own in events.groupby("subject", sort=False)["event"]
        ]
    )


def _keys(primes: pd.Series | list, targets: pd.Series | list) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([list(map(fold, words)) for words in (primes, targets)])


def _column(table: pd.DataFrame, name: str) -> pd.Series | None:
    (position,) = match([name], table.columns)
    return table.iloc[:, position] if position >= 0 else None


def _text(table: pd.DataFrame, name: str) -> np.ndarray:
    return table[name].to_numpy(object) if name in table else np.full(len(table), "", object)
