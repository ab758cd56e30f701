"""The similarity matrix of some files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from calib import plots
from calib.analyses.regression.baseline import DEFAULT_TOLERANCE, Baseline
from calib.errors import BadInput, UnreadableFile, refuse_unknown_keywords, warn
from calib.execution.processes import run_isolated
from calib.media.names import printable
from calib.media.walk import Kind
from calib.recipes.batch import DEFAULT_TIMEOUT, Attempt, readings
from calib.recipes.files import Fingerprint
from calib.recipes.registry import DEFAULT_RECIPE, RecipeLike, chosen_recipe, without_folder
from calib.recipes.signatures import recipe_of
from calib.recipes.video.recipes import DEFAULT_VIDEO_RECIPE, video_recipe_named
from calib.rules.config import Config, as_config
from calib.rules.rule import Rule, adjust_rules
from calib.store.workspace import PathLike, Workspace, absolute, output_folder

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MAX_FILES = 300
_LONGEST_NAME = 36


class RuleOptions(TypedDict, total=False):
    """The rule is `config`'s, or else the customary one; the other options then adjust it."""

    config: Config | PathLike | None
    th: int | None
    cutoff: float | None
    direction: str | None
    recipe: RecipeLike | None
    video_recipe: str | None
    bucket_sec: float | None


@dataclass(frozen=True, eq=False)
class Matrix:
    """For videos `scores[i, j]` is the share of file i found in j; for pictures, 1 − distance/bits.

    It is NaN between a picture and a video, and for a flat file. `config` decides the `matches`.
    `related` marks the true pairs: those that match, unless they are known by construction.
    """

    files: Sequence[Path]
    config: Config
    scores: NDArray[np.float64]
    matches: NDArray[np.bool_]
    related: NDArray[np.bool_]
    kinds: Sequence[Kind]

    @classmethod
    def of(cls, files: Sequence[Path], prints: Sequence[Fingerprint], config: Config) -> Matrix:
        scores, matches = np.full((len(files),) * 2, np.nan), np.zeros((len(files),) * 2, bool)
        kinds = [fingerprint.kind for fingerprint in prints]
        for kind, rule in config.rules.items():
            own = [index for index in range(len(files)) if kinds[index] == kind]
            block = np.ix_(own, own)
            scores[block], matches[block] = rule.compare([prints[index] for index in own])
        return cls(files, config, scores, matches, matches, kinds)

    @property
    def names(self) -> list[str]:
        """The files' names; where two are the same, with as much of the path as differs."""
        if len({file.name for file in self.files}) == len(set(self.files)):
            return [file.name for file in self.files]
        common = os.path.commonpath([file.parent for file in self.files])
        return [file.relative_to(common).as_posix() for file in self.files]

    @property
    def summary(self) -> str:
        return "; ".join(map(str, self.config.rules.values()))

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        names = pd.Index(self.names, dtype=object)
        return pd.DataFrame(self.scores, names, names, copy=True)

    def save(self, path: PathLike, *, tolerance: float | None = None) -> Path:
        """Writes the baseline that `check` compares with. Its paths are relative to itself."""
        if len(self.files) < 2 or np.isnan(self.scores[np.triu_indices(len(self.files), 1)]).all():
            raise BadInput(
                "A baseline needs two files that can be compared, or its check could never fail. "
                "Give two pictures or two videos that are not flat."
            )
        tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
        return Baseline(self.files, self.config, self.scores, self.related, tolerance).save(path)

    def plot(self, ax: Axes | None = None) -> Axes:
        ax = ax or plots.new_axes(inches=self._inches)[0]
        names = [printable(name) for name in self.names]
        half = _LONGEST_NAME // 2
        names = [f"{n[:half]}…{n[1 - half :]}" if len(n) > _LONGEST_NAME else n for n in names]
        axes = ("… found in this file", "The share of this file …")
        rules = (
            str(r).replace(r.recipe, without_folder(r.recipe)) for r in self.config.rules.values()
        )
        title = "\n".join([*rules, "Outlined pairs match"])
        if self.config.image:
            scale = self.config.image.scale
            title += f"; pictures score 1 − {scale.quantity or 'distance/bits'}"
        plots.similarity_matrix(
            ax,
            self.scores,
            self.matches,
            names,
            title=title,
            axes=axes if self.config.video else ("", ""),
        )
        return ax

    def png(self) -> bytes:
        return plots.png([self.plot], inches=self._inches)

    def write_plot(self) -> Path:
        """Writes the heat map to `reports/matrix/matrix.png`."""
        path = output_folder(Workspace.current().reports("matrix")) / "matrix.png"
        path.write_bytes(self.png())
        return path

    def _repr_html_(self) -> str:
        return (
            self.to_frame()
            .rename(index=printable, columns=printable)
            .to_html(float_format="{:.2f}".format, na_rep="–")
        )

    @property
    def _inches(self) -> tuple[float, float]:
        cells, name = (
            min(max(len(self.files), 7), 30),
            min(max(map(len, self.names)), _LONGEST_NAME),
        )
        return 0.55 * cells + 0.08 * name + 1.2, 0.4 * cells + 0.05 * name + 1.3


def matrix(files: Sequence[PathLike], **options: Unpack[RuleOptions]) -> Matrix:
    """Compares every two of `files`, which may be pictures or videos. It needs no library."""
    config = base_config(options)
    if isinstance(files, str | os.PathLike) or not 1 <= len(files) <= MAX_FILES:
        raise BadInput(f"A matrix takes a list of 1 to {MAX_FILES} files. For more, scan a folder.")
    paths = [absolute(file) for file in files]
    distinct = [str(path) for path in dict.fromkeys(paths)]
    attempt = Attempt(Path(), **config.recipes, known={})
    outcomes = dict(
        readings(run_isolated(attempt, distinct, workers=None, timeout=DEFAULT_TIMEOUT))
    )
    prints = []
    for path in paths:
        if isinstance(outcome := outcomes[str(path)], UnreadableFile):
            raise outcome
        assert isinstance(outcome, Fingerprint)
        if outcome.damage:
            warn(f"{path} is partial: {outcome.damage}.")
        prints.append(outcome)
    kinds = {fingerprint.kind for fingerprint in prints}
    for kind in kinds:
        config.rules[kind].check_decoders()
    return Matrix.of(paths, prints, adjusted([config.rules[kind] for kind in kinds], options))


def adjusted(rules: Sequence[Rule], options: RuleOptions) -> Config:
    given = options.get("th"), options.get("cutoff"), options.get("direction")
    return Config.of(adjust_rules({rule.kind: rule for rule in rules}, *given).values())


def base_config(options: RuleOptions) -> Config:
    refuse_unknown_keywords(options, RuleOptions.__optional_keys__)
    recipe, video_recipe, seconds = (
        options.get("recipe"),
        options.get("video_recipe"),
        options.get("bucket_sec"),
    )
    if (config := options.get("config")) is None:
        video = video_recipe_named(video_recipe or DEFAULT_VIDEO_RECIPE, bucket_sec=seconds)
        image = Rule.customary("image", chosen_recipe(recipe or DEFAULT_RECIPE).name)
        config = Config(image, Rule.customary("video", video.name))
    elif recipe or video_recipe or seconds is not None:
        raise BadInput(
            "A config's thresholds hold only for its own recipes. Give a config or a recipe."
        )
    chosen = as_config(config)
    for rule in chosen.rules.values():
        recipe_of(rule.kind, rule.recipe)  # refuses imported hashes
    return chosen
