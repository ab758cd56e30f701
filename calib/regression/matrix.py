"""The similarity matrix of some files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.media.kinds import Kind
from calib.core.paths import PathLike, absolute, located
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.recipe import without_folder
from calib.core.recipes.registry import (
    DEFAULT_RECIPES,
    RecipeLike,
    chosen_name,
    chosen_recipe,
    recipe_named,
)
from calib.core.rules.config import Config, as_config
from calib.core.rules.rule import Rule, adjust_rules
from calib.errors import BadInput, NotApplicable, UnreadableFile, warn
from calib.execution.batch import fingerprint_files
from calib.execution.cluster import Client, executor_for
from calib.execution.executor import Executor
from calib.io.user_tables import TableLike
from calib.plots.fonts import font_families
from calib.plots.heat_maps import similarity_matrix
from calib.plots.style import Axes, Panel, new_axes, png
from calib.regression.baseline import DEFAULT_TOLERANCE, Baseline
from calib.regression.truth import Truth
from calib.store.workspace import Workspace, output_folder
from calib.text.notebook import show_note
from calib.text.tables import Table, to_html
from calib.text.wording import count_of, printable

MAX_FILES = 300
_LONGEST_NAME = 36


@dataclass(frozen=True, eq=False)
class Matrix:
    """How alike every two of some files are. `matrix` and `family_matrix` give it.

    Attributes
    ----------
    files
        Their paths.
    scores
        For videos, `scores[i, j]` is the share of file i that is found in file j. For pictures it
        is 1 − distance/bits; under a verified rule, their similarity, or 0 beyond `th`. It is NaN
        between a picture and a video, and for a flat file.
    matches
        Whether each pair matches by the rule of `config`.
    related
        The true pairs: those that match, unless they are known from a truth or by construction.
    from_truth
        Whether a table of truth gave them.
    """

    files: Sequence[Path]
    config: Config
    scores: Floats
    matches: NDArray[np.bool_]
    related: NDArray[np.bool_]
    kinds: Sequence[Kind]
    from_truth: bool = False

    @classmethod
    def of(cls, files: Sequence[Path], prints: Sequence[Fingerprint], config: Config) -> Matrix:
        """Compare every two of the files, each kind by its rule."""
        shape = len(files), len(files)
        scores = np.full(shape, np.nan)
        matches = np.zeros(shape, bool)
        kinds = [fingerprint.kind for fingerprint in prints]
        for kind, rule in config.rules.items():
            places = [place for place in range(len(files)) if kinds[place] == kind]
            block = np.ix_(places, places)
            scores[block], matches[block] = rule.compare([prints[place] for place in places])
        return cls(files, config, scores=scores, matches=matches, related=matches, kinds=kinds)

    @property
    def names(self) -> list[str]:
        """The files' names; where two are the same, with as much of the path as differs."""
        if len({file.name for file in self.files}) == len(set(self.files)):
            return [file.name for file in self.files]
        common = os.path.commonpath([file.parent for file in self.files])
        return [file.relative_to(common).as_posix() for file in self.files]

    @property
    def summary(self) -> str:
        """The rule, in words."""
        return "; ".join(map(str, self.config.rules.values()))

    @property
    def missed(self) -> list[tuple[str, str]]:
        """The names of the true pairs that do not match."""
        return self._named(self.related & ~self.matches)

    @property
    def false_matches(self) -> list[tuple[str, str]]:
        """The names of the pairs that match, and are not true pairs."""
        return self._named(self.matches & ~self.related)

    @property
    def verdict(self) -> str:
        """How the matches compare with the true pairs, in words."""
        true_pairs = len(self._named(self.related))
        found = true_pairs - len(self.missed)
        sentences = [f"The rule finds {found:,} of the {count_of(true_pairs, 'true pair')}."]
        mistakes = {"It misses": self.missed, "It wrongly matches": self.false_matches}
        for opening, pairs in mistakes.items():
            if pairs:
                example = printable(" and ".join(pairs[0]))
                sentences.append(f"{opening} {count_of(len(pairs), 'pair')}, such as {example}.")
        return " ".join(sentences)

    def _named(self, pairs: NDArray[np.bool_]) -> list[tuple[str, str]]:
        names = self.names
        return [(names[i], names[j]) for i, j in np.argwhere(np.triu(pairs, 1)).tolist()]

    def to_frame(self) -> pd.DataFrame:
        """The `scores`, with the files' names on both axes."""
        names = pd.Index(self.names, dtype=object)
        return pd.DataFrame(self.scores, names, names, copy=True)

    def save(self, path: PathLike, *, tolerance: float | None = None) -> Path:
        """Write the baseline that `check` compares with, and return its path.

        Parameters
        ----------
        path
            The file to write: JSON if its name ends in `.json`, and else TOML. The paths in it are
            relative to it.
        tolerance
            How much worse a score may get, from 0 to 1. The default is 0.05.

        Examples
        --------
        >>> calib.matrix(["cat.jpg", "cat-copy.jpg"]).save("cats.toml").name
        'cats.toml'
        """
        if len(self.files) < 2 or np.isnan(self.scores[np.triu_indices(len(self.files), 1)]).all():
            raise BadInput(
                "A baseline needs two files that can be compared, or its check could never fail. "
                "Give two pictures or two videos that are not flat."
            )
        tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
        replaced = " It replaced the file that was there." if located(path).exists() else ""
        baseline = Baseline(
            self.files,
            self.config,
            scores=self.scores,
            related=self.related,
            tolerance=tolerance,
            from_truth=self.from_truth,
        )
        saved = baseline.save(path)
        show_note(f"Wrote the baseline of {len(self.files):,} files to {saved}.{replaced}")
        return saved

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the scores as a heat map, with the matches outlined.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on. The default is a new figure.

        Examples
        --------
        >>> ax = calib.matrix(["cat.jpg", "cat-copy.jpg"]).plot()
        """
        return self._plot(self.names, ax or new_axes(inches=self._inches(self.names))[0])

    def _plot(self, names: Sequence[str], ax: Axes) -> Axes:
        names = [_tick(number, name) for number, name in enumerate(names, start=1)]
        rules = self.config.rules.values()
        lines = [_title_line(rule) for rule in rules]
        lines += [*(rule.matcher.score_meaning for rule in rules), "Outlined pairs match."]
        similarity_matrix(ax, self.scores, self.matches, names=names, title="\n".join(lines))
        return ax

    def png(self) -> bytes:
        """Return the heat map as a PNG."""
        return png([partial(self._plot, self.names)], inches=self._inches(self.names))

    @property
    def numbered_panel(self) -> Panel:
        """The heat map with only the files' numbers."""
        return partial(self._plot, [""] * len(self.files))

    def write_plot(self) -> Path:
        """Writes the heat map to `reports/matrix/matrix.png`."""
        path = output_folder(Workspace.current().reports("matrix")) / "matrix.png"
        path.write_bytes(self.png())
        return path

    def _repr_html_(self) -> str:
        numbers = [str(number + 1) for number in range(len(self.files))]
        cells = np.where(np.isnan(self.scores), "–", np.char.mod("%.2f", self.scores))
        marks = np.where(self.matches & ~np.eye(len(numbers), dtype=bool), "*", "")
        marked = np.char.add(cells, marks).tolist()
        rows = [
            [number, name, *row]
            for number, name, row in zip(numbers, self.names, marked, strict=True)
        ]
        table = Table("", ["", "File", *numbers], rows, note="* marks a match.", words=True)
        texts = [self.verdict] if self.from_truth else []
        return to_html(self.summary, *texts, f"The first file is {self.files[0]}.", tables=[table])

    def _inches(self, names: Sequence[str]) -> tuple[float, float]:
        cells = min(max(len(self.files), 7), 30)
        name = min(max(4, *map(len, names)), _LONGEST_NAME)
        return 0.45 * cells + 0.08 * name + 0.7, 0.4 * cells + 0.05 * name + 1.3


def matrix(
    files: Sequence[PathLike],
    *,
    config: Config | PathLike | None = None,
    th: int | None = None,
    cutoff: float | None = None,
    direction: str | None = None,
    recipe: RecipeLike | None = None,
    video_recipe: RecipeLike | None = None,
    bucket_sec: float | None = None,
    kind: str | None = None,
    truth: TableLike | None = None,
    workers: int | None = None,
    client: Client | None = None,
) -> Matrix:
    """Compare every two of some files. It needs no library.

    Parameters
    ----------
    files
        Up to 300 pictures or videos.
    config
        A `Config`, or the path of one. The default is the customary rule: `th=10` and `cutoff=0.6`.
    th
        Match within this distance, in place of the config's: bits, or thousandths for embeddings.
    cutoff
        For videos, the share of frames that must be found, in place of the config's.
    direction
        For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
    recipe
        Without a config, the recipe for pictures. The default is "phash".
    video_recipe
        Without a config, the recipe for videos: a name, a function as for `register_recipe`, or
        "FILE.py:FUNCTION". The default is "dense+patches".
    bucket_sec
        For the video recipe `buckets`, the seconds between two frames. The default is 5.
    kind
        With "image", `cutoff` is that of the config's verified rule.
    truth
        A `path,group` table, as a path or a DataFrame, in which copies share a group. A baseline
        then has those as its true pairs, and not the pairs that match.
    workers
        How many files to read at once, each in a process of its own. The default is one for each
        core, up to 8.
    client
        A Dask client, or a scheduler's address. Its workers then read and compare the files.

    Examples
    --------
    >>> calib.matrix(["cat.jpg", "cat-copy.jpg"], th=10).matches.tolist()
    [[True, True], [True, True]]
    """
    base = base_config(config, recipe=recipe, video_recipe=video_recipe, bucket_sec=bucket_sec)
    if isinstance(files, list | tuple) and not files:
        raise NotApplicable("No files are chosen, and a matrix takes some.")
    if isinstance(files, str | os.PathLike) or not 1 <= len(files) <= MAX_FILES:
        raise BadInput(f"A matrix takes a list of 1 to {MAX_FILES} files. For more, scan a folder.")
    paths = [absolute(file) for file in files]
    known = None if truth is None else Truth(truth, paths)
    prints = _fingerprints(paths, base, executor_for(client, workers))
    kinds = {fingerprint.kind for fingerprint in prints}
    rules = [rule for rule in base.rules.values() if rule.kind in kinds]
    for rule in rules:
        rule.check_decoders()
    adjusted = adjust_rules(rules, th=th, cutoff=cutoff, direction=direction, kind=kind)
    result = Matrix.of(paths, prints, Config.of(adjusted))
    return replace(result, related=known.related(prints), from_truth=True) if known else result


def _fingerprints(paths: Sequence[Path], config: Config, executor: Executor) -> list[Fingerprint]:
    """Fingerprint each file by the config's recipe for its kind. An unreadable one raises."""
    distinct = list(map(str, dict.fromkeys(paths)))
    outcomes = dict(fingerprint_files(Path(), distinct, config.hashing_recipes, executor=executor))
    prints = []
    for path in paths:
        outcome = outcomes[str(path)]
        if not isinstance(outcome, list):
            raise cast(UnreadableFile, outcome)
        if outcome[0].damage:
            warn(f"{path} is partial: {outcome[0].damage}.")
        prints += outcome
    return prints


def _title_line(rule: Rule) -> str:
    """Word a rule for the heat map, where the folder of a model has no place."""
    line = f"{without_folder(rule.recipe)} {rule.setting}"
    return f"{line}, direction={rule.direction}" if "direction" in rule.matcher.parts else line


def _tick(number: int, name: str) -> str:
    """Label a row. Its number leads to the whole name, where that is cut or has no font."""
    name = printable(name)
    half = _LONGEST_NAME // 2
    if not (name and font_families(name)):
        return f"file {number}"
    if len(name) > _LONGEST_NAME:
        name = f"{name[:half]}…{name[1 - half :]}"
    return f"{number}: {name}"


def base_config(
    config: Config | PathLike | None,
    *,
    recipe: RecipeLike | None,
    video_recipe: RecipeLike | None,
    bucket_sec: float | None,
) -> Config:
    """The rules of `config`, or else the customary ones of the recipes."""
    if config is None:
        video_name = chosen_name(video_recipe or DEFAULT_RECIPES["video"], "video")
        video = recipe_named(video_name, "video", bucket_sec=bucket_sec)
        image = chosen_recipe(recipe or DEFAULT_RECIPES["image"], "image")
        config = Config.of([Rule.customary(image), Rule.customary(video)])
    elif recipe or video_recipe or bucket_sec is not None:
        raise BadInput(
            "A config's thresholds hold only for its own recipes. Give a config or a recipe."
        )
    return as_config(config)
