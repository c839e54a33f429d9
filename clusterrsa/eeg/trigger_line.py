"""The codes on a trigger channel, whether they come as pulses or are held until the next."""

import re
from typing import NamedTuple

import numpy as np

from clusterrsa.eeg.labels import FEWEST_WORDS
from clusterrsa.eeg.source import Continuous
from clusterrsa.errors import InputError, listing, suggestion
from clusterrsa.text import fold, match

SETTLING = "trigger lines were settling"
AT_START = "on the trigger line before the recording began"

TRIGGER_NAME = re.compile(r"status|trig(ger)?s?|sti ?\d+", re.IGNORECASE)
# These hold the sum of a system's single lines, which have channels of their own.
_SUMS = ("STI101", "STI 014")
_LONGEST_SETTLING = 0.004
# Seconds. A code that comes again so soon has only been interrupted.
_SHORTEST_REPEAT = 0.02
# The share of its changes that another input makes while the words' bits stay as they are.
_INDEPENDENT = 0.75
_MOST_CHANGES_PER_SECOND = 100


class NoCodes(InputError):
    """No one channel holds trigger codes."""


class Changes(NamedTuple):
    """Each change to a code: seconds, the code, and why it marks nothing, or ""."""

    onsets: np.ndarray
    values: np.ndarray
    reasons: np.ndarray


def read_changes(
    source: Continuous, wanted: np.ndarray, mask: int | None, channel: str | None
) -> Changes:
    """The changes on a recording's trigger channel. `wanted` are the codes of words, if known."""
    found = {}
    for at in _candidates(source, channel):
        name = source.channels.names[at]
        values, rate = source.read_line(at)
        origin = f"the trigger channel {name!r} of {source.name}"
        line = _as_bits(values, name, origin)
        changes = decode(line, rate, wanted, mask, origin)
        if len(changes.onsets):
            found[name] = changes
    if len(found) > 1:
        useful = {name: each for name, each in found.items() if np.isin(each.values, wanted).any()}
        if len(useful) != 1:
            raise NoCodes(
                f"{source.name} has the trigger channels {listing(found)}. Name the words' own "
                "with channel under [events]."
            )
        found = useful
    return next(iter(found.values()), Changes(np.empty(0), np.empty(0, int), np.empty(0, object)))


def decode(
    line: np.ndarray, rate: float, wanted: np.ndarray, mask: int | None, origin: str
) -> Changes:
    """Every change of a line of integers to a value other than zero.

    Examples
    --------
    >>> line = np.array([0, 1, 3, 3, 0, 5, 5, 2, 2])
    >>> changes = decode(line, 100, np.array([2, 3, 5]), None, "the line")
    >>> changes.values[changes.reasons == ""].tolist()
    [3, 5, 2]
    """
    # An input with nothing plugged in is high throughout.
    stuck = np.bitwise_and.reduce(line) & ~np.bitwise_or.reduce(wanted)
    line = line & (~stuck if mask is None else mask)
    starts = np.append(0, np.flatnonzero(np.diff(line)) + 1)
    if len(starts) > _MOST_CHANGES_PER_SECOND * max(1, len(line) / rate):
        raise NoCodes(
            f"{origin} changes {len(starts):,} times, too often for triggers. Keep the words' bits "
            "with mask under [events], or name another channel."
        )
    changes = _changes(line, rate, wanted)
    if mask is not None or not len(wanted):
        return changes
    values = line[starts]
    inputs = _other_inputs(values, wanted)
    if inputs and _words(changes, wanted) != _words(_changes(line & ~inputs, rate, wanted), wanted):
        raise _needs_a_mask(values, wanted, inputs, int(stuck), origin)
    return changes


def _changes(line: np.ndarray, rate: float, wanted: np.ndarray) -> Changes:
    starts = np.append(0, np.flatnonzero(np.diff(line)) + 1)
    values, lengths = line[starts], np.diff(starts, append=len(line))
    settling = _settling(values, lengths, rate)
    is_word = np.isin(values, wanted)
    if settling[is_word].all() and len(set(values[is_word])) >= FEWEST_WORDS:
        settling &= ~is_word  # Each word's code is brief, and another follows it at once.
    # A code begins when its first line moves.
    begins = np.append(True, ~settling[:-1])
    first = np.maximum.accumulate(np.where(begins, starts, 0))
    again = np.zeros(len(values), bool)
    again[2:] = (values[2:] == values[:-2]) & (starts[2:] - starts[:-2] <= _SHORTEST_REPEAT * rate)
    again[2:] &= ~settling[:-2]
    reasons = np.where(settling | again, SETTLING, "").astype(object)
    reasons[0] = AT_START
    on = values != 0
    return Changes(np.where(settling, starts, first)[on] / rate, values[on], reasons[on])


def _words(changes: Changes, wanted: np.ndarray) -> list[tuple[float, int]]:
    rows = np.isin(changes.values, wanted) & (changes.reasons == "")
    return list(zip(changes.onsets[rows].tolist(), changes.values[rows].tolist(), strict=True))


def _candidates(source: Continuous, channel: str | None) -> list[int]:
    names = source.channels.names
    if channel:
        if match([channel], names) == [-1]:
            hint = suggestion(channel, names)
            raise InputError(f"events.channel: {source.name} has no channel {channel!r}. {hint}")
        return match([channel], names)
    sums = [at for at in match(_SUMS, names) if at >= 0]
    typed = [at for at, kind in enumerate(source.channels.kinds) if kind == "stim"]
    named = [at for at, name in enumerate(names) if TRIGGER_NAME.fullmatch(name)]
    # EGI's files have a channel for each kind of marker, beside the markers themselves.
    markers = set(source.codes)
    return [at for at in sums[:1] or typed or named if names[at] not in markers]


def _as_bits(values: np.ndarray, name: str, origin: str) -> np.ndarray:
    values = np.nan_to_num(values)
    line = np.rint(values).astype(np.int64)
    if np.abs(values - line).max() > 0.05:
        raise NoCodes(
            f"{origin} holds fractions, as it would after filtering or resampling. Start from "
            "the original recording, or give the onsets in a table."
        )
    # BioSemi keeps the amplifier's state above the sixteenth bit, and Neuromag's is a sign.
    if fold(name) == "status" or line.min() < 0:
        return line & 0xFFFF
    return line


def _settling(values: np.ndarray, lengths: np.ndarray, rate: float) -> np.ndarray:
    """Which levels are only a step on the way from the one before to the one after."""
    before, after = np.roll(values, 1), np.roll(values, -1)
    # Each line has either its old state or its new one.
    halfway = (values & ~(before | after) == 0) & (before & after & ~values == 0)
    code_before = np.where(before != 0, np.roll(lengths, 1), 0)
    code_after = np.where(after != 0, np.roll(lengths, -1), 0)
    nearby = np.max([np.roll(lengths * (values != 0), step) for step in (-2, -1, 1, 2)], axis=0)
    brief = (lengths <= _LONGEST_SETTLING * rate) & (2 * lengths <= nearby)
    # Lines may also bounce, and then show any value.
    bounces = (lengths == 1) & (np.maximum(code_before, code_after) > 1) & (before != after)
    bounces &= (code_after > 1) | (values & before != 0)
    settling = (halfway & (brief | (lengths == 1))) | bounces
    settling[[0, -1]] = False
    return settling & (values != 0)


def _word_bits(wanted: np.ndarray) -> int:
    """All the bits from the lowest to the highest that a word's code has."""
    used = int(np.bitwise_or.reduce(wanted))
    return (1 << used.bit_length()) - (used & -used)


def _needs_a_mask(
    values: np.ndarray, wanted: np.ndarray, inputs: int, stuck: int, origin: str
) -> InputError:
    """The error for a line on which something else, such as a button, hides or repeats a word."""
    word_bits = _word_bits(wanted)
    value = values[(values & inputs != 0) & np.isin(values & word_bits, wanted)][0]
    every_bit = (1 << max(int(values.max()), word_bits).bit_length()) - 1
    return InputError(
        f"{origin} has another input beside the words' codes: {value} looks like the code "
        f"{value & word_bits} with {value & ~word_bits} added. Set mask = "
        f"{every_bit & ~inputs & ~stuck} under [events] to ignore it, or mask = "
        f"{every_bit & ~stuck} if these are codes of their own."
    )


def _other_inputs(values: np.ndarray, wanted: np.ndarray) -> int:
    """The bits that come and go by themselves, if any is on together with a word's code."""
    word_bits = _word_bits(wanted)
    words, others = values & word_bits, values & ~word_bits
    with_a_word = np.isin(words, wanted) & (others != 0)
    # A word's pulse on top of something that is on both before and after it.
    on_top = with_a_word & (np.roll(values, 1) == others) & (np.roll(values, -1) == others)
    found = int(np.bitwise_or.reduce(others[on_top]))
    next_to_a_code = np.append(False, values[:-1] != 0) | np.append(values[1:] != 0, False)
    overlapping = int(np.bitwise_or.reduce(others[with_a_word & next_to_a_code]))
    word_stays, switched = np.diff(words) == 0, others[1:] ^ others[:-1]
    for bit in (1 << place for place in range(overlapping.bit_length())):
        switches = switched & bit != 0
        # A bit of a code switches together with the others. Another input keeps its own time.
        if overlapping & bit and switches.any() and word_stays[switches].mean() >= _INDEPENDENT:
            found |= bit
    # A word's code that takes the place of another code shows that one sender sets both.
    before, after = np.roll(values, 1), np.roll(values, -1)
    replaces = np.isin(values, wanted) & (before == after) & (before & word_bits == 0)
    return found & ~int(np.bitwise_or.reduce(before[replaces]))
