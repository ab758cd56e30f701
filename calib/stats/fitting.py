"""Fits the weights of a logistic model to a few labels, and chooses the pairs to label next."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Mask
from calib.stats.functions import logistic

# The made-up answers that hold each weight near its start lie this far along its feature.
_NUDGE = 0.02
# Beside answers this heavy, scikit-learn's default penalty counts for nothing. The option that
# would turn it off has another name in each version.
_ANSWER_WEIGHT = 1e9
# An answer that is expected to tell less than this of the weights, in nats, is not worth asking.
_LEAST_INFORMATION = 0.05
# From this chance on, a pair is clearly a duplicate.
_CLEAR = 0.9


class Belief(NamedTuple):
    """What is known of the weights: a normal distribution around `weights`."""

    weights: Floats
    covariance: Floats

    @classmethod
    def prior(cls, start: Floats, spread: Floats) -> "Belief":
        """The belief that each weight lies around its `start`, with that standard deviation."""
        return cls(start, np.diag(spread**2))

    def fitted(self, features: Floats, same: Mask) -> "Belief":
        """This prior after those labels, under Laplace's approximation."""
        spread = np.sqrt(self.covariance.diagonal())
        weights = fit_weights(features, same, start=self.weights, spread=spread)
        return self._replace(weights=weights)._having_seen(features)

    def most_telling(self, features: Floats, *, unasked: Mask) -> Iterator[int]:
        """The rows whose answers would tell most, each given that the earlier ones are asked."""
        belief = self
        unasked = unasked.copy()
        while unasked.any():
            chance, variance = belief._predicted(features)
            information = np.log1p(chance * (1 - chance) * variance) / 2
            row = int(np.where(unasked, information, -1).argmax())
            if information[row] < _LEAST_INFORMATION:
                return
            yield row
            unasked[row] = False
            belief = belief._having_seen(features[[row]])

    def unclear_share(self, features: Floats) -> float:
        """The share of the expected duplicates that the weights do not yet pick out clearly."""
        likeliest = logistic(self._sums(features))
        expected = self._predicted(features)[0].sum()
        return float(1 - likeliest[likeliest >= _CLEAR].sum() / max(expected, 1e-9))

    def _predicted(self, features: Floats) -> tuple[Floats, Floats]:
        """Each pair's chance of being a duplicate, and the variance of its weighted sum."""
        variance = (np.einsum("pf,fg->pg", features, self.covariance) * features).sum(axis=1)
        return logistic(self._sums(features) / np.sqrt(1 + np.pi / 8 * variance)), variance

    def _sums(self, features: Floats) -> Floats:
        """Each pair's weighted sum. BLAS would start threads, which stall on a busy machine."""
        return np.asarray(np.einsum("pf,f->p", features, self.weights))

    def _having_seen(self, features: Floats) -> "Belief":
        """This belief, as sure as answers about those pairs would make it, whatever they say."""
        chance = logistic(features @ self.weights)
        gained = features.T * (chance * (1 - chance)) @ features
        return self._replace(covariance=np.linalg.inv(np.linalg.inv(self.covariance) + gained))


def fit_weights(features: Floats, same: Mask, start: Floats, spread: Floats) -> Floats:
    """The likeliest weights, if each is normal around `start` with that `spread` beforehand.

    scikit-learn's penalty pulls toward 0, so the prior is given to it as weighted answers.
    """
    from sklearn.linear_model import LogisticRegression  # it would slow the start of every command

    axes = _NUDGE * np.eye(start.size)
    chance = logistic(_NUDGE * start)
    strength = 1 / (chance * (1 - chance) * (_NUDGE * spread) ** 2)
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    counts = np.concatenate([np.ones(same.size), strength * chance, strength * (1 - chance)])
    model.fit(
        np.vstack([features, axes, axes]),
        np.concatenate([same, np.repeat([True, False], start.size)]),
        sample_weight=_ANSWER_WEIGHT * counts,
    )
    return np.asarray(model.coef_[0])
