"""Reads the column that tells which of two imported videos is the newer."""

from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal, InvalidOperation
from pathlib import Path

from calib.errors import warn
from calib.io.hash_lists import HashList
from calib.io.problems import summarise
from calib.text.commands import option

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A store holds a date as nanoseconds since 1970, in 64 bits.
_MOST_NANOSECONDS = 9 * 10**18
_NANOSECONDS_PER_UNIT = (10**9, 10**6, 10**3, 1)


def read_dates(file: Path, listed: HashList, videos: Container[str]) -> dict[str, int]:
    """Return each video's date, in nanoseconds since 1970.

    Most imports have no use for dates, so an unclear one gives a warning, and its video has none.
    """
    # For each video, the place of the first row that has each text.
    texts = defaultdict[str, dict[str, int]](dict)
    for place, (path, date) in enumerate(zip(listed.paths, listed.dates, strict=True)):
        if date and path in videos:
            texts[path].setdefault(date, place)
    known = _nanoseconds({text for places in texts.values() for text in places})
    dates = {}
    problems = []
    for path, places in texts.items():
        if unclear := next((text for text in places if text not in known), None):
            problems.append(f"{listed.where(places[unclear])}: {unclear!r} is not a clear date")
        elif len({known[text] for text in places}) > 1:
            problems.append(f"{path!r} has several dates")
        else:
            dates[path] = known[next(iter(places))] or 1  # 0 stands for no date
    if problems:
        warn(
            f"Some videos in {file} get no date, which only {option('direction', 'newer')} needs: "
            f"{summarise(problems)}. Write all the dates as 2024-01-31 18:30:00, or all as numbers."
        )
    return dates


def _nanoseconds(texts: set[str]) -> dict[str, int]:
    """Convert the texts that are clear. Among dates a number is not, as it may be a year."""
    numbers = _numbers(texts)
    if dates := _iso_dates(texts - numbers.keys()):
        return dates
    # Unix times come in seconds or in finer units. For an id, any unit keeps the order.
    largest = max(map(abs, numbers.values()), default=0)
    unit = next(unit for unit in _NANOSECONDS_PER_UNIT if largest * unit < _MOST_NANOSECONDS)
    return {text: int(number * unit) for text, number in numbers.items()}


def _numbers(texts: Iterable[str]) -> dict[str, Decimal]:
    """Parse the texts that are numbers small enough to store."""
    numbers = {}
    for text in texts:
        with suppress(InvalidOperation):
            if Decimal(text).copy_abs() < _MOST_NANOSECONDS:
                numbers[text] = Decimal(text)
    return numbers


def _iso_dates(texts: Iterable[str]) -> dict[str, int]:
    """Parse the texts that are ISO dates. One without a time zone is taken to be in UTC."""
    dates = {}
    for text in texts:
        with suppress(ValueError):
            date = datetime.fromisoformat(text.removesuffix(" UTC"))
            since = date.replace(tzinfo=date.tzinfo or UTC) - _EPOCH
            nanoseconds = since // timedelta(microseconds=1) * 1000
            if abs(nanoseconds) < _MOST_NANOSECONDS:
                dates[text] = nanoseconds
    return dates
