"""Fits the weights of a logistic model to a few labels, and chooses the pair to label next."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from calib.core.arrays import Floats

# The made-up answers that hold each weight near its start lie this far along its feature.
_NUDGE = 0.02
# Beside answers this heavy, scikit-learn's default penalty counts for nothing. The option that
# would turn it off has another name in each version.
_ANSWER_WEIGHT = 1e9


def fit_weights(features: Floats, same: NDArray[np.bool_], start: Floats, spread: Floats) -> Floats:
    """The likeliest weights, if each is normal around `start` with that `spread` beforehand.

    scikit-learn's penalty pulls toward 0, so the prior is given to it as weighted answers.
    """
    from sklearn.linear_model import LogisticRegression  # it would slow the start of every command

    axes, chance = _NUDGE * np.eye(start.size), expit(_NUDGE * start)
    strength = 1 / (chance * (1 - chance) * (_NUDGE * spread) ** 2)
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    counts = np.concatenate([np.ones(same.size), strength * chance, strength * (1 - chance)])
    model.fit(
        np.vstack([features, axes, axes]),
        np.concatenate([same, np.repeat([True, False], start.size)]),
        sample_weight=_ANSWER_WEIGHT * counts,
    )
    return np.asarray(model.coef_[0])


def doubts(features: Floats, labelled: Floats, weights: Floats, spread: Floats) -> Floats:
    """How much an answer about each pair would tell of the weights, after the `labelled` ones.

    It is the expected gain in information under Laplace's approximation, in nats.
    """
    chance = expit(labelled @ weights)
    precision = np.diag(1 / spread**2) + labelled.T * (chance * (1 - chance)) @ labelled
    variance = (features @ np.linalg.inv(precision) * features).sum(axis=1)
    chance = expit(features @ weights / np.sqrt(1 + np.pi / 8 * variance))
    return np.asarray(np.log1p(chance * (1 - chance) * variance) / 2)
