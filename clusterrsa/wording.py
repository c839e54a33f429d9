"""Numbers and lists as a paper prints them."""

import math
import re
from collections.abc import Iterable, Sequence

MISSING = "–"
_MOST_DECIMALS = 12
_TIGHT_SPACE = re.compile(r" (?=[=<≤] |(?:ms|Hz|µV|CI)\b|[−\d.,]+\])|(?<= [=<≤]) ")


def number(value: float, decimals: int = 3) -> str:
    """A number with a true minus sign, or a dash if there is none."""
    if not math.isfinite(value):
        return MISSING
    return f"{value:z,.{decimals}f}".replace("-", "−")


def p_value(p: float) -> str:
    """A p-value for a table. Rounding never carries it up across a usual level."""
    if not math.isfinite(p):
        return MISSING
    if p < 0.001:
        return "< 0.001"
    if any(p < level <= round(p, 3) for level in (0.01, 0.05, 0.1)):
        return f"{math.floor(p * 1e4) / 1e4:.4f}"
    return f"{p:.3f}"


def p_is(p: float) -> str:
    """A p-value for a sentence."""
    if not math.isfinite(p):
        return "p undefined"
    if p < 0.001:
        return "p < 0.001"
    return f"p = {p_value(p)}"


def bounds(ends: Iterable[float], decimals: int = 3) -> str:
    """An interval. An end that would round to zero gets the digits that show its sign."""
    low, high = ends
    if not low <= high:
        return MISSING
    return f"[{bound(low, decimals)}, {bound(high, decimals)}]"


def bound(value: float, decimals: int) -> str:
    """One end of an interval."""
    while value != 0 and round(value, decimals) == 0 and 0 < decimals < _MOST_DECIMALS:
        decimals += 1
    return number(value, decimals)


def ms(seconds: float) -> str:
    """A time in whole milliseconds, without the unit."""
    return number(1000 * seconds, 0)


def duration(seconds: float) -> str:
    """A length of time to a tenth of a millisecond, such as "23.4 ms"."""
    return f"{round(1000 * seconds, 1):g} ms"


def span(start: float, stop: float) -> str:
    """A stretch of time, such as "300 to 500 ms"."""
    if start == stop:
        return f"{ms(start)} ms"
    return f"{ms(start)} to {ms(stop)} ms"


def unbroken(text: str) -> str:
    """Text in which no line can end inside "r = 0.5", "300 ms" or an interval."""
    return _TIGHT_SPACE.sub("\N{NO-BREAK SPACE}", text)


def counted(count: int, noun: str) -> str:
    """A count and its noun, such as "1 word" or "1,000 words"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def joined(items: Sequence[object], most: int = 6, last: str = "and") -> str:
    """A list in a sentence, which counts what comes after the first few."""
    shown = [str(item) for item in items]
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}"


def names(labels: Iterable[object], most: int = 4, last: str = "and") -> str:
    """Labels in quotes, since a word such as "and" or a model such as "length" reads as prose."""
    return joined([f"“{label}”" for label in labels], most, last)
