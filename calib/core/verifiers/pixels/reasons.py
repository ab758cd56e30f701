"""Says in words what a pair's similarity comes from."""

import numpy as np

from calib.core.arrays import Floats
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS, Weights, have_common_part
from calib.text.wording import share_text

# A feature is named if it moves the weighted sum by this much.
_TELLING = 0.5
# A lightly edited copy of a photograph has these features. A pair is told by how it differs.
_USUAL = Weights(
    bias=1,
    distance=0.3,
    pixels=2,
    detail=1.2,
    worst_part=0.5,
    colour=0.5,
    outlines=1.2,
    usual_part=1.5,
)
# The words for a feature that is above its usual value, and for one that is below.
_WORDS = {
    "distance": ("their hashes are far apart", "their hashes are close"),
    "pixels": ("their pixels agree closely", "their pixels differ"),
    "detail": ("their fine detail agrees", "their fine detail differs"),
    "worst_part": ("no part of them differs", "one part of them differs"),
    "colour": ("their colours differ", "their colours agree"),
    "times_differ": ("they were taken at different times", ""),
    "same_size": ("they have the same dimensions", ""),
    "same_size_and_encoding": ("they have the same dimensions and encoding, as two shots do", ""),
    "page": ("they look like pages or drawings, which must agree more closely", ""),
    "same_encoding": ("they have the same encoding", ""),
    "outlines": ("their outlines agree closely", "their outlines differ"),
    "usual_part": ("most parts agree closely", "most parts differ a little"),
    "addition": ("what differs was added to one, as a caption is", ""),
    "rivalry": ("each has something that the other lacks", ""),
    "blur": ("one is blurred", ""),
    "apart": ("they only overlap", ""),
    "reoriented": ("one faces another way", ""),
}


def similarity_text(similarity: float, features: Floats, weights: Weights) -> str:
    """Word a pair's similarity and its main reasons.

    An example is "similarity 0.02. Against a copy: they were taken at different times".
    """
    if np.isnan(features).any():
        return "their pixels could not be compared"
    if not have_common_part(features[None])[0]:
        return f"similarity {share_text(similarity)}. They have no part in common"
    above = dict(zip(Weights._fields, features - _USUAL, strict=True))
    effects = {name: above[name] * getattr(weights, name) for name in _WORDS}
    # Each of these is one reason, though it has several weights.
    effects["rivalry"] += above["rivalry_in_place"] * weights.rivalry_in_place
    effects["addition"] += above["captioned"] * weights.captioned
    if above["same_size_and_encoding"]:
        effects["same_size_and_encoding"] += effects.pop("same_size") + effects.pop("same_encoding")
    # Features overlap, so a fit may turn one's sign to offset another. That makes no reason.
    plain = [
        name
        for name in effects
        if name == "same_size" or effects[name] * above[name] * getattr(STARTING_WEIGHTS, name) > 0
    ]
    strongest = sorted(plain, key=lambda name: -abs(effects[name]))
    sides = [("For", 1), ("Against", -1)]
    if similarity < 0.5:
        sides.reverse()
    sentences = []
    for side, sign in sides:
        named = [name for name in strongest if sign * effects[name] >= _TELLING][:3]
        if reasons := "; ".join(_WORDS[name][bool(above[name] < 0)] for name in named):
            sentences.append(f"{side} a copy: {reasons}")
    usual = "It comes from several small signs, of which none stands out"
    return ". ".join([f"similarity {share_text(similarity)}", *(sentences or [usual])])
