"""The rule that decides whether two files of one kind match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.errors import BadInput, RecipeMismatch, warn
from calib.media.walk import Kind
from calib.recipes.files import Fingerprint
from calib.recipes.registry import Recipe, recipe_named
from calib.recipes.signatures import differences, recipe_of, signature
from calib.recipes.video.recipes import VideoRecipe, video_recipe_named
from calib.search.directions import Direction
from calib.search.grid import CUSTOMARY_CUTOFF, Setting
from calib.search.scale import Scale


@dataclass(frozen=True)
class Rule:
    """Pictures match when their distance by `recipe` is at most `th`: bits, or thousandths.

    Videos match when at least `cutoff` of one's frames do; `direction` says which one's.
    """

    recipe: str
    th: int
    cutoff: float | None = None
    direction: Direction = Direction.LARGER
    certified: bool = False
    evidence: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "recipe", self._recipe.name)
        object.__setattr__(self, "direction", Direction.named(self.direction))
        object.__setattr__(self, "th", _whole_th(self.th))
        if self.cutoff is not None:
            object.__setattr__(self, "cutoff", _share_of_frames(self.cutoff))
        if not 0 <= self.th <= (scale := self.scale).loosest:
            span = f"two {self.recipe} hashes differ in 0 to {scale.most} bits"
            if scale.quantity:
                span = f"for {self.recipe} it is the {scale.unit}, from 0 to {scale.loosest}"
            raise BadInput(
                f"th={self.th} is out of range: {span}. Give a whole number in that range."
            )

    @classmethod
    def customary(cls, kind: Kind, recipe: str) -> "Rule":
        """What people use without calibrating."""
        strictest = cls(recipe, 0, None if kind == "image" else CUSTOMARY_CUTOFF)
        return replace(strictest, th=strictest.scale.customary)

    def adjusted(self, th: int | None, cutoff: float | None, direction: str | None) -> "Rule":
        """This rule, without its evidence, and with whichever values are given and apply to it."""
        towards = Direction.named(direction or self.direction)
        if self.cutoff is None:
            return Rule(self.recipe, self.th if th is None else th)
        cutoff = self.cutoff if cutoff is None else cutoff
        return Rule(self.recipe, self.th if th is None else th, cutoff, towards)

    def __str__(self) -> str:
        direction = "" if self.cutoff is None else f", direction={self.direction}"
        return f"{self.recipe} {self.setting}{direction}"

    @property
    def kind(self) -> Kind:
        return "image" if self.cutoff is None else "video"

    @property
    def setting(self) -> Setting:
        return Setting(self.th, self.cutoff)

    @property
    def as_measured(self) -> bool:
        """Whether its evidence is about this very rule, which an edit of the config undoes."""
        measured, now = (str(own).lower().split() for own in (self.evidence.get("measured"), self))
        return measured == now

    @property
    def scale(self) -> Scale:
        return self._recipe.scale

    @property
    def line(self) -> float:
        """The lowest score that matches."""
        return 1 - self.th / self.scale.most if self.cutoff is None else self.cutoff

    def require_recipe(self, recipe: str) -> None:
        if recipe != self.recipe:
            raise RecipeMismatch(
                f"The config's th={self.th} was measured on {self.recipe} hashes and says nothing "
                f"about {recipe} hashes. Use hashes of the config's recipe, or calibrate {recipe} "
                "and export a new config."
            )

    def check_decoders(self, now: str | None = None) -> None:
        """Warns if it was measured with another signature than `now`, or than this machine's."""
        if (then := self.evidence.get("decoders")) is None:
            return
        if changed := differences(str(then), now or signature(recipe_of(self.kind, self.recipe))):
            warn(
                f"The config's th={self.th} was measured when {self.recipe} gave other bits (what "
                f"changed: {changed}). Its evidence may no longer hold, and hashes kept from then "
                "do not compare with new ones. Scan, label and export again."
            )

    def matches(self, first: Fingerprint, second: Fingerprint) -> bool:
        if self.kind == "video":
            return bool(self.compare([first, second])[1][0, 1])
        distance = first.distance(second)  # far quicker than a matrix of two
        self.require_recipe(first.recipe)
        return distance is not None and distance <= self.th

    def compare(
        self, prints: Sequence[Fingerprint]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The score of every two files, and whether they match.

        For videos `scores[i, j]` is the share of i found in j; for pictures, 1 − distance/most.
        Byte-identical files score 1. Otherwise a flat file scores NaN, and matches nothing.
        """
        for fingerprint in prints:
            self.require_recipe(fingerprint.recipe)
        scores = np.full((len(prints),) * 2, np.nan)
        deciding = scores.copy()
        hashed = np.flatnonzero([fingerprint.hash is not None for fingerprint in prints])
        if hashed.size > 1:
            pairs = np.array(list(combinations(range(hashed.size), 2)))
            both, one = self._measure([prints[index] for index in hashed.tolist()], pairs)
            i, j = hashed[pairs].T
            scores[i, j], scores[j, i] = both.T
            deciding[i, j] = deciding[j, i] = one
        identical = np.array([[a.content == b.content for a in prints] for b in prints])
        scores[identical] = 1
        return scores, identical | (deciding >= self.line)

    @property
    def _recipe(self) -> Recipe | VideoRecipe:
        return (recipe_named if self.kind == "image" else video_recipe_named)(self.recipe)

    def _measure(
        self, prints: Sequence[Fingerprint], pairs: NDArray[np.int64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each pair's scores both ways, and the one that decides."""
        if self.kind == "image":
            distances = np.array([prints[i].distance(prints[j]) for i, j in pairs], float)
            score = 1 - distances / self.scale.most
            return np.column_stack([score, score]), score
        from calib.search.video.similarity import VideoFrames  # pictures alone need no compiler

        stored, mtimes = [p.hash or b"" for p in prints], [p.mtime_ns for p in prints]
        reels = VideoFrames.of(video_recipe_named(self.recipe), stored, mtimes)
        compared = reels.compare(pairs, [self.th], self.direction)
        return compared.shares[:, :, 0], compared.similarity[:, 0]


def adjust_rules(
    rules: Mapping[Kind, Rule], th: int | None, cutoff: float | None, direction: str | None
) -> dict[Kind, Rule]:
    """Each rule with the values that are given. A `th` in the pictures' unit is theirs alone."""
    ths: dict[Kind, int | None] = dict.fromkeys(rules, th)
    if clash := unit_clash(rules, th):
        ths["video"] = None
        warn(
            f"{clash} The videos keep th={rules['video'].th}; to set theirs, give --kind video "
            "(for a matrix, give it videos alone)."
        )
    return {kind: rule.adjusted(ths[kind], cutoff, direction) for kind, rule in rules.items()}


def unit_clash(rules: Mapping[Kind, Rule], th: int | None) -> str:
    """Why the pictures' `th` cannot serve the videos too; empty if it can."""
    if not th or len(rules) < 2 or rules["image"].scale.counts_as(rules["video"].scale):
        return ""
    image, video = rules["image"].recipe, rules["video"].recipe
    return f"th={th} is for the pictures' {image}, and would mean something else for {video}."


def _whole_th(th: object) -> int:
    if isinstance(th, bool) or not isinstance(th, Real) or th % 1 != 0:
        raise BadInput(
            f"th takes a whole number, not {th!r}: bits, or for embeddings and +verify, "
            "thousandths. Write a distance of 0.05 as 50."
        )
    return round(float(th))


def _share_of_frames(cutoff: object) -> float:
    if isinstance(cutoff, bool) or not isinstance(cutoff, Real) or not 0 <= float(cutoff) <= 1:
        raise BadInput(
            f"cutoff={cutoff} is out of range: it is a share of the frames, from 0 to 1. Write "
            "60% as 0.6."
        )
    return float(cutoff)
