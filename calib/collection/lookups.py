"""Looks files from outside up in a library."""

import os
from collections.abc import Callable, Sequence
from functools import cache

import pandas as pd

from calib.collection import listings
from calib.collection.resolution import Resolved
from calib.io.label_tables import read_accepted
from calib.io.user_tables import UserTable
from calib.media.kinds import Kind
from calib.recipes.inputs import Input, fingerprint_of
from calib.recipes.recipe import Recipe
from calib.recipes.registry import hashing_recipe
from calib.store.catalog import Catalog
from calib.store.selection import prefix_of
from calib.store.workspace import absolute


def look_up(
    catalog: Catalog,
    given: Sequence[Input],
    rule_for: Callable[[Kind], Resolved],
    accept: UserTable | None,
) -> pd.DataFrame:
    """The `query` of a row is the path or string that was given, or else its place among them."""

    @cache
    def hashing() -> list[Recipe]:
        recipes = [own for own in catalog.recipes.values() if own.kind in catalog.kinds]
        recipes = recipes if catalog.settings.imported and recipes else [*catalog.recipes.values()]
        return [hashing_recipe(own.name).for_any_rule() for own in recipes]

    resolved, tables = cache(rule_for), []
    for place, own in enumerate(given):
        new = fingerprint_of(own, catalog.recipes["image"], hashing)
        [(collection, rule)] = resolved(new.kind).rules.items()
        name = os.fspath(own) if isinstance(own, str | os.PathLike) else place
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
