"""Words for numbers and for the names of files."""

import math
from unicodedata import category


def share_text(share: float) -> str:
    """Rounded down, so that a near miss never reads as a cutoff or a target."""
    return f"{math.floor(100 * share + 1e-9) / 100:.2f}"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent_up(share: float) -> str:
    return f"{math.ceil(100 * share - 1e-9)}%"


def percent_range(low: float, high: float) -> str:
    """Rounded outward."""
    return f"{math.floor(100 * low + 1e-9)}% to {percent_up(high)}"


def printable(text: str) -> str:
    """Spells out control characters and bytes that are not UTF-8, which file names may hold."""
    if text.isprintable():
        return text
    # Unusual spaces stay: macOS puts one in the name of every screenshot.
    return "".join(c if c.isprintable() or category(c) == "Zs" else ascii(c)[1:-1] for c in text)


def bytes_text(count: int) -> str:
    for power, unit in ((12, "TB"), (9, "GB"), (6, "MB"), (3, "kB")):
        if (value := count / 10**power) >= 0.9995:
            return f"{value:.{int(value < 99.95)}f} {unit}"
    return f"{count} bytes"


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
