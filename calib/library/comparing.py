"""The library's calls that show what its recipe misses, and which recipe finds more."""

from typing import TYPE_CHECKING

from calib.core.rules.target import Target
from calib.library.options import (
    AnswersFrom,
    Budget,
    Direction,
    KeepGoing,
    OneKind,
    Precision,
    Preset,
    Rivals,
    SecondRecipe,
    Seed,
    ShowProgress,
    SimilarIsSame,
)
from calib.library.sessions import following, labeller, open_session
from calib.library.signatures import spelled_out

if TYPE_CHECKING:  # a call loads what only it needs, so that commands start sooner
    from calib.calibration.ranking.result import Ranking
    from calib.calibration.robustness.result import Robustness
    from calib.calibration.second_opinion import Opinion
    from calib.library import Library
    from calib.ui.labeller import Labeller


@spelled_out
def recipes(
    self: "Library",
    recipes: Rivals = None,
    *,
    oracle: AnswersFrom = None,
    precision: Precision = None,
    preset: Preset = None,
    similar_is_same: SimilarIsSame = False,
    budget: Budget = None,
    seed: Seed = None,
    keep_going: KeepGoing = False,
    kind: OneKind = None,
    direction: Direction = None,
    progress: ShowProgress = True,
) -> "Ranking":
    """Rank recipes by the duplicates that each finds while it meets the target.

    It hashes what they lack, and uses the labels that there are. The library keeps its own
    recipe.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> ranking = lib.recipes(["phash", "dhash-12"], oracle=same, progress=False)
    >>> ranking.best in ("phash", "dhash-12")
    True
    """
    from calib.calibration.ranking.task import RecipeComparison

    target = Target.of(precision=precision, preset=preset, similar_is_same=similar_is_same)
    comparison = RecipeComparison(
        following(self, kind, direction), recipes, target=target, seed=seed, progress=progress
    )
    session = open_session(
        self, comparison.open_task, oracle=oracle, budget=budget, keep_going=keep_going
    )
    return comparison.result(session)


@spelled_out
def label_recipes(
    self: "Library",
    recipes: Rivals = None,
    *,
    precision: Precision = None,
    preset: Preset = None,
    similar_is_same: SimilarIsSame = False,
    budget: Budget = None,
    seed: Seed = None,
    keep_going: KeepGoing = False,
    kind: OneKind = None,
    direction: Direction = None,
    progress: ShowProgress = True,
) -> "Labeller":
    """Return the labelling widget, asking only for the answers that `recipes` lacks.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> widget = lib.label_recipes(["phash", "dhash"], progress=False)
    """
    from calib.calibration.ranking.task import RecipeComparison

    target = Target.of(precision=precision, preset=preset, similar_is_same=similar_is_same)
    comparison = RecipeComparison(
        following(self, kind, direction), recipes, target=target, seed=seed, progress=progress
    )
    session = open_session(self, comparison.open_task, budget=budget, keep_going=keep_going)
    return labeller(self, session, next_step=comparison.result_command, direction=direction)


@spelled_out
def robustness(
    self: "Library",
    *,
    sample: int | None = None,
    seed: int = 0,
    kind: OneKind = None,
    direction: Direction = None,
    progress: ShowProgress = True,
) -> "Robustness":
    """Edit some of the files in memory, to see which edits each threshold survives.

    It needs no labels, and so it cannot say which threshold is safe.

    Parameters
    ----------
    sample
        The number of files to edit. The default is 100 pictures, or 12 videos.
    seed
        Decides which files are drawn, and how strong each edit is.
    {options}

    Examples
    --------
    >>> lib.robustness(sample=5, progress=False).files
    5
    """
    from calib.calibration.robustness.result import try_edits

    collection = self._current.finished().comparable(kind, direction)
    return try_edits(collection, sample=sample, seed=seed, progress=progress)


@spelled_out
def second_opinion(
    self: "Library",
    recipe: SecondRecipe = None,
    *,
    oracle: AnswersFrom = None,
    similar_is_same: SimilarIsSame = False,
    budget: Budget = None,
    seed: Seed = None,
    keep_going: KeepGoing = False,
    progress: ShowProgress = True,
) -> "Opinion":
    """Count the duplicate pictures that the library's recipe misses and another one finds.

    Those lie beyond the radius of its hash. The result says which kinds of copy they are. It uses
    the labels that there are.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> lib.second_opinion(oracle=same, progress=False).settled
    True
    """
    from calib.calibration.second_opinion import MissedDuplicates

    missed = MissedDuplicates(
        following(self, "image"),
        recipe,
        similar_is_same=similar_is_same,
        seed=seed,
        progress=progress,
    )
    session = open_session(
        self, missed.open_task, oracle=oracle, budget=budget, keep_going=keep_going
    )
    return missed.result(session)


@spelled_out
def label_second_opinion(
    self: "Library",
    recipe: SecondRecipe = None,
    *,
    similar_is_same: SimilarIsSame = False,
    budget: Budget = None,
    seed: Seed = None,
    keep_going: KeepGoing = False,
    progress: ShowProgress = True,
) -> "Labeller":
    """Return the labelling widget, asking for the answers that `second_opinion` lacks.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> widget = lib.label_second_opinion("dhash", progress=False)
    """
    from calib.calibration.second_opinion import MissedDuplicates

    missed = MissedDuplicates(
        following(self, "image"),
        recipe,
        similar_is_same=similar_is_same,
        seed=seed,
        progress=progress,
    )
    session = open_session(self, missed.open_task, budget=budget, keep_going=keep_going)
    return labeller(self, session, next_step=missed.result_command)
