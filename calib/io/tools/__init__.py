"""Other tools: one module for each, which reads its hashes and words a rule in its settings."""

from collections.abc import Callable
from dataclasses import replace

from calib.core.media.kinds import KINDS, kind_named
from calib.core.recipes.recipe import maker_of
from calib.errors import BadInput, RecipeMismatch, warn
from calib.io.embedding_lists import import_embeddings
from calib.io.paths import count_present, places_found, places_under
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
from calib.store.updates import Imported
from calib.text.commands import option

TOOLS: dict[str, Tool] = {
    module.__name__.rpartition(".")[2]: module.TOOL
    for module in (imagehash, imagededup, perception, czkawka, stash, vpdq, immich, postgres)
}
# Lists that any program may have made.
_LISTS = dict.fromkeys(("table", "csv"), Tool(table.read, kinds=KINDS)) | {
    "embeddings": Tool(
        lambda asked: import_embeddings("embeddings", asked.table, asked.root), self_describing=True
    )
}


def read_hashes(source: str | None, request: Request) -> Imported:
    """`source` names a tool; the default is a table."""
    name = (source or "table").strip().lower()
    kind = None if request.kind is None else kind_named(request.kind)
    tool = _LISTS.get(name) or tool_named(name, "table", "embeddings")
    if tool.self_describing and (request.recipe or request.encoding):
        raise BadInput(f"{name}'s files say how they were hashed. Give no recipe and no encoding.")
    if tool.own_files and (request.table.frame is not None or request.table.names):
        raise BadInput(f"{name}'s hashes come from its own file, not from a table. Give that file.")
    if kind not in (None, *tool.kinds):
        raise BadInput(
            f"calib imports no hashes of kind {kind} from {name}. Leave {option('kind')} out."
        )
    found = tool.read(replace(request, kind=kind))
    root, paths = request.root, found.hashes
    # A table is the user's own, so its paths stay as they are if they lead to the files.
    places = found.places or ({} if name in _LISTS or tool.stores else places_under(root, paths))
    if request.root_given:
        places = places or places_found(root, paths)
        if not count_present(root, [places.get(path, path) for path in paths]):
            warn(f"The files were not found under {root}, so labelling cannot show them.")
    return replace(found, places=places)


def wording_for(tool: str, recipe: str) -> Callable[[Threshold], ToolSettings]:
    """Refuses a recipe whose hashes are not that tool's."""
    own = tool_named(tool)
    if not (own.stores or TOOLS.get(maker_of(recipe)) is own) or own.settings is None:
        raise RecipeMismatch(
            f"These are {recipe} hashes, and a threshold for them says nothing about "
            f"{tool.strip()}'s. {own.how_to_import} with {option('from_', tool.strip().lower())}."
        )
    return own.settings


def tool_named(name: str, *others: str) -> Tool:
    if (tool := TOOLS.get(name.strip().lower())) is None:
        raise BadInput(f"There is no tool {name!r}. Choose one of {', '.join([*TOOLS, *others])}.")
    return tool
