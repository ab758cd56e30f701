"""What a person can answer, and how each answer counts."""

from enum import IntEnum, StrEnum


class Label(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    SIMILAR = "similar"
    UNSURE = "unsure"


class Source(StrEnum):
    """Where a label came from. The values are stored, and shown beside the evidence."""

    PERSON = "answered by hand"
    TRUTH = "answered from known truth"
    CONSTRUCTION = "known by construction"
    IMPORT = "imported"


class Verdict(IntEnum):
    """A pair's part in the sample. From SAME up, it has been answered."""

    NOT_DRAWN = 0
    OPEN = 1
    SAME = 2
    DIFFERENT = 3
    UNSURE = 4


def verdict_of(label: Label | None, *, similar_is_same: bool) -> Verdict:
    if label is None:
        return Verdict.OPEN
    if label is Label.SIMILAR:
        return Verdict.SAME if similar_is_same else Verdict.DIFFERENT
    return Verdict[label.name]
