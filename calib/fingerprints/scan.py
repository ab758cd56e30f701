"""Fingerprints many files in worker processes."""

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from tqdm import tqdm

from calib.errors import UnreadableFile
from calib.fingerprints.files import Fingerprint, fingerprint
from calib.fingerprints.workers import Lost, run_isolated

DEFAULT_TIMEOUT = 60.0

Outcome = Fingerprint | UnreadableFile


def fingerprint_files(
    root: Path,
    paths: Sequence[str],
    *,
    recipe: str | None,
    video_recipe: str | None,
    workers: int | None,
    timeout: float,
    progress: bool,
) -> Generator[tuple[str, Outcome], None, None]:
    """Yields each path under `root` with its fingerprint, or with the reason it has none."""
    attempt = partial(_attempt, root, recipe, video_recipe)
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
    root: Path, recipe: str | None, video_recipe: str | None, path: str, alive: Callable[[], None]
) -> Outcome:
    try:
        return fingerprint(root / path, recipe=recipe, video_recipe=video_recipe, alive=alive)
    except UnreadableFile as error:
        return error
