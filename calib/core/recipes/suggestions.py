"""Which recipe to try next, when one falls short."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from calib.core.media.kinds import RECIPE_OPTIONS
from calib.core.metrics.transforms import PLAIN, split_options
from calib.core.recipes.recipe import Recipe, maker_of
from calib.core.recipes.registry import DEFAULT_FOR_PICTURES
from calib.errors import warn
from calib.text.commands import FOLDER, command, option

# Those for pictures all take the same reduced picture.
USUAL_RECIPES = {
    "image": ("phash", "dhash", "dhash-12", "dhash-16", "ahash"),
    "video": ("dense", "dense-16", "buckets", "keyframes"),
}
BY_EYE = "Accept a lower target and review the matches by eye."
_OPTIONS = {"mirror": "mirror", "turn": "turns", "border": "borders"}


def for_precision(recipe: Recipe) -> str:
    """A sentence on what to try when no threshold of this recipe is precise enough."""
    name = recipe.name
    if recipe.compute is None and maker_of(name) != "own":
        return "Try a longer hash or another model, or accept a lower target."
    if name.startswith(("dhash-16", "dense-16")):
        return BY_EYE
    if name.startswith("dense"):
        scan = command("scan", FOLDER, video_recipe="dense-16")
        return f"Try a longer hash ({scan}), or a lower target."
    if recipe.kind == "video":
        scan = command("scan", FOLDER, video_recipe="dense")
        return f"Try the motion check ({scan}), or a lower target."
    return f"Try a longer hash ({command('recipes')} compares them), or a lower target."


def for_edits(recipe: Recipe, missed: Sequence[str]) -> str:
    """A sentence, with a space after it, on a recipe that survives the `missed` edits.

    It is empty if no other recipe does.
    """
    name = nearest_with_patches(recipe) or _for_video_edits(recipe, missed)
    if name == recipe.name:
        return ""
    return f"To find more, scan with {option(RECIPE_OPTIONS[recipe.kind], name)}. "


def nearest_with_patches(recipe: Recipe) -> str | None:
    """The name of the recipe nearest to this one that has patches. None for videos."""
    if recipe.kind == "video":
        return None
    return (
        replace(recipe, patches=True).full_name if recipe.takes_verifier else DEFAULT_FOR_PICTURES
    )


def _for_video_edits(recipe: Recipe, missed: Sequence[str]) -> str:
    base, options = split_options(recipe.name)
    switches: dict[str, Any] = {_OPTIONS[edit]: True for edit in missed if edit in _OPTIONS}
    options = options._replace(**switches, audio=options.audio or "crop" in missed)
    return f"{base if base.startswith('dense') else 'dense'}{options}"


def note_video_options(for_pictures: Recipe, for_videos: Recipe) -> None:
    """Warns if the pictures' recipe has options and the videos' has none."""
    transforms = for_pictures.metric.options
    if transforms != PLAIN and for_videos.metric.options == PLAIN:
        warn(
            f"{for_pictures.name} is for the pictures, and the videos keep {for_videos.name}. "
            f"For them too, give {option('video_recipe', f'dense{transforms}')}."
        )
