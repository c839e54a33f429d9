"""The items of a priming analysis: which pairs there are, and which trials show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from clusterrsa.analyses.conditions import described_events
from clusterrsa.analyses.materials import NOT_SELECTED, Materials
from clusterrsa.analyses.roles import PairChoice, kept_trials
from clusterrsa.errors import InputError, listing
from clusterrsa.text import alphabetical, match

Contrast = Literal["difference", "target"]
PAIR = ["prime", "word"]


@dataclass(frozen=True)
class Design:
    """The trials that count.

    Attributes
    ----------
    targets
        One row for each usable target trial: `subject`, `trial`, `prime`, `word` and other columns.
    primes
        The same for the trials that show a word as a prime.
    """

    contrast: Contrast
    targets: pd.DataFrame
    primes: pd.DataFrame
    notes: list[str]

    def items(self) -> pd.DataFrame:
        """The pairs, in an order that does not depend on capitals, trials or subjects."""
        pairs = self.targets[PAIR].drop_duplicates()
        return pairs.sort_values(PAIR[::-1], key=_alphabetical_rank, ignore_index=True)

    def trial_groups(self) -> dict[str, dict[str, pd.DataFrame]]:
        """Each subject's own rows, as stage parameters."""
        primes = dict(iter(self.primes.groupby("subject", sort=False)))
        groups = {}
        for subject, rows in self.targets.groupby("subject", sort=False):
            own = {"targets": rows[["trial", *PAIR]].reset_index(drop=True), "primes": None}
            if self.contrast == "difference":
                own["primes"] = primes[subject][["trial", "word"]].reset_index(drop=True)
            groups[str(subject)] = own
        return groups


def find_design(
    choice: PairChoice, contrast: Contrast | Literal["auto"], materials: Materials
) -> Design:
    """Match targets with their primes, and note all that is left out."""
    events = described_events(choice, materials, materials.subjects)
    events["trial"] = kept_trials(events, materials)
    notes = _filler_notes(events)
    shown = events[(events["role"] == "target") & ~events["filler"]]
    shown = shown[shown["skipped"] != NOT_SELECTED]
    primes = events[(events["role"] == "prime") & ~events["filler"]]
    unprimed = shown[shown["prime"] == ""]
    if len(unprimed):
        notes.append(
            f"{len(unprimed)} targets name no prime: {listing(unprimed['word'].unique())}."
        )
    shown = _respelled(shown[shown["prime"] != ""], materials.words.index)
    if not len(shown):
        raise InputError(_no_targets(choice))
    notes += _unseen_pairs(events, choice, materials)
    contrast = _settle_contrast(contrast, shown["word"], primes["word"], notes)
    targets, primes = shown[shown["trial"] >= 0], primes[primes["trial"] >= 0]
    if contrast == "difference":
        targets = targets[_among(targets, primes, ["subject", "word"])]
    notes += _loss_notes(shown[~_among(shown, primes, ["word"])], shown, targets, contrast)
    return Design(contrast, targets, primes, notes)


def pair_names(pairs: pd.DataFrame) -> str:
    """Pairs as a message lists them."""
    return listing((pairs["prime"] + " → " + pairs["word"]).unique())


def _alphabetical_rank(words: pd.Series) -> pd.Series:
    return pd.Series(pd.Index(alphabetical(words.unique())).get_indexer(words))


def _respelled(targets: pd.DataFrame, words: Sequence[str]) -> pd.DataFrame:
    """Primes from a pair table take the spelling under which the models know them."""
    given = targets["prime"].unique()
    known = {
        prime: words[at] if at >= 0 else prime
        for prime, at in zip(given, match(given, words), strict=True)
    }
    return targets.assign(prime=targets["prime"].map(known))


def _among(rows: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> np.ndarray:
    return pd.MultiIndex.from_frame(rows[keys]).isin(pd.MultiIndex.from_frame(others[keys]))


def _settle_contrast(
    contrast: Contrast | Literal["auto"], targets: pd.Series, primes: pd.Series, notes: list[str]
) -> Contrast:
    both_roles = targets.drop_duplicates().isin(primes)
    if contrast == "difference" and not both_roles.any():
        raise InputError(
            "no target word is also shown as a prime, so there is nothing to subtract. "
            'Set contrast = "target".'
        )
    if contrast != "auto":
        return contrast
    if both_roles.mean() > 0.5:
        return "difference"
    notes.append(
        f"{both_roles.sum()} of {len(both_roles)} target words are also shown as primes, so the "
        'effect is the response to the target alone (contrast = "target").'
    )
    return "target"


def _filler_notes(events: pd.DataFrame) -> list[str]:
    notes = []
    fillers = events["filler"].sum()
    if fillers:
        notes.append(f"{fillers} of {len(events)} events belong to fillers, and are left out.")
    odd = events.loc[~events["filler"] & ~events["role"].isin(["prime", "target"]), "role"]
    if len(odd):
        notes.append(f"{len(odd)} events with the role {listing(odd.unique())} are left out.")
    return notes


def _unseen_pairs(events: pd.DataFrame, choice: PairChoice, materials: Materials) -> list[str]:
    """A listed pair that no event shows is likely misspelt. It is an error unless dropped."""
    if choice.pairs is None:
        return []
    everyone = list(materials.surveys.subjects or ())
    if len(everyone) > len(materials.subjects):
        # Subjects may see different lists, and a pair that only others saw is spelled rightly.
        events = described_events(choice, materials, everyone)
    targets = events[events["role"] == "target"]
    seen = choice.pair_rows(targets["prime"], targets["word"])
    unseen = ~np.isin(np.arange(len(choice.pair_table)), seen)
    missing = choice.critical_pairs(unseen).rename(columns={"target": "word"})
    if not len(missing):
        return []
    problem = f"{len(missing)} listed pairs are in no trial: {pair_names(missing)}."
    if not materials.drop_missing:
        remedy = 'Check their spelling, remove them, or set missing = "drop" under [words].'
        raise InputError(f"{choice.pairs}: {problem} {remedy}")
    return [problem]


def _loss_notes(
    never_primes: pd.DataFrame, shown: pd.DataFrame, kept: pd.DataFrame, contrast: Contrast
) -> list[str]:
    notes = []
    words = never_primes["word"].unique()
    if contrast == "difference" and len(words):
        notes.append(
            f"{len(words)} targets have no kept presentation as a prime, and are left out: "
            f"{listing(words)}."
        )
    lost = len(shown) - len(kept)
    if lost:
        notes.append(f"{lost} of {len(shown)} target trials lack an epoch that the effect needs.")
    again = kept[kept.duplicated(["subject", *PAIR])]
    if len(again):
        notes.append(f"Pairs that are repeated within a subject are averaged: {pair_names(again)}.")
    absent = sorted(set(shown["subject"]) - set(kept["subject"]))
    if absent:
        notes.append(f"These subjects have no usable pair: {listing(absent)}.")
    return notes


def _no_targets(choice: PairChoice) -> str:
    if choice.pairs is not None:
        return (
            f"no trial shows a pair that {choice.pairs} lists, fillers aside. Check its words "
            "against the trials' `word`, `role` and `prime`."
        )
    return (
        "no trial, fillers aside, is a target with a prime. Targets need a `prime` column (name "
        'yours under [eeg] with columns = { prime = "..." }) and, if there is a `role` column, the '
        'role "target". Or list the pairs in a table, with pairs = "pairs.csv".'
    )
