"""Judges a simulation of the guarantee, with enough power to catch a broken one."""

from itertools import islice

from scipy.stats import binom

# Certificates that are wrong at this rate fail a test at least this often.
BROKEN_RATE, POWER = 0.15, 0.8


def most_wrong(runs):
    allowed = int(binom.ppf(1 - POWER, runs, BROKEN_RATE)) - 1
    assert allowed >= 0, f"{runs} runs are too few to tell"
    return allowed


def holds(is_wrong, *, runs):
    """`is_wrong` takes a seed. It stops as soon as too many runs were wrong."""
    wrong_seeds = filter(is_wrong, range(runs))
    return not list(islice(wrong_seeds, most_wrong(runs), most_wrong(runs) + 1))
