"""The figures that the explorer and the report show as tiles."""

from typing import TypedDict


class Figure(TypedDict):
    """A large `value`, with a small `note` below it."""

    value: str
    note: str


def count_figure(count: int, note: str = "") -> Figure:
    return {"value": f"{count:,}", "note": note}


def rate_figure(text: str) -> Figure:
    """A rate as `rate_text` words it, with its interval as the note."""
    value, _, interval = text.removesuffix(")").partition(" (")
    return {"value": value, "note": interval}
