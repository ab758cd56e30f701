"""Stores a certificate when its rule is exported, and a top-up when it is begun."""

from dataclasses import replace

import numpy as np

from calib.calibration.certificates.coverage import Coverage, series_of
from calib.calibration.certificates.rule_pairs import RulePairs
from calib.calibration.certificates.statement import Statement
from calib.collection.collection import Collection
from calib.core.rules.rule import Rule
from calib.errors import StoreError, warn
from calib.stats.over_time import pooled
from calib.store.certificates import Certificate, Covered, config_text, now, save_certificate
from calib.store.label_store import StoredLabels


def issue(collection: Collection, rule: Rule, *, seed: int) -> None:
    """Keeps the certificate of a rule that the sample with that `seed` has just certified."""
    database = collection.catalog.database
    earlier = series_of(rule, collection)
    grounds = rule.evidence.library, rule.evidence.answers
    if earlier and (earlier[0].library, earlier[0].rule.evidence.answers) == grounds:
        return
    pairs = RulePairs.of(collection, rule)
    assert pairs is not None, "a certified setting can be grouped"
    every_item = np.ones(pairs.items.keys.size, np.bool_)
    unasked = Certificate(
        scope=collection.catalog.scoped(collection.kind),
        config=config_text(rule),
        library=collection.inventory.digest,
        matches=pairs.ranked_matches(seed, with_one_of=every_item),
        links=pairs.ranked_links(seed, with_one_of=every_item),
        time=now(),
    )
    matches, links = Statement(
        unasked, StoredLabels(database).answers(), collection.catalog.items
    ).runs
    certificate = replace(
        unasked,
        matches=matches.answered,
        links=links.answered,
        false_answers=matches.false + links.false,
    )
    covered = Covered(pairs.items, pairs.link_codes)
    try:
        save_certificate(
            database, certificate, covered, superseded=[each.number for each in earlier]
        )
    except StoreError as error:
        warn(f"The certificate was not kept, so any change of the library outdates it. {error}")


def begin_top_up(coverage: Coverage, *, seed: int) -> None:
    """Stores a top-up for what is new. Its pairs are then fixed, whatever the library does next."""
    pairs, parent = coverage.pairs, coverage.statement.certificate
    old_matches, old_links = (run.answered for run in coverage.statement.runs)
    new_matches = pairs.ranked_matches(seed, with_one_of=coverage.is_new)
    new_links = pairs.ranked_links(seed, with_one_of=coverage.is_new)
    matches, to_matches = pooled(old_matches, new_matches, false_before=coverage.matches.most_false)
    links, to_links = pooled(old_links, new_links, false_before=coverage.links.most_false)
    top_up = Certificate(
        scope=parent.scope,
        config=parent.config,
        library=pairs.collection.inventory.digest,
        matches=matches,
        links=links,
        time=now(),
        parent=parent.number,
        additions=[to_matches, to_links],
    )
    save_certificate(
        pairs.collection.catalog.database,
        top_up,
        Covered(pairs.items, pairs.link_codes[~coverage.is_regrouped]),
        superseded=[each.number for each in coverage.series if each is not parent],
    )
