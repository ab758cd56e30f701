"""Looks files from outside up in a library."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from calib.collection import listings
from calib.collection.live_search import LiveSearch, View
from calib.collection.uploads import Uploads, name_of
from calib.core.listing import Listing
from calib.core.media.kinds import NOUNS, Kind
from calib.core.metrics.settings import Direction
from calib.core.paths import absolute
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.inputs import Input, is_bare_hash, is_frame_list, is_list_of_hashes
from calib.core.rules.rule import Rule
from calib.errors import NotApplicable, RecipeMismatch
from calib.io.label_tables import read_accepted
from calib.io.user_tables import UserTable
from calib.store.catalog import Catalog
from calib.store.changes import is_live
from calib.store.selection import prefix_of


def is_many(given: object, view: View, kind: Kind | None) -> bool:
    """Whether it is a list of queries.

    A list of hashes is one video's frames if that `kind` was named, or if the library has no
    pictures with such hashes.
    """
    if not isinstance(given, list | tuple):
        return False
    for_pictures, for_videos = view.latest.recipes.values()
    if kind == for_pictures.kind or not is_list_of_hashes(given, for_videos.metric.bits):
        return True
    if kind or not view.holds(for_pictures.kind):
        return False
    if is_frame_list(given[0]):  # a frame's time and its hash
        return False
    try:
        Uploads(view.latest, view.holds).fingerprint(given[0])
    except RecipeMismatch:
        return not view.holds(for_videos.kind)
    return True


def look_up(
    search: LiveSearch, view: View, given: Sequence[Input], rule_for: Callable[[Kind], Rule]
) -> Listing:
    """List the library's matches of each file or hash.

    The `query` of a row is the path or string that was given, or else its place among them.
    """
    rule_of = cache(rule_for)
    uploads = Uploads(view.latest, view.holds)
    tables = []
    for place, query in enumerate(given):
        _require_pictures_for_hash(view, query)
        new = uploads.fingerprint(query)
        if view.holds(new.kind):
            table = _matches(search, view, rule_of(new.kind), new)
        elif _takes_any_kind(view):
            table = _table_of([], Rule.customary(view.latest.recipes[new.kind]))
        else:
            raise _kind_is_lacking(view.latest, query, new.kind)
        names = np.full(len(table), name_of(query) or place, object)
        tables.append(Listing({"query": names, **table.columns}))
    return Listing.joined(tables or [Listing.of_rows([], "query", "path", "exact")])


def without_accepted(
    found: Listing, catalog: Catalog, given: Sequence[Input], accept: UserTable
) -> Listing:
    """Drop the pairs to `accept` from what `look_up` found. The catalog has all the files."""
    root = catalog.settings.root
    queries = filter(None, map(name_of, given))
    # A query is named as the library would name it, so that any spelling of its path is accepted.
    as_stored = {query: prefix_of(absolute(query), root).rstrip("/") for query in queries}
    accepted = read_accepted(accept, root, [*catalog.files.paths, *as_stored.values()])
    looked_up = [as_stored.get(query, "") for query in found["query"]]
    return found.where(listings.not_among(accepted, looked_up, found["path"]))


def _matches(search: LiveSearch, view: View, rule: Rule, new: Fingerprint) -> Listing:
    """List the files that match a new one, the closest first."""
    rule.require_recipe(new.recipe)
    is_by_date = rule.direction is Direction.NEWER and new.mtime_ns is not None
    if is_by_date and not is_live(view.latest.database):
        view.parts[0].snapshot.under(rule).require_order()
    identical = next(iter(rule.matcher.measures.values()))  # what a file measures against itself
    rows: list[tuple[Any, ...]] = [
        (file.path, *measures, file.content == new.content)
        for file, measures in search.matches(view, rule, new)
    ]

    def closest_first(row: tuple[Any, ...]) -> tuple[float, bool, str]:
        path, measure, *_, exact = row
        return abs(measure - identical), not exact, path

    return _table_of(sorted(rows, key=closest_first), rule)


def _table_of(rows: Sequence[tuple[Any, ...]], rule: Rule) -> Listing:
    return Listing.of_rows(rows, "path", *rule.matcher.measures, "exact")


def _takes_any_kind(view: View) -> bool:
    """Whether the library is one that files are added to, where each kind has a first."""
    return not view.size or is_live(view.latest.database)


def _require_pictures_for_hash(view: View, query: Input) -> None:
    """Refuse a single hash in a library of videos, as it may be meant for one of those."""
    for_pictures, for_videos = view.latest.recipes.values()
    if is_frame_list(query) or not is_bare_hash(query, for_videos.metric.bits):
        return
    if not (view.holds(for_pictures.kind) or _takes_any_kind(view)):
        raise NotApplicable(
            f"A hash is looked up as a picture's, and the library {view.latest.database.name} has "
            "no pictures. To look a video up, give its file, or a list of its frames' hashes."
        )


def _kind_is_lacking(catalog: Catalog, query: Input, kind: Kind) -> NotApplicable:
    name = name_of(query) or "The file that was given"
    return NotApplicable(
        f"{name} is a {NOUNS[kind][:-1]}, and the library {catalog.database.name} has no "
        f"{NOUNS[kind]} to compare it with. Leave it out, or give a library that has some."
    )
