"""The stored fits of a collection's verifier, as far as they still suit the library."""

from calib.core.recipes.recipe import Recipe
from calib.core.verifiers.pixels.similarity import Weights
from calib.search.image.proposals import Proposals
from calib.search.strata import CROWDED, verified_allowance
from calib.store.catalog import Catalog
from calib.store.fits import Fit, read_fits, save_fit

# A library that has grown this many times is mostly pictures that the fit never saw.
_OUTGROWN = 2


class Fits:
    """The fits of one recipe. There is one for each way of counting similar shots."""

    def __init__(self, catalog: Catalog, recipe: Recipe, proposals: Proposals) -> None:
        self._catalog = catalog
        self._name = catalog.scoped(recipe.full_name)
        self._scale = recipe.metric.scale
        self._proposals = proposals

    def stored(self) -> dict[bool, Fit]:
        """All of them, by whether similar shots count as the same."""
        return read_fits(self._catalog.database, self._name)

    def current(self, *, similar_is_same: bool) -> Fit | None:
        """None if there is none, or the library has outgrown it."""
        fit = self.stored().get(similar_is_same)
        return fit if fit and self._suits(fit) else None

    def save(self, fit: Fit, *, similar_is_same: bool) -> Fit:
        """Freezes a fit, and gives the one that then holds, which may be another session's."""
        before = self.stored().get(similar_is_same)
        save_fit(
            self._catalog.database,
            self._name,
            fit,
            similar_is_same=similar_is_same,
            replacing=before is not None and not self._suits(before),
        )
        return self.stored()[similar_is_same]

    def radius_of(self, weights: Weights) -> int:
        """The loosest `th` to try with those weights: the one that they were fitted at, if any."""
        if (fit := self.having(weights)) and self._suits(fit):
            return fit.radius
        return self._proposals.affordable_radius

    def having(self, weights: Weights) -> Fit | None:
        """The stored fit with those weights, if any."""
        return next((fit for fit in self.stored().values() if fit.weights == weights), None)

    def _suits(self, fit: Fit) -> bool:
        pictures = len(self._catalog.items)
        if pictures > _OUTGROWN * fit.pictures:
            return False
        # Weights that have seen only look-alikes are too strict for any copies that came since.
        if fit.labels and not fit.duplicates and pictures > fit.pictures:
            return False
        most = CROWDED * verified_allowance(self._scale, items=pictures)
        if fit.radius and self._proposals.counts[: fit.radius + 1].sum() > most:
            return False
        # A crowd that kept the radius short may have gone since.
        cramped = self._scale.is_cramped(fit.radius)
        return not (cramped and fit.radius < self._proposals.affordable_radius)
