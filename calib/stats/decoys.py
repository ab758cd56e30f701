"""Tests whether a person notices the decoys: pairs on a contact sheet that are known to differ.

It is a sequential likelihood-ratio test. Someone who overlooks 30% of them, or more, ever passes
with a chance of at most 2%.
"""

from collections.abc import Iterable
from math import ceil, log
from typing import NamedTuple

# The shares of the decoys that two sorts of person overlook.
_CARELESS = 0.3
_CAREFUL = 0.03
# What one decoy adds to the evidence, which is the log of a likelihood ratio.
_FOUND = log((1 - _CAREFUL) / (1 - _CARELESS))
_MISSED = log(_CAREFUL / _CARELESS)
# Twelve found in a row pass. Two early misses fail.
_PASS = log(50)
_FAIL = -2.5


class Check(NamedTuple):
    """A sheet had so many `decoys`, and so many of them were `missed`."""

    decoys: int
    missed: int


class Attention(NamedTuple):
    """The evidence that a person is careful, and not careless."""

    evidence: float

    @classmethod
    def of(cls, checks: Iterable[Check]) -> "Attention":
        """Weighs one person's sheets, in order. No credit is saved up, since people tire."""
        evidence = 0.0
        for decoys, missed in checks:
            evidence = min(evidence + (decoys - missed) * _FOUND, _PASS) + missed * _MISSED
        return cls(evidence)

    @property
    def passed(self) -> bool:
        return self.evidence >= _PASS

    @property
    def decoys_to_pass(self) -> int:
        """How many more must be found in a row."""
        return ceil((_PASS - self.evidence) / _FOUND)

    @property
    def failed(self) -> bool:
        return self.evidence < _FAIL
