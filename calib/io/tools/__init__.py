"""Other tools: one module for each, which reads its hashes and words a rule in its settings."""

from dataclasses import replace
from typing import Protocol

from calib.errors import BadInput, RecipeMismatch, warn
from calib.io.tools import (
    czkawka,
    embeddings,
    imagededup,
    imagehash,
    immich,
    perception,
    stash,
    table,
    vpdq,
)
from calib.io.tools.terms import Request, ToolSettings
from calib.media.walk import Kind, kind_named
from calib.recipes.registry import maker_of
from calib.rules.rule import Rule
from calib.store.imported import Imported, count_present, places_found, places_under

__all__ = ["Request", "ToolSettings", "kind_of", "read_hashes", "require_hashes_of", "settings_for"]


class Tool(Protocol):
    HOW: str  # to get a library of its hashes

    def read(self, request: Request) -> Imported: ...
    def settings(self, rule: Rule) -> ToolSettings: ...


_TOOLS: dict[str, Tool] = {
    "imagehash": imagehash,
    "imagededup": imagededup,
    "perception": perception,
    "czkawka": czkawka,
    "stash": stash,
    "vpdq": vpdq,
    "immich": immich,
}
# Lists that any program may have made.
_LISTS = {"table": table, "csv": table, "embeddings": embeddings}
# Their files say how the hashes were made and spelled.
_SELF_DESCRIBING = (czkawka, stash, vpdq, immich, embeddings)


def read_hashes(source: str | None, request: Request) -> Imported:
    """`source` names a tool; the default is a table."""
    name = (source or "table").strip().lower()
    kind = None if request.kind is None else kind_named(request.kind)
    tool = _LISTS.get(name) or _tool(name, "table", "embeddings")
    if tool in _SELF_DESCRIBING and (request.recipe or request.encoding):
        raise BadInput(f"{name}'s files say how they were hashed. Give no recipe and no encoding.")
    if tool not in (table, stash) and kind not in (None, "video" if tool is vpdq else "image"):
        raise BadInput(f"calib imports no hashes of kind {kind} from {name}. Leave --kind out.")
    found = tool.read(replace(request, kind=kind))
    root, paths = request.root, found.hashes
    # A table is the user's own, so its paths stay as they are if they lead to the files.
    places = found.places or ({} if name in _LISTS else places_under(root, paths))
    if request.root_given:
        places = places or places_found(root, paths)
        if not count_present(root, [places.get(path, path) for path in paths]):
            warn(f"The files were not found under {root}, so labelling cannot show them.")
    return replace(found, places=places)


def kind_of(tool: str) -> Kind:
    return "video" if _tool(tool) is vpdq else "image"


def require_hashes_of(tool: str, recipe: str) -> None:
    if _TOOLS.get(maker_of(recipe)) is not (own := _tool(tool)):
        raise RecipeMismatch(
            f"These are {recipe} hashes, and a threshold for them says nothing about "
            f"{tool.strip()}'s. {own.HOW}"
        )


def settings_for(tool: str, rule: Rule) -> ToolSettings:
    require_hashes_of(tool, rule.recipe)
    return _tool(tool).settings(rule)


def _tool(name: str, *others: str) -> Tool:
    if (tool := _TOOLS.get(name.strip().lower())) is None:
        raise BadInput(f"There is no tool {name!r}. Choose one of {', '.join([*_TOOLS, *others])}.")
    return tool
