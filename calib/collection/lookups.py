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
    """The `query` of a row is the path or string that was given, or else its place among them."""
    resolved, tables = cache(rule_for), []
    hashing = cache(partial(_hashing_recipes, catalog))
    kinds = [kind for kind in KINDS if catalog.has_kind(kind)]
    for place, query in enumerate(given):
        name = os.fspath(query) if isinstance(query, str | os.PathLike) else place
        new = _fingerprint(catalog, query, kinds, hashing)
        [(collection, rule)] = resolved(new.kind).rules.items()
        table = listings.lookup(collection, rule, new)
        table.insert(0, "query", pd.Series([name] * len(table), dtype=object))
        tables.append(table)
    found = listings.joined_tables(tables or [listings.table_of([], "query", "path", "exact")])
    if accept is None:
        return found
    root, paths = catalog.settings.root, [file.path for file in catalog.files]
    queries = [os.fspath(own) for own in given if isinstance(own, str | os.PathLike)]
    whole = {own: prefix_of(absolute(own), root).rstrip("/") for own in queries}
    pairs = read_accepted(accept, root, [*paths, *whole.values()])
    named = found.assign(whole=[whole.get(own, "") for own in found["query"]])
    return listings.without_pairs(named, pairs, "whole", "path").drop(columns="whole")


def _fingerprint(
    catalog: Catalog, query: Input, kinds: Sequence[Kind], hashing: Callable[[], list[Recipe]]
) -> Fingerprint:
    """Refuses a query that is not of the `kinds` that the library has, as nothing could match."""
    of_hashes = catalog.recipes["image"]
    if of_hashes.kind not in kinds and is_bare_hash(query, catalog.recipes["video"].metric.bits):
        raise NotApplicable(
            f"A hash is looked up as a picture's, and the library {catalog.database.name} has no "
            "pictures. To look a video up, give its file. To compare its frames' hashes, import "
            f"them with the others, and run {command('pairs')}."
        )
    try:
        new = fingerprint_of(query, of_hashes, hashing)
    except UnexpectedKind as error:
        hashed = {recipe.kind for recipe in hashing()}
        [kind] = (kind for kind in KINDS if kind not in hashed)
        if kind in kinds:
            hashing_recipe(catalog.recipes[kind].name)  # raises, and says why it cannot hash
        raise _lacking(catalog, query, kind) from error
    if new.kind not in kinds:
        raise _lacking(catalog, query, new.kind)
    return new


def _hashing_recipes(catalog: Catalog) -> list[Recipe]:
    """An imported library has a true recipe only for the kinds that it holds."""
    recipes = list(catalog.recipes.values())
    if catalog.settings.imported:
        held = [recipe for recipe in recipes if catalog.has_kind(recipe.kind)]
        recipes = [recipe for recipe in held if recipe.compute] or held or recipes
    return [hashing_recipe(recipe.name).for_any_rule() for recipe in recipes]


def _lacking(catalog: Catalog, query: Input, kind: Kind) -> NotApplicable:
    name = os.fspath(query) if isinstance(query, str | os.PathLike) else "The file that was given"
    return NotApplicable(
        f"{name} is a {NOUNS[kind][:-1]}, and the library {catalog.database.name} has no "
        f"{NOUNS[kind]} to compare it with. Leave it out, or give a library that has some."
    )
