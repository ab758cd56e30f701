"""Which recipe to try next, when one falls short."""

from dataclasses import replace
from typing import Any

from calib.core.media.kinds import RECIPE_OPTIONS, Kind
from calib.core.metrics.transforms import PLAIN
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.registry import DEFAULT_FOR_PICTURES, DEFAULT_RECIPES
from calib.errors import warn
from calib.text.commands import (
    FILE,
    FOLDER,
    NAME,
    Placeholder,
    addressing,
    audience,
    command,
    option,
)

# Those for pictures all take the same reduced picture.
USUAL_RECIPES = {
    "image": ("phash", "dhash", "dhash-12", "dhash-16", "ahash"),
    "video": ("dense+patches", "dense", "dense-16", "buckets", "keyframes"),
}
BY_EYE = "Accept a lower target and review the matches by eye."


def scan_beside(library: str) -> str:
    """The command that scans the files of an imported library, and keeps its hashes and labels."""
    return command("scan", FOLDER, library=NAME if audience().shared else library)


def leaving_imported(recipe: str, kind: Kind) -> str:
    """The commands that carry an imported library's labels to a scanned one with that recipe."""
    other = Placeholder("OTHER")
    options: dict[str, Any] = {"library": other, RECIPE_OPTIONS[kind]: recipe}
    with addressing(replace(audience(), library=other)):
        importing = command("labels import", FILE)
    return (
        f"make a scanned library with these labels: run {command('labels export', FILE)}, "
        f"{command('scan', FOLDER, **options)} and {importing}"
    )


def for_precision(recipe: Recipe, *, imported: bool) -> str:
    """A sentence on what to try when no threshold of this recipe is precise enough."""
    name = recipe.name
    if imported:
        return (
            "Try a longer hash or another model, or accept a lower target. If the files are at "
            f"hand, {command('recipes')} ranks calib's recipes beside these hashes."
        )
    if name.startswith("dhash-16") or (name.startswith("dense-16") and "+patches" in name):
        return BY_EYE
    if recipe.metric.options.patches:
        scan = command("scan", FOLDER, video_recipe="dense-16+patches")
        return f"Try a longer hash ({scan}), or a lower target."
    if recipe.kind == "video":
        scan = command("scan", FOLDER, video_recipe=DEFAULT_RECIPES["video"])
        return f"Try the checks of motion and pixels ({scan}), or a lower target."
    return f"Try a longer hash ({command('recipes')} compares them), or a lower target."


def for_edits(recipe: Recipe, *, imported: bool) -> str:
    """A sentence, with a space after it, on a recipe that survives more edits.

    It is empty if no other recipe does.
    """
    name = nearest_with_patches(recipe)
    if name == recipe.name:
        return ""
    if imported:
        return f"{command('recipes', recipe=[name])} shows how much more that recipe finds. "
    return f"To find more, scan with {option(RECIPE_OPTIONS[recipe.kind], name)}. "


def nearest_with_patches(recipe: Recipe) -> str:
    """The name of a recipe that has patches: for pictures, the nearest to this one."""
    if recipe.kind == "video":
        return recipe.name if recipe.metric.options.patches else DEFAULT_RECIPES["video"]
    return (
        replace(recipe, patches=True).full_name if recipe.takes_verifier else DEFAULT_FOR_PICTURES
    )


def note_video_options(for_pictures: Recipe, for_videos: Recipe) -> None:
    """Warns if the pictures' recipe has options, and the videos' has none and no patches."""
    transforms = for_pictures.metric.options
    if transforms != PLAIN and for_videos.metric.options == PLAIN:
        warn(
            f"{for_pictures.name} is for the pictures, and the videos keep {for_videos.name}. "
            f"For them too, give {option('video_recipe', f'dense{transforms}')}."
        )
