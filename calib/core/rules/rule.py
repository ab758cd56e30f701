"""The rule that decides whether two files of one kind match."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.between import Between
from calib.core.media.kinds import Kind, kind_named
from calib.core.metrics.protocol import NO_HASH, Metric
from calib.core.metrics.settings import Direction, Setting
from calib.core.opencv import opencv
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.recipe import Recipe, shown_recipe, with_patches
from calib.core.recipes.registry import hashing_recipe, recipe_named, remembered_recipe
from calib.core.recipes.signatures import differences, signature_in_use
from calib.core.rules.evidence import Evidence
from calib.core.rules.matcher import Matcher
from calib.core.verifiers.pixels.similarity import Weights
from calib.errors import BadInput, RecipeMismatch, warn
from calib.text.commands import option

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
        Two videos match when at least this share of the frames do. Two pictures under a verified
        rule match when their similarity is at least this. A hash alone has None.
    direction
        For videos, whose share of frames counts: "larger" (the default), "smaller" or "newer".
    certified
        Whether the evidence certifies it.
    evidence
        What the config says of how it was measured. Its keys are also attributes, as in
        `evidence.precision`, and docs/formats.md lists them.
    weights
        For a verified rule, what each feature of a pair of pictures counts for in its similarity.
        Give a mapping by name. Any other rule has None.
    patches
        Whether a verified rule also compares the pairs that patch hashes propose, such as crops.
        A `recipe` that ends in "+patches" says the same. A hash alone has no use for them.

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
    evidence: Evidence = field(default_factory=Evidence)
    weights: Weights | None = None
    patches: bool = False

    def __post_init__(self) -> None:
        recipe = recipe_named(self.recipe)
        weights = None if self.weights is None else _checked_weights(self.weights, recipe)
        _require_parts(recipe, has_cutoff=self.cutoff is not None, weights=weights)
        checked = {
            "recipe": recipe.name,
            "direction": Direction.named(self.direction),
            "th": _checked_th(self.th, recipe),
            "cutoff": _checked_cutoff(self.cutoff, by_pixels=bool(weights)),
            "evidence": Evidence.of(self.evidence),
            "weights": weights,
            "patches": bool(weights and (self.patches or recipe.patches)),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)  # it is frozen

    @classmethod
    def customary(cls, recipe: Recipe) -> "Rule":
        """What people use without calibrating."""
        return cls(recipe.name, *Matcher.of(recipe.metric).customary)

    def adjusted(self, th: int | None, cutoff: float | None, direction: str | None) -> "Rule":
        """This rule, without its evidence, and with whichever values are given and apply to it."""
        given = {"th": th, "cutoff": cutoff, "direction": direction and Direction.named(direction)}
        changes: dict[str, Any] = {
            key: given[key] for key in self.matcher.parts if given.get(key) is not None
        }
        return Rule(**self.to_dict() | changes)

    def hash_alone(self) -> "Rule":
        """The plain rule with this rule's `th`. Any rule without weights is itself."""
        return Rule(self.recipe, self.th) if self.weights else self

    @property
    def standing(self) -> str:
        """The rule in words, and whether it is certified."""
        if self.is_spot_checked:
            return f"{self}, spot-checked but not certified"
        return f"{self}, {'' if self.certified else 'not '}certified"

    @property
    def is_spot_checked(self) -> bool:
        """Whether it is another library's rule that passed a spot check."""
        return self.as_measured and self.evidence.spot_checked is not None

    def __str__(self) -> str:
        shown = {"direction": self.direction, "weights": self.weights and self.weights.digest}
        rest = (f"{key}={shown[key]}" for key in self.matcher.parts if key in shown)
        recipe = with_patches(shown_recipe(self.recipe), self.patches)
        return ", ".join([f"{recipe} {self.setting}", *rest])

    def to_dict(self) -> dict[str, Any]:
        """Its arguments, less its evidence, as JSON can hold them."""
        arguments = {
            "recipe": self.recipe,
            "th": self.th,
            "cutoff": self.cutoff,
            "direction": str(self.direction),
            "weights": self.weights and self.weights._asdict(),
        }
        parts = {key: arguments[key] for key in ("recipe", *self.matcher.parts)}
        return parts | {"patches": True} if self.patches else parts

    def to_table(self) -> dict[str, Any]:
        """The same, laid out as in a config.

        A verified rule's `th` lies deeper, where no reader of format 1 takes it for the whole rule.
        """
        if not self.weights:
            return self.to_dict()
        confirm = {"cutoff": self.cutoff, "weights": self.weights._asdict()}
        propose = {"th": self.th, "patches": self.patches}
        return {"recipe": self.recipe, "propose": propose, "confirm": confirm}

    @property
    def digest(self) -> str:
        """It is the same for two rules that match alike, whatever evidence they have."""
        arguments = self.to_dict() | {"weights": self.weights and self.weights.digest}
        return hashlib.sha256(json.dumps(arguments, sort_keys=True).encode()).hexdigest()[:8]

    @property
    def kind(self) -> Kind:
        return remembered_recipe(self.recipe).kind

    @property
    def metric(self) -> Metric:
        return remembered_recipe(self.recipe).metric

    @property
    def matcher(self) -> Matcher:
        """Its proposers and its verifier."""
        return Matcher.of(self.metric, self.direction, self.weights, patches=self.patches)

    @property
    def hashing_recipe(self) -> Recipe:
        """The recipe, set to make all that this rule compares."""
        recipe = hashing_recipe(self.recipe)
        if not (self.weights or recipe.described):
            return recipe
        opencv()  # or its absence would be blamed on each file
        return replace(recipe, described=True)

    @property
    def between(self) -> Between | None:
        """The pairs that its evidence is about, if not all."""
        return self.evidence.between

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
        return self.evidence.rule_digest == self.digest

    def require_recipe(self, recipe: str) -> None:
        if recipe != self.recipe:
            raise RecipeMismatch(
                f"The config's th={self.th} was measured on {self.recipe} hashes and says nothing "
                f"about {recipe} hashes. Use hashes of the config's recipe, or calibrate {recipe} "
                "and export a new config."
            )

    def check_decoders(self, now: str | None = None) -> None:
        """Warns if it was measured with another signature than `now`, or than this machine's."""
        if (then := self.evidence.decoders) is None:
            return
        if changed := differences(then, now or signature_in_use(hashing_recipe(self.recipe))):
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

    def compare(self, fingerprints: Sequence[Fingerprint]) -> tuple[Floats, NDArray[np.bool_]]:
        """The score of every two files, and whether they match.

        The matcher's `score_meaning` says what a score is. Byte-identical files score 1. Otherwise
        a flat file scores NaN, and matches nothing.
        """
        for fingerprint in fingerprints:
            self.require_recipe(fingerprint.recipe)
        scores = np.full((len(fingerprints),) * 2, np.nan)
        deciding = scores.copy()
        hashed = np.flatnonzero([fingerprint.hash is not None for fingerprint in fingerprints])
        if hashed.size > 1:
            found = self.matcher.scores([fingerprints[n] for n in hashed.tolist()], [self.th])
            i, j = hashed[np.array(np.triu_indices(hashed.size, 1))]
            scores[i, j], scores[j, i] = found.by_side[:, :, 0].T
            deciding[i, j] = deciding[j, i] = found.deciding[:, 0]
        identical = np.array([[a.is_identical(b) for a in fingerprints] for b in fingerprints])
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
            f"{clash} The videos keep th={rules[1].th}; to set theirs, give "
            f"{option('kind', 'video')} (for a matrix, give it videos alone)."
        )
    adjusted = []
    for rule, its_th in zip(rules, ths, strict=True):
        has_its_cutoff = cutoff is not None and kind_named(kind or "video") == rule.kind
        if has_its_cutoff or not rule.weights:
            new = rule.adjusted(its_th, cutoff, direction)
        else:
            new = (rule if th is None else rule.hash_alone()).adjusted(its_th, None, None)
        adjusted.append(new)
        # A `th` this loose is a verified rule's, and would match far too much by itself.
        is_for_pixels = rule.weights or new.th > max(rule.metric.scale.customary_ths)
        if cutoff is not None and not has_its_cutoff and len(rules) == 1 and is_for_pixels:
            warn(
                f"{option('cutoff')} is the videos'. For the pictures', give "
                f"{option('kind', 'image')} too."
            )
    return adjusted


def unit_clash(rules: Sequence[Rule], th: int | None) -> str:
    """Why the pictures' `th` cannot serve the videos, whose rule comes second; empty if it can."""
    if not th or len(rules) < 2 or rules[0].metric.scale.counts_as(rules[1].metric.scale):
        return ""
    image, video = (rule.recipe for rule in rules)
    return f"th={th} is for the pictures' {image}, and would mean something else for {video}."


def _require_parts(recipe: Recipe, *, has_cutoff: bool, weights: Weights | None) -> None:
    """A rule has a cutoff if it has a verifier, and only then."""
    has_verifier = Matcher.of(recipe.metric, weights=weights).verifier is not None
    if has_verifier and not has_cutoff:
        raise BadInput(f"A rule for {recipe.name} has th and cutoff.")
    if has_cutoff and not has_verifier:
        way_on = " A cutoff needs weights too." if recipe.takes_verifier else ""
        raise BadInput(f"A rule for {recipe.name} has th.{way_on}")


def _checked_th(given: object, recipe: Recipe) -> int:
    if isinstance(given, bool) or not isinstance(given, Real) or given % 1 != 0:
        raise BadInput(
            f"th takes a whole number, not {given!r}: bits, or for embeddings, "
            "thousandths. Write a distance of 0.05 as 50."
        )
    th, scale = round(float(given)), recipe.metric.scale
    if not 0 <= th <= scale.loosest:
        span = f"two {recipe.name} hashes differ in 0 to {scale.most} bits"
        if scale.quantity:
            span = f"for {recipe.name} it is the {scale.unit}, from 0 to {scale.loosest}"
        raise BadInput(f"th={th} is out of range: {span}. Give a whole number in that range.")
    return th


def _checked_cutoff(given: object, *, by_pixels: bool) -> float | None:
    if given is None:
        return None
    is_number = isinstance(given, Real) and not isinstance(given, bool)
    cutoff = float(cast(Real, given)) if is_number else -1
    if not 0 <= cutoff <= 1 or (by_pixels and not cutoff):
        span = (
            "a similarity, above 0 and up to" if by_pixels else "a share of the frames, from 0 to"
        )
        raise BadInput(f"cutoff={given} is out of range: it is {span} 1. Write 60% as 0.6.")
    return cutoff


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
