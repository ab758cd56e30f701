"""Chooses the terms that the details of a verdict use."""

from calib.calibration.tuning.conclusion import Conclusion
from calib.text.terms import meanings


def terms_of(conclusion: Conclusion) -> dict[str, str]:
    """Those terms with their meanings. Each comes after the ones that it rests on."""
    grid = conclusion.curve.grid
    has_figures = bool(conclusion.curve.pairs.any())
    is_chosen = conclusion.decision.setting is not None
    return meanings(
        "Hash",
        "Recipe",
        "Patches" if conclusion.searched.wide else "",
        "th",
        "cutoff" if grid.cutoffs else "",
        "Verified rule" if grid.by_pixels else "",
        "Label",
        "Representative" if has_figures else "",
        "Precision",
        "Recall",
        "Certified" if is_chosen else "",
    )
