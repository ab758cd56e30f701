"""Looks files from outside up in a library."""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial

import pandas as pd

from calib.collection import listings
from calib.collection.resolution import Resolved
from calib.core.media.kinds import KINDS, NOUNS, Kind
from calib.core.paths import absolute
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.inputs import Input, fingerprint_of, is_bare_hash
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.registry import hashing_recipe
from calib.errors import NotApplicable, UnexpectedKind
from calib.io.label_tables import read_accepted
from calib.io.user_tables import UserTable
from calib.store.catalog import Catalog
from calib.store.selection import prefix_of
from calib.text.commands import command


def look_up(
    catalog: Catalog,
    given: Sequence[Input],
    rule_for: Callable[[Kind], Resolved],
    accept: UserTable | None,
) -> pd.DataFrame:
    """List the library's matches of each file or hash, less any pairs to `accept`.

    The `query` of a row is the path or string that was given, or else its place among them.
    """
    resolved = cache(rule_for)
    tables = []
    hashing = cache(partial(_hashing_recipes, catalog))
    kinds = [kind for kind in KINDS if catalog.has_kind(kind)]
    for place, query in enumerate(given):
        name = os.fspath(query) if isinstance(query, str | os.PathLike) else place
        new = _fingerprint(catalog, query, kinds=kinds, hashing=hashing)
        [(collection, rule)] = resolved(new.kind).rules.items()
        table = listings.lookup(collection, rule, new)
        table.insert(0, "query", pd.Series([name] * len(table), dtype=object))
        tables.append(table)
    found = listings.joined_tables(tables or [listings.table_of([], "query", "path", "exact")])
    if accept is None:
        return found
    root = catalog.settings.root
    queries = [os.fspath(query) for query in given if isinstance(query, str | os.PathLike)]
    # A query is named as the library would name it, so that any spelling of its path is accepted.
    as_stored = {query: prefix_of(absolute(query), root).rstrip("/") for query in queries}
    paths = [*(file.path for file in catalog.files), *as_stored.values()]
    accepted = read_accepted(accept, root, paths)
    found["as_stored"] = [as_stored.get(query, "") for query in found["query"]]
    return listings.without_pairs(found, accepted, "as_stored", "path").drop(columns="as_stored")


def _fingerprint(
    catalog: Catalog, query: Input, *, kinds: Sequence[Kind], hashing: Callable[[], list[Recipe]]
) -> Fingerprint:
    """Fingerprint a query. Refuse one that is not of the library's `kinds`."""
    for_pictures = catalog.recipes["image"]
    if for_pictures.kind not in kinds and is_bare_hash(query, catalog.recipes["video"].metric.bits):
        raise NotApplicable(
            f"A hash is looked up as a picture's, and the library {catalog.database.name} has no "
            "pictures. To look a video up, give its file. To compare its frames' hashes, import "
            f"them with the others, and run {command('pairs')}."
        )
    try:
        new = fingerprint_of(query, for_pictures, hashing)
    except UnexpectedKind as error:
        hashed = {recipe.kind for recipe in hashing()}
        [kind] = (kind for kind in KINDS if kind not in hashed)
        if kind in kinds:
            hashing_recipe(catalog.recipes[kind].name)  # raises, and says why it cannot hash
        raise _kind_is_lacking(catalog, query, kind) from error
    if new.kind not in kinds:
        raise _kind_is_lacking(catalog, query, new.kind)
    return new


def _hashing_recipes(catalog: Catalog) -> list[Recipe]:
    """Return the recipes to hash a query with.

    An imported library has a true recipe only for the kinds that it holds.
    """
    recipes = list(catalog.recipes.values())
    if catalog.settings.imported:
        held = [recipe for recipe in recipes if catalog.has_kind(recipe.kind)]
        recipes = [recipe for recipe in held if recipe.compute] or held or recipes
    return [hashing_recipe(recipe.name).for_any_rule() for recipe in recipes]


def _kind_is_lacking(catalog: Catalog, query: Input, kind: Kind) -> NotApplicable:
    name = os.fspath(query) if isinstance(query, str | os.PathLike) else "The file that was given"
    return NotApplicable(
        f"{name} is a {NOUNS[kind][:-1]}, and the library {catalog.database.name} has no "
        f"{NOUNS[kind]} to compare it with. Leave it out, or give a library that has some."
    )
