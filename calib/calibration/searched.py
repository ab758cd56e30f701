"""Says which pairs a recall is about, and which copies it may leave out."""

from collections.abc import Sequence
from typing import NamedTuple

from calib.core.metrics.transforms import Options
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.registry import DEFAULT_RECIPES
from calib.search.grid import Grid

_BEYOND_PATCHES = "Tiny parts, and crops that are also blurred or squeezed,"
_BEYOND_VIDEO_PATCHES = "Small parts, and reframed copies of plain or much sped-up scenes,"


class Searched(NamedTuple):
    """The words for the `pairs` that were searched, and for the `copies` that lie beyond them.

    `extent` is `pairs` in a few words. The search is `wide` if patches took part in it. If they
    did not, a scan with the `wider_recipe` would add them.
    """

    pairs: str
    extent: str
    copies: str
    wide: bool = False
    wider_recipe: str | None = None

    @classmethod
    def by_sample(cls, recipe: Recipe, grid: Grid) -> "Searched":
        """Describes a sample of the pairs that the grid's loosest setting matches."""
        options = recipe.metric.options
        by_frames = grid.cutoffs and not grid.by_pixels
        pairs, extent = _by_frames(grid, options) if by_frames else _by_distance(grid)
        if options.patches:
            return cls(pairs, extent, _BEYOND_VIDEO_PATCHES, wide=True)
        return cls(pairs + _also_transformed(options), extent, _copies_beyond([options]))

    @classmethod
    def with_patches(cls, recipe: Recipe, grid: Grid) -> "Searched":
        """Describes the sample of a verified rule whose pairs are also proposed by patches."""
        near = _within(grid) + _also_transformed(recipe.metric.options, ending=",")
        pairs = (
            f"the pairs of {grid.noun} {near} or that have patches in common, and whose pixels "
            "look somewhat alike"
        )
        extent = "somewhat alike pairs, by hash or by patches"
        return cls(pairs, extent, _BEYOND_PATCHES, wide=True)

    @classmethod
    def with_far_pairs(cls, recipe: Recipe, grid: Grid) -> "Searched":
        """Describes the sample of a plain `th`, together with that of its far pairs."""
        if grid.cutoffs:
            pairs, extent, *_ = cls.by_sample(recipe, grid)
            also = f", and those that {DEFAULT_RECIPES[recipe.kind]} finds"
            return cls(pairs + also, extent + also, _BEYOND_VIDEO_PATCHES, wide=True)
        near = _within(grid) + _also_transformed(recipe.metric.options)
        pairs = (
            f"the pairs of {grid.noun} {near}, and those further apart that have patches in common "
            "and whose pixels look somewhat alike"
        )
        extent = f"pairs within {grid.scale.span(grid.radius)} or with patches in common"
        return cls(pairs, extent, _BEYOND_PATCHES, wide=True)

    @classmethod
    def by_labels(cls) -> "Searched":
        """Describes a sweep of the labelled pairs alone."""
        pairs = "the labelled pairs"
        return cls(pairs, pairs, _copies_beyond([Options()]))

    @classmethod
    def by_recipes(cls, recipes: Sequence[Recipe]) -> "Searched":
        """Describes a comparison of recipes."""
        pairs = "the pairs that these recipes match"
        if any(recipe.patches for recipe in recipes):
            return cls(pairs, pairs, _BEYOND_PATCHES, wide=True)
        return cls(pairs, pairs, _copies_beyond([recipe.metric.options for recipe in recipes]))

    @property
    def text(self) -> str:
        """What the recall may leave out, in two sentences for a verdict."""
        lower = "lower" if self.wide else "far lower"
        return (
            f"The search covered only {self.pairs}. {self.copies} may not be counted, so the share "
            f"of all duplicates that is found can be {lower} than the recall."
        )

    @property
    def caption(self) -> str:
        """What the recall may leave out, in one short sentence for a plot."""
        return f"{self.copies} may not be counted."

    @property
    def footnote(self) -> str:
        """The `caption` with the pairs that were searched, for a table."""
        return f"The search covered only {self.extent}. {self.caption}"


def _by_distance(grid: Grid) -> tuple[str, str]:
    """Words the pairs of pictures that were searched, in full and in brief."""
    span = grid.scale.span(grid.radius)
    pairs = f"the pairs of {grid.noun} {_within(grid)}"
    if grid.by_pixels:
        return (
            f"{pairs} and whose pixels look somewhat alike",
            f"somewhat alike pairs within {span}",
        )
    return pairs, f"the pairs within {span}"


def _within(grid: Grid) -> str:
    within = "that lie within" if grid.scale.quantity else "whose hashes differ in at most"
    return f"{within} {grid.scale.span(grid.radius)}"


def _by_frames(grid: Grid, options: Options) -> tuple[str, str]:
    """Words the pairs of videos that were searched, in full and in brief."""
    how = ", by the picture alone or where the sound lines them up" if options.audio else ""
    if options.patches:
        how = ", and have patches or a nearly identical frame in common"
    share = f"{grid.cutoffs[0]:.0%}"
    span = grid.scale.span(grid.radius)
    pairs = f"the pairs of {grid.noun} that share at least {share} of their frames within {span}"
    return pairs + how, f"pairs with {share} of their frames within {span}"


def _also_transformed(options: Options, *, ending: str = "") -> str:
    """A clause on the transforms that were searched, after a comma. Empty if there were none."""
    ways = {"mirrored": options.mirror, "turned": options.turns, "given a border": options.borders}
    transforms = [way for way, searched in ways.items() if searched]
    return f", also when one is {' or '.join(transforms)}{ending}" if transforms else ""


def _copies_beyond(searches: list[Options]) -> str:
    """The copies that none of the searches looks for. `+turns` tries only quarter turns."""
    if any(options.patches for options in searches):
        return _BEYOND_VIDEO_PATCHES
    edits = ["cropped"] if any(options.mirror for options in searches) else ["cropped", "mirrored"]
    turned = "tilted" if any(options.turns for options in searches) else "turned"
    if any(options.audio for options in searches):
        return f"{turned.title()} copies, and {' or '.join(edits)} ones with other sound,"
    return f"{', '.join(edits).capitalize()} and {turned} copies"
