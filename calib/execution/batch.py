"""Reads many files through an executor. Whatever hashes more than one file goes through here."""

import os
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple

from calib.core.media.kinds import Kind
from calib.core.media.opening import reading
from calib.core.recipes.files import Fingerprint, content_of, fingerprint_file
from calib.core.recipes.recipe import Recipe, maker_of
from calib.core.recipes.signatures import signature
from calib.errors import UnreadableFile
from calib.execution.executor import Executor
from calib.execution.processes import Lost, Result
from calib.text import progress as steps

DEFAULT_TIMEOUT = 60.0

# By size, the contents that have a fingerprint already.
Known = Mapping[int, Mapping[bytes, Kind]]
Alive = Callable[[], None]


class Recognised(NamedTuple):
    """A file that needs no decoding, because its content is known."""

    content: bytes
    kind: Kind


Reading = list[Fingerprint] | Recognised | UnreadableFile


@dataclass(frozen=True)
class Job(Generic[Result]):
    """A `FileJob` that gives `read(job, path, alive)`, or the reason why a file is unreadable."""

    root: Path
    recipes: Sequence[Recipe]
    read: Callable[["Job[Any]", str, Alive], Result]

    @property
    def is_built_in(self) -> bool:
        return not any(
            recipe.embedder or recipe.metric.options.proposers or maker_of(recipe.name) == "own"
            for recipe in self.recipes
        )

    def __call__(self, path: str, alive: Alive) -> Result | UnreadableFile:
        try:
            return self.read(self, path, alive)
        except UnreadableFile as error:
            return error

    def signatures(self) -> list[str]:
        return list(map(signature, self.recipes))

    def run(
        self, paths: Sequence[str], executor: Executor, doing: str, timeout: float = DEFAULT_TIMEOUT
    ) -> Generator[tuple[str, Result | UnreadableFile], None, None]:
        """Yields each path with its outcome, as they finish. `doing` names the progress bar."""
        outcomes = executor.read(self, paths, timeout=timeout)
        with (
            closing(outcomes),
            steps.progress(doing, len(paths), shown=bool(doing), logged=True) as bar,
        ):
            for path, outcome in outcomes:
                bar.update()
                if isinstance(outcome, Lost):
                    yield path, UnreadableFile(path, outcome.reason)
                else:
                    yield path, outcome


def fingerprint_files(
    root: Path,
    paths: Sequence[str],
    recipes: Sequence[Recipe],
    *,
    executor: Executor,
    progress: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    known: Known | None = None,
    lenient: bool = False,
) -> Generator[tuple[str, Reading], None, None]:
    """What `fingerprint_file` gives for each of the paths under `root`, unless it is `known`."""
    job = Job(root, recipes, partial(_read, known=known, lenient=lenient))
    return job.run(paths, executor, doing="Fingerprinting" if progress else "", timeout=timeout)


def _read(job: Job[Any], path: str, alive: Alive, *, known: Known | None, lenient: bool) -> Reading:
    if known:
        with reading(job.root / path) as file:
            kinds = known.get(os.fstat(file.fileno()).st_size)
            if kinds and (content := content_of(file, alive)) in kinds:
                return Recognised(content, kinds[content])
    return fingerprint_file(job.root / path, job.recipes, alive, lenient=lenient)
