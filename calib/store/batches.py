"""Saves results as they come, so that an interruption loses little."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

COMMIT_SECONDS = 0.5


@contextmanager
def batched(save: Callable[[list[Item]], None]) -> Iterator[Callable[[Item], None]]:
    """Gives a function that takes one item. The last are saved however the block ends."""
    batch, due = list[Item](), time.monotonic() + COMMIT_SECONDS

    def add(item: Item) -> None:
        nonlocal batch, due
        batch.append(item)
        if time.monotonic() >= due:
            save(batch)
            batch, due = [], time.monotonic() + COMMIT_SECONDS

    try:
        yield add
    finally:
        if batch:
            save(batch)
