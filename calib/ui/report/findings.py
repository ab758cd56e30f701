"""Gathers what the report says about one kind of file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calib.calibration.histogram import Histogram, histogram_of
from calib.calibration.tuning.examples import Example, Examples
from calib.calibration.tuning.false_matches import FalseMatches
from calib.calibration.tuning.recommendation import tune
from calib.calibration.tuning.result import Tuning
from calib.calibration.wording.offers import offer_paragraphs
from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots
from calib.core.metrics.settings import Setting
from calib.core.recipes.files import Fingerprint
from calib.core.rules.config import Config
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target
from calib.errors import NotEnoughLabels
from calib.plots.style import Panel
from calib.regression.matrix import Matrix
from calib.text.terms import meanings

_EXAMPLES_AT_LINE = 4
# The matrix has one file, with up to so many that it matches and so many that it does not.
_MATRIX_MATCHES = 5
_MATRIX_OTHERS = 2


@dataclass(frozen=True)
class Findings:
    """The report's results for one kind.

    `rule` is the recommended one, or else the customary. `inside` and `outside` are the pairs
    nearest to its line. `origin_examples` has a false match from each source of those.
    """

    rule: Rule
    histogram: Histogram
    tuning: Tuning | None
    why_no_tuning: str
    inside: list[Example]
    outside: list[Example]
    origin_examples: list[Example]
    matrix: Matrix

    @property
    def recommended(self) -> bool:
        """Whether `rule` is a recommended one."""
        return self.tuning is not None and self.tuning.setting is not None

    @property
    def plain_paragraphs(self) -> list[str]:
        """What follows the first sentence of the result: how sure it is, and what to do."""
        assert self.tuning is not None
        lead = self.tuning.lead
        paragraphs = [lead.sureness, lead.left_out, *offer_paragraphs(self.tuning.offers)]
        return [*filter(None, paragraphs), f"Next: {self.tuning.next_step}"]

    @property
    def hash_alone(self) -> Tuning | None:
        """Beside a verified rule, what its labels show of a plain `th`."""
        return self.tuning.hash_alone if self.tuning and self.tuning.labels else None

    @property
    def histogram_panels(self) -> list[Panel]:
        """The histogram, and beside it any curves of the hash alone."""
        th = self.tuning.histogram_th if self.tuning and self.rule.weights else self.rule.th
        counts, *others = self.histogram.panels(th)
        curves: list[Panel] = [self.hash_alone.plot_rates] if self.hash_alone else []
        return [counts, *curves, *others]

    @property
    def rule_panels(self) -> list[Panel]:
        """The charts of the rule itself, which follow that of precision against recall."""
        tuning = self.tuning
        if tuning and self.hash_alone:
            return [tuning.plot_precision, tuning.plot_recall]
        return tuning.panels[1:] if tuning else []


def findings_of(
    current: Snapshots, collection: Collection, target: Target, *, labelled: bool
) -> Findings:
    """Tune a collection, and choose the examples that the report shows of it."""
    current.finished().comparable(collection.kind, collection.direction)  # refuses too few files
    tuning = None
    why_no_tuning = ""
    try:
        tuning = tune(
            current, target, labelled=labelled, kind=collection.kind, direction=collection.direction
        )
    except NotEnoughLabels as error:
        why_no_tuning = str(error)
    collection = collection.under(tuning.weights if tuning else None)
    rule = _rule_to_show(collection, tuning)
    inside, outside = _examples_at_line(collection, rule.setting, target)
    return Findings(
        rule=rule,
        histogram=histogram_of(collection.plain, collection.answers(), th=rule.th),
        tuning=tuning,
        why_no_tuning=why_no_tuning,
        inside=inside,
        outside=outside,
        origin_examples=_origin_examples(
            collection.plain, tuning.false_matches if tuning else None
        ),
        matrix=_matrix(collection, rule),
    )


def terms_for(findings: Sequence[Findings]) -> dict[str, str]:
    """The terms that a report of these findings uses, with their meanings."""
    rules = [found.rule for found in findings]
    return meanings(
        "Hash",
        "Recipe",
        "Patches",
        "th",
        "cutoff" if any(rule.cutoff for rule in rules) else "",
        "Verified rule" if any(rule.weights for rule in rules) else "",
        "Label",
        "Precision",
        "Representative",
        "File precision",
        "Recall",
        "Certified",
        "Valley",
    )


def _rule_to_show(collection: Collection, tuning: Tuning | None) -> Rule:
    if tuning and tuning.th is not None:
        setting = Setting(tuning.th, tuning.cutoff)
    else:
        grid = collection.frame.strata.grid
        setting = grid.settings[grid.usual]
    return Rule(
        collection.recipe.name,
        th=setting.th,
        cutoff=setting.cutoff,
        direction=collection.direction,
        weights=collection.weights,
    )


def _examples_at_line(
    collection: Collection, setting: Setting, target: Target
) -> tuple[list[Example], list[Example]]:
    row = collection.frame.strata.grid.row_of(setting)
    if row is None:  # a sweep of labelled pairs reaches further than the sample
        return [], []
    examples = Examples(collection, similar_is_same=target.similar_is_same)
    return examples.at_line(row, count=_EXAMPLES_AT_LINE)


def _origin_examples(collection: Collection, found: FalseMatches | None) -> list[Example]:
    if not found:
        return []
    distances = collection.index.describe(found.examples)
    return [
        Example(pair, f"{origin.name}; {distance}", None)
        for pair, origin, distance in zip(found.examples, found.origins, distances, strict=True)
    ]


def _matrix(collection: Collection, rule: Rule) -> Matrix:
    """The matrix of the file with the most matches, some of those, and two other files."""
    catalog = collection.catalog
    hub = _most_matched(collection, rule.setting)
    rest = np.delete(np.arange(len(catalog.contents)), hub)
    near = collection.index.neighbours(hub, rest, rule.setting).items
    far = np.setdiff1d(rest, near)
    spacing = max(math.ceil(len(far) / _MATRIX_OTHERS), 1)
    chosen = [catalog.contents[item] for item in (hub, *near[:_MATRIX_MATCHES], *far[::spacing])]
    files = [catalog.settings.root / catalog.name(content) for content in chosen]
    fingerprints = [_fingerprint(collection, rule, content) for content in chosen]
    return Matrix.of(files, fingerprints, Config.of([rule]))


def _most_matched(collection: Collection, setting: Setting) -> int:
    """The item with the most matches. The index holds equal hashes once, so sizes count."""
    equal = collection.index.equal
    matches = equal.sizes - 1
    for pairs, _ in collection.index.matches(setting):
        partners = pairs[:, ::-1]
        np.add.at(matches, pairs.ravel(), equal.sizes[partners.ravel()])
    return int(equal.firsts[matches.argmax()])


def _fingerprint(collection: Collection, rule: Rule, content: bytes) -> Fingerprint:
    catalog = collection.catalog
    needs_pixels = rule.weights or collection.metric.options.patches
    descriptor = collection.descriptors.of(content) if needs_pixels else None
    # One that can no longer be read is shown as having no score.
    value = None if needs_pixels and not descriptor else catalog.items[content]
    return Fingerprint(
        rule.recipe,
        content,
        value,
        kind=collection.kind,
        mtime_ns=catalog.oldest[content].mtime_ns,
        descriptor=descriptor,
    )
