"""Fills a store from another program's hashes."""

from calib.collection.claimed_recipes import require_claimed_recipe
from calib.collection.replacing import (
    require_import_keeps_most,
    require_same_files,
)
from calib.collection.showable import Unshowable
from calib.core.paths import PathLike, absolute
from calib.core.recipes.registry import (
    DEFAULT_RECIPES,
)
from calib.errors import BadInput, warn
from calib.execution.executor import Executor
from calib.io.tools.terms import Request
from calib.io.user_tables import UserTable
from calib.store.database import Database, Settings
from calib.store.imports import save_imported
from calib.store.workspace import Workspace, database_for, existing_folder
from calib.text import progress as steps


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
) -> tuple[Database, Unshowable]:
    """Make a library's files those of a table. `calib.from_hashes` explains the options."""
    from calib.io import tools  # a rescan has no use for them

    file = Workspace.current().folder / table.file
    origin = file.resolve()
    beside = file if file.is_dir() else absolute(table.file).parent
    database = database_for([origin], file.stem, store, imported=True)
    media = beside if root is None else existing_folder(root)
    if root is None and database.exists():
        before = database.settings()
        if before.origin == origin:
            media = before.root
    request = Request(
        table=table,
        root=media,
        root_given=root is not None or media.resolve() != beside.resolve(),
        recipe=recipe,
        encoding=encoding,
        kind=kind,
    )
    with steps.progress(f"Reading {table.file.name}"):
        imported = tools.read_hashes(source, request)
    must_keep_files = database.exists() and not replace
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
        if recipe:
            require_claimed_recipe(
                recipe, imported, table=table.file, root=media, executor=executor
            )
        with steps.progress("Storing the library"):
            save_imported(database, settings, imported)
    except UnicodeEncodeError as error:
        raise BadInput(
            f"{file} has the path {error.object!a}, which cannot name a file here. Correct it, or "
            "use a UTF-8 locale."
        ) from error
    paths = imported.library_paths
    hashed = (paths.get(path, path) for path, value in imported.hashes.items() if value)
    unshowable = Unshowable.among(settings.root, hashed)
    if 0 < unshowable.total < unshowable.files:  # hashes without any files are a use of their own
        warn(unshowable.summary)
    return database, unshowable
