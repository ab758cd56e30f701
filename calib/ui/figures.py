"""The figures that the explorer and the report show as tiles."""

from typing import TypedDict

from calib.calibration.rates import RateWords


class Figure(TypedDict):
    """A large `value`, with a small `note` below it."""

    value: str
    note: str


def count_figure(count: int, note: str = "") -> Figure:
    return {"value": f"{count:,}", "note": note}


def rate_figure(rate: RateWords) -> Figure:
    """A rate, with its interval as the note."""
    return {"value": rate.value, "note": rate.note}
