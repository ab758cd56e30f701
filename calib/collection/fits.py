"""The stored fits of a collection's verifier, as far as they still suit the library."""

from calib.core.metrics.settings import Setting
from calib.core.recipes.recipe import Recipe
from calib.core.verifiers.pixels.similarity import Weights
from calib.search.image.proposals import Proposals
from calib.search.strata import CROWDED, verified_allowance
from calib.store.catalog import Catalog
from calib.store.fits import Fit, read_fits


class Fits:
    """The fits of one recipe, by whether similar shots count as the same."""

    def __init__(self, catalog: Catalog, recipe: Recipe, proposals: Proposals) -> None:
        self._catalog = catalog
        self._name = catalog.scoped(recipe.name)
        self._scale = recipe.metric.scale
        self._proposals = proposals

    def current(self) -> dict[bool, Fit]:
        """Those that the library has not outgrown."""
        stored = read_fits(self._catalog.database, self._name)
        return {key: fit for key, fit in stored.items() if self._suits(fit)}

    def radius_of(self, weights: Weights) -> int:
        """The loosest `th` to try with those weights: the one that they were fitted at, if any."""
        for fit in self.current().values():
            if fit.weights == weights:
                return fit.radius
        return self._proposals.affordable_radius or self._scale.ths(self._scale.customary)[0]

    def _suits(self, fit: Fit) -> bool:
        most = CROWDED * verified_allowance(self._scale, items=len(self._catalog.items))
        if self._proposals.hashes.count_matches(Setting(fit.radius)) > most:
            return False
        # A crowd that kept the radius short may have gone since.
        cramped = self._scale.is_cramped(fit.radius)
        return not (cramped and fit.radius < (self._proposals.affordable_radius or 0))
