"""The rule that decides whether two files of one kind match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.between import Between
from calib.core.media.kinds import Kind, kind_named
from calib.core.metrics.protocol import Metric
from calib.core.metrics.settings import Direction, Setting
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.registry import hashing_recipe, recipe_named, remembered_recipe
from calib.core.recipes.signatures import differences, signature
from calib.core.rules.matcher import Matcher
from calib.core.verifiers.pixels.similarity import Weights
from calib.errors import BadInput, RecipeMismatch, warn

NO_HASH = "one is flat, and has no hash"
_HEAVIEST = 1000


@dataclass(frozen=True)
class Rule:
    """Decides whether two files of one kind match.

    Parameters
    ----------
    recipe
        The name of the recipe that it was measured on.
    th
        Two pictures, or two frames, match within this distance: bits, or thousandths for
        embeddings.
    cutoff
        Two videos match when at least this share of the frames do. Two pictures under a two-part
        rule match when their similarity is at least this. A hash alone has None.
    direction
        For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
    certified
        Whether the evidence certifies it.
    evidence
        What the config says of how it was measured.
    weights
        For a two-part rule, what each feature of a pair of pictures counts for in its similarity.
        Give a mapping by name. Any other rule has None.

    Examples
    --------
    >>> print(calib.Rule("dense", th=10, cutoff=0.6))
    dense th=10, cutoff=0.6, direction=larger
    """

    recipe: str
    th: int
    cutoff: float | None = None
    direction: Direction = Direction.LARGER
    certified: bool = False
    evidence: Mapping[str, Any] = field(default_factory=dict)
    weights: Weights | None = None

    def __post_init__(self) -> None:
        recipe = recipe_named(self.recipe)
        if self.weights is not None:
            object.__setattr__(self, "weights", _checked_weights(self.weights, recipe))
        parts = Matcher.of(recipe.metric, weights=self.weights).parts
        if ("cutoff" in parts) == (self.cutoff is None):
            more = " A cutoff needs weights too." * (
                self.cutoff is not None and recipe.takes_verifier
            )
            raise BadInput(f"A rule for {recipe.name} has {' and '.join(parts[:2])}.{more}")
        object.__setattr__(self, "recipe", recipe.name)
        object.__setattr__(self, "direction", Direction.named(self.direction))
        object.__setattr__(self, "th", _whole_th(self.th))
        if self.cutoff is not None:
            object.__setattr__(self, "cutoff", _checked_cutoff(self.cutoff, bool(self.weights)))
        if not 0 <= self.th <= (scale := self.metric.scale).loosest:
            span = f"two {self.recipe} hashes differ in 0 to {scale.most} bits"
            if scale.quantity:
                span = f"for {self.recipe} it is the {scale.unit}, from 0 to {scale.loosest}"
            raise BadInput(
                f"th={self.th} is out of range: {span}. Give a whole number in that range."
            )

    @classmethod
    def customary(cls, recipe: Recipe) -> "Rule":
        """What people use without calibrating."""
        return cls(recipe.name, *Matcher.of(recipe.metric).customary)

    def adjusted(self, th: int | None, cutoff: float | None, direction: str | None) -> "Rule":
        """This rule, without its evidence, and with whichever values are given and apply to it."""
        given = {"th": th, "cutoff": cutoff, "direction": direction and Direction.named(direction)}
        own: Any = {key: given[key] for key in self.matcher.parts if given.get(key) is not None}
        return Rule(**self.to_dict() | own)

    def hash_alone(self) -> "Rule":
        return Rule(self.recipe, self.th) if self.weights else self

    @property
    def standing(self) -> str:
        """The rule in words, and whether it is certified."""
        return f"{self}, {'' if self.certified else 'not '}certified"

    def __str__(self) -> str:
        shown = {"direction": self.direction, "weights": self.weights and self.weights.digest}
        rest = (f"{key}={shown[key]}" for key in self.matcher.parts[2:])
        return ", ".join([f"{self.recipe} {self.setting}", *rest])

    def to_dict(self) -> dict[str, Any]:
        """Its arguments, less its evidence, as JSON can hold them."""
        own = {"recipe": self.recipe, **self.setting._asdict(), "direction": str(self.direction)}
        own["weights"] = self.weights and self.weights._asdict()
        return {key: own[key] for key in ("recipe", *self.matcher.parts)}

    @property
    def kind(self) -> Kind:
        return remembered_recipe(self.recipe).kind

    @property
    def metric(self) -> Metric:
        return remembered_recipe(self.recipe).metric

    @property
    def matcher(self) -> Matcher:
        """Its proposers and its verifier."""
        return Matcher.of(self.metric, self.direction, self.weights)

    @property
    def hashing_recipe(self) -> Recipe:
        """It gives all that this rule compares."""
        recipe = hashing_recipe(self.recipe)
        return replace(recipe, described=True) if self.weights else recipe

    @property
    def between(self) -> Between | None:
        """The pairs that its evidence is about, if not all."""
        return Between.of(self.evidence.get("between"))

    @property
    def line(self) -> float:
        """The lowest score that matches."""
        return self.matcher.line(self.setting)

    @property
    def setting(self) -> Setting:
        return Setting(self.th, self.cutoff)

    @property
    def as_measured(self) -> bool:
        """Whether its evidence is about this very rule, which an edit of the config undoes."""
        measured, now = (str(own).lower().split() for own in (self.evidence.get("measured"), self))
        return measured == now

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
        if changed := differences(str(then), now or signature(hashing_recipe(self.recipe))):
            warn(
                f"The config's th={self.th} was measured when {self.recipe} gave other bits (what "
                f"changed: {changed}). Its evidence may no longer hold, and hashes kept from then "
                "do not compare with new ones. Scan, label and export again."
            )

    def matches(self, first: Fingerprint, second: Fingerprint) -> bool:
        for recipe in (first.recipe, second.recipe):
            self.require_recipe(recipe)
        if (identical := first.is_identical(second)) or not (first.hash and second.hash):
            return identical
        return self.matcher.matches(first, second, self.setting)

    def explain(self, first: Fingerprint, second: Fingerprint) -> str:
        """The verdict of `matches`, and what it comes from."""
        verdict = f"They {'' if self.matches(first, second) else 'do not '}match by {self.setting}"
        if first.is_identical(second):
            return f"{verdict}: they are byte-identical."
        if not (first.hash and second.hash):
            return f"{verdict}: {NO_HASH}."
        why = self.matcher.explain(first, second, self.setting)
        return f"{verdict}: {why}."

    def compare(self, prints: Sequence[Fingerprint]) -> tuple[Floats, NDArray[np.bool_]]:
        """The score of every two files, and whether they match.

        The metric's `wording` says what a score is.
        Byte-identical files score 1. Otherwise a flat file scores NaN, and matches nothing.
        """
        for fingerprint in prints:
            self.require_recipe(fingerprint.recipe)
        scores = np.full((len(prints),) * 2, np.nan)
        deciding = scores.copy()
        hashed = np.flatnonzero([fingerprint.hash is not None for fingerprint in prints])
        if hashed.size > 1:
            both, one = self.matcher.scores([prints[index] for index in hashed.tolist()], [self.th])
            i, j = hashed[np.array(np.triu_indices(hashed.size, 1))]
            scores[i, j], scores[j, i] = both[:, :, 0].T
            deciding[i, j] = deciding[j, i] = one[:, 0]
        identical = np.array([[a.is_identical(b) for a in prints] for b in prints])
        scores[identical] = 1
        return scores, identical | (deciding >= self.line)


def adjust_rules(
    rules: Sequence[Rule],
    th: int | None,
    cutoff: float | None,
    direction: str | None,
    kind: str | None = None,
) -> list[Rule]:
    """Each rule with the values that are given. A `th` in the pictures' unit is theirs alone.

    `cutoff` is the videos', unless the user named the pictures' `kind`. Without one, a `th` stands
    for the pictures' hash alone.
    """
    ths = [th] * len(rules)
    if clash := unit_clash(rules, th):
        ths[1] = None
        warn(
            f"{clash} The videos keep th={rules[1].th}; to set theirs, give `--kind video` "
            "(for a matrix, give it videos alone)."
        )
    adjusted = []
    for rule, own in zip(rules, ths, strict=True):
        if rule.weights and (cutoff is None or kind_named(kind or "video") != rule.kind):
            if cutoff is not None and len(rules) == 1:
                warn("`--cutoff` is the videos'. For the pictures', give `--kind image` too.")
            adjusted.append((rule if th is None else rule.hash_alone()).adjusted(own, None, None))
        else:
            adjusted.append(rule.adjusted(own, cutoff, direction))
    return adjusted


def unit_clash(rules: Sequence[Rule], th: int | None) -> str:
    """Why the pictures' `th` cannot serve the videos, whose rule comes second; empty if it can."""
    if not th or len(rules) < 2 or rules[0].metric.scale.counts_as(rules[1].metric.scale):
        return ""
    image, video = (rule.recipe for rule in rules)
    return f"th={th} is for the pictures' {image}, and would mean something else for {video}."


def _whole_th(th: object) -> int:
    if isinstance(th, bool) or not isinstance(th, Real) or th % 1 != 0:
        raise BadInput(
            f"th takes a whole number, not {th!r}: bits, or for embeddings, "
            "thousandths. Write a distance of 0.05 as 50."
        )
    return round(float(th))


def _checked_cutoff(cutoff: object, two_part: bool) -> float:
    number = not isinstance(cutoff, bool) and isinstance(cutoff, Real)
    if not (number and 0 <= (value := float(cast(Real, cutoff))) <= 1) or (two_part and not value):
        what = "a similarity, above 0 and up to" if two_part else "a share of the frames, from 0 to"
        raise BadInput(f"cutoff={cutoff} is out of range: it is {what} 1. Write 60% as 0.6.")
    return value


def _checked_weights(given: Weights | Mapping[str, float], recipe: Recipe) -> Weights:
    if not recipe.takes_verifier:
        raise BadInput(
            f"A rule for {recipe.name} takes no weights. They are for calib's own recipes for "
            "pictures, such as phash."
        )
    named = given._asdict() if isinstance(given, Weights) else given
    for name, weight in named.items():
        if name not in Weights._fields:
            raise BadInput(
                f"There is no weight `{name}`. Choose from {', '.join(Weights._fields)}."
            )
        if not (isinstance(weight, Real) and abs(float(weight)) <= _HEAVIEST):
            raise BadInput(f"The weight `{name}` must lie within ±{_HEAVIEST}, and is {weight}.")
    return Weights(**{name: float(weight) for name, weight in named.items()})
