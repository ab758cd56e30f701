"""Fills a store from another program's hashes."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import compress
from pathlib import Path

from calib.collection.claimed_recipes import require_claimed_recipe
from calib.collection.replacing import require_import_keeps_most, require_same_files
from calib.collection.showable import Unshowable
from calib.core.media.kinds import KINDS, Kind
from calib.core.metrics.transforms import PLAIN
from calib.core.paths import PathLike, absolute
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.recipe import maker_of
from calib.core.recipes.registry import DEFAULT_RECIPES, recipe_named
from calib.errors import BadInput, StoreError, warn
from calib.execution.executor import Executor
from calib.io.tools.terms import Request
from calib.io.user_tables import UserTable
from calib.store.additions import Addition, save_additions
from calib.store.database import Database, Settings
from calib.store.file_table import FileTable
from calib.store.imports import Imported, Saved, save_imported
from calib.store.workspace import Workspace, database_for, existing_folder
from calib.text import progress as steps
from calib.text.commands import option
from calib.text.wording import count_of


def import_hashes(
    table: UserTable,
    store: PathLike | None,
    executor: Executor,
    *,
    source: str | None,
    recipe: str | None,
    root: PathLike | None,
    encoding: str | None,
    kind: str | None,
    replace: bool,
    add: bool = False,
) -> tuple[Database, Unshowable, FileTable | None]:
    """Make a library's files those of a table, or `add` them. `calib.from_hashes` explains more.

    It gives the library's files too, if it has them at hand.
    """
    from calib.io import tools  # a rescan has no use for them

    if add and replace:
        raise BadInput(f"Give {option('add', True)} or {option('replace', True)}, and not both.")
    file = Workspace.current().folder / table.file
    origin = file.resolve()
    beside = file if file.is_dir() else absolute(table.file).parent
    if add and store is None:
        store = _store_to_add_to(origin)
    database = database_for([origin], file.stem, store, imported=True)
    media = beside if root is None else existing_folder(root)
    if root is None and database.exists():
        before = database.settings()
        if add or before.origin == origin:
            media = before.root
    request = Request(
        table=table,
        root=media,
        root_given=root is not None or media.resolve() != beside.resolve(),
        recipe=recipe,
        encoding=encoding,
        kind=kind,
        adding=add,
    )
    with steps.progress(f"Reading {table.file.name}"):
        imported = tools.read_hashes(source, request)
    must_keep_files = database.exists() and not (replace or add)
    if must_keep_files and table.in_memory and store is None:
        require_same_files(database, imported)
    settings = Settings(
        origin=origin,
        root=media.resolve(),
        imported=True,
        sample=False,
        recipe=imported.recipe or DEFAULT_RECIPES["image"],
        video_recipe=imported.video_recipe or DEFAULT_RECIPES["video"],
    )
    try:
        if must_keep_files:
            require_import_keeps_most(database, imported, table.file)
        if recipe and imported.hashes:
            require_claimed_recipe(
                recipe, imported, table=table.file, root=media, executor=executor
            )
        saved = Saved([], None)
        with steps.progress("Storing the library"):
            if add:
                _add(database, settings, imported, claimed=recipe)
            else:
                saved = save_imported(database, settings, imported)
    except UnicodeEncodeError as error:
        raise BadInput(
            f"{file} has the path {error.object!a}, which cannot name a file here. Correct it, or "
            "use a UTF-8 locale."
        ) from error
    if dropped := saved.dropped:
        warn(
            f"{table.file} lacks {count_of(len(dropped), 'file')} that had been added, such as "
            f"{dropped[0]}, so the library no longer has them. To keep its files, import with "
            f"{option('add', True)}."
        )
    paths = imported.library_paths
    hashed = list(compress(imported.hashes, imported.hashes.values()))
    unshowable = Unshowable.among(settings.root, map(paths.get, hashed, hashed))
    if 0 < unshowable.total < unshowable.files:  # hashes without any files are a use of their own
        warn(unshowable.summary)
    return database, unshowable, saved.files


def _store_to_add_to(origin: Path) -> Path | None:
    """The library that was made from this table, or else the only one. None if there is none."""
    workspace = Workspace.current()
    stores = workspace.stores()
    if not stores:
        return None
    for store in stores:
        with suppress(StoreError):  # another library's trouble is not this one's
            if Database(store).source()[0] == [origin]:
                return store
    return workspace.only_store()


def _add(
    database: Database, settings: Settings, imported: Imported, *, claimed: str | None
) -> None:
    """Add the files in their order. The `settings` are for a library that is not there yet."""
    if not database.exists():
        with database.configuring(settings, only_if_new=True):
            pass
    held = database.settings().recipes
    recipes = settings.recipes
    if claimed is None:
        recipes = {kind: _as_held(recipes[kind], held[kind], imported) for kind in KINDS}
    additions = list(_additions(imported, recipes))
    save_additions(database, additions, claimed=recipe_named(claimed) if claimed else None)


def _as_held(name: str, held: str, imported: Imported) -> str:
    """Return the library's recipe if a table that names none could be of it, and else `name`."""
    unnamed, recipe = recipe_named(name), recipe_named(held)
    is_one_hash = recipe.metric.options == PLAIN and not getattr(recipe.metric, "motion", False)
    is_as_long = 0 <= unnamed.metric.bits - recipe.metric.bits < 8
    if not (maker_of(name) in ("imported", "frames") and is_one_hash and is_as_long):
        return name
    hashes = (value for path, value in imported.hashes.items() if path not in imported.kinds)
    fits = recipe.kind in imported.kinds.values() or all(
        map(recipe.could_make, filter(None, hashes))
    )
    return held if fits else name


def _additions(imported: Imported, recipes: dict[Kind, str]) -> Iterator[Addition]:
    for written, value in imported.hashes.items():
        kind = imported.kinds.get(written, "image")
        seconds = imported.seconds.get(written)
        yield Addition(
            path=imported.library_paths.get(written, written),
            made=Fingerprint(recipes[kind], b"", value, kind=kind, seconds=seconds),
            date=imported.dates.get(written),
            written=written,
            skip_reason=None if value else imported.skip_reason,
        )
