"""Words for numbers and for the names of files."""

import math
from unicodedata import category


def share_text(share: float) -> str:
    """A share as "0.94". It is rounded down, so that a near miss never reads as a target."""
    return f"{math.floor(100 * share + 1e-9) / 100:.2f}"


def count_of(count: int, noun: str) -> str:
    """A count with its noun, as "1 file" or "1,200 files"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def odds_down(share: float) -> str:
    """A share as "19 in 20", in the smallest round numbers that hold it. It is rounded down."""
    exact = (total for total in (10, 20, 100) if abs(share * total - round(share * total)) < 1e-9)
    total = next(exact, 1000 if share > 0.99 else 100)
    return f"{math.floor(share * total + 1e-9):,} in {total:,}"


def rough_count(estimate: float) -> int:
    """An estimated count, to the two digits that it can carry."""
    whole = round(estimate)
    return round(whole, min(2 - len(str(whole)), 0))


def percent_up(share: float) -> str:
    """A share as a whole percentage, rounded up."""
    return f"{math.ceil(100 * share - 1e-9)}%"


def percent_down(share: float) -> str:
    """A lower bound as "93.8%" or "95%". It is rounded down."""
    return f"{math.floor(1000 * share + 1e-6) / 10:g}%"


def percent_range(low: float, high: float) -> str:
    """An interval as "90% to 97%", rounded outward. It is one figure if the two are alike."""
    ends = f"{math.floor(100 * low + 1e-9)}%", percent_up(high)
    return " to ".join(dict.fromkeys(ends))


def printable(text: str) -> str:
    """Spells out control characters and bytes that are not UTF-8, which file names may hold."""
    if text.isprintable():
        return text
    # Unusual spaces stay: macOS puts one in the name of every screenshot.
    return "".join(
        char if char.isprintable() or category(char) == "Zs" else ascii(char)[1:-1] for char in text
    )


def bytes_text(count: int) -> str:
    """A size as "4.2 MB" or "310 kB"."""
    for power, unit in ((12, "TB"), (9, "GB"), (6, "MB"), (3, "kB")):
        value = count / 10**power
        if value >= 0.9995:  # the smaller unit would be rounded up to 1000
            decimals = 1 if value < 99.95 else 0
            return f"{value:.{decimals}f} {unit}"
    return f"{count} bytes"


def clock(seconds: float) -> str:
    """A time as "1:05.3"."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
