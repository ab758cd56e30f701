"""Other tools: one module for each, which reads its hashes and words a rule in its settings."""

from collections.abc import Callable
from dataclasses import replace

from calib.core.media.kinds import KINDS, kind_named
from calib.core.recipes.recipe import maker_of
from calib.errors import BadInput, RecipeMismatch, warn
from calib.io.embedding_lists import import_embeddings
from calib.io.paths import count_present, paths_under, paths_under_alias
from calib.io.tools import (
    czkawka,
    imagededup,
    imagehash,
    immich,
    perception,
    postgres,
    stash,
    table,
    vpdq,
)
from calib.io.tools.terms import Request, Threshold, Tool, ToolSettings
from calib.store.imports import Imported
from calib.text.commands import option

TOOLS: dict[str, Tool] = {
    module.__name__.rpartition(".")[2]: module.TOOL
    for module in (imagehash, imagededup, perception, czkawka, stash, vpdq, immich, postgres)
}


def _read_embeddings(request: Request) -> Imported:
    return import_embeddings("embeddings", request.table, request.root)


_TABLE = Tool(table.read, kinds=KINDS)
# Lists that any program may have made.
_GENERIC_SOURCES = {
    "table": _TABLE,
    "csv": _TABLE,
    "embeddings": Tool(_read_embeddings, self_describing=True),
}


def read_hashes(source: str | None, request: Request) -> Imported:
    """Read the hashes of the tool that `source` names. The default is a table."""
    name = (source or "table").strip().lower()
    kind = None if request.kind is None else kind_named(request.kind)
    tool = _GENERIC_SOURCES.get(name) or tool_named(name, "table", "embeddings")
    if tool.self_describing and (request.recipe or request.encoding):
        raise BadInput(f"{name}'s files say how they were hashed. Give no recipe and no encoding.")
    is_users_own = request.table.frame is not None or request.table.in_memory
    if tool.has_file_format and (is_users_own or request.table.names):
        raise BadInput(f"{name}'s hashes come from its own file, not from a table. Give that file.")
    if kind not in (None, *tool.kinds):
        raise BadInput(
            f"calib imports no hashes of kind {kind} from {name}. Leave {option('kind')} out."
        )
    imported = tool.read(replace(request, kind=kind))
    root = request.root
    written = imported.hashes
    library_paths = imported.library_paths
    # A table is the user's own, so its paths stay as they are if they lead to the files.
    is_users_table = name in _GENERIC_SOURCES or tool.takes_any_recipe
    if not library_paths and not is_users_table:
        library_paths = paths_under(root, written)
    if request.root_given:
        library_paths = library_paths or paths_under_alias(root, written)
        if not count_present(root, [library_paths.get(path, path) for path in written]):
            warn(f"The files were not found under {root}, so labelling cannot show them.")
    return replace(imported, library_paths=library_paths)


def wording_for(name: str, recipe: str) -> Callable[[Threshold], ToolSettings]:
    """Return the function that puts a rule in a tool's settings, if the recipe is that tool's."""
    tool = tool_named(name)
    suits_recipe = tool.takes_any_recipe or TOOLS.get(maker_of(recipe)) is tool
    if not suits_recipe or tool.settings is None:
        raise RecipeMismatch(
            f"These are {recipe} hashes, and a threshold for them says nothing about "
            f"{name.strip()}'s. {tool.how_to_import} with {option('from_', name.strip().lower())}."
        )
    return tool.settings


def tool_named(name: str, *other_choices: str) -> Tool:
    """Return the tool of that name. The error for an unknown one also lists the `other_choices`."""
    tool = TOOLS.get(name.strip().lower())
    if tool is None:
        choices = ", ".join([*TOOLS, *other_choices])
        raise BadInput(f"There is no tool {name!r}. Choose one of {choices}.")
    return tool
