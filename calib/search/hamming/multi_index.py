"""Finds exactly the hashes that lie within a radius of each other, or of some queries."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise, repeat

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Rows, Words
from calib.execution.executor import Executor, in_threads
from calib.search.hamming.kernels import ANY_NUMBER, RUN, Band, Keyed, keys_of, search
from calib.search.hamming.partition import Substring, choose_partition
from calib.text.progress import progress

_BLOCK_ROWS = 1_000_000
_TASK_NANOSECONDS = 1e8

Span = tuple[int, int]


def all_pairs(words: Words, radius: int, executor: Executor) -> Iterator[Rows]:
    """Yield blocks of the (i, j, distance) rows within the radius, each pair once."""
    substrings = choose_partition(words, radius, batch=words.shape[1], batches=0.5)
    return _join(None, words, substrings, radius=radius, executor=executor)


def cross_pairs(many: Words, few: Words, *, radius: int, executor: Executor) -> Iterator[Rows]:
    """Yield blocks of the (one of `many`, one of `few`, distance) rows within the radius."""
    substrings = choose_partition(few, radius, batch=many.shape[1], batches=1)
    return _join(many, few, substrings, radius=radius, executor=executor)


def _join(
    queries: Words | None,
    words: Words,
    substrings: Sequence[Substring],
    *,
    radius: int,
    executor: Executor,
) -> Iterator[Rows]:
    """Find the near pairs of `queries` and `words`, or without queries, those among the words."""
    size = (words if queries is None else queries).shape[1]
    keyed = repeat(None) if queries is None else in_threads(partial(_keyed, queries), substrings)
    so_far = (substrings[: number + 1] for number in range(len(substrings)))
    bands = in_threads(partial(_band, words, radius=radius), so_far)
    with progress("Comparing hashes") as step:
        step.measure = lambda: step.done / max(size * len(substrings), 1)
        for substring in substrings:
            job = executor.share((next(bands), next(keyed)))
            spans = _split((0, size), math.ceil(substring.cost / _TASK_NANOSECONDS))
            while spans:
                unfinished = []
                results = executor.map(_search_span, job, spans)
                for span, (rows, rest) in zip(spans, results, strict=True):
                    unfinished += _split(rest, 2)
                    step.update(rest[0] - span[0])
                    yield rows
                spans = unfinished


class MultiIndex:
    """An index of some hashes, laid out for about so many `searches` of `batch` queries each."""

    def __init__(self, words: Words, radius: int, *, batch: float, searches: int) -> None:
        self._words = words
        self._radius = radius
        self._substrings = choose_partition(words, radius, batch=batch, batches=searches)

    def near(self, queries: Words, *, first: int = 0) -> Iterator[Rows]:
        """Yield blocks of (query, item, distance) rows, for the items from `first` on."""
        for substring, band in zip(self._substrings, self._bands, strict=True):
            keyed = _keyed(queries, substring)
            start, stop = 0, queries.shape[1]
            while start < stop:
                rows, start = search(
                    band,
                    keyed,
                    start=start,
                    stop=stop,
                    first=first,
                    self_join=False,
                    most=_BLOCK_ROWS,
                )
                yield rows

    @cached_property
    def _bands(self) -> list[Band]:
        parts = self._substrings
        return [_band(self._words, parts[: n + 1], self._radius) for n in range(len(parts))]


def _search_span(job: tuple[Band, Keyed | None], span: Span) -> tuple[Rows, Span]:
    """Search for a span of the queries. Return one block of rows, and the span that is left."""
    band, queries = job
    start, stop = span
    rows, reached = search(
        band,
        queries or band.held,
        start=start,
        stop=stop,
        first=0,
        self_join=queries is None,
        most=_BLOCK_ROWS,
    )
    return rows, (reached, stop)


def _band(words: Words, substrings: Sequence[Substring], radius: int) -> Band:
    """Lay out the band of the last of `substrings`."""
    substring = substrings[-1]
    held = _keyed(words, substring)
    keys = np.arange(2**substring.bits.size + 1, dtype=np.int32)
    flips = keys[:-1][np.bitwise_count(keys[:-1]) <= substring.limit]
    allowed = np.full(flips.size, radius)
    if substring.sieve:
        allowed = substring.sieve.limit - np.bitwise_count(flips).astype(np.int64)
    masks = np.zeros((len(substrings), 2, len(words)), np.uint64)
    limits = np.zeros((len(substrings), 2), np.int64)
    for number, part in enumerate(substrings):
        masks[number] = _mask(part.bits, len(words))
        limits[number] = part.limit
        if part.sieve:
            masks[number, 1] |= _mask(part.sieve.bits, len(words))
            limits[number, 1] = part.sieve.limit
    return Band(
        held=held,
        starts=np.append(0, np.bincount(held.keys, minlength=keys.size - 1).cumsum()).astype("i4"),
        flips=flips,
        allowed=allowed.clip(max=ANY_NUMBER).astype(np.uint8),
        masks=masks,
        limits=limits,
        radius=radius,
    )


def _mask(bits: NDArray[np.int64], length: int) -> Words:
    """The words of a hash of that `length` in which just these bits are set."""
    mask = np.zeros(length, np.uint64)
    word, place = np.divmod(bits, 64)
    np.bitwise_or.at(mask, word, np.uint64(1) << place.astype(np.uint64))
    return mask


def _keyed(words: Words, substring: Substring) -> Keyed:
    keys = keys_of(words, substring.bits.copy())
    # Sorting the keys together with their places is far quicker than a stable `argsort`.
    order = np.sort(keys.astype(np.int64) << 32 | np.arange(keys.size)).astype(np.int32)
    ordered = words.take(order, axis=1)
    if substring.sieve:
        parts = [keys_of(ordered, substring.sieve.bits)]
    else:
        parts = [half for word in ordered for half in word.view(np.int32).reshape(-1, 2).T]
    rows = (keys.size // RUN + 2) * RUN  # whole runs, of which the last is spare
    sieves = np.zeros((len(parts), 4, rows), np.uint8)
    for planes, part in zip(sieves, parts, strict=True):
        planes[:, : keys.size] = part[:, None].view(np.uint8).T
    return Keyed(ordered, keys[order], order, sieves)


def _split(span: Span, parts: int) -> list[Span]:
    edges = np.unique(np.linspace(*span, max(parts, 1) + 1).round().astype(int))
    return list(pairwise(edges.tolist()))
