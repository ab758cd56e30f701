"""Fingerprints many files in worker processes."""

import os
import sys
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from calib.errors import UnreadableFile
from calib.execution.processes import Lost, Result
from calib.media.opening import reading
from calib.media.walk import Kind
from calib.recipes.files import Fingerprint, content_of, fingerprint
from calib.recipes.registry import Recipe

DEFAULT_TIMEOUT = 60.0

Outcome = Fingerprint | UnreadableFile
# By size, the contents that have a fingerprint already.
Known = Mapping[int, Mapping[bytes, Kind]]


class Recognised(NamedTuple):
    """A file that needs no decoding, because its content is known."""

    content: bytes
    kind: Kind


Reading = Outcome | Recognised


@dataclass(frozen=True)
class Attempt:
    """Reads a file under `root`. A kind whose recipe is None is refused."""

    root: Path
    recipe: Recipe | None
    video_recipe: str | None
    known: Known

    def __call__(self, path: str, alive: Callable[[], None]) -> Reading:
        try:
            if self.known:
                with reading(self.root / path) as file:
                    kinds = self.known.get(os.fstat(file.fileno()).st_size)
                    if kinds and (content := content_of(file, alive)) in kinds:
                        return Recognised(content, kinds[content])
            return fingerprint(
                self.root / path, recipe=self.recipe, video_recipe=self.video_recipe, alive=alive
            )
        except UnreadableFile as error:
            return error


def readings(
    results: Generator[tuple[str, Result | Lost], None, None],
    *,
    total: int | None = None,
    doing: str = "Fingerprinting",
) -> Generator[tuple[str, Result | UnreadableFile], None, None]:
    """Each path with its fingerprint, or with the reason it has none. A `total` shows progress."""
    with closing(results), progress_bar(doing, total) as bar:
        for path, result in results:
            bar.update()
            yield path, UnreadableFile(path, result.reason) if isinstance(result, Lost) else result


def progress_bar(doing: str, total: int | None, *, delay: float = 0) -> Any:
    """It shows nothing without a `total`, nor for the first `delay` seconds."""
    from tqdm import tqdm  # a worker starts sooner without it

    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        total=total,
        bar_format=doing + " {n:,} of {total:,} |{bar:20}| {remaining} left",
        mininterval=0.2 if live else 10,  # a log file needs few lines
        disable=not total,
        delay=delay,
    )
