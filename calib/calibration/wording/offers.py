"""The plain words for the rules that a user can choose between."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calib.calibration.tuning.conclusion import Conclusion
from calib.calibration.tuning.offers import Offer, Role
from calib.calibration.wording.lead import at_least, estimated_share, rule_sureness, very_likely
from calib.calibration.wording.verdict import taking
from calib.core.metrics.settings import Setting
from calib.core.recipes.recipe import Recipe, shown_recipe
from calib.core.recipes.registry import recipe_named
from calib.core.rules.rule import Rule
from calib.text.wording import count_of, rough_count

# The guarantee holds for each target by itself, so the chances of a wrong certificate add up.
_SECOND_TRY = "It needs a check of its own, and each further check is one more that can mislead."


class OfferWords(NamedTuple):
    """An offer's `title`, how much it `finds`, how far it can be trusted, and `how` it decides.

    `action` is the text of the button that takes it.
    """

    title: str
    finds: str
    sureness: str
    how: str
    action: str


def offer_words(offer: Offer) -> OfferWords:
    grid = offer.conclusion.curve.grid
    how = _how(offer.setting, offer.conclusion.recipe, by_pixels=grid.by_pixels)
    title = "calib's own rule" if grid.cutoffs else "A plain threshold, for your own code"
    if offer.role is Role.LOOSER:
        title = "A looser rule"
    return OfferWords(
        title=title,
        finds=f"It finds {_pairs_found(offer)}.",
        sureness=_sureness(offer),
        how=how,
        action=_action(offer),
    )


def offer_paragraphs(offers: Sequence[Offer]) -> list[str]:
    """A paragraph for each offer, with the command that takes any but the recommended one."""
    paragraphs = []
    for offer in offers:
        words = offer_words(offer)
        if offer.role is Role.RECOMMENDED:  # the lead says how sure it is
            parts = [f"Recommended: {_lower_first(words.title)}.", words.how, words.finds]
        elif offer.role is Role.LOOSER:
            parts = [looser_text(offers), f"For that, run {taking(offer)}."]
        else:
            parts = [f"Or {_lower_first(words.title)}.", words.how, words.finds, words.sureness]
            parts.append("" if offer.falls_short else f"{taking(offer)} checks it.")
        paragraphs.append(" ".join(filter(None, parts)))
    return paragraphs


def looser_text(offers: Sequence[Offer]) -> str:
    """Offers the lower target, with both counts. Empty if there is no such offer."""
    by_role = {offer.role: offer for offer in offers}
    if (looser := by_role.get(Role.LOOSER)) is None:
        return ""
    recommended = by_role.get(Role.RECOMMENDED)
    instead = f" in place of {_count_found(recommended)}" if recommended else ""
    return (
        f"If it is enough that {at_least(looser.target.value)} of the matches are right, a looser "
        f"rule may find {_pairs_found(looser)}{instead}. {_SECOND_TRY}"
    )


def why_not_taken(offer: Offer, checked: Conclusion, *, to_beat: float) -> str:
    """Why the check of an offer gave no rule to export. Empty if it gave one.

    A lower target is worth it only for more than the `to_beat` pairs of copies.
    """
    if (row := checked.decision.setting) is None:
        return "That rule did not pass its check, so nothing was exported."
    if offer.role is Role.LOOSER and not checked.curve.duplicates[row] > to_beat:
        return "No rule that finds more passed the check, so nothing was exported."
    return ""


def rule_text(rule: Rule) -> str:
    """How far an exported rule can be trusted, and how it decides."""
    how = _how(rule.setting, recipe_named(rule.recipe), by_pixels=bool(rule.weights))
    return f"{rule_sureness(rule)} {how}"


def _action(offer: Offer) -> str:
    if offer.falls_short:
        return "Export it all the same"
    return "Export this rule" if offer.is_chosen else "Check it, and export it"


def _lower_first(title: str) -> str:
    return title[0].lower() + title[1:]


def _count_found(offer: Offer) -> str:
    if offer.is_counted:
        return f"{round(offer.found):,}"
    return f"about {rough_count(offer.found):,}"


def _pairs_found(offer: Offer) -> str:
    if np.isnan(offer.found):
        return count_of(int(offer.conclusion.curve.pairs[offer.row]), "matching pair")
    return f"{_count_found(offer)} {'pair' if round(offer.found) == 1 else 'pairs'} of copies"


def _sureness(offer: Offer) -> str:
    precision = offer.conclusion.curve.precision
    is_certified = offer.is_chosen and offer.conclusion.decision.certified
    if is_certified and not offer.is_counted:
        return very_likely(offer.target.value, "its matches are right")
    estimate = estimated_share(precision, offer.row)
    if offer.falls_short:
        return f"{estimate} That falls short, and no other plain threshold looks better."
    if offer.role is Role.LOOSER and not offer.is_chosen:
        aim = f"It aims only for {at_least(offer.target.value)} right matches."
        return f"{aim} {_SECOND_TRY}"
    return estimate


def _how(setting: Setting, recipe: Recipe, *, by_pixels: bool) -> str:
    """Says how a rule decides, and explains any number that it names."""
    if by_pixels:
        return "It compares the pictures themselves."
    if setting.cutoff is not None:
        return (
            f"Two videos match when at least {setting.cutoff:.0%} of the frames of one turn up in "
            "the other."
        )
    name, scale = shown_recipe(recipe.name), recipe.metric.scale
    if scale.quantity:
        return (
            f"Each picture has a fingerprint, called {name}. With th={setting.th}, two match when "
            f"theirs lie within {scale.span(setting.th)}."
        )
    close = f"differ in at most {count_of(setting.th, 'place')}" if setting.th else "are equal"
    return (
        f"Each picture has a fingerprint of 0s and 1s, called {name}. With th={setting.th}, two "
        f"match when theirs {close}."
    )
