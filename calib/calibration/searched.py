"""Says which pairs a recall is about, and which copies it may leave out."""

from collections.abc import Iterable
from typing import NamedTuple

from calib.core.metrics.transforms import Options
from calib.core.recipes.recipe import Recipe
from calib.search.grid import Grid


class Searched(NamedTuple):
    """The words for the `pairs` that were searched, and for the `copies` that lie beyond them.

    `extent` is `pairs` in a few words.
    """

    pairs: str
    extent: str
    copies: str

    @classmethod
    def by_sample(cls, recipe: Recipe, grid: Grid) -> "Searched":
        """For a sample of the pairs that the grid's loosest setting matches."""
        options = recipe.metric.options
        by_frames = grid.cutoffs and not grid.by_pixels
        pairs, extent = _by_frames(grid, options) if by_frames else _by_distance(grid)
        if ways := _ways(options):
            pairs += f", also when one is {' or '.join(ways)}"
        return cls(pairs, extent, _copies([options]))

    @classmethod
    def by_labels(cls) -> "Searched":
        """For a sweep of the labelled pairs alone."""
        pairs = "the labelled pairs"
        return cls(pairs, pairs, _copies([Options()]))

    @classmethod
    def by_recipes(cls, recipes: Iterable[Recipe]) -> "Searched":
        """For a comparison of recipes."""
        pairs = "the pairs that these recipes match"
        return cls(pairs, pairs, _copies([recipe.metric.options for recipe in recipes]))

    @property
    def text(self) -> str:
        """Two sentences, for a verdict."""
        return (
            f"The search covered only {self.pairs}. {self.copies} may not be counted, so the share "
            "of all duplicates that is found can be far lower than the recall."
        )

    @property
    def caption(self) -> str:
        """Two short lines, for a plot."""
        return f"The search covered only {self.extent}.\n{self.copies} may not be counted."

    @property
    def footnote(self) -> str:
        """The `caption` on one line, for a table."""
        return " ".join(self.caption.splitlines())


def _by_distance(grid: Grid) -> tuple[str, str]:
    """The pairs, in full and in brief."""
    span = grid.scale.span(grid.radius)
    within = "that lie within" if grid.scale.quantity else "whose hashes differ in at most"
    pairs = f"the pairs of {grid.noun} {within} {span}"
    if grid.by_pixels:
        return (
            f"{pairs} and whose pixels look somewhat alike",
            f"somewhat alike pairs within {span}",
        )
    return pairs, f"the pairs within {span}"


def _by_frames(grid: Grid, options: Options) -> tuple[str, str]:
    """The pairs, in full and in brief."""
    heard = ", by the picture alone or where the sound lines them up" if options.audio else ""
    share, span = f"{grid.cutoffs[0]:.0%}", grid.scale.span(grid.radius)
    pairs = f"the pairs of {grid.noun} that share at least {share} of their frames within {span}"
    return pairs + heard, f"pairs with {share} of their frames within {span}"


def _ways(options: Options) -> list[str]:
    ways = {"mirrored": options.mirror, "turned": options.turns, "given a border": options.borders}
    return [way for way, searched in ways.items() if searched]


def _copies(searches: list[Options]) -> str:
    """The copies that none of the searches looks for. `+turns` tries only quarter turns."""
    edits = ["cropped"] if any(options.mirror for options in searches) else ["cropped", "mirrored"]
    turned = "tilted" if any(options.turns for options in searches) else "turned"
    if any(options.audio for options in searches):
        return f"{turned.title()} copies, and {' or '.join(edits)} ones with other sound,"
    return f"{', '.join(edits).capitalize()} and {turned} copies"
