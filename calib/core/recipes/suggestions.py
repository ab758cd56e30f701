"""Which recipe to try next, when one falls short."""

from collections.abc import Sequence
from typing import Any

from calib.core.media.kinds import recipe_flag
from calib.core.metrics.transforms import PLAIN, split_options
from calib.core.recipes.recipe import Recipe, maker_of
from calib.errors import warn

# Those for pictures all take the same reduced picture.
USUAL_RECIPES = {
    "image": ("phash", "dhash", "dhash-12", "dhash-16", "ahash"),
    "video": ("dense", "dense-16", "buckets", "keyframes"),
}
BY_EYE = "Accept a lower target and review the matches by eye."
_OPTIONS = {"mirror": "mirror", "turn": "turns", "border": "borders"}


def for_precision(recipe: Recipe) -> str:
    name = recipe.name
    if recipe.compute is None and maker_of(name) != "own":
        return "Try a longer hash or another model, or accept a lower target."
    if name.startswith(("dhash-16", "dense-16")):
        return BY_EYE
    if name.startswith("dense"):
        return "Try a longer hash (`calib scan FOLDER --video-recipe dense-16`), or a lower target."
    if recipe.kind == "video":
        return "Try the motion check (`calib scan FOLDER --video-recipe dense`), or a lower target."
    return "Try a longer hash (`calib recipes` compares them), or a lower target."


def for_edits(recipe: Recipe, missed: Sequence[str]) -> str:
    """A sentence and a space; or nothing, if no other recipe survives the `missed` edits."""
    own, options = split_options(recipe.name)
    switches: dict[str, Any] = {_OPTIONS[edit]: True for edit in missed if edit in _OPTIONS}
    options = options._replace(**switches)
    if recipe.kind == "video":
        options = options._replace(audio=options.audio or "crop" in missed)
        names = [f"{own if own.startswith('dense') else 'dense'}{options}"]
    else:
        names = [f"{'phash' if recipe.as_stored else own}{options}"]
        names += ["embed"] * bool({"crop", "tilt"} & set(missed))
    ways = [f"`{recipe_flag(recipe.kind)} {name}`" for name in names if name != recipe.name]
    return f"To find more, scan with {' or '.join(ways)}. " * bool(ways)


def note_video_options(for_pictures: Recipe, for_videos: Recipe) -> None:
    transforms = for_pictures.metric.options
    if transforms != PLAIN and for_videos.metric.options == PLAIN:
        warn(
            f"{for_pictures.name} is for the pictures, and the videos keep {for_videos.name}. "
            f"For them too, give `--video-recipe dense{transforms}`."
        )
