"""Sets a rule's latest certificate beside the library as it is now."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from calib.calibration.certificates.rule_pairs import RulePairs, codes_of, keys_of
from calib.calibration.certificates.statement import Statement
from calib.collection.collection import Collection
from calib.core.arrays import Mask
from calib.core.rules.margin import DEFAULT_MARGIN
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target
from calib.labelling.labels import Answers, pairs_judged
from calib.search.protocols import Pair
from calib.stats.over_time import Count, Turnover
from calib.stats.verdict import Verdict
from calib.store.certificates import Certificate, Covered, read_certificates, read_covered
from calib.store.label_store import StoredLabels


@dataclass(frozen=True, eq=False)
class Coverage:
    """How far a certificate's `statement` covers the rule's `pairs` of today.

    `series` has the rule's last full certificate, and then the latest top-ups of that. The
    rule is trusted while its bound lies within the `margin` of its target.
    """

    series: Sequence[Certificate]
    statement: Statement
    covered: Covered
    pairs: RulePairs
    margin: float

    @property
    def rule(self) -> Rule:
        return self.series[0].rule

    @property
    def target(self) -> float:
        return self.series[0].precision

    @property
    def certified_at(self) -> datetime:
        return self.series[0].time.astimezone()

    @property
    def topped_up_at(self) -> datetime | None:
        latest = self.statement.certificate
        return None if latest.parent is None else latest.time.astimezone()

    @property
    def label_options(self) -> dict[str, Any]:
        """The options with which a suggested `label` goes on under this certificate."""
        options = label_options(self.rule, self.pairs.collection)
        return options | {"margin": None if self.margin == DEFAULT_MARGIN else self.margin}

    @cached_property
    def is_new(self) -> Mask:
        """For each item, whether it has come since, or has another fingerprint now."""
        return ~self.pairs.items.unchanged_since(self.covered.items)

    @property
    def new_contents(self) -> set[bytes]:
        return set(compress(self.pairs.collection.catalog.contents, self.is_new.tolist()))

    @cached_property
    def matches(self) -> Turnover:
        issued = self.statement.certificate.matches.size
        same = self.pairs.matching(self._labelled_same)
        new_keys = self.pairs.items.keys[self.is_new]
        new_same = int(np.isin(keys_of(same), new_keys).any(axis=1).sum())
        kept = min(self.pairs.matches_among(~self.is_new), issued)
        return Turnover(
            issued=issued,
            most_false=self.statement.most_false[0],
            kept=Count(kept, min(len(same) - new_same, kept)),
            new=Count(self.pairs.matches - kept, new_same),
        )

    @cached_property
    def links(self) -> Turnover:
        is_same = np.isin(self.pairs.link_codes, codes_of(self._labelled_same))

        def count(links: Mask) -> Count:
            return Count(int(links.sum()), int((links & is_same).sum()))

        return Turnover(
            issued=self.statement.certificate.links.size,
            most_false=self.statement.most_false[1],
            kept=count(~self._is_new_link & ~self.is_regrouped),
            new=count(self._is_new_link),
            regrouped=count(self.is_regrouped),
        )

    @cached_property
    def is_regrouped(self) -> Mask:
        """For each link, whether it ties two old files that the certificate had otherwise tied."""
        return ~self._is_new_link & ~np.isin(self.pairs.link_codes, self.covered.links)

    @property
    def overall(self) -> float:
        """The least precision of all that it covers and all that is new, for pairs and files."""
        return min(self.matches.overall, self.links.overall)

    @property
    def holds(self) -> bool:
        """Whether the new matches leave the rule within the margin."""
        return self._reaches(self.overall, self.margin)

    @property
    def later_top_up(self) -> Statement | None:
        """The top-up that is unfinished, or that fell short, if there is one."""
        if self.series[-1] is self.statement.certificate:
            return None
        return replace(self.statement, certificate=self.series[-1])

    @cached_property
    def fell_short(self) -> bool:
        """Whether it needs a top-up, and one has failed on files that are all still there.

        Another would meet the same false pairs, so only a full calibration can go on.
        """
        if self.holds:
            return False
        if not self.is_new.any():  # old files match anew, which no top-up would ask about
            return True
        if (top_up := self.later_top_up) is None or top_up.question:
            return False
        covered = read_covered(self.pairs.collection.catalog.database, top_up.certificate)
        return covered is None or bool(covered.items.unchanged_since(self.pairs.items).all())

    @property
    def is_used(self) -> bool:
        """Whether so many matches are gone that it says little of those that are left."""
        return bool(self.matches.gone) and not self._reaches(self.matches.today, self.margin)

    @property
    def shows_target(self) -> bool:
        """Whether today's matches and links meet the target itself, at the worst."""
        return self._reaches(self.matches.today, 0) and self._reaches(self.links.today, 0)

    @property
    def refuting_precision(self) -> float:
        """Today's pairs refute the rule only if they are less precise than this.

        It is under the target after a clean-up, which takes true matches and leaves false ones.
        """
        left = min(turnover.now / max(turnover.ever, 1) for turnover in (self.matches, self.links))
        return max(1 - (1 - self.target) / min(left, 1), 0) if left else 0

    def _reaches(self, precision: float | None, margin: float) -> bool:
        return precision is not None and precision >= self.target - margin - 1e-9

    @cached_property
    def _is_new_link(self) -> Mask:
        return np.asarray(self.is_new[self.pairs.links].any(axis=1))

    @cached_property
    def _labelled_same(self) -> list[Pair]:
        answers = self.pairs.collection.catalog.among(self.statement.answers)
        similar_is_same = self.statement.certificate.similar_is_same
        return pairs_judged(Verdict.SAME, answers, similar_is_same=similar_is_same)


def label_options(rule: Rule, collection: Collection) -> dict[str, Any]:
    """The options of a suggested `label` for the form and the target of a rule."""
    hash_only = collection.takes_verifier and not rule.weights
    target = replace(rule.evidence.aim or Target(), hash_only=hash_only)
    return collection.command_options | target.command_options


def certificates_of(collection: Collection) -> list[Certificate]:
    """The stored certificates about the collection's kind, limit and recipe, the oldest first."""
    scope = collection.catalog.scoped(collection.kind)
    stored = read_certificates(collection.catalog.database, superseded=False)
    in_scope = (certificate for certificate in stored if certificate.scope == scope)
    return [each for each in in_scope if each.rule.recipe == collection.recipe.name]


def series_of(rule: Rule, collection: Collection) -> list[Certificate]:
    """The rule's last full certificate for its target, and its latest top-ups. It may be empty."""
    series: list[Certificate] = []
    for certificate in certificates_of(collection):
        if (certificate.rule.digest, certificate.rule.evidence.aim) != (
            rule.digest,
            rule.evidence.aim,
        ):
            continue
        series = [certificate] if certificate.parent is None else [*series, certificate]
    return series


def coverage_of(
    rule: Rule, collection: Collection, *, margin: float, answers: Answers | None = None
) -> Coverage | None:
    """The coverage by the latest of the rule's certificates that holds. None if none does.

    The collection is the one under that rule, and `answers` are all that the store has.
    """
    series = series_of(rule, collection)
    if not (series and collection.catalog.pairs):
        return None
    database = collection.catalog.database
    answers = StoredLabels(database).answers() if answers is None else answers
    statements = (Statement(each, answers, collection.catalog.items) for each in reversed(series))
    statement = next((statement for statement in statements if statement.holds(margin)), None)
    covered = read_covered(database, statement.certificate) if statement else None
    pairs = RulePairs.of(collection, rule) if covered else None
    if statement is None or covered is None or pairs is None:
        return None
    return Coverage(series, statement, covered=covered, pairs=pairs, margin=margin)
