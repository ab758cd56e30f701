"""Fingerprints many files in worker processes."""

import os
import sys
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from calib.errors import UnreadableFile
from calib.fingerprints.files import Fingerprint, content_of, fingerprint
from calib.fingerprints.workers import Lost, run_isolated
from calib.media.opening import reading
from calib.media.walk import Kind

DEFAULT_TIMEOUT = 60.0

Outcome = Fingerprint | UnreadableFile
# By size, the contents that have a fingerprint already.
Known = Mapping[int, Mapping[bytes, Kind]]


class Recognised(NamedTuple):
    """A file that needs no decoding, because its content is known."""

    content: bytes
    kind: Kind


def fingerprint_files(
    root: Path,
    paths: Sequence[str],
    *,
    recipe: str | None,
    video_recipe: str | None,
    known: Known,
    workers: int | None,
    timeout: float,
    progress: bool,
) -> Generator[tuple[str, Outcome | Recognised], None, None]:
    """Yields each path under `root` with its fingerprint, or with the reason it has none."""
    attempt = partial(_attempt, root, recipe, video_recipe, known)
    results = run_isolated(attempt, paths, workers=workers, timeout=timeout)
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    bar = tqdm(
        total=len(paths),
        bar_format="Fingerprinting {n:,} of {total:,} |{bar:20}| {remaining} left",
        mininterval=0.2 if live else 10,  # a log file needs few lines
        disable=not (progress and paths),
    )
    with closing(results), bar:
        for path, result in results:
            bar.update()
            yield path, UnreadableFile(path, result.reason) if isinstance(result, Lost) else result


def _attempt(
    root: Path,
    recipe: str | None,
    video_recipe: str | None,
    known: Known,
    path: str,
    alive: Callable[[], None],
) -> Outcome | Recognised:
    try:
        if known:
            with reading(root / path) as file:
                kinds = known.get(os.fstat(file.fileno()).st_size)
                if kinds and (content := content_of(file, alive)) in kinds:
                    return Recognised(content, kinds[content])
        return fingerprint(root / path, recipe=recipe, video_recipe=video_recipe, alive=alive)
    except UnreadableFile as error:
        return error
