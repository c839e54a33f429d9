"""Numbers and lists as a paper prints them."""

import math
import re
from collections.abc import Iterable, Sequence

MISSING = "–"


def number(value: float, decimals: int = 3) -> str:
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
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def bounds(ends: Iterable[float], decimals: int = 3) -> str:
    low, high = ends
    return f"[{number(low, decimals)}, {number(high, decimals)}]" if low <= high else MISSING


def ms(seconds: float) -> str:
    """A time in milliseconds, without the unit."""
    return number(1000 * seconds, 0)


def span(start: float, stop: float) -> str:
    return f"{ms(start)} ms" if start == stop else f"{ms(start)} to {ms(stop)} ms"


def unbroken(text: str) -> str:
    """Text in which no line can end inside "r = 0.5" or "300 ms"."""
    return re.sub(r" (?=[=<] |(?:ms|Hz|µV)\b)|(?<= [=<]) ", "\N{NO-BREAK SPACE}", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(items: Sequence[object], most: int = 6, last: str = "and") -> str:
    """A list in a sentence, which counts what comes after the first few."""
    shown = [str(item) for item in items]
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def names(labels: Iterable[object], most: int = 4, last: str = "and") -> str:
    """Labels in quotes, since a word such as "and" or a model such as "length" reads as prose."""
    return joined([f"“{label}”" for label in labels], most, last)
