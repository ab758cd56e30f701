"""The two kinds of file. Each is calibrated apart."""

from typing import Literal

from calib.core.media.names import VIDEO_SUFFIXES
from calib.errors import BadInput

Kind = Literal["image", "video"]
KINDS: tuple[Kind, ...] = ("image", "video")
NOUNS: dict[Kind, str] = {"image": "pictures", "video": "videos"}
# The option that names a kind's recipe, as Python and the store spell it.
RECIPE_OPTIONS: dict[Kind, str] = {"image": "recipe", "video": "video_recipe"}


def kind_named(name: str) -> Kind:
    for kind in KINDS:
        if kind == name.strip().lower():
            return kind
    raise BadInput(f"There is no kind {name!r}. Choose image or video.")


def kind_by_name(path: str) -> Kind:
    """The kind that a file's extension suggests. Only its content can settle it."""
    return "video" if path[path.rfind(".") :].lower() in VIDEO_SUFFIXES else "image"
